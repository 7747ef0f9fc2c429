/* The operations of the device and of the shared algorithms, each against the CPU's. The screen's
 * scores differ by precision, so the kNN and k-means tests judge those. */
#include "device/digest.h"
#include "device/transfer.h"
#include "methods/shared/lanczos/operations.h"
#include "methods/shared/lloyd/operations.h"
#include "methods/shared/screen/operations.h"
#include "methods/shared/search/operations.h"
#include "methods/shared/self_test/self_test.h"
#include "support/methods/agreement.h"

static bool is_dense(const bench *at) {
    return !at->matrix.row_offsets;
}

static cv_matrix expanded(const bench *at, cv_type type) {
    cv_matrix block = cv_dense(NULL, at->matrix.rows, at->matrix.columns);
    block.type = type;
    block.values = cv_scratch(at->backend, block.stored, cv_type_size(type));
    CV_RUN(at->backend, expand, &at->matrix, 0, at->how, &block);
    return block;
}

/* Reports 32-bit words as whole numbers. */
static int64_t report_words(const bench *at, const void *words, int64_t count) {
    uint32_t *host = cv_host_scratch(at->backend, count, sizeof *host);
    double *wide = cv_host_scratch(at->backend, count, sizeof *wide);
    CV_RUN(at->backend, download, host, words, count * sizeof *host);
    for (int64_t word = 0; word < count; word++)
        wide[word] = host[word];
    CV_RUN(at->backend, upload, at->out, wide, count * sizeof *wide);
    return count;
}

static int64_t digest_and_summary(const bench *at) {
    cv_value_summary *summary = cv_scratch_filled(at->backend, 2, sizeof *summary, 0xff);
    uint64_t digest = cv_matrix_digest(at->backend, &at->matrix);
    CV_RUN(at->backend, summarize, &at->matrix, summary);
    CV_RUN(at->backend, upload, summary + 1, &digest, sizeof digest);
    return report_words(at, summary, 2 * CV_SUMMARY_FIELDS + 2);
}

static int64_t row_sums(const bench *at) {
    CV_RUN(at->backend, row_sums, &at->matrix, at->out);
    return at->matrix.rows;
}

static int64_t column_moments(const bench *at) {
    CV_RUN(at->backend, column_moments, &at->matrix, at->matrix.stored / at->matrix.rows,
           (cv_measure){.how = at->how}, false, (cv_moments *)at->out);
    return 5 * at->matrix.columns;
}

static int64_t expand_window(const bench *at) {
    cv_matrix rows = cv_matrix_rows(&at->matrix, at->matrix.rows / 3, at->matrix.rows / 2 + 1);
    cv_matrix block = cv_dense(at->out, rows.rows, rows.columns / 2 + 1);
    CV_RUN(at->backend, expand, &rows, rows.columns / 3, at->how, &block);
    return block.stored;
}

static int64_t transpose(const bench *at) {
    cv_matrix rows = cv_matrix_rows(&at->matrix, at->matrix.rows / 3, at->matrix.rows / 2 + 1);
    cv_matrix transposed = {0};
    CV_RUN(at->backend, transpose, &rows, &transposed);
    uint64_t digest = cv_matrix_digest(at->backend, &transposed);
    cv_matrix_release(at->backend, &transposed);
    return report_words(at, cv_scratch_from(at->backend, &digest, 1, sizeof digest), 2);
}

static int64_t project(const bench *at) {
    cv_standardization how = at->how;
    how.by_row = at->matrix.rows % 2;
    CV_RUN(at->backend, project, &at->matrix, how, at->noise, WIDTH, at->noise + 1, at->out);
    return at->matrix.rows * WIDTH;
}

static int64_t multiply(const bench *at) {
    cv_matrix left = expanded(at, CV_FLOAT64);
    int64_t count = left.rows * WIDTH;
    CV_RUN(at->backend, copy, at->out, at->noise, count * sizeof(double));
    for (int form = 0; form < 4; form++) {
        cv_product product = {left.rows, WIDTH,     left.columns, left.values,
                              form & 1,  at->noise, form & 2,     -0.5,
                              2,         at->out,   CV_FLOAT64};
        CV_RUN(at->backend, multiply, &product);
    }
    CV_RUN(at->backend, add, at->out, at->noise, count);
    return count;
}

/* Eigenvectors would compare badly where values nearly tie, so only the first is kept. */
static int64_t add_lower(const bench *at) {
    const int64_t side = (int64_t)sqrt((double)at->matrix.rows * WIDTH);
    CV_RUN(at->backend, copy, at->out, at->noise, side * side * sizeof(double));
    CV_RUN(at->backend, add_lower, at->out, at->noise, side);
    return side * side;
}

static int64_t top_eigenpair(const bench *at, cv_type type) {
    cv_matrix block = expanded(at, type);
    int64_t side = cv_min(block.rows, block.columns);
    double *gram = cv_scratch(at->backend, side * side, sizeof *gram);
    double value = 0;
    CV_RUN(at->backend, gram, &block, block.rows < block.columns, gram);
    CV_RUN(at->backend, eigen, gram, side, 1, &value, at->out);
    CV_RUN(at->backend, fix_signs, at->out, 1, side, NULL);
    value = log(value);
    CV_RUN(at->backend, upload, at->out + side, &value, sizeof value);
    return side + 1;
}

static int64_t gram_and_eigen(const bench *at) {
    return top_eigenpair(at, CV_FLOAT64);
}

static int64_t single_gram(const bench *at) {
    return top_eigenpair(at, CV_FLOAT32);
}

static int64_t orthonormalize(const bench *at) {
    int64_t length = at->matrix.columns;
    int64_t count = cv_min(at->matrix.rows, length / 2 + 1);
    CV_RUN(at->backend, fill, at->out, 0, count * length * sizeof(double));
    CV_RUN_IN(at->backend, lanczos, add_noise, at->out, count * length, 2, 7);
    CV_RUN(at->backend, orthonormalize, at->out, count, length);
    CV_RUN(at->backend, fix_signs, at->out, count, length, NULL);
    return count * length;
}

static int64_t unit_rows(const bench *at) {
    const cv_points rows = cv_points_of(expanded(at, at->matrix.type));
    CV_RUN_IN(at->backend, ranking, place_on_sphere, rows.rows,
              &((cv_unit_placing){rows, (cv_placing *)(at->out + rows.rows), at->out}));
    return 5 * rows.rows;
}

static int64_t fit_scaling(const bench *at) {
    const cv_points rows = cv_points_of(expanded(at, at->matrix.type));
    cv_scaling scaling = {cv_scratch(at->backend, rows.columns + 1, sizeof(double)), NULL};
    scaling.exponent = (int32_t *)(scaling.center + rows.columns);
    CV_RUN_IN(at->backend, screen, fit_scaling, &rows, scaling);
    return report_words(at, scaling.center, 2 * rows.columns + 1);
}

static int64_t duplicates_and_groups(const bench *at) {
    int64_t rows = at->matrix.rows;
    if (!is_dense(at))
        return 0;
    uint8_t *duplicates = cv_scratch(at->backend, rows, 1);
    int32_t *order = cv_scratch(at->backend, rows + 4, sizeof *order);
    const cv_points points = cv_points_of(at->matrix);
    CV_RUN_IN(at->backend, search, mark_duplicates, &points, 2, duplicates);
    CV_RUN_IN(at->backend, search, group_rows, rows, NULL, duplicates, 3, 1, order, order + rows);
    return report_words(at, order, rows + 4);
}

/* Labels from a direct search among three of the rows, then the clusters' means. */
static int64_t cluster_step(const bench *at) {
    enum {
        CENTERS = 3
    };
    cv_backend *backend = at->backend;
    int64_t rows = at->matrix.rows;
    int64_t entries = CENTERS * at->matrix.columns;
    if (!is_dense(at))
        return 0;
    cv_search search = {cv_points_of(at->matrix),
                        cv_points_of(cv_dense(at->out, CENTERS, at->matrix.columns)), .k = 1};
    search.index = cv_scratch(backend, rows, sizeof(int32_t));
    const uint64_t ids[CENTERS] = {0, (uint64_t)rows / 2, (uint64_t)rows - 1};
    CV_RUN_IN(backend, lloyd, gather_rows, &search.queries,
              cv_scratch_from(backend, ids, CENTERS, sizeof *ids), CENTERS, at->out);
    CV_RUN_IN(backend, ranking, search_directly, &search, NULL, rows);
    cv_cluster_sums sums = {CENTERS, at->matrix.columns, .first_limb = 30, .limb_count = 6,
                            .copies = 2};
    sums.limbs =
        cv_scratch_filled(backend, entries * sums.limb_count * sums.copies, sizeof(int64_t), 0);
    sums.sizes = cv_scratch_filled(backend, CENTERS, sizeof(int64_t), 0);
    sums.members = cv_scratch_filled(backend, rows, sizeof(int32_t), 0xff);
    CV_RUN_IN(backend, lloyd, move_rows, &at->matrix, search.index, &sums);
    CV_RUN(backend, fill, at->out + entries, 0, sizeof(double));
    CV_RUN_IN(backend, lloyd, update_clusters, &sums, true, at->out, at->out + entries);
    return entries + 1;
}

/* A tolerance of 0 means the same bits; 1e-13 allows another order of summation; a vector's
 * allows for the gap to its neighbour. */
static const operation operations[] = {
    {"digest and summary", digest_and_summary, 0},
    {"row_sums", row_sums, 1e-13},
    {"column_moments", column_moments, 1e-13},
    {"expand", expand_window, 0},
    {"transpose", transpose, 0},
    {"project", project, 1e-13},
    {"multiply and add", multiply, 1e-13},
    {"add_lower", add_lower, 0},
    {"gram and eigen", gram_and_eigen, 1e-11},
    {"single gram", single_gram, 1e-4},
    {"orthonormalize", orthonormalize, 1e-11},
    {"unit_rows", unit_rows, 0},
    {"fit_scaling", fit_scaling, 0},
    {"mark_duplicates and group_rows", duplicates_and_groups, 0},
    {"cluster operations", cluster_step, 0},
};

static void operations_agree_repeat_and_keep_in_bounds(void **state) {
    check_operations(backend_for(state), operations, COUNT_OF(operations));
}

static void large_copies_arrive_and_are_counted(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = count_matrix(4099, 1031, 0.5);
    int64_t bytes = *state ? matrix.stored * (int64_t)sizeof(double) : 0;
    assert_int_equal(cv_self_test(backend, CV_NEEDS_EVERYTHING), CV_OK);
    cv_matrix resident = resident_copy(backend, &matrix);
    cv_matrix returned = {0};
    assert_int_equal(cv_matrix_download(backend, &resident, &returned), CV_OK);
    assert_memory_equal(returned.values, matrix.values, matrix.stored * sizeof(double));
    assert_int_equal(backend->bytes_to_device, bytes);
    assert_int_equal(backend->bytes_to_host, bytes);
    cv_matrix_release(backend, &resident);
    cv_matrix_free(&returned);
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(operations_agree_repeat_and_keep_in_bounds),
        ON_CPU_AND_CUDA(large_copies_arrive_and_are_counted),
    };
    return RUN_TESTS(tests);
}
