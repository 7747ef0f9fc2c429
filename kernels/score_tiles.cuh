// The tensor-core loops that score a block of packed queries against tiles of packed references.
//
// Scores never reach memory. A loop hands them, 16 references at a time, to a consumer:
// consume(patch, first_reference). Its walk names the tiles: next(rows) gives the first reference
// of the next tile, or a negative number at the end, and `end` is where references stop mattering.
#ifndef CUDAVERSE_KERNELS_SCORE_TILES_CUH
#define CUDAVERSE_KERNELS_SCORE_TILES_CUH

#include "context.cuh"
#include "tensor_core.cuh"

constexpr int STEP = 16; // queries, references and columns in one step of the tensor cores
constexpr int SKEW = 8;  // halves added to a row in shared memory to spread the banks

// A thread's scores from one warp's STRIPS x 16 queries and 16 references: 2 * STRIPS queries
// with four references each.
template <int STRIPS>
struct score_patch {
    static constexpr int QUERIES = 2 * STRIPS;
    static constexpr int REFERENCES = 4;
    float sums[STRIPS][2][4];

    __device__ float score(int query, int reference) const {
        return sums[query / 2][reference / 2][query % 2 * 2 + reference % 2];
    }
    static __device__ int query_offset(int query) {
        return query * 8 + lane_index() / 4;
    }
    static __device__ int reference_offset(int reference) {
        return reference / 2 * 8 + lane_index() % 4 * 2 + reference % 2;
    }
    __device__ void add(const uint32_t (&queries)[STRIPS][4], const uint32_t (&references)[4]) {
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            multiply_step(sums[strip][0], queries[strip], references);
            multiply_step(sums[strip][1], queries[strip], references + 2);
        }
    }
};

// Where a lane points load_fragments in 16 rows of references, or of queries.
__device__ inline int reference_fragment_offset(int pitch) {
    return (lane_index() / 16 * 8 + lane_index() % 8) * pitch + lane_index() / 8 % 2 * 8;
}

__device__ inline int query_fragment_offset(int pitch) {
    return lane_index() % 16 * pitch + lane_index() / 16 * 8;
}

template <int ROWS, int COLUMNS, int THREADS>
__device__ void copy_tile(__half *shared, const __half *global, int64_t width) {
    constexpr int PIECES = COLUMNS / 8;
#pragma unroll
    for (int first = 0; first < ROWS * PIECES; first += THREADS) {
        int piece = first + static_cast<int>(threadIdx.x);
        if (first + THREADS <= ROWS * PIECES || piece < ROWS * PIECES)
            start_copy(shared + piece / PIECES * (COLUMNS + SKEW) + piece % PIECES * 8,
                       global + piece / PIECES * width + piece % PIECES * 8);
    }
}

// For rows of STEPS x 16 columns: each warp keeps its queries in registers throughout, and shared
// memory holds two tiles of references. The one barrier per tile says both that this tile has
// arrived and that the one before it is used up.
template <int STEPS, int STRIP_COUNT>
struct narrow_tiles {
    using patch = score_patch<STRIP_COUNT>;
    static constexpr int WIDTH = STEPS * STEP;
    static constexpr int QUERIES = 256;
    static constexpr int THREADS = QUERIES / (STRIP_COUNT * STEP) * WARP;
    static constexpr int RESIDENT_BLOCKS = THREADS == 128 ? 3 : 2;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = STEPS <= 4 ? 128 : 64;
    static constexpr int PITCH = WIDTH + SKEW;
    static constexpr int STAGE = REFERENCES * PITCH;

    static size_t shared_bytes(int) {
        return 2 * STAGE * sizeof(__half);
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STRIP_COUNT * STEP;
    }
    static __device__ int reference_warp() {
        return 0;
    }

    template <typename Walk, typename Consumer>
    static __device__ void run(const cv_packed &queries, const cv_packed &references,
                               __half *shared, Walk &walk, Consumer consume) {
        const auto *source = static_cast<const __half *>(references.values);
        int first = walk.next(REFERENCES);
        if (first < 0)
            return;
        copy_tile<REFERENCES, WIDTH, THREADS>(shared, source + int64_t{first} * WIDTH, WIDTH);
        commit_copies();

        uint32_t own[STEPS][STRIP_COUNT][4];
        int64_t row = int64_t{blockIdx.x} * QUERIES + warp_first_query() + lane_index() / 4;
        const uint32_t *pairs =
            static_cast<const uint32_t *>(queries.values) + row * (WIDTH / 2) + lane_index() % 4;
#pragma unroll
        for (int strip = 0; strip < STRIP_COUNT; strip++)
#pragma unroll
            for (int part = 0; part < 4 * STEPS; part++)
                own[part / 4][strip][part % 4] =
                    pairs[(strip * STEP + part % 2 * 8) * (WIDTH / 2) + part / 2 * 4];

        for (int stage = 0; first >= 0; stage ^= 1) {
            int following = walk.next(REFERENCES);
            await_copies<0>();
            __syncthreads();
            if (following >= 0)
                copy_tile<REFERENCES, WIDTH, THREADS>(shared + (stage ^ 1) * STAGE,
                                                      source + int64_t{following} * WIDTH, WIDTH);
            commit_copies();
            const __half *tile = shared + stage * STAGE + reference_fragment_offset(PITCH);
            int end = min(first + REFERENCES, walk.end);
#pragma unroll 1
            for (; first < end; first += STEP, tile += STEP * PITCH) {
                uint32_t fragments[STEPS][4];
                patch scores = {};
#pragma unroll
                for (int step = 0; step < STEPS; step++)
                    load_fragments(fragments[step], tile + step * STEP);
#pragma unroll
                for (int step = 0; step < STEPS; step++)
                    scores.add(own[step], fragments[step]);
                consume(scores, first);
            }
            first = following;
        }
    }
};

// For any width: 128 queries and 256 references pass through shared memory 32 columns at a time,
// and each of eight warps sums 64 x 64 scores. The barrier per slice does the same two jobs.
struct wide_tiles {
    static constexpr int STRIP_COUNT = 4;
    using patch = score_patch<STRIP_COUNT>;
    static constexpr int QUERIES = 128;
    static constexpr int THREADS = 256;
    static constexpr int RESIDENT_BLOCKS = 1;
    static constexpr int REFERENCE_WARPS = 4;
    static constexpr int REFERENCES = 256;
    static constexpr int PATCHES = REFERENCES / REFERENCE_WARPS / STEP;
    static constexpr int SLICE = 32;
    static constexpr int PITCH = SLICE + SKEW;
    static constexpr int STAGE = (QUERIES + REFERENCES) * PITCH;

    static constexpr __host__ __device__ int stages(int major) {
        return major >= 8 ? 3 : 2; // sm_75 has 64 KB of shared memory
    }
    static size_t shared_bytes(int major) {
        return stages(major) * STAGE * sizeof(__half);
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP / REFERENCE_WARPS * STRIP_COUNT * STEP;
    }
    static __device__ int reference_warp() {
        return static_cast<int>(threadIdx.x) / WARP % REFERENCE_WARPS;
    }

    static __device__ void multiply_slice(const __half *stage, patch (&scores)[PATCHES]) {
        const __half *own = stage + warp_first_query() * PITCH + query_fragment_offset(PITCH);
        const __half *others = stage + (QUERIES + reference_warp() * PATCHES * STEP) * PITCH +
                               reference_fragment_offset(PITCH);
#pragma unroll
        for (int column = 0; column < SLICE; column += STEP) {
            uint32_t queries[STRIP_COUNT][4];
            uint32_t references[PATCHES][4];
#pragma unroll
            for (int strip = 0; strip < STRIP_COUNT; strip++)
                load_fragments(queries[strip], own + strip * STEP * PITCH + column);
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                load_fragments(references[part], others + part * STEP * PITCH + column);
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                scores[part].add(queries, references[part]);
        }
    }

    template <typename Walk, typename Consumer>
    static __device__ void run(const cv_packed &queries, const cv_packed &references,
                               __half *shared, Walk &walk, Consumer consume) {
#ifdef __CUDA_ARCH__
        constexpr int STAGES = stages(__CUDA_ARCH__ / 100);
#else
        constexpr int STAGES = 2;
#endif
        int width = static_cast<int>(queries.width);
        const __half *own =
            static_cast<const __half *>(queries.values) + int64_t{blockIdx.x} * QUERIES * width;
        // Copies run ahead into the next tile, but never two tiles: a row has more slices than
        // there are stages.
        int copying = walk.next(REFERENCES);
        int copied_columns = 0;
        int stage = 0;
        auto copy_slice = [&](int into) {
            if (copying >= 0) {
                const __half *others =
                    static_cast<const __half *>(references.values) + int64_t{copying} * width;
                __half *to = shared + into * STAGE;
                copy_tile<QUERIES, SLICE, THREADS>(to, own + copied_columns, width);
                copy_tile<REFERENCES, SLICE, THREADS>(to + QUERIES * PITCH, others + copied_columns,
                                                      width);
                copied_columns += SLICE;
                if (copied_columns == width) {
                    copied_columns = 0;
                    copying = walk.next(REFERENCES);
                }
            }
            commit_copies();
        };
        for (int ahead = 0; ahead < STAGES - 1; ahead++)
            copy_slice(ahead);
        while (copying >= 0) {
            int first = copying + reference_warp() * PATCHES * STEP;
            patch scores[PATCHES] = {};
#pragma unroll 1
            for (int column = 0; column < width; column += SLICE) {
                await_copies<STAGES - 2>();
                __syncthreads();
                copy_slice(stage == 0 ? STAGES - 1 : stage - 1);
                if (first < walk.end)
                    multiply_slice(shared + stage * STAGE, scores);
                stage = stage == STAGES - 1 ? 0 : stage + 1;
            }
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                if (first + part * STEP < walk.end)
                    consume(scores[part], first + part * STEP);
        }
    }
};

// A walk over every reference.
struct whole_walk {
    int end;
    int covered = 0;

    __device__ int next(int rows) {
        int first = covered;
        covered += rows;
        return first < end ? first : -1;
    }
};

inline int64_t packed_width(int64_t columns) {
    for (int width : {32, 64, 96, 144})
        if (columns + 2 <= width)
            return width;
    return cv_round_up(columns + 2, wide_tiles::SLICE);
}

// Launches Kernel<Tiles>::function with a block for each run of queries, for the queries' width.
template <template <typename> class Kernel, typename... Arguments>
void launch_tiles(cv_backend *backend, const cv_packed &queries, Arguments... arguments) {
    auto with = [&](auto tiles) {
        using Tiles = decltype(tiles);
        auto kernel = Kernel<Tiles>::function();
        size_t bytes = Tiles::shared_bytes(gpu_of(backend)->major);
        if (bytes > size_t{40} << 10)
            cuda_ok(backend,
                    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         static_cast<int>(bytes)));
        auto blocks = static_cast<unsigned>(cv_divide_up(queries.rows, Tiles::QUERIES));
        launch(backend, kernel, {dim3(blocks), Tiles::THREADS, bytes}, queries, arguments...);
    };
    switch (queries.width) {
    case 32:
        return with(narrow_tiles<2, 4>{});
    case 64:
        return with(narrow_tiles<4, 4>{});
    case 96:
        return with(narrow_tiles<6, 2>{});
    case 144:
        return with(narrow_tiles<9, 2>{});
    default:
        return with(wide_tiles{});
    }
}

extern __shared__ __align__(16) __half tile_memory[];

#endif
