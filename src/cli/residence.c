#include "cli/residence.h"

#include "base/host_memory.h"
#include "device/lazy.h"
#include "device/transfer.h"

enum {
    /* The host also holds names, scores, results and the blocks on their way. */
    HOST_SHARE = 2,
    /* A matrix comes back to stay once it leaves this many times its size for the work on it. */
    DENSE_ROOM = 2,
    SPARSE_ROOM = 4,
};

int64_t host_allowance(const cli_request *request) {
    const double sharers = (double)cv_max(request->node_ranks, 1);
    const int64_t share = (int64_t)fmin(cv_memory_ceiling().bytes / HOST_SHARE / sharers, 0x1p62);
    const bool is_limited = request->device.kind == DEVICE_CPU && request->memory_limit;
    return is_limited ? cv_min(share, request->memory_limit) : share;
}

void place_matrix(running_chain *chain, cv_matrix *host, bool owns) {
    cv_backend *backend = chain->backend;
    if (host->values && (backend->team || cv_matrix_bytes(host) > (double)cv_room(backend)))
        chain->matrix = cv_lazy_from_host(backend, host, owns);
    else if (owns)
        cv_matrix_upload(backend, host, &chain->matrix);
    else
        cv_matrix_copy_in(backend, host, &chain->matrix);
}

void settle_matrix(running_chain *chain, const cv_stage *stage) {
    cv_backend *backend = chain->backend;
    cv_matrix *matrix = &chain->matrix;
    if (stage->streams && backend->team) {
        cv_make_lazy(backend, matrix);
        return;
    }
    /* Those that build on findings may never look at the matrix, and else gather it themselves. */
    if (!matrix->lazy || stage->uses)
        return;
    const double wanted =
        cv_matrix_bytes(matrix) * (cv_is_sparse(matrix) ? SPARSE_ROOM : DENSE_ROOM);
    if (!stage->streams || wanted <= (double)cv_room(backend))
        cv_make_resident(backend, matrix);
}

bool retreat_to_blocks(running_chain *chain, stage_record *record, const cv_step *fresh) {
    cv_backend *backend = chain->backend;
    const cv_stage *stage = record->call->stage;
    if (backend->error.status != CV_NO_MEMORY || !(stage->streams || stage->uses) ||
        !chain->matrix.values)
        return false;
    cv_matrix_release(backend, &record->step.operand);
    cv_matrix_release(backend, &record->step.next);
    cv_step_free(&record->step);
    cv_step_free_picks(&record->step);
    record->step = *fresh;
    backend->error = (cv_error){0};
    if (chain->on_host) {
        cv_matrix held = *chain->on_host;
        cv_matrix_release(backend, &chain->matrix);
        chain->matrix = cv_lazy_from_host(backend, &held, false);
    } else {
        cv_make_lazy(backend, &chain->matrix);
    }
    return cv_ok(backend);
}
