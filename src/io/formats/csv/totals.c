/* Finds the totals that spreadsheets add to a table, which would be outliers in any analysis. */
#include <stdlib.h>

#include "io/formats/csv/csv.h"

/* Relative to the sum of magnitudes, since the cells may have been rounded after adding. */
static const double tolerance = 1e-3;

static const char *const total_words[] = {"total", "totals", "total:", "grand total", "sum",
                                          "summe", "gesamt", "all",    NULL};
static const char *const summary_words[] = {"mean", "average", "median", "subtotal", NULL};

static bool is_called(const char *name, const char *const *words) {
    return cv_field_is_among((cv_field){name, name + strlen(name), 0}, words);
}

static bool last_row_adds_up(const cv_matrix *matrix, cv_error *error) {
    double(*sums)[2] = cv_host_zeroed(matrix->columns, sizeof *sums, error);
    if (!sums)
        return false;
    for (int64_t row = 0; row < matrix->rows; row++) {
        const int64_t start = cv_row_start(matrix, row);
        for (int64_t i = start; i < cv_row_start(matrix, row + 1); i++) {
            const double value = cv_value_at(matrix, i);
            double *sum = sums[cv_column_at(matrix, start, i)];
            sum[0] += row == matrix->rows - 1 ? -value : value;
            sum[1] += row == matrix->rows - 1 ? 0 : fabs(value);
        }
    }
    bool adds_up = true;
    for (int64_t column = 0; column < matrix->columns; column++)
        adds_up &= fabs(sums[column][0]) <= tolerance * sums[column][1];
    free((void *)sums);
    return adds_up;
}

static void note_summary(cv_input *input, const cv_names *names, const char *side) {
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = cv_name_at(names, i);
        if (strlen(name) <= strlen("grand total") &&
            (is_called(name, total_words) || is_called(name, summary_words))) {
            cv_note(input, "%s '%s' is read as data (remove it if it sums up the others)", side,
                    name);
            return;
        }
    }
}

/* HTSeq ends its counts with the reads that it could not assign, under names like __no_feature. */
static int64_t count_unassigned(const cv_names *names) {
    int64_t first = names->count;
    while (first > 0 && strncmp(cv_name_at(names, first - 1), "__", 2) == 0)
        first--;
    const bool from_htseq =
        first > 0 && first < names->count && strcmp(cv_name_at(names, first), "__no_feature") == 0;
    return from_htseq ? names->count - first : 0;
}

static void drop_last_rows(cv_input *input, int64_t count) {
    input->rows.names.count = input->matrix.rows -= count;
    input->matrix.stored = cv_row_start(&input->matrix, input->matrix.rows);
}

cv_status cv_csv_handle_totals(cv_input *input, cv_error *error) {
    cv_matrix *matrix = &input->matrix;
    cv_names *names = &input->rows.names;
    const char *last = names->count > 2 ? cv_name_at(names, names->count - 1) : NULL;
    if (last && (!last[0] || is_called(last, total_words)) && last_row_adds_up(matrix, error)) {
        cv_note(input, "left out the last row, '%s', which adds up the others", last);
        drop_last_rows(input, 1);
    }
    const int64_t unassigned = count_unassigned(names);
    if (unassigned) {
        cv_note(input, "left out HTSeq's tallies, from '__no_feature' on");
        drop_last_rows(input, unassigned);
    }
    if (names->count > 1 && !cv_name_at(names, 0)[0] && cv_name_at(names, 1)[0])
        cv_note(
            input,
            "the first row has no name, and is read as data (remove it if it is a second header)");
    note_summary(input, names, "row");
    note_summary(input, &input->columns.names, "column");
    return error->status;
}
