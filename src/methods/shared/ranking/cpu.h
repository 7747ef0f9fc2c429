/* Sorting and reporting one query's neighbours on the CPU. */
#pragma once

#include "methods/shared/ranking/operations.h"

void cv_sort_neighbours(cv_neighbour *pairs, int64_t count);

/* Writes the first k to the search's results. */
void cv_report_neighbours(const cv_search *search, int64_t query, const cv_neighbour *sorted);
