#include "methods/shared/spectrum/ritz.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_SWEEPS = 40
};

/* A column that keeps this share of its squared norm ends up orthogonal to about 1e-12. */
static const double stable_share = 1e-4;

/* Sets the transform to the inverse of the Gram matrix's upper Cholesky factor. */
static bool orthonormalize(const cv_ritz *step) {
    const int64_t width = step->width;
    double *factor = step->gram;
    bool is_stable = true;
    for (int64_t i = 0; i < width; i++) {
        const double square = factor[i * width + i];
        for (int64_t j = 0; j <= i; j++) {
            double rest = factor[i * width + j];
            for (int64_t k = 0; k < j; k++)
                rest -= factor[i * width + k] * factor[j * width + k];
            is_stable = is_stable && (j < i || rest >= stable_share * square);
            factor[i * width + j] = j < i ? rest / factor[j * width + j]
                                          : sqrt(fmax(rest, DBL_EPSILON * square + DBL_MIN));
        }
        for (int64_t row = 0; row <= i; row++) {
            double entry = row == i;
            for (int64_t k = row; k < i; k++)
                entry -= step->transform[row * width + k] * factor[i * width + k];
            step->transform[row * width + i] = entry / factor[i * width + i];
        }
    }
    return is_stable;
}

/* Replaces the projected matrix P with both triangles of T'PT, where T is the transform. */
static void change_basis(const cv_ritz *step) {
    const int64_t width = step->width;
    double *half = step->gram;
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j < width; j++) {
            double sum = 0;
            for (int64_t k = 0; k <= j; k++)
                sum += step->projected[i > k ? i * width + k : k * width + i] *
                       step->transform[k * width + j];
            half[i * width + j] = sum;
        }
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j <= i; j++) {
            double sum = 0;
            for (int64_t k = 0; k <= i; k++)
                sum += step->transform[k * width + i] * half[k * width + j];
            step->projected[i * width + j] = step->projected[j * width + i] = sum;
        }
}

static void rotate(double *first, double *second, int64_t count, int64_t stride, double cosine,
                   double sine) {
    for (int64_t at = 0; at < count * stride; at += stride) {
        const double old = first[at];
        first[at] = cosine * old - sine * second[at];
        second[at] = sine * old + cosine * second[at];
    }
}

/* One of Jacobi's sweeps over all but the first column. Returns whether it changed anything. */
static bool sweep(const cv_ritz *step) {
    const int64_t width = step->width;
    double *matrix = step->projected;
    bool has_rotated = false;
    for (int64_t p = 1; p < width; p++)
        for (int64_t q = p + 1; q < width; q++) {
            const double off = matrix[p * width + q];
            if (fabs(off) < DBL_EPSILON)
                continue;
            const double ratio = (matrix[q * width + q] - matrix[p * width + p]) / (2 * off);
            const double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(ratio * ratio + 1));
            const double cosine = 1 / sqrt(tangent * tangent + 1);
            rotate(matrix + p, matrix + q, width, width, cosine, tangent * cosine);
            rotate(matrix + p * width, matrix + q * width, width, 1, cosine, tangent * cosine);
            rotate(step->transform + p, step->transform + q, width, width, cosine,
                   tangent * cosine);
            has_rotated = true;
        }
    return has_rotated;
}

bool cv_solve_ritz(const cv_ritz *step) {
    const int64_t width = step->width;
    double *values = step->values;
    memset(step->transform, 0, width * width * sizeof *step->transform);
    const bool is_stable = orthonormalize(step);
    change_basis(step);
    for (int sweeps = 0; sweeps < MAX_SWEEPS && sweep(step);)
        sweeps++;
    values[0] = 1;
    for (int64_t i = 1; i < width; i++) {
        values[i] = step->projected[i * width + i];
        for (int64_t j = i; j > 1 && values[j] > values[j - 1]; j--) {
            const double larger = values[j];
            values[j] = values[j - 1];
            values[j - 1] = larger;
            rotate(step->transform + j, step->transform + j - 1, width, width, 0, 1);
        }
    }
    return is_stable;
}
