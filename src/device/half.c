#include "device/half.h"

enum {
    RUN_VALUES = 1 << 16
};

static cv_matrix promote_block(cv_backend *backend, CV_UNUSED const cv_lazy_step *step,
                               const cv_matrix *block, CV_UNUSED int64_t first) {
    cv_matrix single = *block;
    single.type = CV_FLOAT32;
    single.values = cv_alloc(backend, single.stored, sizeof(float));
    CV_RUN(backend, expand, block, 0, (cv_standardization){0}, &single);
    return single;
}

void cv_promote_half(cv_backend *backend, cv_matrix *matrix) {
    if (matrix->type != CV_FLOAT16)
        return;
    cv_matrix single =
        cv_lazy_after(backend, matrix, NULL, 0, (cv_lazy_step){.apply = promote_block});
    single.type = CV_FLOAT32;
    cv_matrix_release(backend, matrix);
    *matrix = single;
}

CV_VECTORISED static void promote_run(const uint16_t *halves, int64_t count, float *values) {
    for (int64_t at = 0; at < count; at++)
        values[at] = cv_half_value(halves[at]);
}

void cv_promote_values(const uint16_t *halves, int64_t count, float *values) {
#pragma omp parallel for if (count > RUN_VALUES)
    for (int64_t first = 0; first < count; first += RUN_VALUES)
        promote_run(halves + first, cv_min(RUN_VALUES, count - first), values + first);
}
