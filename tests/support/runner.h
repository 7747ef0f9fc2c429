/* What every test program shares: its main loop, and the rules on skipping. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The end of every main(argc, argv). An argument selects tests by name, as in '*cuda'. */
#define RUN_TESTS(tests)                                                                           \
    run_in_harness(tests, sizeof(tests) / sizeof *(tests), argc > 1 ? argv[1] : NULL)

/* Each harness defines this, and puts its own checks around run_selected_tests. They must not be a
 * group teardown, whose failure cmocka prints but does not count. Both return an exit code. */
int run_in_harness(const struct CMUnitTest *tests, size_t count, const char *pattern);
int run_selected_tests(const struct CMUnitTest *tests, size_t count, const char *pattern);

/* Skips the test and says why, once per program; fails it under CUDAVERSE_REQUIRE_GPU=1. */
void skip_without_gpu(const char *reason);

/* The absolute path of the folder of public data sets. Skips the test if there is none. */
const char *public_data_folder(void);
