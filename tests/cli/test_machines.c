/* Machines unlike the builder's: many cores, a given number of threads, little address space. */
#include <stdlib.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

/* OpenBLAS would retry for ever where its buffers do not fit. */
static void any_limit_on_address_space_ends_the_run(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    write_sparse("x.mtx", planted_counts(600, 300), 600, 300);
    const char *chain = "pca x.mtx --components 9 then knn --device cpu --threads 4 --quiet -o";
    run(text_of("%s free.tsv", chain));
    int status = 4;
    for (int megabytes = 300; megabytes <= 1500; megabytes += 80) {
        outcome result = shell(
            text_of("ulimit -v %d; timeout 60 cudaverse %s tight.tsv", megabytes << 10, chain));
        status = result.status;
        if (status == 0)
            assert_int_equal(shell("cmp free.tsv tight.tsv").status, 0);
        else if (status != 4)
            fail_msg("exit %d under %d MB: %s", status, megabytes, result.err);
    }
    assert_int_equal(status, 0);
}

static void room_that_vanishes_after_the_check_ends_the_run(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    write_counts();
    const outcome result = shell(
        text_of("ulimit -v %d; ulimit -t 60; %s", 2000 << 10,
                with_faults("FAULT_IN=room FAULT_AT=1", "knn counts.mtx --device cpu -o r.tsv")));
    assert_int_equal(result.status, 4);
    /* The wording varies, since a newer OpenBLAS gives up by itself. */
    assert_contains(result.err, "OpenBLAS");
    assert_contains(result.err, "ulimit -v");
    assert_int_equal(shell("ls -A | grep r.tsv").status, 1);
}

/* Between the limits at which the program cannot start and can finish, OpenBLAS does not load. */
static void a_library_without_room_is_not_called_missing(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    write_counts();
    int refusals = 0;
    for (int megabytes = 20; megabytes < 300; megabytes += 8) {
        const outcome result = shell(
            text_of("ulimit -v %d; cudaverse knn counts.mtx --device cpu --threads 1 -o r.tsv",
                    megabytes << 10));
        assert_null(strstr(result.err, "install"));
        if (strstr(result.err, "to load a library")) {
            assert_int_equal(result.status, 4);
            assert_contains(result.err, "ulimit -v");
            refusals++;
        }
    }
    assert_true(refusals > 0);
}

/* OpenBLAS's table of buffers fills only while many threads are inside it at once. */
static void more_threads_than_openblas_was_built_for(void **state) {
    (void)state;
    const int rows = 28000;
    const int columns = 128;
    unsigned short seed[3] = {1, 2, 3};
    double *values = scratch_memory(sizeof *values * rows * columns);
    for (int at = 0; at < rows * columns; at++)
        values[at] = erand48(seed);
    write_dense("x.h5", "X", values, rows, columns);
    const char *chain = "knn x.h5 -k 2 --device cpu --quiet";
    run(text_of("%s --threads 2 -o few.h5", chain));
    assert_null(strstr(run(text_of("%s --threads 400 -o many.h5", chain)).err, "OpenBLAS"));
    assert_same_datasets("few.h5", "many.h5");
}

static void omp_num_threads_sets_the_default(void **state) {
    (void)state;
    write_counts();
    const char *line = "OMP_NUM_THREADS=5 cudaverse knn counts.mtx --device cpu -o r.h5";
    assert_int_equal(shell(line).status, 0);
    assert_json(read_provenance("r.h5"), "threads", "5");
    assert_int_equal(shell(text_of("%s --threads 3", line)).status, 0);
    assert_json(read_provenance("r.h5"), "threads", "3");
    assert_int_equal(shell(text_of("OMP_THREAD_LIMIT=2 %s", line)).status, 0);
    assert_json(read_provenance("r.h5"), "threads", "2");
}

static const char *openmp_settings(const char *variables) {
    return shell(text_of("unset OMP_WAIT_POLICY GOMP_SPINCOUNT; OMP_DISPLAY_ENV=verbose %s "
                         "cudaverse --version",
                         variables))
        .err;
}

static void idle_threads_spin_briefly_unless_told_otherwise(void **state) {
    (void)state;
    if (!strstr(openmp_settings(""), "GOMP_SPINCOUNT"))
        skip(); /* another OpenMP than GCC's */
    assert_contains(openmp_settings(""), "GOMP_SPINCOUNT = '1000'");
    assert_contains(openmp_settings("GOMP_SPINCOUNT=77"), "GOMP_SPINCOUNT = '77'");
    assert_contains(openmp_settings("OMP_WAIT_POLICY=passive"), "GOMP_SPINCOUNT = '0'");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(any_limit_on_address_space_ends_the_run),
        TEST(room_that_vanishes_after_the_check_ends_the_run),
        TEST(a_library_without_room_is_not_called_missing),
        TEST(more_threads_than_openblas_was_built_for),
        TEST(omp_num_threads_sets_the_default),
        TEST(idle_threads_spin_briefly_unless_told_otherwise),
    };
    return RUN_TESTS(tests);
}
