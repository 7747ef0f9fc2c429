/* For verify: neighbours at one distance may come in another order. */
#include "methods/knn/knn.h"

static bool is_repeated(const int32_t *neighbours, int64_t k, int64_t rank) {
    for (int64_t other = 0; other < k; other++)
        if (other != rank && neighbours[other] == neighbours[rank])
            return true;
    return false;
}

/* Each stored neighbour is a recomputed one at the same distance, or ties with the last. */
bool cv_knn_is_equivalent(const cv_rerun *rerun, const cv_array *array) {
    const cv_array_pair index = cv_find_pair(rerun, "index");
    const cv_array_pair distance = cv_find_pair(rerun, "distance");
    /* The search is exact, so only scores with other bits can break a tie another way. */
    if (!index.fresh || !distance.fresh || array != index.fresh || !rerun->has_new_matrix ||
        memcmp(distance.stored->data, distance.fresh->data,
               cv_array_length(distance.fresh) * sizeof(double)) == 0)
        return false;
    const int64_t k = index.fresh->shape[1];
    const double tolerance = cv_tolerance_for(rerun, distance.fresh);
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
