/* Whenever a run fails or is killed, each output is wholly the old one or wholly the new one, and
 * a provenance beside them describes them all. faults.c causes the trouble.
 *
 * CUDAVERSE_FAULT_SAMPLES sets how many allocations are tried. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define OUTPUTS " --device cpu --threads 2 --quiet -o r.h5 -o r.h5ad -o r.csv.gz -o d/"
#define OLD_RUN "convert ../old.h5ad then knn -k 1" OUTPUTS
#define NEW_RUN "normalize ../new.h5ad" OUTPUTS

static const char old_names[] = "d r.csv.gz r.h5 r.h5.provenance.json r.h5ad ";
static const char bare_names[] = "d r.csv.gz r.h5 r.h5ad ";

enum {
    PUBLISHING_CALLS = 29 /* more than there are from the last sync of a file on */
};

typedef struct {
    const char *kind;
    int signal_number; /* 0 for a failure */
    bool is_plain;
} fault;

static void restore_old(void) {
    assert_int_equal(shell("find . -mindepth 1 -delete && cp -al ../old/. .").status, 0);
}

/* ../old and ../new hold what undisturbed runs write. */
static void prepare(void) {
    write_anndata("../old.h5ad", planted_counts(4, 3), 4, 3);
    write_anndata("../new.h5ad", planted_counts(5, 3), 5, 3);
    run(NEW_RUN);
    assert_int_equal(shell("cp -a . ../new").status, 0);
    run(OLD_RUN);
    assert_int_equal(shell("cp -a . ../old").status, 0);
}

static outcome run_with(const char *arguments, fault trouble, long at) {
    const char *settings =
        text_of("FAULT_IN=%s FAULT_AT=%ld FAULT_SIGNAL=%d FAULT_PLAIN=%d %s", trouble.kind, at,
                trouble.signal_number, trouble.is_plain, at ? "" : "FAULT_LOG=../calls");
    return shell(with_faults(settings, arguments));
}

static int64_t size_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size : -1;
}

/* The restored files are links to those in ../old, so a write into one shows in both. */
static bool is_untouched(const char *name) {
    struct stat here;
    struct stat there;
    return stat(name, &here) == 0 && stat(text_of("../old/%s", name), &there) == 0 &&
           here.st_ino == there.st_ino && here.st_mtim.tv_nsec == 0;
}

static void assert_new_text(const char *name) {
    const char *reference = text_of("../new/%s", name);
    assert_int_equal(size_of(name), size_of(reference));
    assert_memory_equal(read_text(name), read_text(reference), size_of(reference));
}

static void assert_new_provenance(const char *text) {
    assert_json(parse_json(text), "stages/0/stage", "'normalize'");
}

static bool result_is_new(void) {
    if (is_untouched("r.h5"))
        return false;
    assert_same_datasets("r.h5", "../new/r.h5");
    assert_new_provenance(read_array("r.h5", "provenance").bytes);
    return true;
}

static bool anndata_is_new(void) {
    if (is_untouched("r.h5ad"))
        return false;
    assert_string_equal(list_datasets("r.h5ad"), list_datasets("../new/r.h5ad"));
    const stored_array expected = read_array("../new/r.h5ad", "X");
    assert_memory_equal(read_array("r.h5ad", "X").bytes, expected.bytes, expected.size);
    assert_new_provenance(read_array("r.h5ad", "uns/cudaverse/provenance").bytes);
    return true;
}

static bool table_is_new(void) {
    if (is_untouched("r.csv.gz"))
        return false;
    assert_new_text("r.csv.gz");
    return true;
}

static bool folder_is_new(void) {
    const bool is_old = is_untouched("d/provenance.json");
    char *rest = text_of("%s", list_folder("d"));
    assert_string_equal(rest, list_folder(is_old ? "../old/d" : "../new/d"));
    for (char *name = strsep(&rest, " "); *name; name = strsep(&rest, " ")) {
        const char *path = text_of("d/%s", name);
        if (is_old)
            assert_true(is_untouched(path));
        else if (strcmp(name, "provenance.json") == 0)
            assert_new_provenance(read_text(path));
        else
            assert_new_text(path);
    }
    return !is_old;
}

/* Returns whether everything is as it was. */
static bool assert_consistent(fault trouble, int status) {
    const int new_count = result_is_new() + anndata_is_new() + table_is_new() + folder_is_new();
    const bool has_provenance = size_of("r.h5.provenance.json") >= 0;
    assert_string_equal(list_files(), has_provenance ? old_names : bare_names);
    if (status == 0)
        assert_true(new_count == 4 && has_provenance);
    if (trouble.signal_number && trouble.signal_number != SIGKILL)
        assert_true(has_provenance);
    if (has_provenance && !is_untouched("r.h5.provenance.json")) {
        assert_int_equal(new_count, 4);
        assert_string_equal(text_of("%s\n", read_text("r.h5.provenance.json")),
                            read_array("r.h5", "provenance").bytes);
    } else if (has_provenance) {
        assert_int_equal(new_count, 0);
    }
    return has_provenance && new_count == 0;
}

static bool is_expected_status(fault trouble, outcome result) {
    if (trouble.signal_number)
        return result.status == 128 + trouble.signal_number || result.status == 0;
    if (result.status == 0 || strcmp(trouble.kind, "memory") == 0) /* a library may crash */
        return true;
    if (strcmp(trouble.kind, "disk") == 0)
        return result.status == 1 && strstr(result.err, "No space left on device");
    return result.status == 4 && strstr(result.err, "cudaverse: error: ");
}

static long stride_for(long calls, long samples) {
    return samples ? calls / samples + 1 : 1;
}

/* Tries every call, or `samples` of them evenly spread and then the `last` ones. */
static void sweep(fault trouble, long samples, long last) {
    assert_int_equal(shell("find ../old -exec touch -d @1000000000 {} +").status, 0);
    restore_old();
    assert_int_equal(run_with(NEW_RUN, trouble, 0).status, 0);
    const long calls = size_of("../calls");
    const long stride = stride_for(calls, samples);
    long disturbed = 0;
    restore_old();
    for (long at = 1; at <= calls; at += last && at + stride > calls - last ? 1 : stride) {
        const outcome result = run_with(NEW_RUN, trouble, at);
        if (!is_expected_status(trouble, result))
            fail_msg("%s call %ld: exit %d\n%s", trouble.kind, at, result.status, result.err);
        disturbed += result.status != 0;
        /* What SIGKILL left is cleared by the next run, even one that fails. */
        if (trouble.signal_number == SIGKILL && *list_files() == '.')
            assert_int_equal(shell("cudaverse convert absent" OUTPUTS).status, 1);
        if (!assert_consistent(trouble, result.status))
            restore_old();
    }
    assert_true(disturbed > 0);
}

static void a_full_disk_loses_nothing(void **state) {
    (void)state;
    prepare();
    sweep((fault){"disk", 0, false}, 0, 0);
    sweep((fault){"disk", 0, true}, 4, PUBLISHING_CALLS);
}

static void sigkill_loses_nothing(void **state) {
    (void)state;
    prepare();
    sweep((fault){"disk", SIGKILL, false}, 8, PUBLISHING_CALLS);
    sweep((fault){"disk", SIGKILL, true}, 8, PUBLISHING_CALLS);
}

static void sigterm_leaves_all_old_or_all_new(void **state) {
    (void)state;
    prepare();
    sweep((fault){"disk", SIGTERM, true}, 8, PUBLISHING_CALLS);
}

static void every_fatal_signal_clears_up(void **state) {
    (void)state;
    prepare();
    static const int signals[] = {
        SIGHUP,
        SIGINT,
        SIGUSR1,
        SIGUSR2,
        SIGXCPU,
        SIGABRT,
#if FAULTS_IN_ALLOCATION /* otherwise these are the sanitizer's */
        SIGSEGV,
        SIGBUS
#endif
    };
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sweep((fault){"disk", signals[i], true}, 2, 0);
}

static const char *values_in(const char *path) {
    return run(text_of("convert %s --device cpu -o -", path)).out;
}

/* A store is many files, and must be replaced as one. */
static void compressed_outputs_are_old_or_new(void **state) {
    (void)state;
    write_anndata("../x.h5ad", planted_counts(5, 3), 5, 3);
    const char *outputs = "--device cpu --threads 2 --quiet --compress -o r.zarr -o r.h5ad";
    const char *old_run = text_of("convert ../x.h5ad %s", outputs);
    const char *new_run = text_of("normalize ../x.h5ad %s", outputs);
    run(old_run);
    assert_int_equal(shell("cp -a . ../old").status, 0);
    const char *old_values = values_in("r.zarr");
    static const fault troubles[] = {
        {"disk", 0, false}, {"disk", SIGKILL, false}, {"disk", 0, true}};
    for (const fault *trouble = troubles; trouble < troubles + COUNT_OF(troubles); trouble++) {
        assert_int_equal(run_with(new_run, *trouble, 0).status, 0);
        const char *new_values = values_in("r.zarr");
        assert_string_not_equal(new_values, old_values);
        const long calls = size_of("../calls");
        for (long at = calls; at > 0; at -= at > calls - 8 ? 1 : stride_for(calls, 8)) {
            restore_old();
            const outcome result = run_with(new_run, *trouble, at);
            assert_true(is_expected_status(*trouble, result));
            const bool is_old = shell("diff -r r.zarr ../old/r.zarr").status == 0;
            assert_true(is_old ? result.status != 0 : strcmp(values_in("r.zarr"), new_values) == 0);
            if (!is_old)
                run("verify r.zarr --device cpu");
            if (shell("cmp r.h5ad ../old/r.h5ad").status != 0)
                run("verify r.h5ad --device cpu");
            if (trouble->signal_number)
                run(old_run);
            assert_int_not_equal(*list_files(), '.');
        }
    }
}

static long allocation_samples(void) {
    const char *given = getenv("CUDAVERSE_FAULT_SAMPLES");
    return given ? strtol(given, NULL, 10) : 24;
}

static void failed_allocations_lose_nothing(void **state) {
    (void)state;
    if (!FAULTS_IN_ALLOCATION)
        skip();
    prepare();
    const long samples = allocation_samples();
    sweep((fault){"thread", 0, true}, 0, 0);
    sweep((fault){"own_memory", 0, true}, samples, 0);
    sweep((fault){"memory", 0, true}, samples, 0);
}

/* The chain writes r.h5, among others. */
static void fail_allocations_in(const char *chain) {
    const fault trouble = {"own_memory", 0, true};
    assert_int_equal(run_with(chain, trouble, 0).status, 0);
    assert_int_equal(shell("mv r.h5 ../whole.h5 && find . -mindepth 1 -delete").status, 0);
    const long calls = size_of("../calls");
    const long stride = stride_for(calls, allocation_samples());
    long disturbed = 0;
    for (long at = 1; at <= calls; at += stride) {
        const outcome result = run_with(chain, trouble, at);
        if (!is_expected_status(trouble, result))
            fail_msg("allocation %ld: exit %d\n%s", at, result.status, result.err);
        disturbed += result.status != 0;
        if (result.status != 0) {
            assert_string_equal(list_files(), "");
            continue;
        }
        assert_same_datasets("r.h5", "../whole.h5");
        shell("find . -mindepth 1 -delete");
    }
    assert_true(disturbed > 0);
}

/* A failure may come anywhere in reading, checking or using the stored graph, or later. */
static void graph_stages_survive_failed_allocations(void **state) {
    (void)state;
    if (!FAULTS_IN_ALLOCATION)
        skip();
    write_anndata("../x.h5ad", planted_counts(12, 3), 12, 3);
    run("convert ../x.h5ad then knn -k 4 then graph --device cpu -o ../graph.h5");
    fail_allocations_in(
        "leiden ../graph.h5 then louvain then umap --neighbors 4 --epochs 2 then tsne --perplexity "
        "1 --iterations 2 then diffmap --kernel knn --device cpu --threads 1 --quiet -o r.h5 "
        "-o r.h5ad -o d/");
}

static void searches_survive_failed_allocations(void **state) {
    (void)state;
    if (!FAULTS_IN_ALLOCATION)
        skip();
    write_scattered("../x.h5", PROBED_ROWS, 3);
    fail_allocations_in("dedup ../x.h5 --radius 0.01 then knn -k 2 --recall 0.9 --metric dot then "
                        "kmeans --centers 9 --max-iter 1 --device cpu --threads 1 --quiet -o r.h5 "
                        "--table dedup -o r.tsv");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_full_disk_loses_nothing),
        TEST(sigkill_loses_nothing),
        TEST(compressed_outputs_are_old_or_new),
        TEST(sigterm_leaves_all_old_or_all_new),
        TEST(every_fatal_signal_clears_up),
        TEST(failed_allocations_lose_nothing),
        TEST(graph_stages_survive_failed_allocations),
        TEST(searches_survive_failed_allocations),
    };
    return RUN_TESTS(tests);
}
