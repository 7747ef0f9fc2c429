#include "methods/shared/screen/cpu_packing.h"

#include <stdlib.h>

void cv_cpu_fit_scaling(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling) {
    (void)backend;
#pragma omp parallel for
    for (int64_t column = 0; column < matrix->columns; column++) {
        double values[CV_SCALING_SAMPLES];
        for (int sample = 0; sample < CV_SCALING_SAMPLES; sample++)
            values[sample] = cv_dense_at(matrix, cv_sampled_row(matrix, sample), column);
        qsort(values, CV_SCALING_SAMPLES, sizeof *values, cv_compare_doubles);
        scaling.center[column] = values[CV_SCALING_SAMPLES / 2];
    }
    double orders[CV_SCALING_SAMPLES];
    for (int sample = 0; sample < CV_SCALING_SAMPLES; sample++)
        orders[sample] = cv_sample_order(matrix, sample, scaling.center);
    qsort(orders, CV_SCALING_SAMPLES, sizeof *orders, cv_compare_doubles);
    *scaling.exponent = cv_scaling_exponent((int32_t)orders[CV_SCALING_QUANTILE],
                                            (int32_t)orders[CV_SCALING_SAMPLES - 1]);
}

static cv_rounding pack_row(const cv_matrix *matrix, cv_scaling scaling, int64_t row, bool as_query,
                            float *out) {
    int64_t columns = matrix->columns;
    double scale = ldexp(1, *scaling.exponent);
    double square = 0;
    double error_square = 0;
    for (int64_t column = 0; column < columns; column++) {
        double value =
            cv_scaled_value(cv_dense_at(matrix, row, column), scaling.center[column], scale);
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

void cv_cpu_pack(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling,
                 const cv_packed *packed) {
    (void)backend;
    double square = 0;
    double error = 0;
    const int64_t values = packed->rows * packed->width;
#pragma omp parallel for reduction(max : square, error) if (cv_worth_threads(values))
    for (int64_t position = 0; position < packed->rows; position++) {
        cv_rounding rounding =
            pack_row(matrix, scaling, cv_row_id(packed, position), packed->roundings != NULL,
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

void cv_cpu_copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen) {
    (void)backend;
    for (int64_t position = 0; position < chosen->rows; position++) {
        int64_t row = chosen->ids[position];
        memcpy((float *)chosen->values + position * all->width,
               (const float *)all->values + row * all->width, all->width * sizeof(float));
        chosen->roundings[position] = all->roundings[row];
    }
}
