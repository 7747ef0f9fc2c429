/* Summaries of a matrix's values. */
#include "methods/shared/matrix/matrix.h"

#include "base/counted.h"
#include "device/block_tree.h"

enum {
    FEWEST_MOMENT_ROWS = 64,
    DENSE_MOMENT_ENTRIES = 1 << 24,
    SPARSE_MOMENT_ENTRIES = 1 << 28, /* zeros included */
};

static cv_pass shared_pass(cv_backend *backend, const cv_matrix *matrix) {
    return cv_plan_pass(backend, matrix, (cv_pass_plan){.is_shared = true});
}

/* Turns a position in the block into one in the matrix. A lazy matrix's stored values have no
 * numbering, so its positions are row * columns + column. */
static uint64_t position_in_whole(const cv_pass *pass, uint64_t position) {
    if (!pass->matrix.lazy || position == CV_NOT_FOUND)
        return position;
    const cv_entry entry = cv_entry_at(pass->backend, &pass->block, (int64_t)position);
    return (uint64_t)((pass->first + entry.row) * pass->matrix.columns + entry.column);
}

cv_value_summary cv_summarize_and_sum(cv_backend *backend, const cv_matrix *matrix,
                                      double *row_sums) {
    CV_SCRATCH_SCOPE(backend);
    cv_value_summary summary = cv_empty_summary();
    cv_pass pass = shared_pass(backend, matrix);
    while (cv_next_block(&pass)) {
        cv_value_summary part = cv_empty_summary();
        cv_value_summary *resident = cv_scratch_filled(backend, 1, sizeof part, 0xff);
        CV_RUN(backend, summarize, &pass.block, resident);
        CV_RUN(backend, download, &part, resident, sizeof part);
        if (row_sums) /* which the device works on while the host prepares the next block */
            CV_RUN(backend, row_sums, &pass.block, row_sums + pass.first);
        for (int field = 0; field < CV_SUMMARY_FIELDS; field++)
            if (field >= CV_SMALLEST_BITS)
                cv_lower_field(&summary, field, true, part.found[field]);
            else if (summary.found[field] == CV_NOT_FOUND)
                summary.found[field] = position_in_whole(&pass, part.found[field]);
    }
    cv_least_across(&pass, summary.found, CV_SUMMARY_FIELDS);
    if (row_sums)
        cv_gather_resident(&pass, row_sums, sizeof *row_sums);
    return summary;
}

static int64_t moment_rows(int64_t rows, int64_t columns, bool is_sparse) {
    const int64_t entries = is_sparse ? SPARSE_MOMENT_ENTRIES : DENSE_MOMENT_ENTRIES;
    return cv_min(cv_small_share(rows, FEWEST_MOMENT_ROWS),
                  cv_max(entries / columns, FEWEST_MOMENT_ROWS));
}

cv_memory_need cv_moments_need(const cv_forecast *forecast) {
    if (forecast->columns == 0)
        return (cv_memory_need){0};
    const int64_t step = moment_rows(forecast->rows, forecast->columns, forecast->is_sparse);
    return (cv_memory_need){
        cv_block_bytes(forecast, step) + (double)forecast->columns * sizeof(cv_moments),
        "a block of rows", "save fewer columns to a file first, as filter --min-observations does"};
}

/* Blocks must merge in order, so a later rank keeps each block's moments until its turn. */
cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure) {
    const int64_t columns = matrix->columns;
    const size_t bytes = columns * sizeof(cv_moments);
    const int64_t step = moment_rows(matrix->rows, columns, cv_is_sparse(matrix));
    cv_moments *totals = cv_host_scratch(backend, 1, bytes);
    CV_SCRATCH_SCOPE(backend);
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){step, .is_shared = true});
    const int64_t kept = pass.begin > 0 ? cv_divide_up(pass.end - pass.begin, step) : 0;
    cv_moments *parts = cv_host_scratch(backend, kept, bytes);
    cv_moments *resident = cv_scratch(backend, 1, bytes);
    for (int64_t block = 0; cv_next_block(&pass); block++) {
        const cv_matrix *counted = matrix->lazy ? &pass.block : matrix; /* a view has no count */
        const cv_matrix rows =
            matrix->type == CV_FLOAT16
                ? cv_as_dense(backend, &pass.block, CV_FLOAT32, "use fewer columns")
                : pass.block;
        CV_RUN(backend, column_moments, &rows, counted->stored / counted->rows, measure,
               block > 0 && !kept, resident);
        if (kept)
            CV_RUN(backend, download, parts + block * columns, resident, bytes);
    }
    if (pass.begin == 0 && pass.end > 0)
        CV_RUN(backend, download, totals, resident, bytes);
    for (int rank = 0; pass.team && rank < pass.team->size && cv_ok(backend); rank++) {
        if (cv_share_start(&pass, rank) == cv_share_start(&pass, rank + 1))
            continue;
        for (int64_t block = 0; rank == pass.team->rank && block < kept; block++)
            for (int64_t column = 0; column < columns; column++)
                cv_merge_moments(&totals[column], parts[block * columns + column]);
        cv_broadcast(&pass, totals, bytes, rank);
    }
    return totals;
}

double *cv_margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row) {
    if (by_row) {
        double *sums = cv_scratch(backend, matrix->rows, sizeof *sums);
        CV_SCRATCH_SCOPE(backend);
        cv_pass pass = shared_pass(backend, matrix);
        while (cv_next_block(&pass))
            CV_RUN(backend, row_sums, &pass.block, sums + pass.first);
        cv_gather_resident(&pass, sums, sizeof *sums);
        return sums;
    }
    cv_moments *moments = cv_column_moments(backend, matrix, (cv_measure){0});
    double *sums = cv_host_scratch(backend, matrix->columns, sizeof *sums);
    for (int64_t column = 0; cv_ok(backend) && column < matrix->columns; column++)
        sums[column] = moments[column].sum;
    return cv_scratch_from(backend, sums, matrix->columns, sizeof *sums);
}

void cv_tell_shape(cv_step *step, bool is_sparse) {
    cv_set_outcome(step, "a %s matrix of %s x %s", is_sparse ? "sparse" : "dense",
                   cv_counted(step->next_rows.count, "row").text,
                   cv_counted(step->next_columns.count, "column").text);
}

static cv_entry entry_of_lazy(cv_backend *backend, const cv_matrix *matrix, int64_t position) {
    cv_entry entry = {position / matrix->columns, position % matrix->columns, 0};
    const cv_matrix value = cv_dense(cv_scratch(backend, 1, sizeof entry.value), 1, 1);
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){.first = entry.row, .count = 1});
    while (cv_next_block(&pass))
        CV_RUN(backend, expand, &pass.block, entry.column, (cv_standardization){0}, &value);
    CV_RUN(backend, download, &entry.value, value.values, sizeof entry.value);
    return entry;
}

cv_entry cv_entry_at(cv_backend *backend, const cv_matrix *matrix, int64_t position) {
    if (matrix->lazy)
        return entry_of_lazy(backend, matrix, position);
    int64_t row = position / matrix->columns;
    int32_t column = (int32_t)(position % matrix->columns);
    if (matrix->row_offsets) {
        int64_t *offsets =
            cv_host_copy(backend, matrix->row_offsets, matrix->rows + 1, sizeof *offsets);
        CV_RUN(backend, download, &column, matrix->column_indices + position, sizeof column);
        if (cv_ok(backend))
            row = cv_row_holding(&(cv_matrix){.rows = matrix->rows, .row_offsets = offsets},
                                 position);
    }
    union {
        double wide;
        float narrow;
        uint16_t half;
    } value = {0};
    size_t size = cv_type_size(matrix->type);
    CV_RUN(backend, download, &value, (char *)matrix->values + position * size, size);
    return (cv_entry){row, column,
                      cv_stored_at(&(cv_matrix){.type = matrix->type, .values = &value}, 0)};
}

uint64_t cv_first_non_finite(cv_backend *backend, const cv_matrix *matrix) {
    uint64_t position = CV_NOT_FOUND;
    CV_SCRATCH_SCOPE(backend);
    cv_pass pass = shared_pass(backend, matrix);
    while (cv_next_block(&pass)) {
        if (position != CV_NOT_FOUND)
            continue;
        uint64_t *resident = cv_scratch_filled(backend, 1, sizeof position, 0xff);
        CV_RUN(backend, find_non_finite, &pass.block, resident);
        CV_RUN(backend, download, &position, resident, sizeof position);
        position = position_in_whole(&pass, position);
    }
    cv_least_across(&pass, &position, 1);
    return position;
}

void cv_require_finite(cv_step *step, const char *remedy) {
    cv_backend *backend = step->backend;
    uint64_t position = cv_first_non_finite(backend, &step->next);
    if (position == CV_NOT_FOUND)
        return;
    cv_entry entry = cv_entry_at(backend, &step->next, (int64_t)position);
    if (cv_ok(backend))
        cv_reject(backend, "%s, %s of the result is %s; %s",
                  cv_place_on("row", &step->next_rows, entry.row).text,
                  cv_place_on("column", &step->next_columns, entry.column).text,
                  isnan(entry.value) ? "not a number" : "infinite", remedy);
}
