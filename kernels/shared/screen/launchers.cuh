// The screen's operations on the GPU, which scan.cu lists in the table.
#pragma once

#include "kernels/device/context.cuh"
#include "methods/shared/screen/operations.h"

namespace screen {

// Declares a function with the type that the table gives it.
#define LAUNCHER(name) __typeof__(*cv_screen_cuda.name) name
LAUNCHER(fit_scaling);
LAUNCHER(pack);
LAUNCHER(copy_queries);
LAUNCHER(nearest);
LAUNCHER(nearest_again);
LAUNCHER(cell_margins);
LAUNCHER(cell_gaps);
LAUNCHER(open_lists);
LAUNCHER(mark_near_cells);
LAUNCHER(mark_reachable_cells);
LAUNCHER(scan_queues);
LAUNCHER(prune_lists);
LAUNCHER(tighten);
LAUNCHER(refine);
LAUNCHER(tally);

// Each query's score limit, in scratch, and NaN for the padding. `pair_limits`, if set, gets that
// plus the query's half square: a limit on half the squared distance, the same from either side.
const float *score_limits(cv_backend *backend, const cv_packed &queries,
                          const cv_packed &references, cv_lists lists, float *pair_limits);

// `scan` for mutual cells of wide rows.
void scan_mutually(cv_backend *backend, const cv_packed &queries, const cv_packed &references,
                   cv_cells cells, cv_lists lists);

struct refinement {
    cv_search search;
    cv_scaling scaling;
    cv_packed queries;
    cv_packed references;
    cv_lists lists;
    cv_row_set failed;
    int shared_pairs;
    cv_neighbour *spill; // a list's capacity for each query in progress
};

} // namespace screen
