/* --mpi: jobs of a few ranks on this machine, which talk through shared memory. */
#include <stdlib.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define TO_KMEANS(input)                                                                           \
    "filter " input " --min-features 3 then normalize --log1p then hvg --features 16 "             \
    "then pca --components 4 then knn -k 6 then kmeans --centers 3"
#define ENDLESS "pca counts.mtx --components 2 then umap --epochs 1000000000 --device cpu -o out.h5"

/* For Open MPI 4 and 5. It never frees much of its memory, so leaks cannot be checked. Jobs that
 * share a TMPDIR race to make and remove one folder in it, so each test has its own. */
#define MPIRUN                                                                                     \
    "TMPDIR=\"$PWD/..\" "                                                                          \
    "LSAN_OPTIONS=detect_leaks=0 OMP_WAIT_POLICY=passive OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,%s "   \
    "OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=%d "                        \
    "timeout 60 mpirun --allow-run-as-root --oversubscribe --bind-to none "

/* `patience` is the seconds that mpirun leaves between its signals after a failure. */
static const char *mpirun(int patience) {
    static const char *shared_memory;
    if (!shared_memory) {
        const outcome found = shell("mpirun --version");
        if (!BUILT_WITH_MPI || !strstr(found.out, "Open")) {
            print_message("this needs a build with MPI, and Open MPI's mpirun\n");
            skip();
        }
        shared_memory = strstr(found.out, ") 4.") ? "vader" : "sm";
    }
    return text_of(MPIRUN, shared_memory, patience);
}

static const char *on_ranks(int count, const char *arguments) {
    return text_of("-n %d cudaverse %s --mpi", count, arguments);
}

static outcome run_job(const char *job) {
    const outcome result = shell(text_of("%s%s", mpirun(0), job));
    if (result.status != 0)
        fail_msg("mpirun %s: exit %d\n%s", job, result.status, result.err);
    return result;
}

static int count_of(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Only the ranks get the `flags`. On the GPU, only the job of two ranks is run. */
static void assert_ranks_agree(void **state, const char *chain, const char *flags, int fewest,
                               int most) {
    if (require_device(state))
        fewest = most = 2;
    mpirun(0);
    run(text_of("%s --device $DEVICE -o alone.h5", chain));
    for (int count = fewest; count <= most; count++) {
        const outcome result =
            run_job(on_ranks(count, text_of("%s %s --device $DEVICE -o shared.h5", chain, flags)));
        assert_int_equal(count_of(result.err, "cudaverse: wrote"), 1);
        assert_same_datasets("alone.h5", "shared.h5");
        json_t *record = read_provenance("shared.h5");
        assert_int_equal(number_at(record, "stages/0/ranks"), count);
        assert_int_equal(number_at(record, "stages/0/bytes_to_ranks") > 0, count > 1);
    }
}

static void assert_line_fails(const char *line, int status, const char *words) {
    const char *files = list_files();
    const outcome result = shell(line);
    if (result.status != status || count_of(result.err, "cudaverse: error: ") != 1 ||
        !strstr(result.err, text_of("cudaverse: error: %s", words)))
        fail_msg("%s: wanted exit %d and one error \"%s\", got exit %d and\n%s", line, status,
                 words, result.status, result.err);
    assert_string_equal(list_files(), files);
}

static void assert_job_fails(const char *job, int status, const char *words) {
    assert_line_fails(text_of("%s%s", mpirun(0), job), status, words);
}

static void sparse_chain_is_identical(void **state) {
    write_counts();
    assert_ranks_agree(state, TO_KMEANS("counts.mtx") " then leiden then umap --epochs 20", "", 1,
                       3);
    assert_string_equal(list_files(), "alone.h5 alone.h5.provenance.json counts.mtx shared.h5 "
                                      "shared.h5.provenance.json ");
    run("verify shared.h5");
}

/* Enough rows for several blocks, and a number that no count of ranks divides. */
static void many_rows_are_identical(void **state) {
    enum {
        ROWS = 9001
    };
    const double *counts = planted_counts(ROWS, COUNTS_COLUMNS);
    write_anndata("cells.h5ad", counts, ROWS, COUNTS_COLUMNS);
    write_sparse("cells.mtx", counts, ROWS, COUNTS_COLUMNS);
    assert_ranks_agree(state, TO_KMEANS("cells.h5ad"), "", 2, 2);
    /* A GPU's libraries take a few megabytes of their own. */
    const char *limit =
        require_device(state) ? "--threads 2 --memory-limit 64M" : "--threads 2 --memory-limit 2M";
    assert_ranks_agree(state, TO_KMEANS("cells.mtx"), limit, 3, 3);
}

static void probed_searches_and_copies_are_identical(void **state) {
    write_scattered("x.h5", PROBED_ROWS, 4);
    assert_ranks_agree(state,
                       "dedup x.h5 --radius 0.08 then knn -k 5 --recall 0.9 then knn -k 5 --recall "
                       "0.9 --metric dot --name dot then kmeans --centers 200 --max-iter 1",
                       "", 3, 3);
    assert_true(read_array("shared.h5", "knn/recall").values[0] < 1);
    assert_true(read_array("shared.h5", "dot/recall").values[0] < 1);
}

static void selections_and_groups_are_identical(void **state) {
    write_counts();
    assert_ranks_agree(state,
                       "filter counts.mtx then subset --rows 31-90,1-20 then subset --where "
                       "'total_counts > 30' then normalize then aggregate --by n_genes_by_counts "
                       "--op mean",
                       "", 3, 3);
}

/* With three ranks, one has no group. */
static void doublets_are_identical(void **state) {
    write_dealt_samples(200, 150, 2);
    assert_ranks_agree(state, "annotate uneven.h5ad --rows in_turns.csv then doublets --by sample",
                       "", 3, 3);
}

static void scaled_residuals_are_identical(void **state) {
    write_counts();
    assert_ranks_agree(
        state,
        "filter counts.mtx then normalize --method tfidf --scale-factor median "
        "--log1p then kmeans --centers 3 then normalize --method l2 then scale --regress "
        "kmeans,total_counts --max-value 3 then pca --components 4",
        "", 3, 3);
}

static void sparse_layers_are_written_by_rank_0(void **state) {
    write_counts();
    run("convert counts.mtx --device cpu -o cells.h5ad");
    const char *chain = "filter cells.h5ad --min-features 12 then normalize --log1p then pca";
    assert_ranks_agree(state, chain, "-o shared.h5ad --provenance shared.h5.provenance.json", 2, 2);
    run(text_of("%s --device $DEVICE -o alone.h5ad", chain));
    static const char *const parts[] = {"X/data", "X/indices", "X/indptr", "layers/counts/data"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const stored_array alone = read_array("alone.h5ad", parts[i]);
        const stored_array shared = read_array("shared.h5ad", parts[i]);
        assert_int_equal(shared.size, alone.size);
        assert_memory_equal(shared.bytes, alone.bytes, alone.size);
    }
}

/* Every rank needs the communities to select by them, but only rank 0 the output's matrices. */
static void a_study_is_identical(void **state) {
    const double *counts = planted_counts(COUNTS_ROWS, COUNTS_COLUMNS);
    write_anndata("a.h5ad", counts, COUNTS_ROWS, COUNTS_COLUMNS);
    write_anndata("b.h5ad", counts, COUNTS_ROWS / 2, COUNTS_COLUMNS);
    write_text("names.csv", "leiden,type\n1,T\n2,B\n3,T\n");
    assert_ranks_agree(state,
                       "merge a.h5ad b.h5ad then normalize --log1p then pca --components 4 then "
                       "leiden then annotate --rows names.csv --on leiden then subset --where "
                       "'type == T' then hvg --use expression --features 9",
                       "", 3, 3);
    run("pca alone.h5 --components 2 --replace --device $DEVICE -o study.h5");
    assert_ranks_agree(state, "aggregate study.h5 --by sample,type --op mean", "", 2, 2);
    assert_ranks_agree(
        state, "markers study.h5 --by sample then markers --by sample --versus b --name two", "", 3,
        3);
    assert_ranks_agree(state, "knn study.h5",
                       "-o shared.h5ad --provenance shared.h5.provenance.json", 2, 2);
    run("knn study.h5 --device $DEVICE -o alone.h5ad");
    assert_memory_equal(read_array("shared.h5ad", "X").bytes, read_array("alone.h5ad", "X").bytes,
                        read_array("alone.h5ad", "X").size);
}

static void second_files_are_read_by_all(void **state) {
    write_counts();
    write_dense("dense.h5", "x", planted_counts(50, COUNTS_COLUMNS), 50, COUNTS_COLUMNS);
    run("pca counts.mtx --components 4 then kmeans --centers 3 --device cpu -o model.h5");
    assert_ranks_agree(state, "predict dense.h5 --model model.h5", "", 3, 3);
    assert_ranks_agree(state, "knn dense.h5 --reference counts.mtx -k 5", "", 2, 2);
}

static void a_rank_may_have_no_rows(void **state) {
    write_text("two.csv", "1,2,4\n3,1,9\n");
    assert_ranks_agree(state,
                       "filter two.csv --min-features 1 then normalize then hvg --features 2 "
                       "then pca --components 1 then knn -k 1 then kmeans --centers 1",
                       "", 3, 3);
}

static void a_table_goes_to_its_file_alone(void **state) {
    (void)state;
    write_counts();
    assert_string_equal(run_job(on_ranks(2, "normalize counts.mtx --device cpu -o n.tsv")).out, "");
    assert_string_equal(read_text("n.tsv"), run("normalize counts.mtx --device cpu -o -").out);
}

static void a_common_failure_names_no_rank(void **state) {
    (void)state;
    assert_job_fails(on_ranks(3, "pca x.mtx --componets 2 -o out.h5"), 2, "pca has no option");
    assert_job_fails(on_ranks(2, "diagnostics"), 2, "--mpi does not apply to diagnostics");
}

/* Rank 0 opens its outputs first, and if the disk makes it late, the message names the other. */
static void a_missing_gpu_is_reported_once(void **state) {
    (void)state;
    write_counts();
    assert_job_fails(on_ranks(2, "pca counts.mtx --device cuda:999 -o out.h5"), 3, "");
    assert_contains(read_text("../err"), "CUDA is not ready");
}

/* Rank 1 works in a folder of its own, and so sees other files. */
static void one_failing_rank_ends_the_job(void **state) {
    (void)state;
    write_counts();
    shell("mkdir other");
    const char *rank = on_ranks(1, ENDLESS);
    const char *job = text_of("%s : -wdir \"$PWD/other\" %s : %s", rank, rank, rank);
    assert_job_fails(job, 1, "rank 1 of 3: ");
    write_sparse("other/counts.mtx", planted_counts(30, COUNTS_COLUMNS), 30, COUNTS_COLUMNS);
    assert_job_fails(job, 1, "rank 1 of 3: counts.mtx is not the matrix that rank 0 read");
    assert_job_fails(text_of("%s : %s --seed 1", rank, rank), 2, "rank 1 of 2: its command");
    assert_job_fails(on_ranks(2, "pca counts.mtx --device cpu -o missing/out.h5"), 1,
                     "rank 0 of 2: ");
}

static void ranks_need_one_kind_of_device(void **state) {
    write_counts();
    require_device(state);
    const char *chain = "cudaverse pca counts.mtx --components 2 -o out.h5 --mpi";
    assert_job_fails(text_of("-n 1 %s : -n 1 env CUDA_VISIBLE_DEVICES= %s", chain, chain), 3,
                     "rank 1 of 2: rank 0 has a GPU");
}

/* The last rank is killed once rank 0 has logged pca, and so is in the layout. */
static void a_killed_rank_leaves_nothing(void **state) {
    (void)state;
    write_counts();
    write_text("doomed.sh", "(until grep -q 'pca  ' ../err; do sleep 0.1; done; kill -9 $$) &\n"
                            "exec cudaverse " ENDLESS " --mpi\n");
    assert_line_fails(text_of("%s%s : -n 1 sh doomed.sh", mpirun(1), on_ranks(2, ENDLESS)), 137,
                      "a signal ended the job");
}

/* mpirun stands in for srun, whose three options it drops. */
static void the_slurm_example_runs(void **state) {
    (void)state;
    write_sparse("my counts.mtx", planted_counts(60, 200), 60, 200);
    write_text("../bin/srun", text_of("#!/bin/sh\nshift 3\n%s -n 2 \"$@\"\n", mpirun(0)));
    const outcome result =
        shell("chmod +x ../bin/srun; SLURM_CPUS_PER_TASK=1 GENES=100 "
              "\"$CUDAVERSE_SOURCE/examples/nodes.sbatch\" 'my counts.mtx' 'my atlas' 3");
    if (result.status != 0)
        fail_msg("exit %d\n%s", result.status, result.err);
    assert_int_equal(read_array("my atlas.h5", "kmeans/cluster").length, 60);
}

static void ranks_without_the_flag_are_warned(void **state) {
    (void)state;
    write_counts();
    const outcome result = run_job("-n 2 cudaverse normalize counts.mtx --device cpu -o -");
    assert_int_equal(count_of(result.err, "warning: this is one of 2 processes"), 1);
}

static void the_flag_is_refused_where_it_cannot_work(void **state) {
    (void)state;
    assert_refused(2, "pca - --mpi -o out.h5", "cannot be standard input");
    assert_refused(2, "pca x.mtx --mpi -o out.h5 -o -", "replace -o - with -o NAME.tsv");
    assert_refused(2, "verify out.h5 --mpi", "--mpi does not apply to verify");
    if (!BUILT_WITH_MPI)
        assert_refused(2, "pca x.mtx --mpi -o out.h5", "built without MPI");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(sparse_chain_is_identical),
        TEST_ON_BOTH_DEVICES(many_rows_are_identical),
        TEST_ON_BOTH_DEVICES(probed_searches_and_copies_are_identical),
        TEST_ON_BOTH_DEVICES(selections_and_groups_are_identical),
        TEST_ON_BOTH_DEVICES(doublets_are_identical),
        TEST_ON_BOTH_DEVICES(scaled_residuals_are_identical),
        TEST_ON_BOTH_DEVICES(a_study_is_identical),
        TEST_ON_BOTH_DEVICES(sparse_layers_are_written_by_rank_0),
        TEST_ON_BOTH_DEVICES(second_files_are_read_by_all),
        TEST(a_rank_may_have_no_rows),
        TEST(a_table_goes_to_its_file_alone),
        TEST(a_common_failure_names_no_rank),
        TEST(a_missing_gpu_is_reported_once),
        TEST(one_failing_rank_ends_the_job),
        {"ranks_need_one_kind_of_device on cuda", ranks_need_one_kind_of_device, enter_scratch,
         leave_scratch, "cuda"},
        TEST(a_killed_rank_leaves_nothing),
        TEST(the_slurm_example_runs),
        TEST(ranks_without_the_flag_are_warned),
        TEST(the_flag_is_refused_where_it_cannot_work),
    };
    return RUN_TESTS(tests);
}
