// A round of Leiden's or Louvain's moves. A warp takes a vertex with few entries, and a whole block
// one with many. Both sum its links by label in a hash table, in any order: they are integers.
#include "kernels/device/items.cuh"
#include "methods/communities/operations.h"

namespace {

CV_COMMUNITY_ITEMS(CV_ITEM_KERNEL)

constexpr int WARPS = BLOCK / WARP;
constexpr int MOST_FOR_A_WARP = 128;
constexpr int BUCKETS_PER_ENTRY = 2;
constexpr int WARP_BUCKETS = BUCKETS_PER_ENTRY * MOST_FOR_A_WARP;
constexpr int BLOCK_BUCKETS = WARPS * WARP_BUCKETS;
constexpr unsigned MOST_PROBES = 32; // before a large vertex gives up on shared memory
constexpr int EMPTY = -1;
static_assert(BUCKETS_PER_ENTRY * CV_HUB_DEGREE <= BLOCK_BUCKETS, "only hubs have room to spill");

// The sum is in halves, since shared memory has no 64-bit addition of its own.
struct bucket {
    int label;
    unsigned low;
    unsigned high;
};

struct link_table {
    bucket *buckets;
    unsigned size;
    unsigned probes;

    // False if it found no room.
    __device__ bool add(int label, int64_t weight) const {
        unsigned at = __umulhi(static_cast<unsigned>(label) * 0x9e3779b1U, size);
        for (unsigned probe = 0; probe < probes; probe++, at = at + 1 < size ? at + 1 : 0) {
            int held = atomicCAS(&buckets[at].label, EMPTY, label);
            if (held != EMPTY && held != label)
                continue;
            auto low = static_cast<unsigned>(weight);
            bool carry = low && atomicAdd(&buckets[at].low, low) > ~low;
            atomicAdd(&buckets[at].high, static_cast<unsigned>(weight >> 32) + carry);
            return true;
        }
        return false;
    }
};

// The threads that share a vertex: a warp or a block.
template <int SIZE>
struct thread_group {
    static __device__ int rank() {
        return static_cast<int>(threadIdx.x % SIZE);
    }

    // Whether `holds` is true in every thread. Also a barrier.
    static __device__ bool all(bool holds) {
        if (SIZE == BLOCK)
            return __syncthreads_and(holds);
        __syncwarp();
        return __all_sync(ALL_LANES, holds);
    }

    // The first thread gets the result. The barriers separate writing `of_warp` from reading it.
    template <typename T, typename Reduce>
    static __device__ T reduce(T value, T neutral, Reduce reduce_warp) {
        value = reduce_warp(value);
        if constexpr (SIZE == BLOCK) {
            __shared__ T of_warp[WARPS];
            if (lane_index() == 0)
                of_warp[threadIdx.x / WARP] = value;
            __syncthreads();
            value = reduce_warp(lane_index() < WARPS ? of_warp[lane_index()] : neutral);
        }
        all(true);
        return value;
    }
};

__device__ int64_t degree_of(const cv_moving &job, int64_t vertex) {
    return job.level.offsets[vertex + 1] - job.level.offsets[vertex];
}

struct choosing {
    static __device__ bool wants(const cv_moving &job, int64_t vertex) {
        return job.active[vertex];
    }

    // False if the table overflowed. The barriers separate clearing, adding and reading.
    template <int SIZE>
    static __device__ bool choose(const cv_moving &job, int64_t vertex, link_table table) {
        const cv_chooser chooser = cv_chooser_at(&job, vertex);
        const cv_target first = cv_default_label(&job, &chooser);
        for (unsigned at = thread_group<SIZE>::rank(); at < table.size; at += SIZE)
            table.buckets[at] = {EMPTY, 0, 0};
        thread_group<SIZE>::all(true);

        constexpr int AHEAD = SIZE == BLOCK ? 4 : 1; // loads in flight for each thread
        const int64_t end = job.level.offsets[vertex + 1];
        bool fits = true;
        for (int64_t at = job.level.offsets[vertex] + thread_group<SIZE>::rank(); at < end && fits;
             at += AHEAD * SIZE) {
            int labels[AHEAD];
#pragma unroll
            for (int i = 0; i < AHEAD; i++)
                labels[i] = cv_linked_label(&job, &chooser, cv_min(at + i * SIZE, end - 1));
#pragma unroll
            for (int i = 0; i < AHEAD; i++)
                if (at + i * SIZE < end && labels[i] >= 0)
                    fits &= table.add(labels[i], cv_weight_of(&job.level, at + i * SIZE));
        }
        if (!thread_group<SIZE>::all(fits))
            return false;

        cv_target best = first;
        for (unsigned at = thread_group<SIZE>::rank(); at < table.size; at += SIZE)
            if (const bucket found = table.buckets[at]; found.label != EMPTY)
                best = cv_better_label(&chooser, best,
                                       cv_score_label(&job, &chooser, found.label,
                                                      int64_t{found.high} << 32 | found.low));
        best = thread_group<SIZE>::reduce(best, first, [&](cv_target choice) {
            for (int distance = WARP / 2; distance > 0; distance /= 2)
                choice = cv_better_label(&chooser, choice,
                                         {__shfl_xor_sync(ALL_LANES, choice.score, distance),
                                          __shfl_xor_sync(ALL_LANES, choice.label, distance)});
            return choice;
        });
        if (thread_group<SIZE>::rank() == 0)
            cv_propose_move(&job, &chooser, best);
        return true;
    }

    // Even a large vertex mostly links to few labels. If not, it tries again in global `spill`.
    template <int SIZE>
    static __device__ void work(const cv_moving &job, int64_t vertex) {
        const auto ample = static_cast<unsigned>(BUCKETS_PER_ENTRY * degree_of(job, vertex));
        bucket *own = shared_buckets() + threadIdx.x / SIZE * WARP_BUCKETS;
        const link_table table = SIZE == WARP || ample <= BLOCK_BUCKETS
                                     ? link_table{own, ample, ample}
                                     : link_table{own, BLOCK_BUCKETS, MOST_PROBES};
        if (choose<SIZE>(job, vertex, table) || SIZE == WARP)
            return;
        bucket *spill = static_cast<bucket *>(job.spill);
        const int64_t start = job.level.hub_starts[vertex / CV_LEAST_ROUNDS];
        choose<SIZE>(job, vertex, {spill + BUCKETS_PER_ENTRY * start, ample, ample});
    }

    static __device__ bucket *shared_buckets() {
        __shared__ bucket buckets[BLOCK_BUCKETS];
        return buckets;
    }
};

struct moving {
    static __device__ bool wants(const cv_moving &job, int64_t vertex) {
        return cv_has_move(&job, vertex);
    }

    template <int SIZE>
    static __device__ void work(const cv_moving &job, int64_t vertex) {
        const cv_move move = job.moves[vertex];
        const int64_t end = job.level.offsets[vertex + 1];
        int64_t gained = 0;
        for (int64_t at = job.level.offsets[vertex] + thread_group<SIZE>::rank(); at < end;
             at += SIZE)
            gained += cv_notify_neighbour(&job, move, at);
        gained = thread_group<SIZE>::reduce(gained, int64_t{0},
                                            [](int64_t part) { return warp_sum(part); });
        if (thread_group<SIZE>::rank() == 0) {
            job.gained[vertex] = gained;
            cv_apply_move(&job, vertex);
        }
    }
};

enum class weight_form {
    UNIFORM,
    GIVEN,
    COUNTS,
    SUMS,
};

// The other forms are NULL already. Once the compiler knows that, it drops their branches from
// cv_weight_of, and the loads of several entries can overlap.
template <weight_form FORM>
__device__ void assume_form(cv_level &level) {
    level.given = FORM == weight_form::GIVEN ? level.given : nullptr;
    level.counts = FORM == weight_form::COUNTS ? level.counts : nullptr;
    level.sums = FORM == weight_form::SUMS ? level.sums : nullptr;
}

// A thread of the block looks at each of its slots, and lists the vertices with work, light ones
// from the front and heavy ones from the back. Warps then take the light ones, and the whole block
// each heavy one. The barriers clear the counts, publish the list and free the warps' hash tables.
template <typename Task, weight_form FORM>
__global__ void __launch_bounds__(BLOCK, 4)
    round_kernel(int64_t slots, int slots_per_block, cv_moving job) {
    __shared__ int listed[BLOCK];
    __shared__ int light_count;
    __shared__ int heavy_count;
    assume_form<FORM>(job.level);
    if (threadIdx.x == 0)
        light_count = heavy_count = 0;
    const int64_t slot = int64_t{blockIdx.x} * slots_per_block + threadIdx.x;
    const int64_t vertex = static_cast<int>(threadIdx.x) < slots_per_block && slot < slots
                               ? cv_vertex_in(&job, slot)
                               : -1;
    const bool wanted = vertex >= 0 && Task::wants(job, vertex);
    if (!__syncthreads_or(wanted))
        return;
    if (wanted && degree_of(job, vertex) > MOST_FOR_A_WARP)
        listed[BLOCK - 1 - atomicAdd(&heavy_count, 1)] = static_cast<int>(vertex);
    else if (wanted)
        listed[atomicAdd(&light_count, 1)] = static_cast<int>(vertex);
    __syncthreads();
    for (int at = static_cast<int>(threadIdx.x / WARP); at < light_count; at += WARPS)
        Task::template work<WARP>(job, listed[at]);
    if (heavy_count == 0)
        return;
    __syncthreads();
    for (int at = 0; at < heavy_count; at++)
        Task::template work<BLOCK>(job, listed[BLOCK - 1 - at]);
}

// Blocks take as few slots as lets all of them run at once, and then 32, so that they end together.
// Only after many waves do they take more, since most blocks of a late sweep find nothing to do.
template <typename Task>
void run_round(cv_backend *backend, int64_t slots, const cv_moving *job) {
    const int64_t at_once = 4 * gpu_of(backend)->multiprocessors;
    constexpr int MANY_WAVES = 4;
    const int64_t each = cv_max(cv_min(cv_divide_up(slots, at_once), WARP),
                                cv_min(slots / (MANY_WAVES * at_once), BLOCK));
    const cv_level &level = job->level;
    const auto kernel = level.given    ? round_kernel<Task, weight_form::GIVEN>
                        : level.counts ? round_kernel<Task, weight_form::COUNTS>
                        : level.sums   ? round_kernel<Task, weight_form::SUMS>
                                       : round_kernel<Task, weight_form::UNIFORM>;
    launch(backend, kernel, {cv_divide_up(slots, each)}, slots, static_cast<int>(each), *job);
}

void *take_spill(cv_backend *backend, const cv_level *level) {
    return cv_scratch(backend, BUCKETS_PER_ENTRY * level->hub_entries, sizeof(bucket));
}

} // namespace

const cv_community_operations cv_community_cuda = {CV_COMMUNITY_ITEMS(CV_ITEM_ENTRY) take_spill,
                                                   run_round<choosing>, run_round<moving>};
