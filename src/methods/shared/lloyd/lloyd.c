#include "methods/shared/lloyd/lloyd.h"

#include "methods/shared/matrix/matrix.h"

enum {
    TIE_CAPACITY = 16, /* centres that may be in doubt for one row before it is searched directly */
    DOUBTFUL_BATCH = 1 << 18,
    MOST_COPIES = 8,
    SCREEN_BYTES_PER_ROW = 32,
    UNCONTENDED_SUMS = 1 << 16,
};

cv_cluster_sums cv_new_cluster_sums(cv_backend *backend, const cv_matrix *matrix,
                                    int64_t clusters) {
    cv_value_summary summary = cv_summarize_values(backend, matrix);
    int last = cv_split(cv_largest_magnitude(&summary)).limb;
    uint64_t smallest = summary.found[CV_SMALLEST_BITS];
    cv_cluster_sums sums = {.clusters = clusters, .columns = matrix->columns};
    sums.first_limb = smallest == CV_NOT_FOUND ? last : cv_split(cv_from_bits(smallest)).limb;
    sums.limb_count = last - sums.first_limb + CV_LIMBS_PER_VALUE;
    sums.copies =
        (int)cv_min(cv_divide_up(UNCONTENDED_SUMS, clusters * matrix->columns), MOST_COPIES);
    sums.limbs = cv_scratch_filled(backend, sums.copies * clusters * matrix->columns,
                                   sums.limb_count * sizeof *sums.limbs, 0);
    sums.sizes = cv_scratch_filled(backend, clusters, sizeof *sums.sizes, 0);
    sums.members = cv_scratch_filled(backend, matrix->rows, sizeof *sums.members, 0xff);
    return sums;
}

void cv_gather_rows(cv_backend *backend, const cv_matrix *matrix, const uint64_t *ids,
                    int64_t count, double *rows) {
    if (!matrix->lazy)
        CV_RUN_IN(backend, lloyd, gather_rows, matrix, ids, count, rows);
    for (int64_t at = 0; matrix->lazy && at < count && cv_ok(backend); at++) {
        const cv_matrix row = cv_dense(rows + at * matrix->columns, 1, matrix->columns);
        uint64_t id = 0;
        CV_RUN(backend, download, &id, ids + at, sizeof id);
        CV_SCRATCH_SCOPE(backend);
        cv_pass pass =
            cv_plan_pass(backend, matrix, (cv_pass_plan){.first = (uint32_t)id, .count = 1});
        while (cv_next_block(&pass))
            CV_RUN(backend, expand, &pass.block, 0, (cv_standardization){0}, &row);
    }
}

/* Floyd's sampling, which needs one draw for each row chosen. */
void cv_sample_rows(cv_backend *backend, const cv_matrix *matrix, int64_t count, uint64_t key,
                    double *rows) {
    CV_SCRATCH_SCOPE(backend);
    uint64_t *ids = cv_host_scratch(backend, count, sizeof *ids);
    uint8_t *taken = cv_host_scratch(backend, matrix->rows / 8 + 1, 1);
    for (int64_t draw = 0; draw < count && cv_ok(backend); draw++) {
        uint64_t last = (uint64_t)(matrix->rows - count + draw);
        uint64_t row = cv_random(key, (uint64_t)draw) % (last + 1);
        if (taken[row / 8] >> row % 8 & 1)
            row = last;
        taken[row / 8] |= 1 << row % 8;
        ids[draw] = row;
    }
    const uint64_t *resident = cv_scratch_from(backend, ids, count, sizeof *ids);
    cv_gather_rows(backend, matrix, resident, count, rows);
}

static bool can_screen(const cv_lloyd *lloyd) {
    return lloyd->search.queries.columns <= CV_MAX_SCREEN_COLUMNS;
}

static void prepare_screen(cv_backend *backend, cv_lloyd *lloyd, const cv_matrix *matrix) {
    const int64_t rows = matrix->rows;
    const int64_t columns = matrix->columns;
    if (!cv_ok(backend) || !can_screen(lloyd))
        return;
    lloyd->scaling = cv_fit_scaling(backend, matrix);
    lloyd->rows = cv_query_space(backend, rows, columns);
    lloyd->centers = cv_reference_space(backend, lloyd->sums.clusters, columns);
    lloyd->scores = cv_scratch(backend, rows, sizeof *lloyd->scores);
    lloyd->doubtful =
        (cv_row_set){&lloyd->counters->doubtful, cv_scratch(backend, rows, sizeof(int32_t))};
    lloyd->failed =
        (cv_row_set){&lloyd->counters->failed, cv_scratch(backend, rows, sizeof(int32_t))};
    lloyd->batch = cv_new_batch(backend, cv_min(rows, DOUBTFUL_BATCH), columns, TIE_CAPACITY);
    CV_RUN_IN(backend, screen, pack, matrix, lloyd->scaling, &lloyd->rows);
}

static int64_t limb_total(const cv_cluster_sums *sums) {
    return sums->copies * sums->clusters * sums->columns * sums->limb_count;
}

cv_lloyd cv_lloyd_prepare(cv_backend *backend, const cv_matrix *matrix, int64_t clusters) {
    const int64_t columns = matrix->columns;
    cv_lloyd lloyd = {
        .search = {.queries = matrix->lazy ? *matrix : cv_densify(backend, matrix), .k = 1}};
    matrix = &lloyd.search.queries;
    lloyd.search.references =
        cv_dense(cv_scratch(backend, clusters * columns, sizeof(double)), clusters, columns);
    lloyd.search.index = cv_scratch(backend, matrix->rows, sizeof(int32_t));
    lloyd.totals = lloyd.sums = cv_new_cluster_sums(backend, matrix, clusters);
    lloyd.counters = cv_scratch(backend, 1, sizeof *lloyd.counters);
    const size_t row_bytes = SCREEN_BYTES_PER_ROW + cv_packed_row_bytes(backend, columns) +
                             (cv_is_sparse(matrix) ? columns * cv_type_size(matrix->type) : 0);
    lloyd.pass = cv_plan_pass(backend, matrix,
                              (cv_pass_plan){.row_bytes = (int64_t)row_bytes,
                                             .wants_few_blocks = true,
                                             .is_shared = true});
    if (lloyd.pass.team) {
        lloyd.totals.limbs = cv_scratch(backend, limb_total(&lloyd.sums), sizeof(int64_t));
        lloyd.totals.sizes = cv_scratch(backend, clusters, sizeof(int64_t));
    }
    if (!matrix->lazy)
        prepare_screen(backend, &lloyd, matrix);
    return lloyd;
}

cv_search cv_lloyd_block(cv_backend *backend, const cv_lloyd *lloyd) {
    cv_search search = lloyd->search;
    search.queries = cv_densify(backend, &lloyd->pass.block);
    search.index += lloyd->pass.first;
    return search;
}

static cv_lloyd_counters read_counters(cv_backend *backend, const cv_lloyd *lloyd) {
    cv_lloyd_counters counters = {0};
    CV_RUN(backend, download, &counters, lloyd->counters, sizeof counters);
    return counters;
}

/* The screen settles most rows. For the rest it lists the centres in doubt, for float64. */
static void screen_rows(cv_backend *backend, cv_lloyd *lloyd, const cv_search *search) {
    CV_RUN_IN(backend, screen, pack, &search->references, lloyd->scaling, &lloyd->centers);
    CV_RUN_IN(backend, screen, nearest, &lloyd->rows, &lloyd->centers, search->index, lloyd->scores,
              lloyd->doubtful);
    int64_t doubtful = read_counters(backend, lloyd).doubtful;
    cv_batch *batch = &lloyd->batch;
    for (int64_t first = 0; first < doubtful; first += batch->size) {
        cv_set_batch_rows(batch, lloyd->doubtful.ids + first, doubtful - first);
        CV_RUN_IN(backend, screen, copy_queries, &lloyd->rows, &batch->queries);
        CV_RUN_IN(backend, screen, open_lists, &batch->queries, &lloyd->centers, lloyd->scores,
                  batch->lists);
        CV_RUN_IN(backend, screen, scan, &batch->queries, &lloyd->centers, (cv_cells){.count = 1},
                  batch->lists);
        CV_RUN_IN(backend, screen, refine, search, lloyd->scaling, &batch->queries, &lloyd->centers,
                  batch->lists, lloyd->failed);
    }
}

static cv_lloyd_counters assign_block(cv_backend *backend, cv_lloyd *lloyd,
                                      const cv_search *search) {
    if (lloyd->pass.matrix.lazy) {
        CV_RUN(backend, fill, &lloyd->counters->doubtful, 0, 2 * sizeof(int32_t));
        prepare_screen(backend, lloyd, &search->queries);
    }
    if (can_screen(lloyd))
        screen_rows(backend, lloyd, search);
    cv_lloyd_counters counters = read_counters(backend, lloyd);
    int64_t direct = can_screen(lloyd) ? counters.failed : search->queries.rows;
    if (direct)
        CV_RUN_IN(backend, ranking, search_directly, search, lloyd->failed.ids, direct);
    lloyd->refined_rows += counters.doubtful - counters.failed;
    lloyd->direct_rows += direct;
    return counters;
}

/* Assigns every row, and returns how far the centres moved in the latest update. With `moves`, rows
 * also join their clusters' sums while their block is resident. */
static double assign(cv_backend *backend, cv_lloyd *lloyd, bool moves) {
    cv_lloyd_counters counters = {0};
    while (cv_next_block(&lloyd->pass)) {
        const cv_search search = cv_lloyd_block(backend, lloyd);
        cv_cluster_sums sums = lloyd->sums;
        sums.members += lloyd->pass.first;
        counters = assign_block(backend, lloyd, &search);
        if (moves)
            CV_RUN_IN(backend, lloyd, move_rows, &search.queries, search.index, &sums);
    }
    return lloyd->pass.team ? read_counters(backend, lloyd).change : counters.change;
}

static void add_up(const cv_pass *pass, const int64_t *own, int64_t count, int64_t *total) {
    cv_backend *backend = pass->backend;
    CV_SCRATCH_SCOPE(backend);
    int64_t *host = cv_host_copy(backend, own, count, sizeof *host);
    cv_add_across(pass, host, count);
    CV_RUN(backend, upload, total, host, count * sizeof *host);
}

void cv_lloyd_run(cv_backend *backend, cv_lloyd *lloyd, int64_t max_iterations, double tolerance) {
    const cv_cluster_sums *sums = &lloyd->sums;
    lloyd->iterations = 0;
    lloyd->converged = false;
    CV_RUN(backend, fill, lloyd->counters, 0, sizeof *lloyd->counters);
    assign(backend, lloyd, max_iterations > 0);
    while (lloyd->iterations < max_iterations && !lloyd->converged && cv_ok(backend)) {
        if (lloyd->pass.team) {
            add_up(&lloyd->pass, sums->limbs, limb_total(sums), lloyd->totals.limbs);
            add_up(&lloyd->pass, sums->sizes, sums->clusters, lloyd->totals.sizes);
        }
        CV_RUN(backend, fill, lloyd->counters, 0, sizeof *lloyd->counters);
        CV_RUN_IN(backend, lloyd, update_clusters, &lloyd->totals, true,
                  lloyd->search.references.values, &lloyd->counters->change);
        lloyd->iterations++;
        lloyd->converged = assign(backend, lloyd, lloyd->iterations < max_iterations) <= tolerance;
        cv_progress(backend, "the iterations allowed",
                    (double)lloyd->iterations / (double)max_iterations);
    }
    cv_gather_resident(&lloyd->pass, lloyd->search.index, sizeof(int32_t));
}
