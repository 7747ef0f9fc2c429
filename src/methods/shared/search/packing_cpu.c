/* Preparing rows for the filter, which works in float32 here. */
#include <stdlib.h>

#include "device/cpu/cpu.h"

static int64_t packed_width(int64_t columns) {
    return columns + 2;
}

static void unit_rows(cv_backend *backend, const cv_matrix *matrix, double *unit,
                      double *fractions) {
    (void)backend;
#pragma omp parallel for
    for (int64_t row = 0; row < matrix->rows; row++)
        fractions[row] = cv_unit_row(matrix, row, unit);
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void fit_frame(cv_backend *backend, const cv_matrix *matrix, cv_frame frame) {
    (void)backend;
#pragma omp parallel for
    for (int64_t column = 0; column < matrix->columns; column++) {
        double values[CV_FRAME_SAMPLES];
        for (int sample = 0; sample < CV_FRAME_SAMPLES; sample++)
            values[sample] = cv_dense_at(matrix, cv_frame_sample(matrix, sample), column);
        qsort(values, CV_FRAME_SAMPLES, sizeof *values, compare_doubles);
        frame.center[column] = values[CV_FRAME_SAMPLES / 2];
    }
    double orders[CV_FRAME_SAMPLES];
    for (int sample = 0; sample < CV_FRAME_SAMPLES; sample++)
        orders[sample] = cv_sample_order(matrix, sample, frame.center);
    qsort(orders, CV_FRAME_SAMPLES, sizeof *orders, compare_doubles);
    *frame.exponent = cv_frame_exponent((int32_t)orders[CV_FRAME_QUANTILE],
                                        (int32_t)orders[CV_FRAME_SAMPLES - 1]);
}

static cv_rounding pack_row(const cv_matrix *matrix, cv_frame frame, int64_t row, bool as_query,
                            float *out) {
    int64_t columns = matrix->columns;
    double scale = ldexp(1, *frame.exponent);
    double square = 0;
    double error_square = 0;
    for (int64_t column = 0; column < columns; column++) {
        double value = cv_in_frame(cv_dense_at(matrix, row, column), frame.center[column], scale);
        /* Subnormals would slow the products down, and the bound already allows for losing them. */
        float rounded = fabs(value) < 0x1p-40 ? 0 : (float)value;
        square += (double)rounded * rounded;
        error_square += (value - rounded) * (value - rounded);
        out[column] = as_query ? -rounded : rounded;
    }
    cv_rounding rounding = cv_rounding_of(square, error_square);
    if (isinf(rounding.square))
        memset(out, 0, columns * sizeof *out);
    out[columns] = as_query ? CV_NORM_FACTOR : (float)(rounding.square / (2 * CV_NORM_FACTOR));
    out[columns + 1] = 0; /* one float32 holds the norm well enough */
    return rounding;
}

static void pack(cv_backend *backend, const cv_matrix *matrix, cv_frame frame,
                 const cv_packed *packed) {
    (void)backend;
    double square = 0;
    double error = 0;
#pragma omp parallel for reduction(max                                                             \
                                   : square,                                                       \
                                     error) if (cv_worth_threads(packed->rows * packed->width))
    for (int64_t position = 0; position < packed->rows; position++) {
        cv_rounding rounding =
            pack_row(matrix, frame, cv_row_id(packed, position), packed->roundings != NULL,
                     (float *)packed->values + position * packed->width);
        if (packed->roundings)
            packed->roundings[position] = rounding;
        if (!isinf(rounding.square)) {
            square = fmax(square, rounding.square);
            error = fmax(error, rounding.error);
        }
    }
    if (packed->extent)
        *packed->extent = (cv_extent){cv_bits(square), cv_bits(error)};
}

static void copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen) {
    (void)backend;
    for (int64_t position = 0; position < chosen->rows; position++) {
        int64_t row = chosen->ids[position];
        memcpy((float *)chosen->values + position * all->width,
               (const float *)all->values + row * all->width, all->width * sizeof(float));
        chosen->roundings[position] = all->roundings[row];
    }
}

/* A stable sort of the rows by their keys' bits; `keys` ends up sorted too. */
static void sort_rows(cv_backend *backend, int32_t *keys, int64_t rows, int32_t *order) {
    uint64_t *pairs = cv_scratch(backend, 2 * rows, sizeof *pairs);
    if (!pairs)
        return;
    for (int64_t row = 0; row < rows; row++) {
        pairs[row] = (uint32_t)keys[row];
        pairs[rows + row] = (uint64_t)row;
    }
    CV_RUN(backend, sort_pairs, pairs, pairs + rows, rows, 32);
    for (int64_t row = 0; row < rows; row++) {
        keys[row] = (int32_t)pairs[row];
        order[row] = (int32_t)pairs[rows + row];
    }
}

static void mark_surplus(cv_backend *backend, const cv_matrix *matrix, int64_t keep,
                         uint8_t *surplus) {
    cv_span span = cv_span_begin(backend);
    int32_t *hashes = cv_scratch(backend, matrix->rows, sizeof *hashes);
    int32_t *order = cv_scratch(backend, matrix->rows, sizeof *order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for
    for (int64_t row = 0; row < matrix->rows; row++) {
        uint32_t hash = 0;
        for (int64_t column = 0; column < matrix->columns; column++)
            hash += cv_hash_term(matrix, row, column);
        hashes[row] = (int32_t)hash;
    }
    sort_rows(backend, hashes, matrix->rows, order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t position = 0; position < matrix->rows; position++)
        surplus[order[position]] = cv_is_surplus(matrix, hashes, order, position, keep);
    cv_span_end(backend, span);
}

static void group_rows(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *surplus, int levels, int cells, int32_t *order,
                       int32_t *starts) {
    cv_span span = cv_span_begin(backend);
    int32_t *keys = cv_scratch(backend, rows, sizeof *keys);
    if (!keys)
        return;
    for (int64_t row = 0; row < rows; row++)
        keys[row] = cv_group_key(row, labels, surplus, levels, cells);
    sort_rows(backend, keys, rows, order);
    for (int group = 0; group <= levels * cells && cv_ok(backend); group++)
        starts[group] = (int32_t)cv_lower_bound(keys, 0, rows, group);
    cv_span_end(backend, span);
}

void cv_cpu_packing_operations(cv_operations *operations) {
    operations->packed_size = sizeof(float);
    operations->packed_unit = 0x1p-24;
    operations->packed_width = packed_width;
    operations->unit_rows = unit_rows;
    operations->fit_frame = fit_frame;
    operations->pack = pack;
    operations->copy_queries = copy_queries;
    operations->mark_surplus = mark_surplus;
    operations->group_rows = group_rows;
}
