/* markers against direct loops over every pair of rows, in long double. */
#include <omp.h>
#include <stdio.h>

#include "methods/markers/student.h"
#include "support/methods/annotations.h"
#include "support/methods/harness.h"

typedef struct {
    cv_matrix dense;
    int64_t count;
    int32_t *codes; /* each row's group, or -1 */
} design;

/* Each group has a row. Of the other rows, a third are in group 0, and one in eleven is in none. */
static design draw_design(cv_matrix dense, int64_t count) {
    const design made = {dense, count, allocate(dense.rows, sizeof(int32_t))};
    for (int64_t row = 0; row < dense.rows; row++) {
        const uint64_t draw = cv_random(3, (uint64_t)row);
        const int64_t drawn = draw % 3 ? (int64_t)(draw / 3 % count) : 0;
        made.codes[row] = (int32_t)(row < count ? row : row % 11 == 5 ? -1 : drawn);
    }
    return made;
}

static void free_design(design *made) {
    cv_matrix_free(&made->dense);
    free(made->codes);
}

/* With `spare_bytes`, the back end has only so many beside the matrix. */
static outcome try_markers(cv_backend *backend, const design *made, int form, const char *words,
                           int64_t spare_bytes) {
    cv_input input = {.matrix = in_form(&made->dense, form)};
    double *labels = allocate(made->dense.rows, sizeof *labels);
    for (int64_t row = 0; row < made->dense.rows; row++)
        labels[row] = made->codes[row] < 0 ? NAN : (double)made->codes[row];
    add_numbers(&input.rows, "type",
                (cv_cell_values){CV_CELLS_REAL, made->dense.rows, 8, .numbers = labels});
    char line[128];
    snprintf(line, sizeof line, "--by type %s", words);
    backend->memory_limit = spare_bytes ? (int64_t)cv_matrix_bytes(&input.matrix) + spare_bytes : 0;
    const outcome result = try_on_files(backend, &cv_markers_stage, &input, line, NULL);
    backend->memory_limit = 0;
    cv_input_free(&input);
    free(labels);
    return result;
}

static double at(const outcome *result, const char *name, int64_t cell) {
    return ((const double *)output(result, name))[cell];
}

typedef struct {
    int64_t count;
    double *values;
    long double mean;
    long double error; /* the mean's variance */
    double fraction;
} sample;

static sample sample_of(const design *made, int64_t column, int64_t group, bool is_rest) {
    sample found = {.values = allocate(made->dense.rows, sizeof(double))};
    for (int64_t row = 0; row < made->dense.rows; row++)
        if (made->codes[row] >= 0 && (made->codes[row] == group) != is_rest)
            found.values[found.count++] = *entry(&made->dense, row, column);
    for (int64_t i = 0; i < found.count; i++) {
        found.mean += found.values[i];
        found.fraction += found.values[i] != 0;
    }
    found.mean /= found.count;
    found.fraction /= (double)found.count;
    for (int64_t i = 0; i < found.count; i++)
        found.error += powl(found.values[i] - found.mean, 2) / (found.count - 1) / found.count;
    return found;
}

/* Counts the pairs through the sorted values of `out`, and the ties through those of both. */
static void assert_wilcoxon(const outcome *result, int64_t cell, sample in, sample out,
                            bool corrects_ties) {
    const int64_t count = in.count + out.count;
    double *all = allocate(count, sizeof *all);
    memcpy(mempcpy(all, in.values, in.count * sizeof *all), out.values, out.count * sizeof *all);
    qsort(all, count, sizeof *all, cv_compare_doubles);
    long double ties = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end] == all[first])
            end++;
        ties += powl(end - first, 3) - (end - first);
    }
    qsort(in.values, in.count, sizeof *all, cv_compare_doubles);
    qsort(out.values, out.count, sizeof *all, cv_compare_doubles);
    long double u = 0;
    for (int64_t i = 0, less = 0, at_most = 0; i < in.count; i++) {
        while (less < out.count && out.values[less] < in.values[i])
            less++;
        while (at_most < out.count && out.values[at_most] <= in.values[i])
            at_most++;
        u += (less + at_most) / 2.0L;
    }
    const long double pairs = (long double)in.count * out.count;
    const long double untied = corrects_ties ? 1 - ties / (powl(count, 3) - count) : 1;
    const double score =
        untied > 0 ? (double)((u - pairs / 2) / sqrtl(untied * pairs * (count + 1) / 12)) : 0;
    assert_near(at(result, "auc", cell), (double)(u / pairs), 1e-15, "the AUC");
    assert_near(at(result, "score", cell), score, 1e-11 * fabs(score), "a score");
    assert_near(at(result, "pvalue", cell), erfc(fabs(score) / M_SQRT2), 1e-11, "a p-value");
    free(all);
}

static void assert_welch(const outcome *result, int64_t cell, sample in, sample out) {
    const long double error = in.error + out.error;
    const bool is_tested = in.count > 1 && out.count > 1 && error > 1e-30L;
    const double score = is_tested ? (double)((in.mean - out.mean) / sqrtl(error)) : 0;
    const double freedom =
        (double)(error * error /
                 (in.error * in.error / (in.count - 1) + out.error * out.error / (out.count - 1)));
    assert_near(at(result, "score", cell), score, 1e-9 * (1 + fabs(score)), "a score");
    assert_near(at(result, "pvalue", cell), is_tested ? cv_student_tails(score, freedom) : 1, 1e-9,
                "a p-value");
}

static void assert_adjusted(const outcome *result, int64_t group, int64_t columns) {
    const double *pvalues = (const double *)output(result, "pvalue") + group * columns;
    double *raised = allocate(columns, sizeof *raised);
    for (int64_t column = 0; column < columns; column++) {
        double rank = 0;
        for (int64_t other = 0; other < columns; other++)
            rank += pvalues[other] <= pvalues[column];
        raised[column] = pvalues[column] * (double)columns / rank;
    }
    for (int64_t column = 0; column < columns; column++) {
        double least = 1;
        for (int64_t other = 0; other < columns; other++)
            if (pvalues[other] >= pvalues[column])
                least = fmin(least, raised[other]);
        assert_near(at(result, "padj", group * columns + column), least, 0, "padj");
    }
    free(raised);
}

/* Checks up to 8 of the groups. The only reference is group 1. */
static void assert_markers(const outcome *result, const design *made, const char *words) {
    const int64_t columns = made->dense.columns;
    const bool is_versus = strstr(words, "--versus 1");
    for (int64_t group = 0; group < made->count; group += cv_divide_up(made->count, 8)) {
        for (int64_t column = 0; column < columns; column++) {
            const int64_t cell = group * columns + column;
            const sample in = sample_of(made, column, group, false);
            const sample out = sample_of(made, column, is_versus ? 1 : group, !is_versus);
            const double change =
                (double)log2l((expm1l(in.mean) + 1e-9) / (expm1l(out.mean) + 1e-9));
            if (in.mean >= 0 && out.mean >= 0)
                assert_near(at(result, "log2fc", cell), change, 1e-8, "log2fc");
            assert_near(at(result, "mean", cell), (double)in.mean, 1e-8, "mean");
            assert_near(at(result, "fraction_in", cell), in.fraction, 0, "fraction_in");
            assert_near(at(result, "fraction_out", cell), out.fraction, 0, "fraction_out");
            if (strstr(words, "t-test"))
                assert_welch(result, cell, in, out);
            else
                assert_wilcoxon(result, cell, in, out, !strstr(words, "--no-tie-correction"));
            free(in.values);
            free(out.values);
        }
        assert_adjusted(result, group, columns);
    }
}

/* Frees the design, whose values must be float32 too. Every form, and a run on one thread in little
 * memory, give the same bits. */
static void check_design(cv_backend *backend, design made, int64_t spare_bytes) {
    static const char *const ways[] = {"", "--versus 1", "--method t-test", "--no-tie-correction",
                                       "--method t-test --versus 1"};
    for (int way = 0; way < (spare_bytes ? COUNT_OF(ways) : 2); way++) {
        outcome first = succeeded(try_markers(backend, &made, 0, ways[way], 0));
        assert_markers(&first, &made, ways[way]);
        for (int form = spare_bytes ? 0 : FORMS - 1; form < FORMS; form++) {
            omp_set_num_threads(1 + form % 2);
            outcome other =
                succeeded(try_markers(backend, &made, form, ways[way], form % 3 ? 0 : spare_bytes));
            assert_same_outputs(&first, &other);
            free_outcome(&other);
        }
        free_outcome(&first);
    }
    free_design(&made);
}

/* Logarithms of counts at `depths` depths. Column 0 is zero, and column 1 constant. */
static cv_matrix expression(int64_t rows, int64_t columns, double filled, uint64_t depths) {
    cv_matrix matrix = count_matrix(rows, columns, filled);
    for (int64_t row = 0; row < rows; row++) {
        const double factor = 1 + (double)(cv_random(8, row) % depths) / (double)depths;
        for (int64_t column = 0; column < columns; column++) {
            double *value = entry(&matrix, row, column);
            *value = (float)(column < 2 ? 0.1 * (double)column : log1p(*value * factor));
        }
    }
    return matrix;
}

static void expression_is_tested_in_any_shape(void **state) {
    cv_backend *backend = backend_for(state);
    check_design(backend, draw_design(expression(2, 3, 1, 5), 2), 1 << 20);
    check_design(backend, draw_design(expression(33, 31, 0.5, 1), 3), 1 << 20);
    check_design(backend, draw_design(expression(2500, 70, 0.4, 12), 5), 400000);
    check_design(backend, draw_design(count_matrix(40, 9, 0), 3), 0);
}

/* In little memory, the values are too many for one dictionary. */
static void negative_values_rank_below_the_zeros(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(1500, 23, 2);
    for (int64_t cell = 0; cell < matrix.stored; cell++) {
        double *value = entry(&matrix, 0, cell);
        *value = cell % 23 == 4 ? -fabs(round(*value)) : cell % 5 ? (float)*value : 0;
    }
    check_design(backend, draw_design(matrix, 4), 600000);
}

static void groups_may_be_thousands(void **state) {
    cv_backend *backend = backend_for(state);
    check_design(backend, draw_design(expression(12000, 6, 0.5, 300), 5000), 0);
}

/* The cube of a tie's size is then beyond 64 bits, for the zeros and for the constant column. */
static void ties_may_have_millions_of_rows(void **state) {
    cv_backend *backend = backend_for(state);
    design made = draw_design(expression(3200000, 2, 0, 1), 2);
    for (int64_t row = 0; row < made.dense.rows; row += 997)
        *entry(&made.dense, row, row % 2) = made.codes[row] + (double)(row % 3);
    outcome result = succeeded(try_markers(backend, &made, 3, "", 0));
    made.count = 1;
    assert_markers(&result, &made, "");
    free_outcome(&result);
    free_design(&made);
}

static void assert_preview(const outcome *result, const design *made, int32_t rare) {
    const cv_array *preview = cv_find_array(&result->step.outputs, "preview", "");
    const int32_t *rows = output(result, "preview_rows");
    const int64_t count = preview->shape[0];
    const int64_t genes = preview->shape[1];
    assert_in_range(count, 19000, 21000);
    assert_in_range(genes, 2, made->dense.columns - 1);
    int64_t rare_rows = 0;
    for (int64_t pick = 0; pick < count; pick++) {
        assert_true(pick == 0 || rows[pick] > rows[pick - 1]);
        rare_rows += made->codes[rows[pick]] == rare;
        for (int64_t gene = 0; gene < genes; gene++) {
            const double value =
                *entry(&made->dense, rows[pick], cv_axis_index(&preview->axes[1], gene));
            assert_near(((const float *)preview->data)[pick * genes + gene], value, value * 0x1p-10,
                        "a value");
        }
    }
    assert_int_equal(rare_rows, 20);
}

static void the_preview_samples_rows_but_keeps_a_rare_group(void **state) {
    cv_backend *backend = backend_for(state);
    design made = draw_design(expression(70001, 40, 0.3, 7), 2);
    made.count = 3;
    for (int64_t row = 70000; row > 0; row -= 3500)
        made.codes[row] = 2;
    for (int form = 0; form < FORMS; form++) {
        outcome result =
            succeeded(try_markers(backend, &made, form, "--method t-test", form % 3 ? 0 : 4 << 20));
        assert_preview(&result, &made, 2);
        free_outcome(&result);
    }
    free_design(&made);
}

/* From SciPy's stats.t.sf. */
static void tails_are_those_of_student(CV_UNUSED void **state) {
    static const double cases[][3] = {
        {0.001, 1, 0.99936338044},
        {1, 1, 0.5},
        {300, 1.5, 0.000145138881901},
        {0.5, 2, 0.666666666667},
        {-2.5, 7.3, 0.0396502346656},
        {1.7, 47, 0.0957405409679},
        {1.75, 49, 0.0863784563796},
        {12, 200, 2.42213600525e-25},
        {1.72, 10000.0, 0.0854633815011},
        {1.74, 10000.0, 0.0818897818363},
        {0.1, 1000000.0, 0.920344345492},
        {1.73, 1000000.0, 0.0836305837694},
        {1.7325, 1000000.0, 0.0831848854121},
        {3, 1000000.0, 0.00269986254142},
        {30, 1000000.0, 1.20200942337e-197},
        {2, 100000000.0, 0.0455002665959},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_near(cv_student_tails(cases[i][0], cases[i][1]), cases[i][2], 1e-8 * cases[i][2],
                    "the tails");
}

static void awkward_designs_are_named(void **state) {
    cv_backend *backend = backend_for(state);
    design made = {cv_dense((double[]){1, 1, 2, 2, 0.5}, 5, 1), 3, (int32_t[]){0, 0, 1, 1, 2}};
    outcome result = succeeded(try_markers(backend, &made, 0, "--method t-test --versus 1", 0));
    assert_non_null(strstr(result.step.warning, "the group '2' has only one row"));
    assert_string_equal(result.step.outcome, "ranked 1 gene in 2 groups against '1'");
    assert_true(at(&result, "score", 0) == -INFINITY && at(&result, "pvalue", 0) == 0);
    assert_true(at(&result, "score", 2) == 0 && at(&result, "padj", 2) == 1);
    free_outcome(&result);
    assert_failed(try_markers(backend, &made, 0, "--versus 7", 0), CV_BAD_INPUT, "--versus is '7'");
    assert_failed(try_markers(backend, &made, 0, "--method t-test --no-tie-correction", 0),
                  CV_USAGE, "is for ranks");

    made.codes = (int32_t[]){4, 4, 4, -1, 4};
    result = succeeded(try_markers(backend, &made, 0, "", 0));
    assert_non_null(strstr(result.step.warning, "the one group '4'"));
    assert_non_null(strstr(result.step.outcome, "left out 1 row"));
    assert_true(at(&result, "score", 0) == 0 && at(&result, "auc", 0) == 0.5);
    free_outcome(&result);

    *entry(&made.dense, 0, 0) = 1e200;
    assert_failed(try_markers(backend, &made, 0, "", 0), CV_BAD_INPUT, "too large to be squared");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(expression_is_tested_in_any_shape),
        ON_CPU_AND_CUDA(negative_values_rank_below_the_zeros),
        ON_CPU_AND_CUDA(groups_may_be_thousands),
        ON_CPU_AND_CUDA(ties_may_have_millions_of_rows),
        ON_CPU_AND_CUDA(the_preview_samples_rows_but_keeps_a_rare_group),
        cmocka_unit_test(tails_are_those_of_student),
        ON_CPU_AND_CUDA(awkward_designs_are_named),
    };
    return RUN_TESTS(tests);
}
