/* Where the mathematics leaves a choice, another device may make another one: the order of
 * neighbours at one distance, and the basis for singular values that are as good as equal. */
#include <math.h>
#include <stdlib.h>

#include "cli/calls.h"
#include "cli/process.h"
#include "cli/verify/verify.h"

static const double tie_width = 1e-6; /* between singular values, relative to the largest */

/* An array as it was stored, and as it was recomputed. */
typedef struct {
    const cv_array *stored;
    const cv_array *fresh;
} array_pair;

static const cv_array *find_array(const cv_array *arrays, int count, const char *group,
                                  const char *member) {
    const size_t length = strlen(group);
    for (int i = 0; i < count; i++)
        if (is_in_group(arrays[i].path, group, length) &&
            strcmp(arrays[i].path + length + 1, member) == 0)
            return &arrays[i];
    return NULL;
}

/* Both are NULL unless both exist with one type and shape. */
static array_pair find_pair(const running_chain *chain, const cv_carried *stored, const char *group,
                            const char *member) {
    const array_pair pair = {find_array(stored->arrays, stored->array_count, group, member),
                             find_array(chain->arrays, chain->outcome.array_count, group, member)};
    const bool fits =
        pair.stored && pair.fresh && pair.stored->data && pair.stored->type == pair.fresh->type &&
        pair.stored->rank == pair.fresh->rank &&
        memcmp(pair.stored->shape, pair.fresh->shape, pair.fresh->rank * sizeof(int64_t)) == 0;
    return fits ? pair : (array_pair){0};
}

static double scale_of(const cv_array *array) {
    double largest = 1;
    for (int64_t i = 0; i < cv_array_length(array); i++)
        largest = fmax(largest, fabs(((const double *)array->data)[i]));
    return largest;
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
            if (!(fabs(distances[place] - distances[rank]) <= tolerance))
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

/* The columns of `table` turn with those of the orthonormal `basis`, and only among ties. Those of
 * a singular value that is numerically 0 are arbitrary. */
static bool turns_among_ties(array_pair table, array_pair basis, array_pair spectrum,
                             double share) {
    if (!table.fresh || !basis.fresh || !spectrum.fresh)
        return false;
    const double *values = spectrum.fresh->data;
    const int64_t width = basis.fresh->shape[1];
    const double tolerance = share * scale_of(table.fresh);
    double *weights = allocate_zeroed(width * sizeof *weights);
    bool agrees = true;
    for (int64_t first = 0, end = 0; agrees && first < width; first = end) {
        for (end = first + 1;
             end < width && values[end - 1] - values[end] <= tie_width * values[0];)
            end++;
        for (int64_t column = first; agrees && column < end; column++) {
            if (values[column] <= share * values[0] && table.fresh == basis.fresh)
                continue;
            for (int64_t i = first; i < end; i++)
                weights[i - first] = column_product(basis.fresh, i, basis.stored, column);
            agrees = is_mixture(table, column, first, weights, end - first, tolerance);
        }
    }
    free(weights);
    return agrees;
}

bool is_equivalent(const running_chain *chain, const stage_record *stage, const cv_carried *stored,
                   const char *path, double tolerance) {
    static const struct {
        const char *stage;
        const char *member;
        const char *basis; /* NULL for neighbours */
        const char *order; /* the values that rank its columns */
    } choices[] = {
        {"knn", "index", NULL, "distance"},
        {"pca", "rotation", "rotation", "sdev"},
        {"pca", "x", "rotation", "sdev"},
        {"svd", "u", "u", "d"},
        {"svd", "v", "v", "d"},
    };
    const char *group = stage->call->group;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (!is_stage(stage->call, choices[i].stage) || !is_in_group(path, group, strlen(group)) ||
            strcmp(path + strlen(group) + 1, choices[i].member) != 0)
            continue;
        const array_pair table = find_pair(chain, stored, group, choices[i].member);
        const array_pair order = find_pair(chain, stored, group, choices[i].order);
        return choices[i].basis
                   ? turns_among_ties(table, find_pair(chain, stored, group, choices[i].basis),
                                      order, tolerance)
                   : differs_in_ties(table, order, tolerance);
    }
    return false;
}
