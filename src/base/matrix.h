/* Matrices: the data that readers, stages and writers pass along. */
#pragma once

#include "base/labels.h"
#include "base/scalars.h"

/* Rows and columns are indexed in 32 bits, with room for a padded tile; entries in 64. */
#define CV_MAX_DIMENSION INT64_C(2147000000)

typedef enum {
    CV_FLOAT64,
    CV_FLOAT32,
    CV_INT32,
    CV_INT64,
    CV_FLOAT16, /* only of a dense matrix, and only for code that says it takes one */
} cv_type;

/* Observations in rows, every value finite. The pointers are host or back-end memory, as the
 * owner says. Dense: `values` is row-major and the other two pointers are NULL. Sparse: CSR, with
 * columns strictly ascending in each row. */
typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t stored; /* length of `values` */
    cv_type type;   /* CV_FLOAT64, CV_FLOAT32 or CV_FLOAT16 */
    void *values;
    int64_t *row_offsets; /* rows + 1 positions in `values` */
    int32_t *column_indices;
    /* If set, the matrix is not resident and the other pointers are NULL: see device/lazy.h. */
    struct cv_lazy *lazy;
} cv_matrix;

/* Reads rows on demand from a matrix that stays in its file. */
typedef struct cv_row_reader {
    /* Sparse: rows + 1 offsets, whose differences no row's entries exceed. Dense: NULL. */
    const int64_t *row_offsets;
    int64_t bytes_read; /* so far, counted as stored on disk */
    /* Makes a new host matrix of these rows, just as if the whole had been read. */
    cv_status (*read)(struct cv_row_reader *reader, int64_t first, int64_t count, cv_matrix *block,
                      cv_error *error);
    void (*close)(struct cv_row_reader *reader);
    /* If set, it makes a reader of the same rows for another thread. That is closed before this
     * one, which then counts its bytes. */
    struct cv_row_reader *(*fork)(struct cv_row_reader *reader, cv_error *error);
} cv_row_reader;

size_t cv_type_size(cv_type type);

/* Frees a host matrix, accepts a half-built one, and leaves it zeroed. */
void cv_matrix_free(cv_matrix *matrix);

/* A view of `count` rows that shares the matrix's memory. A sparse view keeps the parent's
 * `values` and `stored`, so its first offset need not be 0. */
cv_matrix cv_matrix_rows(const cv_matrix *matrix, int64_t first, int64_t count);

/* The row of a sparse matrix that holds a stored entry; its offsets must be on the host. */
int64_t cv_row_holding(const cv_matrix *matrix, int64_t entry);

/* The transpose of a host matrix or view, in the same type and layout. Sparse rows need not be
 * sorted; the result's are, and repeated columns stay adjacent in their original order. */
cv_status cv_matrix_transpose(const cv_matrix *matrix, cv_matrix *transposed, cv_error *error);

/* The same for `stored` entries whose rows are listed in `entry_rows` instead of
 * `row_offsets`. Each row of the result keeps its entries in their original order. */
cv_status cv_entries_transpose(const cv_matrix *entries, const int32_t *entry_rows,
                               cv_matrix *transposed, cv_error *error);

/* A dense float64 matrix over existing memory. */
static inline cv_matrix cv_dense(double *values, int64_t rows, int64_t columns) {
    cv_matrix matrix = {rows, columns, rows * columns, CV_FLOAT64, NULL, NULL, NULL, NULL};
    matrix.values = values;
    return matrix;
}

/* Not for float16, whose test would slow every kernel: cv_stored_at reads all three types. */
CV_INLINE double cv_value_at(const cv_matrix *matrix, int64_t position) {
    return matrix->type == CV_FLOAT64 ? ((const double *)matrix->values)[position]
                                      : ((const float *)matrix->values)[position];
}

CV_INLINE double cv_stored_at(const cv_matrix *matrix, int64_t position) {
    return matrix->type == CV_FLOAT16 ? cv_half_value(((const uint16_t *)matrix->values)[position])
                                      : cv_value_at(matrix, position);
}

CV_INLINE double cv_dense_at(const cv_matrix *matrix, int64_t row, int64_t column) {
    return cv_value_at(matrix, row * matrix->columns + column);
}

CV_INLINE void cv_store(void *values, cv_type type, int64_t position, double value) {
    if (type == CV_FLOAT64)
        ((double *)values)[position] = value;
    else
        ((float *)values)[position] = (float)value;
}

/* Row r of either layout is the positions from cv_row_start(r) to cv_row_start(r + 1). */
CV_INLINE int64_t cv_row_start(const cv_matrix *matrix, int64_t row) {
    return matrix->row_offsets ? matrix->row_offsets[row] : row * matrix->columns;
}

CV_INLINE int64_t cv_column_at(const cv_matrix *matrix, int64_t row_start, int64_t position) {
    return matrix->row_offsets ? matrix->column_indices[position] : position - row_start;
}
