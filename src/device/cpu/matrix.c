/* The operations that read each stored value of a dense or sparse matrix once. */
#include "device/cpu/cpu.h"
#include "device/digest.h"
#include "device/half.h"

enum {
    MOMENT_PARTS = 64,
    ROWS_PER_PART = 64,
    MOMENT_ENTRIES = 1 << 20, /* bounds the parts' memory for very wide matrices */
    KNOWN_BITS = 8,
};

static void digest(CV_UNUSED cv_backend *backend, cv_words words, uint64_t *total) {
    *total += cv_sum_digest_terms(words);
}

static void summarize(CV_UNUSED cv_backend *backend, const cv_matrix *matrix,
                      cv_value_summary *total) {
#pragma omp parallel
    {
        cv_value_summary part = cv_empty_summary();
#pragma omp for nowait
        for (int64_t position = 0; position < matrix->stored; position++)
            cv_add_to_summary(&part, position, cv_stored_at(matrix, position));
#pragma omp critical
        for (int field = 0; field < CV_SUMMARY_FIELDS; field++)
            cv_lower_field(total, field, true, part.found[field]);
    }
}

static void find_non_finite(CV_UNUSED cv_backend *backend, const cv_matrix *matrix,
                            uint64_t *position) {
    uint64_t first = *position;
#pragma omp parallel for reduction(min : first)
    for (int64_t at = 0; at < matrix->stored; at++)
        if (!isfinite(cv_value_at(matrix, at)) && (uint64_t)at < first)
            first = (uint64_t)at;
    *position = first;
}

static void row_sums(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, double *sums) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        int64_t end = cv_row_start(matrix, row + 1);
        for (int64_t position = cv_row_start(matrix, row); position < end; position++)
            sum += cv_value_at(matrix, position);
        sums[row] = sum;
    }
}

/* A row of normalised counts repeats a few values. Zeroed, this is right too: expm1(0) is 0. */
typedef struct {
    uint64_t bits;
    double result;
} known_expm1;

static inline double remembered_expm1(known_expm1 *known, double value) {
    const uint64_t bits = cv_bits(value);
    known_expm1 *slot = &known[bits * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
    if (slot->bits != bits)
        *slot = (known_expm1){bits, expm1(value)};
    return slot->result;
}

static void add_moments(cv_matrix matrix, cv_measure measure, int64_t first_row, int64_t end_row,
                        cv_moments *moments) {
    known_expm1 known[1 << KNOWN_BITS] = {{0}};
    const double log_unit = measure.log_unit != 0 ? measure.log_unit : 1;
    for (int64_t row = first_row; row < end_row; row++) {
        const int64_t start = cv_row_start(&matrix, row);
        const int64_t end = cv_row_start(&matrix, row + 1);
        for (int64_t position = start; position < end; position++) {
            const int64_t column = cv_column_at(&matrix, start, position);
            double value = cv_value_at(&matrix, position);
            if (measure.undo_log1p)
                value = remembered_expm1(known, value * log_unit);
            cv_add_moment(&moments[column], cv_standardize(measure.how, row, column, value));
        }
    }
}

static void column_moments(cv_backend *backend, const cv_matrix *matrix, CV_UNUSED int64_t per_row,
                           cv_measure measure, bool merges, cv_moments *moments) {
    int64_t columns = matrix->columns;
    int64_t parts = cv_max(
        cv_min(cv_min(MOMENT_PARTS, matrix->rows / ROWS_PER_PART), MOMENT_ENTRIES / columns), 1);
    CV_SCRATCH_SCOPE(backend);
    cv_moments *partial = cv_scratch(backend, parts * columns, sizeof *partial);
    if (!partial)
        return;
#pragma omp parallel for schedule(dynamic)
    for (int64_t part = 0; part < parts; part++) {
        for (int64_t column = 0; column < columns; column++)
            partial[part * columns + column] = cv_no_moments();
        add_moments(*matrix, measure, matrix->rows * part / parts,
                    matrix->rows * (part + 1) / parts, partial + part * columns);
    }
#pragma omp parallel for
    for (int64_t column = 0; column < columns; column++) {
        cv_moments own = partial[column];
        for (int64_t part = 1; part < parts; part++)
            cv_merge_moments(&own, partial[part * columns + column]);
        if (merges)
            cv_merge_moments(&own, moments[column]);
        moments[column] = own;
    }
}

static void operate(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, cv_operator kind,
                    const cv_matrix *operand, double *values) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = cv_row_start(matrix, row);
        for (int64_t at = start, end = cv_row_start(matrix, row + 1); at < end; at++)
            values[at] = cv_operate(kind, cv_value_at(matrix, at),
                                    cv_broadcast_at(operand, row, cv_column_at(matrix, start, at)));
    }
}

static void expand_row(cv_matrix matrix, int64_t first_column, cv_standardization how,
                       cv_matrix block, int64_t row) {
    int64_t out = row * block.columns - first_column;
    int64_t end_column = first_column + block.columns;
    for (int64_t column = first_column; column < end_column; column++) {
        double value = matrix.row_offsets ? 0 : cv_dense_at(&matrix, row, column);
        cv_store(block.values, block.type, out + column, cv_standardize(how, row, column, value));
    }
    if (!matrix.row_offsets)
        return;
    const int32_t *columns = matrix.column_indices;
    int64_t end = matrix.row_offsets[row + 1];
    for (int64_t position = cv_lower_bound(columns, matrix.row_offsets[row], end, first_column);
         position < end && columns[position] < end_column; position++)
        cv_store(block.values, block.type, out + columns[position],
                 cv_standardize(how, row, columns[position], cv_value_at(&matrix, position)));
}

static void expand_half_row(cv_matrix matrix, int64_t first_column, cv_standardization how,
                            cv_matrix block, int64_t row) {
    for (int64_t column = 0; column < block.columns; column++)
        cv_expand_half(&matrix, first_column, how, &block, row, column);
}

static void expand(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
                   cv_standardization how, const cv_matrix *block) {
#pragma omp parallel for
    for (int64_t row = 0; row < matrix->rows; row++)
        (matrix->type == CV_FLOAT16 ? expand_half_row : expand_row)(*matrix, first_column, how,
                                                                    *block, row);
}

static void transpose(cv_backend *backend, const cv_matrix *matrix, cv_matrix *transposed) {
    if (cv_matrix_transpose(matrix, transposed, &backend->error) == CV_OK)
        cv_adopt_matrix(backend, transposed, true);
}

/* Four entries at a time, so that `out` is loaded and stored a quarter as often. */
CV_VECTORISED static void project_row(cv_matrix matrix, cv_standardization how, int64_t row,
                                      const double *basis, int64_t width, double *restrict out) {
    int64_t start = cv_row_start(&matrix, row);
    int64_t end = cv_row_start(&matrix, row + 1);
    memset(out, 0, width * sizeof *out);
    for (int64_t position = start; position < end; position += 4) {
        double values[4] = {0};
        const double *lines[4] = {basis, basis, basis, basis};
        for (int entry = 0; entry < 4 && position + entry < end; entry++) {
            int64_t column = cv_column_at(&matrix, start, position + entry);
            values[entry] =
                cv_standardize(how, row, column, cv_value_at(&matrix, position + entry));
            lines[entry] = basis + column * width;
        }
#pragma omp simd
        for (int64_t lane = 0; lane < width; lane++)
            out[lane] += (values[0] * lines[0][lane] + values[1] * lines[1][lane]) +
                         (values[2] * lines[2][lane] + values[3] * lines[3][lane]);
    }
}

static void project(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, cv_standardization how,
                    const double *basis, int64_t width, const double *offset, double *out) {
#pragma omp parallel for schedule(dynamic, 32)
    for (int64_t row = 0; row < matrix->rows; row++) {
        project_row(*matrix, how, row, basis, width, out + row * width);
        for (int64_t lane = 0; offset && lane < width; lane++)
            out[row * width + lane] -= offset[lane];
    }
}

void cv_cpu_matrix_operations(cv_operations *operations) {
    operations->digest = digest;
    operations->summarize = summarize;
    operations->row_sums = row_sums;
    operations->column_moments = column_moments;
    operations->find_non_finite = find_non_finite;
    operations->operate = operate;
    operations->expand = expand;
    operations->transpose = transpose;
    operations->project = project;
}
