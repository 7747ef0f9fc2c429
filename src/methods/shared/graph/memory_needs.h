/* Estimates of the memory that a neighbour search and a graph take, made before a chain runs. */
#pragma once

#include "methods/stage/stage.h"

#define CV_FEWER_NEIGHBOURS "put a knn with a lower -k before it"

/* What cv_inherit_cosine will return. */
static inline bool cv_forecast_cosine(const cv_forecast *forecast, const cv_value *metric) {
    return metric->given ? metric->choice == 1 : forecast->cosine;
}

/* The dense copy of the rows that distances are computed from. */
cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine);

/* The peak of cv_neighbours_for (with the same k) and cv_symmetrize, plus `held` other bytes. */
cv_memory_need cv_graph_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                             const char *remedy);
