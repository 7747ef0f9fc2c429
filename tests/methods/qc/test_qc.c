/* qc against direct loops, and against cases worked out by hand. */
#include "base/median.h"
#include "support/methods/annotations.h"
#include "support/methods/harness.h"

static void medians_equal_those_of_sorted_values(void **state) {
    (void)state;
    double values[200];
    double sorted[200];
    for (int count = 1; count <= 200; count++)
        for (int levels = 1; levels < 5000; levels *= 3) {
            for (int at = 0; at < count; at++)
                sorted[at] = values[at] = round(normal_draw(count, at) * (levels - 1) / 4);
            qsort(sorted, count, sizeof *sorted, cv_compare_doubles);
            assert_near(cv_median(values, count), (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                        0, "the median");
        }
}

/* Column c is called by the letter c % 11. */
static cv_names lettered(int64_t columns) {
    cv_name_list list = {0};
    for (int64_t column = 0; column < columns; column++)
        cv_append_name(
            &list, &"ABCDEFGHIJK" [column % 11], 1, &(cv_error) { 0 });
    return list.names;
}

static void assert_rows(const outcome *result, const cv_matrix *dense, int shares) {
    for (int64_t row = 0; row < dense->rows; row++) {
        double parts[11] = {0};
        double sum = 0;
        int detected = 0;
        for (int64_t column = 0; column < dense->columns; column++) {
            parts[column % 11] += *entry(dense, row, column);
            sum += *entry(dense, row, column);
            detected += *entry(dense, row, column) != 0;
        }
        assert_near(((const double *)output(result, "counts"))[row], sum, 0, "a row's sum");
        assert_int_equal(((const int32_t *)output(result, "detected"))[row], detected);
        for (int share = 0; share < shares; share++) {
            char name[] = "share_a";
            name[6] = (char)('a' + share);
            assert_near(((const double *)output(result, name))[row],
                        sum > 0 ? 100 * (parts[share] + parts[10]) / sum : 0, 1e-13, name);
        }
    }
}

static void assert_columns(const outcome *result, const cv_matrix *dense) {
    for (int64_t column = 0; column < dense->columns; column++) {
        double sum = 0;
        int detected = 0;
        for (int64_t row = 0; row < dense->rows; row++) {
            sum += *entry(dense, row, column);
            detected += *entry(dense, row, column) != 0;
        }
        assert_near(((const double *)output(result, "feature_counts"))[column], sum, 0, "a sum");
        assert_int_equal(((const int32_t *)output(result, "feature_detected"))[column], detected);
    }
}

/* The values are multiples of a quarter, so every sum is exact in any order. */
static void assert_measures(cv_backend *backend, const cv_matrix *dense, int shares) {
    char words[256] = "";
    for (int share = 0; share < shares; share++)
        snprintf(words + strlen(words), sizeof words - strlen(words), "--share %c=%c,K ",
                 'a' + share, 'A' + share);
    cv_input input = {.columns.names = lettered(dense->columns)};
    for (int form = 0; form < FORMS; form++) {
        input.matrix = in_form(dense, form);
        outcome result = succeeded(try_on_files(backend, &cv_qc_stage, &input, words, NULL));
        assert_rows(&result, dense, shares);
        assert_columns(&result, dense);
        free_outcome(&result);
        cv_matrix_free(&input.matrix);
    }
    cv_labels_free(&input.columns);
}

/* More columns than shared memory holds, more shares than a pass takes, and an empty row. */
static void measures_equal_direct_sums(void **state) {
    cv_backend *backend = backend_for(state);
    const int64_t shapes[][3] = {{1, 11, 0}, {33, 300, 2}, {70, 31, 9}, {5, 61000, 3}};
    const double odd_values[] = {1, 4096, 4097, 0x1p33, 0.25, -0.5};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++)
        for (int odd = 0; odd < COUNT_OF(odd_values); odd++) {
            cv_matrix dense = count_matrix(shapes[shape][0], shapes[shape][1], 0.3);
            memset(entry(&dense, dense.rows - 1, 0), 0, dense.columns * sizeof(double));
            *entry(&dense, 0, 1) = 3;
            *entry(&dense, 0, odd % 2 ? dense.columns - 1 : 0) = odd_values[odd];
            assert_measures(backend, &dense, (int)shapes[shape][2]);
            cv_matrix_free(&dense);
        }
}

/* The GPU packs a column's count and sum into one word, for a run of up to 1,023 rows. */
static void full_columns_do_not_overflow(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(INT64_C(1023) * 132, 2, 0.5);
    for (int64_t row = 0; row < dense.rows; row++)
        *entry(&dense, row, 0) = 4096;
    assert_measures(backend, &dense, 0);
    cv_matrix_free(&dense);
}

static void outliers_are_found_within_each_group(void **state) {
    cv_backend *backend = backend_for(state);
    double values[] = {10, 90,  12, 98, 9, 81,  11, 94, 0, 3, /* too few counts */
                       60, 40,                                /* too mitochondrial */
                       0,  100,                               /* a low share is no fault */
                       0,  3,   0,  3,  0, 900,               /* the MADs of these are 0 */
                       9,  0};                                /* in no group */
    cv_input input = {.matrix = cv_dense(values, 11, 2), .columns.symbols = names_from("mt-a b")};
    input.columns.names = names_from("1 2");
    add_texts(&input.rows, "sample", "a|a|a|a|a|a|a|b|b|b|?");
    outcome result = succeeded(try_on_files(backend, &cv_qc_stage, &input, "--by sample", NULL));
    const int32_t flags[] = {0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0};
    assert_memory_equal(output(&result, "outlier"), flags, sizeof flags);
    const double *cutoffs = output(&result, "cutoffs");
    assert_near(cutoffs[0], 101 / pow(106.0 / 101, 5) - 1, 1e-12, "the least counts");
    assert_near(cutoffs[1], 101 * pow(106.0 / 101, 5) - 1, 1e-12, "the most counts");
    assert_near(cutoffs[4], 10 + 5 * (1200.0 / 110 - 10), 1e-12, "the largest share");
    for (int at = 2; at < 10; at++)
        assert_true(at == 4 || isnan(cutoffs[at]));
    assert_string_equal(result.step.outcome, "2 outliers among 11 rows in 2 groups");
    assert_non_null(strstr(result.step.warning, "1 row with a missing value"));
    assert_non_null(strstr(result.step.warning, "2 groups of under 10 rows"));
    free_outcome(&result);
    cv_labels_free(&input.rows);
    cv_labels_free(&input.columns);
}

static void assert_warning(const char *names, const char *words, const char *phrase) {
    cv_input input = {.matrix = cv_dense((double[]){1, 2}, 1, 2)};
    input.columns.names = names_from(names);
    outcome result = succeeded(try_on_files(cpu_backend(), &cv_qc_stage, &input, words, NULL));
    if (*phrase ? !strstr(result.step.warning, phrase) : *result.step.warning)
        fail_msg("the warning is \"%s\", not \"%s\"", result.step.warning, phrase);
    assert_non_null(strstr(result.step.outcome, "no mitochondrial genes"));
    free_outcome(&result);
    cv_labels_free(&input.columns);
}

static void a_share_without_genes_is_explained(void **state) {
    (void)state;
    assert_warning("MTOR ENSA", "", "");
    assert_warning("Actb Mt-nd1", "", "give --share mt=Mt-");
    assert_warning("ENSG00000198888 ENSG00000198763", "", "--column-names");
    assert_warning("MTOR ENSA", "--share mt=MT-", "so that share is 0");
    assert_warning("Rps3 Rpl5", "--share ribo=RPL,RPS", "give --share ribo=Rps");
}

static void bad_input_is_refused(void **state) {
    (void)state;
    cv_backend *backend = cpu_backend();
    const cv_matrix scaled = cv_dense((double[]){1, 2, 1, -3}, 2, 2);
    const char *rules[] = {"--share MT-",   "--share =MT-", "--share mt=",
                           "--share a/b=A", "--share a=A,", "--share a=A --share a=B"};
    for (int i = 0; i < COUNT_OF(rules); i++)
        assert_failed(try_stage(backend, &cv_qc_stage, &scaled, rules[i], NULL), CV_USAGE,
                      "--share");
    assert_refused(backend, &cv_qc_stage, &scaled, "--share a=A", "--column-names");
    assert_refused(backend, &cv_qc_stage, &scaled, "", "row 2 sums to -2");
}

/* Enough rows for several threads, in four bins of 0.04 in log10: those from 0, 0.68, 2.08 and 4.
 */
static void histograms_count_every_row(void **state) {
    (void)state;
    const double sums[] = {1, 5, 125, 10500};
    const int bins[] = {0, 17, 52, 100};
    int32_t expected[200] = {0};
    cv_matrix matrix = cv_dense(allocate(150001, sizeof(double)), 150001, 1);
    for (int64_t row = 0; row < matrix.rows; row++) {
        const uint64_t kind = cv_random(1, (uint64_t)row) % 4;
        *entry(&matrix, row, 0) = sums[kind];
        expected[bins[kind]]++;
    }
    outcome result = run_stage(cpu_backend(), &cv_qc_stage, &matrix, "");
    assert_memory_equal(output(&result, "histogram_counts"), expected, sizeof expected);
    free_outcome(&result);
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(medians_equal_those_of_sorted_values),
        ON_CPU_AND_CUDA(measures_equal_direct_sums),
        ON_CPU_AND_CUDA(full_columns_do_not_overflow),
        ON_CPU_AND_CUDA(outliers_are_found_within_each_group),
        cmocka_unit_test(histograms_count_every_row),
        cmocka_unit_test(a_share_without_genes_is_explained),
        cmocka_unit_test(bad_input_is_refused),
    };
    return RUN_TESTS(tests);
}
