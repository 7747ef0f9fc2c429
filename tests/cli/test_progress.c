/* The progress meter, made due by hand so that no test waits on a clock. */
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "support/runner.h"

static void assert_shown(bool draws_bar, const char *expected) {
    char *text = NULL;
    size_t length = 0;
    progress_meter meter;
    start_meter(&meter, "knn");
    meter.stream = open_memstream(&text, &length);
    meter.draws_bar = draws_bar;
    meter.due += 1e6;
    show_progress(&meter, "the rows", 0.1);
    meter.due = 0;
    show_progress(&meter, "the rows", 0.25);
    erase_bar();
    fclose(meter.stream);
    assert_memory_equal(text, expected, strlen(expected));
    free(text);
}

static void a_terminal_gets_a_bar_that_is_erased(void **state) {
    (void)state;
    assert_shown(true, "\r\033[Kknn [#####               ] 25% of the rows\r\033[K");
}

static void a_log_gets_plain_lines(void **state) {
    (void)state;
    assert_shown(false, "cudaverse: knn: 25% of the rows after ");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_a_bar_that_is_erased),
        cmocka_unit_test(a_log_gets_plain_lines),
    };
    return RUN_TESTS(tests);
}
