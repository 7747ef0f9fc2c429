/* transpose against a direct loop. */
#include "device/transfer.h"
#include "methods/shared/matrix/matrix.h"
#include "support/methods/harness.h"

static void transposes_agree_whole_and_in_parts(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(70, 45, 0.2);
    cv_matrix expected = gaussian_matrix(45, 70, 0);
    for (int64_t at = 0; at < dense.stored; at++)
        *entry(&expected, at % 45, at / 45) = *entry(&dense, at / 45, at % 45);
    for (int form = 0; form < FORMS; form++) {
        cv_matrix host = in_form(&dense, form);
        outcome result = run_stage(backend, &cv_transpose_stage, &host, "");
        assert_matrix(&result.next, &expected, 0);
        cv_matrix resident = resident_copy(backend, &host);
        cv_matrix by_parts = cv_transpose_in_parts(backend, &resident, 200);
        cv_matrix_free(&host);
        assert_int_equal(cv_matrix_download(backend, &by_parts, &host), CV_OK);
        assert_matrix(&host, &expected, 0);
        cv_matrix_release(backend, &resident);
        cv_matrix_release(backend, &by_parts);
        cv_matrix_free(&host);
        free_outcome(&result);
    }
    cv_matrix_free(&dense);
    cv_matrix_free(&expected);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(transposes_agree_whole_and_in_parts),
    };
    return RUN_TESTS(tests);
}
