/* Locks on the names of outputs. Two in one process exclude each other as those of two runs do. */
#include "support/io/fixtures.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/atomic/locks.h"

static size_t count_lock_files(void) {
    glob_t found = {0};
    glob(".*.lock", 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void a_run_gets_all_its_names_or_none(void **state) {
    (void)state;
    cv_error error = {0};
    cv_name_lock first[] = {{.target = "a.h5"}, {.target = "b.csv"}};
    cv_name_lock second[] = {{.target = "c.h5"}, {.target = "./b.csv"}};
    assert_int_equal(cv_lock_names(first, 2, 0, &error), CV_OK);
    assert_int_equal(cv_lock_names(second, 2, 0.05, &error), CV_BAD_INPUT);
    assert_non_null(strstr(error.message, "./b.csv: another run"));
    cv_sweep_lock("b.csv");
    assert_int_equal(count_lock_files(), 2);
    cv_unlock_names(first, 2);
    assert_int_equal(cv_lock_names(second, 2, 0, &(cv_error){0}), CV_OK);
    cv_unlock_names(second, 2);
    assert_int_equal(count_lock_files(), 0);
}

static void a_killed_run_blocks_nobody(void **state) {
    (void)state;
    cv_name_lock locks[] = {{.target = "a.h5"}, {.target = "b.csv"}};
    const pid_t child = fork();
    if (child == 0) {
        cv_lock_names(locks, 2, 0, &(cv_error){0});
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(count_lock_files(), 2);
    assert_int_equal(cv_lock_names(locks, 1, 0, &(cv_error){0}), CV_OK);
    cv_unlock_names(locks, 1);
    cv_sweep_lock("b.csv");
    assert_int_equal(count_lock_files(), 0);
}

static void only_its_maker_sets_a_lock_files_mode(void **state) {
    (void)state;
    cv_name_lock first = {.target = "a.h5"};
    cv_name_lock second = {.target = "a.h5"};
    const mode_t mask = umask(0077);
    assert_int_equal(cv_lock_names(&first, 1, 0, &(cv_error){0}), CV_OK);
    umask(mask);
    struct stat file;
    assert_int_equal(fstat(first.descriptor, &file), 0);
    assert_int_equal(file.st_mode & ACCESSPERMS, 0666);
    assert_int_equal(fchmod(first.descriptor, 0600), 0);
    assert_int_equal(cv_lock_names(&second, 1, 0, &(cv_error){0}), CV_BAD_INPUT);
    cv_sweep_lock("a.h5");
    assert_int_equal(fstat(first.descriptor, &file), 0);
    assert_int_equal(file.st_mode & ACCESSPERMS, 0600);
    cv_unlock_names(&first, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_gets_all_its_names_or_none),
        cmocka_unit_test(a_killed_run_blocks_nobody),
        cmocka_unit_test(only_its_maker_sets_a_lock_files_mode),
    };
    return RUN_TESTS(tests);
}
