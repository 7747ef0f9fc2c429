/* Selecting rows and columns, against a direct loop. */
#include "device/transfer.h"
#include "methods/shared/matrix/matrix.h"
#include "support/methods/harness.h"

static cv_matrix select_directly(const cv_matrix *dense, cv_choice rows, cv_choice columns) {
    cv_matrix selected =
        cv_dense(allocate(rows.count * columns.count, sizeof(double)), rows.count, columns.count);
    for (int64_t at = 0; at < selected.stored; at++)
        ((double *)selected.values)[at] =
            *entry(dense, rows.places[at / columns.count], columns.places[at % columns.count]);
    return selected;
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
    cv_matrix expected = select_directly(dense, rows, columns);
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

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(any_choice_in_any_order_is_kept),
    };
    return RUN_TESTS(tests);
}
