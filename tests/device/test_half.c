/* A float16 matrix, resident or lazy, gives what the float32 one of the same values gives. */
#include "device/half.h"

#include "device/digest.h"
#include "methods/shared/matrix/matrix.h"
#include "support/methods/harness.h"

enum {
    FINITE_SIZES = 0x7c00,
    COLUMNS = 31,
    ROWS = 2 * FINITE_SIZES / COLUMNS,
};

/* Every finite value once, in a scattered order. */
static cv_matrix all_halves(void) {
    cv_matrix matrix = cv_dense(NULL, ROWS, COLUMNS);
    uint16_t *bits = matrix.values = allocate(matrix.stored, sizeof *bits);
    matrix.type = CV_FLOAT16;
    for (int64_t at = 0; at < matrix.stored; at++) {
        const int64_t number = (at + 5) * 7919 % matrix.stored;
        bits[at] = (uint16_t)(number % 2 << 15 | number / 2);
    }
    return matrix;
}

/* By the definition of the format. */
static cv_matrix as_single(const cv_matrix *halves) {
    cv_matrix matrix = *halves;
    float *values = matrix.values = allocate(matrix.stored, sizeof *values);
    matrix.type = CV_FLOAT32;
    for (int64_t at = 0; at < matrix.stored; at++) {
        const int bits = ((const uint16_t *)halves->values)[at];
        const int exponent = bits >> 10 & 31;
        const float size = exponent ? ldexpf((float)(1024 + bits % 1024), exponent - 25)
                                    : ldexpf((float)(bits % 1024), -24);
        values[at] = bits >> 15 ? -size : size;
    }
    return matrix;
}

static void assert_same_values(cv_backend *backend, const cv_matrix *half,
                               const cv_matrix *single) {
    cv_matrix host[2];
    assert_int_equal(cv_matrix_download(backend, half, &host[0]), CV_OK);
    assert_int_equal(cv_matrix_download(backend, single, &host[1]), CV_OK);
    assert_int_equal(host[0].stored, host[1].stored);
    for (int64_t at = 0; at < host[0].stored; at++)
        assert_int_equal(cv_bits(cv_stored_at(&host[0], at)), cv_bits(cv_value_at(&host[1], at)));
    cv_matrix_free(&host[0]);
    cv_matrix_free(&host[1]);
}

static void assert_summarized_alike(cv_backend *backend, const cv_matrix *half,
                                    const cv_matrix *single) {
    const cv_value_summary summaries[] = {cv_summarize_values(backend, half),
                                          cv_summarize_values(backend, single)};
    assert_memory_equal(&summaries[0], &summaries[1], sizeof *summaries);
    assert_int_equal(cv_matrix_digest(backend, half), cv_matrix_digest(backend, single));
    assert_true(cv_entry_at(backend, half, 77).value == cv_entry_at(backend, single, 77).value);
    const cv_moments *got = cv_column_moments(backend, half, (cv_measure){0});
    const cv_moments *expected = cv_column_moments(backend, single, (cv_measure){0});
    assert_true(cv_ok(backend));
    assert_memory_equal(got, expected, COLUMNS * sizeof *got);
}

static void assert_copied_alike(cv_backend *backend, const cv_matrix *half,
                                const cv_matrix *single) {
    for (int turn = 0; turn < 3; turn++) {
        const cv_matrix dense =
            cv_as_dense(backend, half, (cv_type[]){CV_FLOAT16, CV_FLOAT32, CV_FLOAT64}[turn], "");
        assert_same_values(backend, &dense, single);
    }
    const cv_choice rows = {4, (int32_t[]){1, 3, 4, ROWS - 1}};
    const cv_choice columns = {3, (int32_t[]){COLUMNS - 1, -1, 2}};
    cv_matrix parts[] = {cv_select(backend, half, rows, columns),
                         cv_select(backend, single, rows, columns)};
    assert_int_equal(parts[0].type, CV_FLOAT16);
    assert_same_values(backend, &parts[0], &parts[1]);
    cv_matrix_release(backend, &parts[0]);
    cv_matrix_release(backend, &parts[1]);
}

static void every_value_comes_through_every_operation(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix host[2] = {all_halves()};
    host[1] = as_single(&host[0]);
    cv_matrix single = resident_copy(backend, &host[1]);
    for (int is_lazy = 0; is_lazy < 2; is_lazy++) {
        CV_SCRATCH_SCOPE(backend);
        cv_matrix half = is_lazy ? cv_lazy_from_host(backend, &host[0], false)
                                 : resident_copy(backend, &host[0]);
        assert_summarized_alike(backend, &half, &single);
        assert_copied_alike(backend, &half, &single);
        cv_promote_half(backend, &half);
        assert_int_equal(half.type, CV_FLOAT32);
        assert_same_values(backend, &half, &single);
        cv_matrix_release(backend, &half);
    }
    cv_matrix_release(backend, &single);
    cv_matrix_free(&host[0]);
    cv_matrix_free(&host[1]);
}

static void a_stage_that_does_not_read_it_never_runs_on_it(void **state) {
    (void)state;
    cv_matrix half = all_halves();
    assert_refused(cpu_backend(), &cv_transpose_stage, &half, "", "does not take float16");
    cv_matrix_free(&half);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(every_value_comes_through_every_operation),
        cmocka_unit_test(a_stage_that_does_not_read_it_never_runs_on_it),
    };
    return RUN_TESTS(tests);
}
