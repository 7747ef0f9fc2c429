#include "methods/shared/lloyd/lloyd.h"

#include "methods/shared/matrix/matrix.h"

enum {
    MOST_COPIES = 8,
    SCREEN_BYTES_PER_ROW = 40,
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
    const cv_points points = cv_points_of(*matrix);
    if (!matrix->lazy)
        CV_RUN_IN(backend, lloyd, gather_rows, &points, ids, count, rows);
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
uint64_t *cv_draw_rows(cv_backend *backend, int64_t rows, int64_t count, uint64_t key) {
    uint64_t *ids = cv_host_scratch(backend, count, sizeof *ids);
    CV_SCRATCH_SCOPE(backend);
    uint8_t *taken = cv_host_scratch(backend, rows / 8 + 1, 1);
    for (int64_t draw = 0; draw < count && cv_ok(backend); draw++) {
        uint64_t last = (uint64_t)(rows - count + draw);
        uint64_t row = cv_random(key, (uint64_t)draw) % (last + 1);
        if (taken[row / 8] >> row % 8 & 1)
            row = last;
        taken[row / 8] |= 1 << row % 8;
        ids[draw] = row;
    }
    return ids;
}

void cv_sample_rows(cv_backend *backend, const cv_matrix *matrix, int64_t count, uint64_t key,
                    double *rows) {
    CV_SCRATCH_SCOPE(backend);
    const uint64_t *ids = cv_draw_rows(backend, matrix->rows, count, key);
    const uint64_t *resident = cv_scratch_from(backend, ids, count, sizeof *ids);
    cv_gather_rows(backend, matrix, resident, count, rows);
}

static int64_t limb_total(const cv_cluster_sums *sums) {
    return sums->copies * sums->clusters * sums->columns * sums->limb_count;
}

cv_lloyd cv_lloyd_prepare(cv_backend *backend, const cv_matrix *matrix, int64_t clusters) {
    const int64_t columns = matrix->columns;
    cv_lloyd lloyd = {
        .search = {.queries = cv_points_of(matrix->lazy ? *matrix : cv_densify(backend, matrix)),
                   .k = 1}};
    matrix = &lloyd.search.queries.stored;
    lloyd.search.references = cv_points_of(
        cv_dense(cv_scratch(backend, clusters * columns, sizeof(double)), clusters, columns));
    lloyd.search.index = cv_scratch(backend, matrix->rows, sizeof(int32_t));
    lloyd.totals = lloyd.sums = cv_new_cluster_sums(backend, matrix, clusters);
    lloyd.assigner = cv_new_assigner(backend);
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
        cv_pack_for_assigning(backend, &lloyd.assigner, &lloyd.search.queries, clusters);
    return lloyd;
}

cv_search cv_lloyd_block(cv_backend *backend, cv_lloyd *lloyd, bool packs) {
    cv_search search = lloyd->search;
    search.queries = cv_points_of(cv_densify(backend, &lloyd->pass.block));
    search.index += lloyd->pass.first;
    if (packs && lloyd->pass.matrix.lazy)
        cv_pack_for_assigning(backend, &lloyd->assigner, &search.queries, search.references.rows);
    return search;
}

/* Assigns every row, and returns how far the centres moved in the latest update. With `moves`, rows
 * also join their clusters' sums while their block is resident. */
static double assign(cv_backend *backend, cv_lloyd *lloyd, bool moves) {
    double change = 0;
    while (cv_next_block(&lloyd->pass)) {
        const cv_search search = cv_lloyd_block(backend, lloyd, true);
        cv_cluster_sums sums = lloyd->sums;
        sums.members += lloyd->pass.first;
        change = fmax(change, cv_assign(backend, &lloyd->assigner, &search));
        if (moves)
            CV_RUN_IN(backend, lloyd, move_rows, &search.queries.stored, search.index, &sums);
    }
    if (lloyd->pass.begin >= lloyd->pass.end) { /* this rank has no rows */
        CV_RUN(backend, download, &change, &lloyd->assigner.counters->change, sizeof change);
        CV_RUN(backend, fill, &lloyd->assigner.counters->change, 0, sizeof change);
    }
    return change;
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
    lloyd->assigner.has_answer = false;
    assign(backend, lloyd, max_iterations > 0);
    while (lloyd->iterations < max_iterations && !lloyd->converged && cv_ok(backend)) {
        if (lloyd->pass.team) {
            add_up(&lloyd->pass, sums->limbs, limb_total(sums), lloyd->totals.limbs);
            add_up(&lloyd->pass, sums->sizes, sums->clusters, lloyd->totals.sizes);
        }
        CV_RUN_IN(backend, lloyd, update_clusters, &lloyd->totals, true, cv_centers_of(lloyd),
                  &lloyd->assigner.counters->change);
        lloyd->iterations++;
        lloyd->converged = assign(backend, lloyd, lloyd->iterations < max_iterations) <= tolerance;
        cv_progress(backend, "the iterations allowed",
                    (double)lloyd->iterations / (double)max_iterations);
    }
    cv_gather_resident(&lloyd->pass, lloyd->search.index, sizeof(int32_t));
}
