#include "support/runner.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const char *named_data_folder;
static char data_folder[PATH_MAX];

/* Tests change folder, so this comes before any of them. */
__attribute__((constructor)) static void find_public_data(void) {
    const char *given = getenv("CUDAVERSE_TEST_DATA");
    named_data_folder = given ? given : DEFAULT_DATA;
    if (!realpath(named_data_folder, data_folder))
        data_folder[0] = '\0';
}

const char *public_data_folder(void) {
    if (!data_folder[0]) {
        print_message("%s is missing; CUDAVERSE_TEST_DATA names the folder of public data sets\n",
                      named_data_folder);
        skip();
    }
    return data_folder;
}

void skip_without_gpu(const char *reason) {
    static bool has_said_why;
    const char *required = getenv("CUDAVERSE_REQUIRE_GPU");
    if (required && strcmp(required, "1") == 0)
        fail_msg("CUDAVERSE_REQUIRE_GPU is set, but %s", reason);
    if (!has_said_why)
        print_message("Skipping the CUDA cases: %s\n", reason);
    has_said_why = true;
    skip();
}

int run_selected_tests(const struct CMUnitTest *tests, size_t count, const char *pattern) {
    cmocka_set_test_filter(pattern);
    return _cmocka_run_group_tests("tests", tests, count, NULL, NULL) != 0;
}
