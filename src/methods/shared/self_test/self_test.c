/* A quick check of the arithmetic that exact results depend on. */
#include "methods/shared/self_test/self_test.h"

#include "methods/shared/lloyd/lloyd.h"

enum {
    ROWS = 32,
    COLUMNS = 62,
};

static void fail(cv_backend *backend, const char *what, double got, double expected) {
    cv_fail(&backend->error, CV_NO_CUDA, "the self-test got %.17g for %s instead of %.17g", got,
            what, expected);
}

/* Eleven significant bits over six binades: packing is exact, and sums of products are not. */
static double exact_in_half(int row, int column) {
    uint64_t draw = cv_random((uint64_t)row, (uint64_t)column);
    double value = ldexp((double)(1024 + draw % 1024), (int)(draw >> 16 & 0xff) % 6 - 12);
    return row % 2 && draw >> 63 ? -value : value;
}

/* Tensor cores do not specify their rounding, so this measures it against the allowance. */
static void test_scores(cv_backend *backend, const cv_points *rows, const double *host) {
    cv_scaling scaling;
    scaling.center = cv_scratch_filled(backend, COLUMNS, sizeof(double), 0);
    scaling.exponent = cv_scratch_filled(backend, 1, sizeof(int32_t), 0);
    cv_packed references = cv_reference_space(backend, ROWS, COLUMNS);
    cv_batch batch = cv_new_batch(backend, ROWS, COLUMNS, ROWS);
    CV_RUN_IN(backend, screen, pack, rows, scaling, &references);
    CV_RUN_IN(backend, screen, pack, rows, scaling, &batch.queries);
    CV_RUN_IN(backend, screen, open_lists, &batch.queries, &references, NULL, batch.lists);
    CV_RUN_IN(backend, screen, scan, &batch.queries, &references, (cv_cells){.count = 1},
              batch.lists);

    cv_candidate entries[ROWS * ROWS] = {0};
    int32_t counts[ROWS] = {0};
    cv_rounding roundings[ROWS] = {0};
    cv_extent extent = {0};
    CV_RUN(backend, download, entries, batch.lists.entries, sizeof entries);
    CV_RUN(backend, download, counts, batch.lists.counts, sizeof counts);
    CV_RUN(backend, download, roundings, batch.queries.roundings, sizeof roundings);
    CV_RUN(backend, download, &extent, references.extent, sizeof extent);
    batch.queries.roundings = roundings;
    references.extent = &extent;
    for (int entry = 0; entry < ROWS * ROWS && cv_ok(backend); entry++) {
        int query = entry / ROWS;
        int row = (int)((uint32_t)entries[entry].position % ROWS);
        double exact = 0;
        for (int column = 0; column < COLUMNS; column++) {
            double value = host[row * COLUMNS + column];
            exact += value * (value / 2 - host[query * COLUMNS + column]);
        }
        cv_bound bound = cv_bound_for(&batch.queries, query, &references);
        double allowed = cv_score_error(&bound, sqrt(roundings[row].square));
        if (counts[query] != ROWS)
            fail(backend, "the number of candidates", counts[query], ROWS);
        if (!(fabs(entries[entry].score - exact) <= allowed))
            fail(backend, "a low-precision score", entries[entry].score, exact);
    }
}

/* Every row ties between two equal centres, so float64 has to give it to the first. That centre
 * then moves to the mean, which is exact here, and row 0 changes to the one that stayed on it. */
static void test_clusters(cv_backend *backend, const cv_matrix *rows, const double *host) {
    cv_lloyd lloyd = cv_lloyd_prepare(backend, rows, 2);
    const uint64_t *first_row_twice = cv_scratch_filled(backend, 2, sizeof(uint64_t), 0);
    cv_gather_rows(backend, rows, first_row_twice, 2, cv_centers_of(&lloyd));
    cv_lloyd_run(backend, &lloyd, 1, 0);
    double center[COLUMNS] = {0};
    int32_t label = 0;
    CV_RUN(backend, download, center, cv_centers_of(&lloyd), sizeof center);
    CV_RUN(backend, download, &label, lloyd.search.index, sizeof label);
    for (int column = 0; column < COLUMNS; column++) {
        double sum = 0;
        for (int row = 0; row < ROWS; row++)
            sum += host[row * COLUMNS + column];
        if (center[column] != sum / ROWS)
            fail(backend, "a cluster's mean", center[column], sum / ROWS);
    }
    if (label != 1)
        fail(backend, "a cluster label", label, 1);
}

static void test_search(cv_backend *backend) {
    double host[ROWS * COLUMNS];
    for (int entry = 0; entry < ROWS * COLUMNS; entry++)
        host[entry] = exact_in_half(entry / COLUMNS, entry % COLUMNS);
    cv_matrix rows = cv_dense(cv_scratch_from(backend, host, (int64_t)ROWS * COLUMNS, sizeof *host),
                              ROWS, COLUMNS);
    const cv_points points = cv_points_of(rows);
    test_scores(backend, &points, host);
    test_clusters(backend, &rows, host);
}

/* The columns of this block have the Gram matrix (5 4; 4 5), with eigenvalues 9 and 1. */
static void test_algebra(cv_backend *backend) {
    const double host[] = {2, 1, 1, 2};
    const double expected[] = {9, 1};
    double values[2] = {0};
    cv_matrix block = cv_dense(cv_scratch_from(backend, host, 4, sizeof *host), 2, 2);
    double *gram = cv_scratch(backend, 4, sizeof *gram);
    CV_RUN(backend, gram, &block, false, gram);
    CV_RUN(backend, eigen, gram, 2, 2, values, block.values);
    for (int pair = 0; pair < 2; pair++)
        if (!(fabs(values[pair] - expected[pair]) < 1e-13))
            fail(backend, "an eigenvalue", values[pair], expected[pair]);
}

cv_status cv_self_test(cv_backend *backend, unsigned needs) {
    cv_span span = cv_span_begin(backend);
    if (needs & CV_NEEDS_SEARCH)
        test_search(backend);
    if (needs & CV_NEEDS_ALGEBRA)
        test_algebra(backend);
    cv_span_end(backend, span);
    backend->peak_bytes = backend->allocated_bytes;
    backend->bytes_to_device = 0;
    backend->bytes_to_host = 0;
    return backend->error.status;
}

cv_backend *cv_cuda_open(int ordinal, unsigned needs, cv_cuda_report *report) {
    *report = (cv_cuda_report){0};
    cv_backend *backend = cv_cuda_start(ordinal, needs, report);
    if (!backend || cv_self_test(backend, needs) == CV_OK)
        return backend;
    cv_cuda_refuse(report, "native_self_test_failed",
                   "check the GPU's health and free memory with nvidia-smi", "%s",
                   backend->error.message);
    cv_backend_close(backend);
    return NULL;
}
