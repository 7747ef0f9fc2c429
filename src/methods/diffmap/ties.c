/* For verify: the coordinates of eigenvalues that are as good as equal may be rotated. */
#include "methods/diffmap/diffusion.h"

#include "methods/shared/ties/ties.h"

/* Diffusion coordinates are not orthogonal, but a turn or a change of sign among the columns from
 * `first` to `end` leaves CC' as it is. This tries that product on one fresh column.
 * `stored_weights` is room for two rows. */
static bool has_same_products(cv_array_pair table, int64_t first, int64_t end, int64_t probe,
                              double tolerance, double *stored_weights) {
    const int64_t width = table.fresh->shape[1];
    const double length = cv_column_product(table.fresh, probe, table.fresh, probe);
    if (length == 0)
        return cv_is_mixture(table, probe, first, NULL, 0, tolerance);
    double *fresh_weights = stored_weights + width;
    for (int64_t i = first; i < end; i++) {
        stored_weights[i] = cv_column_product(table.stored, i, table.fresh, probe) / length;
        fresh_weights[i] = cv_column_product(table.fresh, i, table.fresh, probe) / length;
    }
    bool agrees = true;
    for (int64_t row = 0; agrees && row < table.fresh->shape[0]; row++) {
        const double *stored = (const double *)table.stored->data + row * width;
        const double *fresh = (const double *)table.fresh->data + row * width;
        double rest = 0;
        for (int64_t i = first; i < end; i++)
            rest += stored[i] * stored_weights[i] - fresh[i] * fresh_weights[i];
        agrees = fabs(rest) <= tolerance;
    }
    return agrees;
}

/* A vector is good to its residual, 1e-9, over the gap to the next eigenvalue. */
bool cv_diffmap_is_equivalent(const cv_rerun *rerun, const cv_array *fresh) {
    const cv_array_pair eigenvalues = cv_find_pair(rerun, "eigenvalues");
    const cv_array_pair coordinates = cv_find_pair(rerun, "coordinates");
    if (!eigenvalues.fresh || !coordinates.fresh || fresh != coordinates.fresh)
        return false;
    const double tie_width = 1e-4;
    const double tolerance =
        fmax(rerun->tolerance, 1e-9 / tie_width) * cv_largest_of(coordinates.fresh);
    const double *values = eigenvalues.fresh->data;
    const int64_t width = coordinates.fresh->shape[1];
    double *weights = cv_arena_alloc(rerun->arena, 2 * width, sizeof *weights);
    bool agrees = weights;
    for (int64_t first = 0, end = 0; agrees && first < width; first = end) {
        end = cv_end_of_tie(values, first, width, tie_width);
        for (int64_t probe = first; agrees && probe < end; probe++)
            agrees = has_same_products(coordinates, first, end, probe, tolerance, weights);
    }
    return agrees;
}
