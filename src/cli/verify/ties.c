/* Where the mathematics leaves a choice, another device may make another one: the order of
 * neighbours at one distance, and the basis for singular values or eigenvalues that are as good as
 * equal. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "cli/calls.h"
#include "cli/process.h"
#include "cli/verify/verify.h"

static const double float64_share = 1e-8; /* the tolerance where nothing was single precision */

/* An array as it was stored, and as it was recomputed. */
typedef struct {
    const cv_array *stored;
    const cv_array *fresh;
} array_pair;

/* Both are NULL unless both exist with one type and shape. */
static array_pair find_pair(const running_chain *chain, const cv_carried *stored, const char *group,
                            const char *member) {
    const array_pair pair = {find_array(stored->arrays, stored->array_count, group, member),
                             find_array(chain->arrays, chain->outcome.array_count, group, member)};
    const bool fits =
        pair.stored && pair.fresh && pair.stored->data && !pair.stored->row_offsets &&
        pair.stored->type == pair.fresh->type && pair.stored->rank == pair.fresh->rank &&
        memcmp(pair.stored->shape, pair.fresh->shape, pair.fresh->rank * sizeof(int64_t)) == 0;
    return fits ? pair : (array_pair){0};
}

static double largest_of(const cv_array *array) {
    double largest = 0;
    for (int64_t i = 0; i < cv_array_length(array); i++)
        largest = fmax(largest, fabs(((const double *)array->data)[i]));
    return largest;
}

static double scale_of(const cv_array *array) {
    return fmax(1, largest_of(array));
}

static bool is_repeated(const int32_t *neighbours, int64_t k, int64_t rank) {
    for (int64_t other = 0; other < k; other++)
        if (other != rank && neighbours[other] == neighbours[rank])
            return true;
    return false;
}

/* Each stored neighbour is a recomputed one at the same distance, or ties with the last. */
static bool differs_in_ties(array_pair index, array_pair distance, double share) {
    /* The search is exact, so only scores with other bits can break a tie another way. */
    if (!index.fresh || !distance.fresh ||
        memcmp(distance.stored->data, distance.fresh->data,
               cv_array_length(distance.fresh) * sizeof(double)) == 0)
        return false;
    const int64_t k = index.fresh->shape[1];
    const double tolerance = share * scale_of(distance.fresh);
    for (int64_t row = 0; row < index.fresh->shape[0]; row++) {
        const int32_t *stored = (const int32_t *)index.stored->data + row * k;
        const int32_t *fresh = (const int32_t *)index.fresh->data + row * k;
        const double *distances = (const double *)distance.fresh->data + row * k;
        for (int64_t rank = 0; rank < k; rank++) {
            int64_t place = stored[rank] == fresh[rank] ? rank : 0;
            while (place < k - 1 && fresh[place] != stored[rank])
                place++;
            if (!(fabs(distances[place] - distances[rank]) <= tolerance) ||
                (stored[rank] != fresh[rank] && is_repeated(stored, k, rank)))
                return false;
        }
    }
    return true;
}

static double column_product(const cv_array *a, int64_t i, const cv_array *b, int64_t j) {
    const int64_t width = a->shape[1];
    double sum = 0;
    for (int64_t row = 0; row < a->shape[0]; row++)
        sum +=
            ((const double *)a->data)[row * width + i] * ((const double *)b->data)[row * width + j];
    return sum;
}

/* Whether stored column `column` is the mixture of the fresh columns from `first` on. */
static bool is_mixture(array_pair table, int64_t column, int64_t first, const double *weights,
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
static bool is_orthonormal(const cv_array *basis, double tolerance) {
    const int64_t width = basis->shape[1];
    const uint64_t key = XXH3_64bits(basis->data, cv_array_length(basis) * sizeof(double));
    double *probe = allocate_zeroed(2 * width * sizeof *probe);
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
        holds = holds && fabs(image[i] - probe[i]) <= tolerance;
    free(probe);
    return holds;
}

typedef struct {
    array_pair spectrum;
    array_pair basis;
    array_pair partner; /* no wider than the basis, whose turns it must follow; may be absent */
    bool has_scores;    /* the partner is scaled by the spectrum, and not orthonormal */
} factors;

static int64_t end_of_tie(const double *falling, int64_t first, int64_t count, double tie_width) {
    int64_t end = first + 1;
    while (end < count && falling[end - 1] - falling[end] <= tie_width)
        end++;
    return end;
}

/* The basis may turn only among ties, and is arbitrary where its singular value ties with 0. */
static bool turns_among_ties(factors of, double share) {
    if (!of.spectrum.fresh || !of.basis.fresh || !is_orthonormal(of.basis.stored, share) ||
        (of.partner.fresh && !of.has_scores && !is_orthonormal(of.partner.stored, share)))
        return false;
    const double *values = of.spectrum.fresh->data;
    const double tie_width = (share > float64_share ? 1e-3 : 1e-6) * values[0];
    const int64_t width = of.basis.fresh->shape[1];
    const int64_t partners = of.partner.fresh ? of.partner.fresh->shape[1] : 0;
    const double tolerance = partners ? share * scale_of(of.partner.fresh) : 0;
    double *weights = allocate_zeroed(width * sizeof *weights);
    bool agrees = true;
    for (int64_t first = 0, end = 0; agrees && first < width; first = end) {
        end = end_of_tie(values, first, width, tie_width);
        for (int64_t column = first; agrees && column < end; column++) {
            const bool is_null = values[column] <= tie_width;
            for (int64_t i = first; i < end; i++)
                weights[i - first] = column_product(of.basis.fresh, i, of.basis.stored, column);
            if (end - first == 1 && !is_null && share <= float64_share)
                weights[0] = 1; /* the rule for signs leaves no choice */
            agrees = is_null || is_mixture(of.basis, column, first, weights, end - first, share);
            if (agrees && column < partners && (of.has_scores || !is_null))
                agrees = is_mixture(of.partner, column, first, weights,
                                    cv_min(end, partners) - first, tolerance);
        }
    }
    free(weights);
    return agrees;
}

/* Diffusion coordinates are not orthogonal, but a turn or a change of sign among the columns from
 * `first` to `end` leaves CC' as it is. This tries that product on one fresh column. */
static bool has_same_products(array_pair table, int64_t first, int64_t end, int64_t probe,
                              double tolerance) {
    const int64_t width = table.fresh->shape[1];
    const double length = column_product(table.fresh, probe, table.fresh, probe);
    if (length == 0)
        return is_mixture(table, probe, first, NULL, 0, tolerance);
    double *stored_weights = allocate_zeroed(2 * width * sizeof *stored_weights);
    double *fresh_weights = stored_weights + width;
    for (int64_t i = first; i < end; i++) {
        stored_weights[i] = column_product(table.stored, i, table.fresh, probe) / length;
        fresh_weights[i] = column_product(table.fresh, i, table.fresh, probe) / length;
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
    free(stored_weights);
    return agrees;
}

/* A vector is good to its residual, 1e-9, over the gap to the next eigenvalue. */
static bool diffuses_alike(array_pair eigenvalues, array_pair coordinates, double share) {
    if (!eigenvalues.fresh || !coordinates.fresh)
        return false;
    const double tie_width = 1e-4;
    const double tolerance = fmax(share, 1e-9 / tie_width) * largest_of(coordinates.fresh);
    const double *values = eigenvalues.fresh->data;
    const int64_t width = coordinates.fresh->shape[1];
    bool agrees = true;
    for (int64_t first = 0, end = 0; agrees && first < width; first = end) {
        end = end_of_tie(values, first, width, tie_width);
        for (int64_t probe = first; agrees && probe < end; probe++)
            agrees = has_same_products(coordinates, first, end, probe, tolerance);
    }
    return agrees;
}

bool follows_new_matrix(const running_chain *chain, const stage_record *stage) {
    for (const stage_record *cause = first_cause(chain, stage); cause < stage; cause++)
        if (alters_matrix(cause->call->stage))
            return true;
    return false;
}

bool is_equivalent(const running_chain *chain, const stage_record *stage, const cv_carried *stored,
                   const char *path, double tolerance) {
    const char *group = stage->call->group;
    if (!group || !is_in_group(path, group, strlen(group)))
        return false;
    const char *member = path + strlen(group) + 1;
    if (is_stage(stage->call, "knn") && strcmp(member, "index") == 0)
        return follows_new_matrix(chain, stage) &&
               differs_in_ties(find_pair(chain, stored, group, "index"),
                               find_pair(chain, stored, group, "distance"), tolerance);
    if (is_stage(stage->call, "pca") &&
        (strcmp(member, "x") == 0 || strcmp(member, "rotation") == 0))
        return turns_among_ties((factors){find_pair(chain, stored, group, "sdev"),
                                          find_pair(chain, stored, group, "rotation"),
                                          find_pair(chain, stored, group, "x"), true},
                                tolerance);
    if (is_stage(stage->call, "diffmap") && strcmp(member, "coordinates") == 0)
        return diffuses_alike(find_pair(chain, stored, group, "eigenvalues"),
                              find_pair(chain, stored, group, "coordinates"), tolerance);
    if (!is_stage(stage->call, "svd") || strcmp(member, "d") == 0)
        return false;
    const array_pair u = find_pair(chain, stored, group, "u");
    const array_pair v = find_pair(chain, stored, group, "v");
    const bool by_u = !v.fresh || (u.fresh && u.fresh->shape[1] > v.fresh->shape[1]);
    return turns_among_ties(
        (factors){find_pair(chain, stored, group, "d"), by_u ? u : v, by_u ? v : u, false},
        tolerance);
}
