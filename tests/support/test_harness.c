/* The harness's own checks can fail: this program runs itself on planted faults. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/lazy.h"
#include "support/methods/harness.h"

static void leak(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix host = gaussian_matrix(3, 2, 1);
    resident_copy(backend, &host);
    cv_matrix_free(&host);
}

static void no_leak(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix host = gaussian_matrix(3, 2, 1);
    cv_matrix resident = resident_copy(backend, &host);
    cv_matrix_release(backend, &resident);
    cv_matrix_free(&host);
}

static char printed[8192];

/* Runs the planted tests that match `pattern`, with no GPU in sight, and returns the exit code. */
static int run_planted(const char *pattern, int requires_gpu) {
    char line[256];
    snprintf(line, sizeof line,
             "CUDA_VISIBLE_DEVICES=-1 CUDAVERSE_REQUIRE_GPU=%d PLANTED=1 /proc/%d/exe '%s' 2>&1",
             requires_gpu, (int)getpid(), pattern);
    FILE *child = popen(line, "r"); // NOLINT(cert-env33-c)
    assert_non_null(child);
    printed[fread(printed, 1, sizeof printed - 1, child)] = '\0';
    const int status = pclose(child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int times_printed(const char *words) {
    int count = 0;
    for (const char *at = printed; (at = strstr(at, words)); at++)
        count++;
    return count;
}

static void a_leak_fails_its_own_test_and_the_run(void **state) {
    (void)state;
    assert_int_equal(run_planted("no_leak_on_cpu", 0), 0);
    assert_int_equal(run_planted("*_on_cpu", 0), 1);
    assert_int_equal(times_printed("left memory allocated"), 1);
    assert_int_equal(times_printed("OK ] no_leak_on_cpu"), 1);
}

static void a_missing_gpu_is_explained_once(void **state) {
    (void)state;
    assert_int_equal(run_planted("*_on_cuda", 0), 0);
    assert_int_equal(times_printed("Skipping the CUDA cases: "), 1);
}

static void a_required_gpu_fails_every_case(void **state) {
    (void)state;
    assert_int_equal(run_planted("*_on_cuda", 1), 1);
    assert_int_equal(times_printed("CUDAVERSE_REQUIRE_GPU is set"), 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest planted[] = {ON_CPU_AND_CUDA(leak), ON_CPU_AND_CUDA(no_leak)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_fails_its_own_test_and_the_run),
        cmocka_unit_test(a_missing_gpu_is_explained_once),
        cmocka_unit_test(a_required_gpu_fails_every_case),
    };
    return getenv("PLANTED") ? RUN_TESTS(planted) : RUN_TESTS(tests);
}
