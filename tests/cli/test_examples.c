/* The example scripts and the completion, which these tests take from the source tree. */
#include <stdlib.h>
#include <string.h>

#include "support/cli/harness.h"

#define EXAMPLES "\"$CUDAVERSE_SOURCE/examples\""

static const char *output_of(const char *line) {
    outcome result = shell(line);
    if (result.status != 0)
        fail_msg("exit %d\n%s", result.status, result.err);
    return result.out;
}

static void assert_groups_recovered(const char *report) {
    const char *score = strstr(report, "index: ");
    assert_close(score ? strtod(score + strlen("index: "), NULL) : 0, 1, 0.05);
}

static void plant_groups(void) {
    output_of("awk -v cells=1000 -v genes=400 -v groups=5 -v truth=groups -f " EXAMPLES
              "/plant_groups.awk >'my counts.mtx'");
}

static void the_job_script_finds_the_groups(void **state) {
    require_device(state);
    plant_groups();
    output_of("GENES=200 " EXAMPLES "/cluster.sbatch 'my counts.mtx' 'my sample' 5");
    assert_contains(list_files(), "my sample.h5ad ");
    assert_groups_recovered(output_of(
        "cudaverse convert 'my sample.h5' --table kmeans/cluster -o - | "
        "awk 'NR == FNR { group[NR] = $1; next } FNR > 1 { print group[$1], $2 }' groups - | "
        "awk -v groups=5 -f " EXAMPLES "/compare_labels.awk"));
}

/* The scores lose nothing as text, so the clusters are those of one chain. */
static void the_pipeline_agrees_with_a_chain(void **state) {
    require_device(state);
    plant_groups();
    assert_string_equal(output_of(EXAMPLES "/pipeline.sh --device $DEVICE | cut -d ' ' -f 3"),
                        output_of("cudaverse normalize 'my counts.mtx' --scale-factor 1e4 --log1p "
                                  "then pca --components 10 then kmeans --centers 5 --restarts 10 "
                                  "--device $DEVICE --table kmeans/size -o sizes.csv && "
                                  "tail -n +2 sizes.csv | cut -d , -f 2"));
}

static void a_new_sample_gets_its_groups_labels(void **state) {
    require_device(state);
    assert_groups_recovered(output_of(EXAMPLES "/map_sample.sh 'a folder' --device $DEVICE"));
}

static void communities_are_the_planted_groups(void **state) {
    require_device(state);
    assert_groups_recovered(output_of(EXAMPLES "/communities.sh 'a folder' --device $DEVICE"));
}

/* It clusters twice, first without Harmony. */
static void the_study_sees_through_its_batch_effect(void **state) {
    require_device(state);
    const char *report = output_of(EXAMPLES "/study.sh 'a folder' --device $DEVICE");
    const char *uncorrected = strstr(report, "index: ");
    assert_non_null(uncorrected);
    assert_true(strtod(uncorrected + strlen("index: "), NULL) < 0.6);
    assert_groups_recovered(uncorrected + 1);
    assert_contains(list_folder("a folder"), "study.html ");
}

/* What Tab offers at the end of the words, each offer followed by a blank. */
static const char *offers(const char *words) {
    write_text("tab", "source \"$CUDAVERSE_SOURCE/completions/cudaverse\"\n"
                      "COMP_WORDS=(cudaverse \"$@\") COMP_CWORD=$#\n"
                      "_cudaverse cudaverse \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\n"
                      "for word in \"${COMPREPLY[@]}\"; do printf '%s ' \"$word\"; done\n");
    return output_of(text_of("bash tab %s", words));
}

static void completion_follows_the_chain(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"km", "kmeans "},
        {"--quiet inf", "info "},
        {"pca x then inf", ""},
        {"pca x then kn", "knn "},
        {"pca x then lei", "leiden "},
        {"pca x then graph --weighting ''", "binary distance gaussian umap jaccard "},
        {"pca x --scale th", "then "},
        {"pca knn --compo", "--components "},
        {"pca x then knn --compo", ""},
        {"pca x then knn --metric ''", "euclidean cosine dot "},
        {"dedup x --metric ''", "euclidean cosine "},
        {"pca x --device c", "cuda cpu "},
        {"stu", "study "},
        {"study x --dr", "--dry-run "},
        {"study x --skip d", "doublets "},
        {"study x th", ""},
        {"pca x then stu", ""},
        {"info x --js", "--json "},
        /* Nothing, so that bash offers files. */
        {"pca ''", ""},
        {"pca x -o ''", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(offers(cases[i][0]), cases[i][1]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(the_job_script_finds_the_groups),
        TEST_ON_BOTH_DEVICES(the_pipeline_agrees_with_a_chain),
        TEST_ON_BOTH_DEVICES(a_new_sample_gets_its_groups_labels),
        TEST_ON_BOTH_DEVICES(communities_are_the_planted_groups),
        TEST_ON_BOTH_DEVICES(the_study_sees_through_its_batch_effect),
        TEST(completion_follows_the_chain),
    };
    return RUN_TESTS(tests);
}
