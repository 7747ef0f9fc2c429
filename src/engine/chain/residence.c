#include "engine/chain/residence.h"

#include "device/transfer.h"
#include "engine/chain/results.h"

enum {
    /* INPUT gets half of the host, which also holds names, results and blocks on their way. */
    HOST_SHARE = 2,
    /* A lazy matrix becomes resident again when the device has room for this many times its size.
     */
    DENSE_ROOM = 2,
    SPARSE_ROOM = 4,
};

int64_t cv_host_allowance(const cv_request *request) {
    const double sharers = (double)cv_max(request->node_ranks, 1);
    const int64_t share = (int64_t)fmin(cv_memory_ceiling().bytes / HOST_SHARE / sharers, 0x1p62);
    const bool is_limited = request->device.kind == CV_DEVICE_CPU && request->memory_limit;
    return is_limited ? cv_min(share, request->memory_limit) : share;
}

void cv_place_matrix(cv_chain *chain, cv_matrix *host, bool owns) {
    cv_backend *backend = chain->backend;
    if (host->values && (backend->team || cv_matrix_bytes(host) > (double)cv_room(backend)))
        chain->matrix = cv_lazy_from_host(backend, host, owns);
    else if (owns)
        cv_matrix_upload(backend, host, &chain->matrix);
    else
        cv_matrix_copy_in(backend, host, &chain->matrix);
}

void cv_place_input(cv_chain *chain) {
    const cv_request *request = chain->request;
    cv_input *input = &chain->inputs[0].contents;
    if (input->reader) {
        chain->matrix = cv_lazy_from_file(chain->backend, &input->matrix, input->reader,
                                          cv_host_allowance(request));
        return;
    }
    if (request->input_in_memory)
        chain->host_copy = &input->matrix;
    else if (cv_keeps_input(chain))
        chain->host_copy = cv_hold_matrix(chain, &input->matrix);
    cv_matrix kept = chain->host_copy ? *chain->host_copy : (cv_matrix){0};
    if (cv_ok(chain->backend))
        cv_place_matrix(chain, chain->host_copy ? &kept : &input->matrix, !chain->host_copy);
}

void cv_prepare_matrix(cv_chain *chain, const cv_stage *stage) {
    cv_backend *backend = chain->backend;
    cv_matrix *matrix = &chain->matrix;
    if (stage->streams && backend->team) {
        cv_make_lazy(backend, matrix);
        return;
    }
    /* A stage that uses the neighbour cache may never need the matrix, and else fetches it. */
    if (!matrix->lazy || stage->uses)
        return;
    const double wanted =
        cv_matrix_bytes(matrix) * (cv_is_sparse(matrix) ? SPARSE_ROOM : DENSE_ROOM);
    if (!stage->streams || wanted <= (double)cv_room(backend))
        cv_make_resident(backend, matrix);
}

bool cv_fall_back_to_lazy(cv_chain *chain, cv_step *step, const cv_step *fresh) {
    cv_backend *backend = chain->backend;
    const cv_stage *stage = step->stage;
    if (backend->error.status != CV_NO_MEMORY || !(stage->streams || stage->uses) ||
        !chain->matrix.values)
        return false;
    cv_matrix_release(backend, &step->operand);
    cv_matrix_release(backend, &step->next);
    cv_step_free_outputs(step);
    cv_arena_free(&step->arena);
    *step = *fresh;
    backend->error = (cv_error){0};
    if (chain->host_copy) {
        cv_matrix held = *chain->host_copy;
        cv_matrix_release(backend, &chain->matrix);
        chain->matrix = cv_lazy_from_host(backend, &held, false);
    } else {
        cv_make_lazy(backend, &chain->matrix);
    }
    return cv_ok(backend);
}
