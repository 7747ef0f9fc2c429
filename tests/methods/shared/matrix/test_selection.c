/* filter, subset and transpose against direct loops. */
#include "device/transfer.h"
#include "methods/shared/matrix/selection.h"
#include "methods/shared/matrix/transpose.h"
#include "support/methods/harness.h"

static cv_matrix pick_directly(const cv_matrix *dense, cv_choice rows, cv_choice columns) {
    cv_matrix picked =
        cv_dense(allocate(rows.count * columns.count, sizeof(double)), rows.count, columns.count);
    for (int64_t at = 0; at < picked.stored; at++)
        ((double *)picked.values)[at] =
            *entry(dense, rows.places[at / columns.count], columns.places[at % columns.count]);
    return picked;
}

/* About this share of the places, shuffled or not. */
static cv_choice draw_choice(int64_t count, double share, bool shuffled) {
    cv_choice choice = {0, allocate(count, sizeof(int32_t))};
    for (int64_t place = 0; place < count; place++) {
        if (place > 0 && cv_uniform(5, (uint64_t)(place + count)) > share)
            continue;
        int64_t other =
            shuffled ? (int64_t)(cv_random(6, (uint64_t)place) % (uint64_t)(choice.count + 1))
                     : choice.count;
        choice.places[choice.count++] = choice.places[other];
        choice.places[other] = (int32_t)place;
    }
    return choice;
}

static void check_selection(cv_backend *backend, const cv_matrix *dense, cv_choice rows,
                            cv_choice columns) {
    cv_matrix expected = pick_directly(dense, rows, columns);
    for (int form = 0; form < FORMS; form++) {
        cv_matrix host = in_form(dense, form);
        cv_matrix resident = resident_copy(backend, &host);
        cv_matrix selected = cv_select(backend, &resident, rows, columns);
        cv_matrix_release(backend, &resident);
        cv_matrix_free(&host);
        assert_int_equal(cv_matrix_download(backend, &selected, &host), CV_OK);
        assert_matrix(&host, &expected, 0);
        cv_matrix_release(backend, &selected);
        cv_matrix_free(&host);
    }
    cv_matrix_free(&expected);
}

/* The widest shape spans several of the GPU's sorting windows. */
static void any_choice_in_any_order_is_kept(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][2] = {{1, 1}, {33, 31}, {300, 700}, {5000, 3}, {4, 70000}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix dense = count_matrix(shapes[shape][0], shapes[shape][1], 0.3);
        for (int variant = 0; variant < 8; variant++) {
            cv_choice rows = draw_choice(dense.rows, variant & 1 ? 0.6 : 1, variant & 4);
            cv_choice columns = draw_choice(dense.columns, variant & 2 ? 0.6 : 1, variant & 4);
            check_selection(backend, &dense, rows, columns);
            free(rows.places);
            free(columns.places);
        }
        cv_matrix_free(&dense);
    }
}

static void subset_takes_ranges_ids_and_symbols(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input input = {
        .matrix = count_matrix(6, 4, 0.7),
        .columns = {.names = names_from("g1 g2 g3 g4"), .symbols = names_from("A B B D")}};
    cv_matrix expected = pick_directly(&input.matrix, (cv_choice){4, (int32_t[]){5, 0, 1, 2}},
                                       (cv_choice){2, (int32_t[]){3, 0}});
    const char *lists[] = {"g4 g1", "D A", "g4 g9", "B"};
    for (int list = 0; list < COUNT_OF(lists); list++) {
        cv_input file = {.rows.names = names_from(lists[list])};
        outcome result = try_on_files(backend, &cv_subset_stage, &input,
                                      "--rows 6,1-3e+00 --columns FILE", &file);
        if (list < 2) {
            assert_matrix(&result.next, &expected, 0);
            assert_string_equal(cv_axis_symbol(&result.step.next_columns, 0), "D");
            assert_int_equal(cv_axis_origin(&result.step.next_rows, 0), 5);
        } else {
            assert_failed(result, CV_BAD_INPUT,
                          list == 2 ? "missing (g9)" : "is 1 in the file but 2 in the matrix");
            assert_failed(try_on_files(backend, &cv_subset_stage, &input, "--rows FILE", &file),
                          CV_BAD_INPUT, "--row-names");
        }
        free_outcome(&result);
        cv_labels_free(&file.rows);
    }
    assert_refused(backend, &cv_subset_stage, &input.matrix, "--rows 2-7",
                   "reaches 7 but the matrix has 6 rows");
    const char *mistakes[] = {"",           "--rows 0",  "--rows 3-2",
                              "--rows 1,",  "--rows 1-", "--rows 1.5",
                              "--rows 0x2", "--rows a",  "--columns 1-3,2"};
    for (int mistake = 0; mistake < COUNT_OF(mistakes); mistake++)
        assert_failed(try_stage(backend, &cv_subset_stage, &input.matrix, mistakes[mistake], NULL),
                      CV_USAGE, "--");
    cv_matrix_free(&expected);
    cv_matrix_free(&input.matrix);
    cv_labels_free(&input.columns);
}

static void transposes_agree_whole_and_in_pieces(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(70, 45, 0.2);
    cv_matrix expected = gaussian_matrix(45, 70, 0);
    for (int64_t at = 0; at < dense.stored; at++)
        *entry(&expected, at % 45, at / 45) = *entry(&dense, at / 45, at % 45);
    for (int form = 0; form < FORMS; form++) {
        cv_matrix host = in_form(&dense, form);
        outcome result = run_stage(backend, &cv_transpose_stage, &host, "");
        assert_matrix(&result.next, &expected, 0);
        cv_matrix resident = resident_copy(backend, &host);
        cv_matrix pieced = cv_transpose_in_parts(backend, &resident, 200);
        cv_matrix_free(&host);
        assert_int_equal(cv_matrix_download(backend, &pieced, &host), CV_OK);
        assert_matrix(&host, &expected, 0);
        cv_matrix_release(backend, &resident);
        cv_matrix_release(backend, &pieced);
        cv_matrix_free(&host);
        free_outcome(&result);
    }
    cv_matrix_free(&dense);
    cv_matrix_free(&expected);
}

static void filter_drops_rows_before_it_counts_columns(void **state) {
    cv_backend *backend = backend_for(state);
    double values[] = {1, 4,  0, 0,  3, /* passes */
                       0, 9,  0, 0,  0, /* too few features */
                       5, 1,  1, 0,  0, /* too large a share */
                       2, 3,  3, 0,  0, /* at the limit of the share */
                       1, 1,  1, 1,  1, /* too many features */
                       0, 1,  0, 1,  0, /* too few counts */
                       0, 50, 0, 50, 0, /* too many */
                       0, 0,  0, 0,  0};
    cv_matrix dense = cv_dense(values, 8, 5);
    cv_matrix expected = cv_dense((double[]){1, 4, 2, 3}, 2, 2);
    cv_input input = {
        .columns = {.names = names_from("1 2 3 4 5"), .symbols = names_from("MT-A X MT Y Z")}};
    for (int form = 0; form < FORMS; form++) {
        input.matrix = in_form(&dense, form);
        outcome result =
            succeeded(try_on_files(backend, &cv_filter_stage, &input,
                                   "--min-features 2 --max-features 3 --min-counts 3 --max-counts "
                                   "8 --max-share MT-=0.25 --min-observations 2",
                                   NULL));
        assert_matrix(&result.next, &expected, 0);
        assert_memory_equal(output(&result, "observations"), ((int32_t[]){0, 3}), 8);
        assert_memory_equal(output(&result, "features"), ((int32_t[]){0, 1}), 8);
        assert_memory_equal(output(&result, "counts"), ((double[]){8, 9, 7, 8, 5, 2, 100, 0}), 64);
        assert_memory_equal(output(&result, "detected"), ((int32_t[]){3, 1, 3, 3, 5, 2, 2, 0}), 32);
        assert_memory_equal(output(&result, "share"),
                            ((double[]){0.125, 0, 5.0 / 7, 0.25, 0.2, 0, 0, 0}), 64);
        free_outcome(&result);
        assert_failed(try_on_files(backend, &cv_filter_stage, &input, "--max-share mt-=0.2", NULL),
                      CV_BAD_INPUT, "as 'MT-'");
        assert_failed(try_on_files(backend, &cv_filter_stage, &input, "--max-share RP=0.2", NULL),
                      CV_BAD_INPUT, "MT-A, X, MT");
        cv_matrix_free(&input.matrix);
    }
    assert_refused(backend, &cv_filter_stage, &dense, "--max-share MT-=0.2", "--column-names");
    assert_refused(backend, &cv_filter_stage, &dense, "--min-features 6",
                   "0 to 5 features and 0 to 100 counts");
    assert_refused(backend, &cv_filter_stage, &dense, "--min-observations 8",
                   "more than 7 of the 8");
    assert_failed(try_stage(backend, &cv_filter_stage, &dense, "--max-share MT-=20", NULL),
                  CV_USAGE, "from 0 to 1");
    assert_failed(
        try_stage(backend, &cv_filter_stage, &dense, "--min-counts 5 --max-counts 4", NULL),
        CV_USAGE, "no row can pass");
    cv_labels_free(&input.columns);
}

/* There are more columns than the GPU counts in shared memory. */
static void filter_counts_every_column_of_a_wide_matrix(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(40, 61000, 0.05);
    cv_matrix sparse = recast(&dense, CV_FLOAT32, true);
    outcome result = run_stage(backend, &cv_filter_stage, &sparse, "--min-observations 3");
    const int32_t *kept = output(&result, "features");
    int64_t count = 0;
    for (int64_t column = 0; column < dense.columns; column++) {
        int detected = 0;
        for (int64_t row = 0; row < dense.rows; row++)
            detected += *entry(&dense, row, column) > 0;
        if (detected >= 3)
            assert_int_equal(kept[count++], column);
    }
    assert_int_equal(result.next.columns, count);
    free_outcome(&result);
    cv_matrix_free(&sparse);
    cv_matrix_free(&dense);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(any_choice_in_any_order_is_kept),
        ON_CPU_AND_CUDA(subset_takes_ranges_ids_and_symbols),
        ON_CPU_AND_CUDA(transposes_agree_whole_and_in_pieces),
        ON_CPU_AND_CUDA(filter_drops_rows_before_it_counts_columns),
        ON_CPU_AND_CUDA(filter_counts_every_column_of_a_wide_matrix),
    };
    return RUN_TESTS(tests);
}
