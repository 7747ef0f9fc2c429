// Each query's nearest reference, when its earlier one is known. Products of bytes take half the
// time of float16's on Hopper. They are too coarse to choose among references, but they rule out
// nearly all that cannot beat the earlier one, and the few that remain are scored one by one.
#include "kernels/shared/screen/appending.cuh"
#include "kernels/shared/screen/byte_rows.cuh"
#include "kernels/shared/screen/winners.cuh"

extern "C" {
#include "methods/shared/screen/workspace.h"
}

namespace screen {

using byte_tiles = wide_hopper_tiles<int32_t>;

// Scoring a candidate takes about as long as the products with this many references.
constexpr int REFERENCES_PER_CANDIDATE = 256;
constexpr int LEAST_CANDIDATES = 16;
constexpr int MOST_CANDIDATES = 128;

// A batch of queries against all the references.
struct byte_search {
    cv_packed queries;
    cv_packed references;
    cv_packed query_bytes; // as the tiles want them, with two bytes for a half
    cv_packed reference_bytes;
    query_terms *of_queries;
    reference_terms *of_references;
    float *most_error; // of the references, each in its own steps
    cv_lists lists;
    int64_t first_row;
    winners results;
};

// A warp owns a reference. Errors are not negative, so their bits order as they do.
__global__ void round_references_kernel(byte_search search) {
    const cv_packed &references = search.references;
    EACH_WARP (reference, references.rows) {
        const byte_rounding own = round_to_bytes(references, reference, search.reference_bytes);
        if (lane_index() > 0)
            continue;
        const __half *norm = packed_row(references, reference) + references.columns;
        search.of_references[reference] = {
            CV_NORM_FACTOR * (__half2float(norm[0]) + __half2float(norm[1])), own.step};
        atomicMax(reinterpret_cast<int *>(search.most_error), __float_as_int(own.error / own.step));
    }
}

// A warp owns a query, and starts its list with the earlier winner. Where no margin holds, the
// list overflows at once.
__global__ void round_queries_kernel(byte_search search) {
    const cv_packed &queries = search.queries;
    EACH_WARP (query, queries.rows) {
        const int32_t earlier = search.results.labels[search.first_row + query];
        const float score = packed_score(queries, query, search.references, earlier);
        const byte_rounding own = round_to_bytes(queries, query, search.query_bytes);
        if (lane_index() > 0)
            continue;
        const cv_rough_bound bound = cv_rough_bound_for(&queries, query, &search.references);
        const float limit = ceiling_of(score, ROUNDED_UP * cv_winning_margin(&bound, score));
        const float shift =
            own.error * most_length(queries) + (own.length + own.error) * *search.most_error;
        search.of_queries[query] = {own.step, ROUNDED_UP * shift, isfinite(limit) ? limit : NAN};
        search.lists.entries[query * search.lists.capacity] = {score, earlier};
        search.lists.counts[query] = isfinite(limit) ? 1 : search.lists.capacity + 1;
    }
}

// Lists the references from `begin` to `end` whose bounds are within a query's limit. The block
// keeps its queries' counts in shared memory, between two barriers. Each warp copies a tile's
// terms there for itself while the tile's products run, and so waits for no other warp.
__global__ void __launch_bounds__(byte_tiles::THREADS, byte_tiles::RESIDENT_BLOCKS)
    list_kernel(const __grid_constant__ tile_sources<byte_tiles> sources, byte_search search,
                int begin, int end) {
    __shared__ int32_t counts[byte_tiles::QUERIES];
    __shared__ __align__(16) reference_terms tiles[byte_tiles::THREADS / WARP][WIDE_REFERENCES];
    reference_terms *tile = tiles[threadIdx.x / WARP];
    auto copy_terms = [&](int first) {
        __syncwarp();
        for (int pair = 2 * lane_index(); pair < WIDE_REFERENCES && first < end; pair += 2 * WARP)
            start_copy(tile + pair, search.of_references + first + pair);
        commit_copies();
    };
    copy_terms(begin);
    const int64_t counted = sources.first_query() + threadIdx.x;
    const bool counts_one = threadIdx.x < byte_tiles::QUERIES && counted < search.queries.rows;
    if (counts_one)
        counts[threadIdx.x] = search.lists.counts[counted];
    query_terms own[2];
    float limits[2];
    for (int query = 0; query < 2; query++) {
        const int64_t position = sources.position(query);
        own[query] =
            position < search.queries.rows ? search.of_queries[position] : query_terms{0, 0, NAN};
        limits[query] = own[query].limit;
    }
    __syncthreads();

    const own_lists lists = {search.lists, sources.first_query(), counts, false,
                             static_cast<int>(search.lists.capacity)};
    score_own_queries<WIDE_REFERENCES>(
        sources, whole_walk{end, begin}, [&](auto products, int first) {
            using patch = score_patch<1, SMALL_PATCH / 8>;
            await_copies<0>();
            __syncwarp();
#pragma unroll
            for (int start = 0; start < WIDE_REFERENCES; start += SMALL_PATCH) {
                patch bounds;
#pragma unroll
                for (int at = 0; at < 2 * patch::REFERENCES; at++) {
                    const int reference = at / 4 * 2 + at % 2;
                    bounds.sums[0][at / 4][at % 4] = own[at / 2 % 2].lower_bound(
                        products.sums[0][start / 8 + at / 4][at % 4],
                        tile[start + patch::reference_offset(reference)]);
                }
                append_hits<byte_tiles>(bounds, first + start, end, limits, lists);
            }
            copy_terms(first + WIDE_REFERENCES);
        });

    __syncthreads();
    if (counts_one)
        search.lists.counts[counted] = counts[threadIdx.x];
}

__global__ void overflows_kernel(byte_search search, cv_row_set overflowed) {
    EACH_THREAD (query, search.queries.rows)
        if (search.lists.counts[query] > search.lists.capacity)
            cv_set_aside(overflowed, search.first_row + query);
}

// A warp owns a query. Whatever is not on its list is farther than the earlier winner.
__global__ void settle_kernel(byte_search search, cv_packed all_queries) {
    EACH_WARP (query, search.queries.rows) {
        const cv_candidate *entries = search.lists.entries + query * search.lists.capacity;
        const int count = search.lists.counts[query];
        if (count > search.lists.capacity)
            continue;
        const cv_candidate earlier = entries[0];
        best_two result = {earlier.score, INFINITY, earlier.position};
        for (int at = 1; at < count; at++) {
            const int32_t reference = entries[at].position;
            if (reference != earlier.position)
                result.merge({packed_score(search.queries, query, search.references, reference),
                              INFINITY, reference});
        }
        if (lane_index() == 0)
            search.results.settle(all_queries, search.first_row + query, search.references, result);
    }
}

static int64_t byte_width(const cv_packed &packed) {
    return cv_round_up(packed.columns, 2 * PANEL);
}

// The tiles take the two columns of a norm for granted, so `columns` leaves two halves out.
static cv_packed byte_space(cv_backend *backend, const cv_packed &packed, int64_t rows) {
    cv_packed bytes = {};
    bytes.rows = rows;
    bytes.columns = cv_divide_up(packed.columns, 2) - 2;
    bytes.width = byte_width(packed) / 2;
    bytes.values = cv_scratch(backend, rows + CV_PACKED_PADDING, byte_width(packed));
    return bytes;
}

// The references go in parts that stay in the cache.
static void list_candidates(cv_backend *backend, const byte_search &search) {
    const int64_t references = search.references.rows;
    const int64_t parts = cv_divide_up(references * byte_width(search.references), CACHED_BYTES);
    const int64_t each = cv_round_up(cv_divide_up(references, parts), WIDE_REFERENCES);
    launch(backend, round_queries_kernel, warp_each(search.queries.rows), search);
    for (int64_t begin = 0; begin < references; begin += each)
        launch_blocks<byte_tiles>(
            backend, list_kernel, cv_divide_up(search.queries.rows, byte_tiles::QUERIES), 1,
            search.query_bytes, search.reference_bytes, search, static_cast<int>(begin),
            static_cast<int>(cv_min(begin + each, references)));
}

static int32_t count_of(cv_backend *backend, cv_row_set set) {
    int32_t count = 0;
    CV_RUN(backend, download, &count, set.count, sizeof count);
    return count;
}

// Settles every query whose list does not overflow. The first batch is a trial of one block for
// each multiprocessor: if a third of its lists overflow, float16 alone is quicker.
static bool settle_listed(cv_backend *backend, byte_search search, cv_row_set overflowed) {
    constexpr int64_t BATCH_BYTES = 512 << 20;
    const cv_packed all = search.queries;
    const int64_t references = search.references.rows;
    const int64_t capacity = cv_min(references / REFERENCES_PER_CANDIDATE, MOST_CANDIDATES);
    const int64_t wave = gpu_of(backend)->multiprocessors * byte_tiles::QUERIES;
    const int64_t row_bytes =
        byte_width(all) + (capacity + 2) * sizeof(cv_candidate) + sizeof(query_terms);
    const int64_t reference_bytes = references * row_bytes;
    const int64_t fitting =
        (cv_tile_budget(backend, reference_bytes + BATCH_BYTES) - reference_bytes) / row_bytes;
    const int64_t size = cv_min(fitting / wave * wave, all.rows);
    if (size < wave)
        return false;
    CV_SCRATCH_SCOPE(backend);
    search.query_bytes = byte_space(backend, all, size);
    search.reference_bytes = byte_space(backend, all, references);
    search.of_queries = take_scratch<query_terms>(backend, size);
    search.of_references = static_cast<reference_terms *>(
        cv_scratch_filled(backend, references + CV_PACKED_PADDING, sizeof(reference_terms), 0));
    search.most_error = static_cast<float *>(cv_scratch_filled(backend, 1, sizeof(float), 0));
    search.lists = cv_new_lists(backend, size, capacity);
    launch(backend, round_references_kernel, warp_each(references), search);
    for (int64_t first = 0; first < all.rows && cv_ok(backend); first += search.queries.rows) {
        search.first_row = first;
        search.queries =
            cv_some_queries(backend, &all, first, cv_min(first ? size : wave, all.rows - first));
        list_candidates(backend, search);
        launch(backend, overflows_kernel, thread_each(search.queries.rows), search, overflowed);
        if (first == 0 && count_of(backend, overflowed) > wave / 3)
            return false;
        launch(backend, settle_kernel, warp_each(search.queries.rows), search, all);
    }
    return true;
}

static bool has_byte_products([[maybe_unused]] cv_backend *backend) {
#ifdef CV_BUILT_FOR_HOPPER
    return gpu_of(backend)->major == 9;
#else
    return false;
#endif
}

bool nearest_by_bytes(cv_backend *backend, const cv_packed &queries, const cv_packed &references,
                      winners results) {
    if (!has_byte_products(backend) || queries.width <= WIDEST_IN_REGISTERS ||
        queries.columns > MOST_BYTE_COLUMNS ||
        references.rows < LEAST_CANDIDATES * REFERENCES_PER_CANDIDATE ||
        cv_tile_budget(backend, INT64_MAX) < queries.rows * int64_t{sizeof(int32_t)})
        return false;
    CV_SCRATCH_SCOPE(backend);
    const cv_row_set overflowed = {
        static_cast<int32_t *>(cv_scratch_filled(backend, 1, sizeof(int32_t), 0)),
        take_scratch<int32_t>(backend, queries.rows)};
    byte_search search = {};
    search.queries = queries;
    search.references = references;
    search.results = results;
    if (!settle_listed(backend, search, overflowed))
        return false;
    const int64_t count = count_of(backend, overflowed);
    if (count == 0)
        return true;
    cv_batch batch = cv_new_batch(backend, count, queries.columns, 1);
    for (int64_t first = 0; first < count; first += batch.size) {
        cv_set_batch_rows(&batch, overflowed.ids + first, count - first);
        copy_queries(backend, &queries, &batch.queries);
        nearest(backend, &batch.queries, &references, results.labels, results.scores,
                results.doubtful);
    }
    return true;
}

} // namespace screen
