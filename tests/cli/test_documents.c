/* The example and the manual, which these tests take from the source tree. */
#include <stdlib.h>
#include <string.h>

#include "support/cli/harness.h"

static void example_recovers_its_groups(void **state) {
    require_device(state);
    outcome result =
        shell("\"$CUDAVERSE_SOURCE/examples/planted_groups.sh\" 'a folder' --device $DEVICE");
    if (result.status != 0)
        fail_msg("exit %d\n%s", result.status, result.err);
    const char *label = "Adjusted Rand index: ";
    assert_contains(result.out, label);
    assert_close(strtod(strstr(result.out, label) + strlen(label), NULL), 1, 0.05);
}

/* One pair agrees, a third of a pair would by chance, and 1.5 could: 4/7. */
static void example_scores_imperfect_labels(void **state) {
    (void)state;
    write_text("labels", "1 1\n1 1\n2 2\n3 2\n");
    assert_contains(
        shell("awk -v groups=3 -f \"$CUDAVERSE_SOURCE/examples/compare_labels.awk\" labels").out,
        "index: 0.571");
}

/* The manual must keep up with the tables, so this takes the names from the help. */
static void every_command_has_help_and_is_in_the_manual(void **state) {
    (void)state;
    outcome result = shell(
        "sed 's/\\\\-/-/g' \"$CUDAVERSE_SOURCE/man/cudaverse.1\" >manual; "
        "for name in $(cudaverse --help | sed -n 's/^  \\([a-z][a-z]*\\)   *.*/\\1/p'); do "
        "  cudaverse $name --help >help && grep -q \"^Usage: cudaverse $name\" help || exit 1; "
        "  printf '%s ' $name; "
        "  for word in \"^.SS.*$name\" $(grep -o '^  -[a-z0-9-]*' help); do "
        "    grep -q -e \"$word\" manual || echo \"the manual lacks $word\" >&2; "
        "  done; "
        "done");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.err, "");
    assert_string_equal(
        result.out,
        "merge annotate qc doublets filter normalize hvg scale pca harmony knn dedup kmeans "
        "graph leiden louvain "
        "umap tsne diffmap markers score predict svd distance matmul arith reduce subset "
        "aggregate transpose convert study diagnostics info provenance verify report ");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(example_recovers_its_groups),
        TEST(example_scores_imperfect_labels),
        TEST(every_command_has_help_and_is_in_the_manual),
    };
    return RUN_TESTS(tests);
}
