#include "support/methods/agreement.h"

#include "device/lazy.h"

/* Returns the output with its guards, and its length in `written`. */
static double *run_guarded(cv_backend *backend, const operation *tested, const cv_matrix *matrix,
                           int64_t *written) {
    int64_t room = (matrix->rows + WIDTH) * (matrix->columns + WIDTH) + 2 * (int64_t)GUARD;
    double *host = allocate(room, sizeof *host);
    for (int64_t at = 0; at < room; at++)
        host[at] = 0.5 + cv_uniform(3, (uint64_t)at);
    cv_span span = cv_span_begin(backend);
    bench at = {.backend = backend, .matrix = resident_copy(backend, matrix)};
    at.noise = cv_scratch_from(backend, host, room, sizeof *host);
    at.how = (cv_standardization){at.noise, at.noise + 5, false};
    double *guarded = cv_scratch_filled(backend, room, sizeof *guarded, 0xff);
    at.out = guarded + GUARD;
    *written = tested->run(&at);
    CV_RUN(backend, download, host, guarded, room * sizeof *host);
    cv_matrix_release(backend, &at.matrix);
    cv_span_end(backend, span);
    if (!cv_ok(backend))
        fail_msg("%s: %s", tested->name, backend->error.message);
    for (int64_t position = 0; position < room; position++)
        if ((position < GUARD || position >= GUARD + *written) !=
            (cv_bits(host[position]) == UINT64_MAX))
            fail_msg("%s on %s wrote wrongly at %d", tested->name, backend->device,
                     (int)position - GUARD);
    return host;
}

static void compare(cv_backend *backend, const operation *tested, const cv_matrix *matrix) {
    int64_t count = 0;
    double *expected = run_guarded(cpu_backend(), tested, matrix, &count);
    double *got = run_guarded(backend, tested, matrix, &count);
    double *again = run_guarded(backend, tested, matrix, &count);
    double largest = 0;
    for (int64_t at = GUARD; at < GUARD + count; at++)
        largest = isinf(expected[at]) ? largest : fmax(largest, fabs(expected[at]));
    for (int64_t at = GUARD; at < GUARD + count; at++)
        assert_near(got[at], expected[at], tested->tolerance * largest, tested->name);
    assert_memory_equal(got + GUARD, again + GUARD, count * sizeof *got);
    free(expected);
    free(got);
    free(again);
}

void check_operations(cv_backend *backend, const operation *operations, int count) {
    const int shapes[][2] = {{1, 1}, {1, 33}, {31, 1}, {33, 31}, {64, 65}, {2100, 3}, {5, 1100}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix counts = count_matrix(shapes[shape][0], shapes[shape][1], 0.4);
        if (counts.rows > 2)
            memset(entry(&counts, 2, 0), 0, counts.columns * sizeof(double));
        *entry(&counts, counts.rows - 1, 0) = -0.125;
        for (int form = 0; form < 4; form++) {
            cv_matrix matrix = in_form(&counts, form);
            for (int index = 0; index < count; index++)
                compare(backend, &operations[index], &matrix);
            cv_matrix_free(&matrix);
        }
        cv_matrix_free(&counts);
    }
}
