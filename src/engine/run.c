#include "engine/run.h"

#include <omp.h>
#include <stdlib.h>

#include "engine/chain/chain.h"
#include "engine/chain/ranks.h"
#include "engine/output/outputs.h"
#include "engine/plan/output_paths.h"
#include "engine/plan/plan.h"
#include "engine/plan/text_table.h"

struct cv_run {
    cv_chain chain;
    cv_outputs outputs;
};

cv_status cv_run_request(cv_request *request, cv_run **run, cv_error *error) {
    const bool writes = cv_writes_outputs(request);
    *run = NULL;
    if (cv_plan(request, error) ||
        (writes && (cv_check_output_paths(request, error) || cv_check_table(request, error))))
        return error->status;
    cv_run *made = *run = cv_host_zeroed(1, sizeof *made, error);
    if (!made)
        return error->status;
    omp_set_num_threads(request->threads);
    cv_begin_chain(request, &made->chain, error);
    if (writes)
        cv_open_outputs(&made->outputs, &made->chain, error);
    if (!cv_compute_chain(&made->chain, error) && !cv_meet_ranks(request, error) && writes)
        cv_finish_outputs(&made->outputs, error);
    return error->status;
}

const cv_dataset *cv_run_dataset(const cv_run *run) {
    return &run->chain.dataset;
}

int64_t cv_run_peak_gpu_bytes(const cv_run *run) {
    const cv_backend *backend = run->chain.backend;
    return backend && backend->is_cuda ? backend->peak_bytes : -1;
}

void cv_run_free(cv_run *run) {
    if (!run)
        return;
    cv_close_outputs(&run->outputs);
    cv_free_chain(&run->chain);
    free(run);
}
