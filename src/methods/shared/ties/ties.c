#include "methods/shared/ties/ties.h"

#include <xxhash.h>

#include "base/random.h"

int64_t cv_end_of_tie(const double *falling, int64_t first, int64_t count, double width) {
    int64_t end = first + 1;
    while (end < count && falling[end - 1] - falling[end] <= width)
        end++;
    return end;
}

double cv_column_product(const cv_array *a, int64_t i, const cv_array *b, int64_t j) {
    const int64_t width = a->shape[1];
    double sum = 0;
    for (int64_t row = 0; row < a->shape[0]; row++)
        sum +=
            ((const double *)a->data)[row * width + i] * ((const double *)b->data)[row * width + j];
    return sum;
}

bool cv_is_mixture(cv_array_pair table, int64_t column, int64_t first, const double *weights,
                   int64_t count, double tolerance) {
    const int64_t width = table.fresh->shape[1];
    for (int64_t row = 0; row < table.fresh->shape[0]; row++) {
        double rest = ((const double *)table.stored->data)[row * width + column];
        for (int64_t i = 0; i < count; i++)
            rest -= weights[i] * ((const double *)table.fresh->data)[row * width + first + i];
        if (!(fabs(rest) <= tolerance))
            return false;
    }
    return true;
}

/* Freivalds' test of B'B = I, with a probe that follows from the values themselves. */
static bool is_orthonormal(const cv_rerun *rerun, const cv_array *basis) {
    const int64_t width = basis->shape[1];
    const uint64_t key = XXH3_64bits(basis->data, cv_array_length(basis) * sizeof(double));
    double *probe = cv_arena_alloc(rerun->arena, 2 * width, sizeof *probe);
    if (!probe)
        return false;
    double *image = probe + width;
    for (int64_t i = 0; i < width; i++)
        probe[i] = 1 + ldexp((double)cv_random(key, (uint64_t)i), -64);
    for (int64_t row = 0; row < basis->shape[0]; row++) {
        const double *line = (const double *)basis->data + row * width;
        double product = 0;
        for (int64_t i = 0; i < width; i++)
            product += line[i] * probe[i];
        for (int64_t i = 0; i < width; i++)
            image[i] += line[i] * product;
    }
    bool holds = true;
    for (int64_t i = 0; i < width; i++)
        holds = holds && fabs(image[i] - probe[i]) <= rerun->tolerance;
    return holds;
}

bool cv_turns_among_ties(const cv_rerun *rerun, cv_factors of) {
    const double share = rerun->tolerance;
    if (!of.spectrum.fresh || !of.basis.fresh || !is_orthonormal(rerun, of.basis.stored) ||
        (of.partner.fresh && !of.has_scores && !is_orthonormal(rerun, of.partner.stored)))
        return false;
    const double *values = of.spectrum.fresh->data;
    const double tie_width = (share > CV_FLOAT64_TOLERANCE ? 1e-3 : 1e-6) * values[0];
    const int64_t width = of.basis.fresh->shape[1];
    const int64_t partners = of.partner.fresh ? of.partner.fresh->shape[1] : 0;
    const double tolerance = partners ? cv_tolerance_for(rerun, of.partner.fresh) : 0;
    double *weights = cv_arena_alloc(rerun->arena, width, sizeof *weights);
    bool agrees = weights;
    for (int64_t first = 0, end = 0; agrees && first < width; first = end) {
        end = cv_end_of_tie(values, first, width, tie_width);
        for (int64_t column = first; agrees && column < end; column++) {
            const bool is_null = values[column] <= tie_width;
            for (int64_t i = first; i < end; i++)
                weights[i - first] = cv_column_product(of.basis.fresh, i, of.basis.stored, column);
            if (end - first == 1 && !is_null && share <= CV_FLOAT64_TOLERANCE)
                weights[0] = 1; /* the rule for signs leaves no choice */
            agrees = is_null || cv_is_mixture(of.basis, column, first, weights, end - first, share);
            if (agrees && column < partners && (of.has_scores || !is_null))
                agrees = cv_is_mixture(of.partner, column, first, weights,
                                       cv_min(end, partners) - first, tolerance);
        }
    }
    return agrees;
}
