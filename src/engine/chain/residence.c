#include "engine/chain/residence.h"

#include "base/clock.h"
#include "device/compact.h"
#include "device/half.h"
#include "device/transfer.h"

enum {
    /* INPUT gets half of the host, which also holds names, results and blocks on their way. */
    HOST_SHARE = 2,
    /* A lazy matrix becomes resident again when the device has room for this many times its size.
     */
    DENSE_ROOM = 2,
    SPARSE_ROOM = 4,
};

static const double compact_room = 1.25; /* the same where that frees the compact rows */

static bool has_ranks(const cv_request *request) {
    return request->team && request->team->size > 1;
}

int64_t cv_host_allowance(const cv_request *request) {
    const double sharers = (double)cv_max(request->node_ranks, 1);
    const int64_t share = (int64_t)fmin(cv_memory_ceiling().bytes / HOST_SHARE / sharers, 0x1p62);
    const bool is_limited = request->device.kind == CV_DEVICE_CPU && request->memory_limit;
    return is_limited ? cv_min(share, request->memory_limit) : share;
}

/* It does not if the matrix would be widened again before any stage has changed it. */
static bool gains_by_compacting(const cv_request *request) {
    const cv_call *call = request->calls;
    while (call + 1 < request->calls + request->call_count && call->stage->is_brief &&
           !cv_alters_matrix(call->stage))
        call++;
    return call->stage->is_brief && !has_ranks(request);
}

void cv_plan_reading(const cv_request *request, cv_read_options *options) {
    /* Ranks leave a matrix in its file where they can, to read only their own rows. */
    options->most_bytes = has_ranks(request) ? 1 : cv_host_allowance(request);
    if (gains_by_compacting(request))
        cv_compact_range(request->memory_limit ? request->memory_limit : INT64_MAX,
                         options->compact_entries);
}

bool cv_keeps_half(const cv_request *request, const cv_named_file *file) {
    if (file->call >= 0)
        return request->calls[file->call].stage->reads_half;
    const cv_call *call = request->calls;
    while (call + 1 < request->calls + request->call_count && call->stage->reads_half &&
           call->stage->is_brief)
        call++;
    return call->stage->reads_half && !request->returns_dataset;
}

cv_matrix cv_place_matrix(cv_chain *chain, cv_matrix *host, bool owns) {
    cv_backend *backend = chain->backend;
    cv_matrix placed = {0};
    if (host->values && (backend->team || cv_matrix_bytes(host) > (double)cv_room(backend)))
        placed = cv_lazy_from_host(backend, host, owns);
    else if (owns)
        cv_matrix_upload(backend, host, &placed);
    else
        cv_matrix_copy_in(backend, host, &placed);
    return placed;
}

static void note(cv_chain *chain, const char *name, const char *text) {
    CV_NOTIFY(&chain->request->events, note,
              cv_arena_format(&chain->dataset.arena, "%s: %s", name, text));
}

static cv_matrix compact(cv_chain *chain, const char *name, const cv_input *input) {
    const double start = cv_seconds();
    const cv_matrix matrix = cv_lazy_compacted(chain->backend, &input->matrix, input->reader);
    const double seconds = cv_seconds() - start;
    chain->read_seconds += input->reader ? seconds : 0;
    if (matrix.lazy)
        note(chain, name,
             cv_arena_format(&chain->dataset.arena, "%s on %s, in compact form, in %.3f s",
                             cv_amount((double)matrix.lazy->compact.bytes).text,
                             chain->backend->device, seconds));
    return matrix;
}

/* Reads a matrix that was left in its file only to be compacted. */
static void read_after_all(cv_chain *chain, cv_input *input) {
    cv_matrix shape = input->matrix;
    shape.row_offsets = (int64_t *)input->reader->row_offsets;
    if (!shape.row_offsets || cv_matrix_bytes(&shape) > (double)chain->request->input.most_bytes)
        return;
    const double start = cv_seconds();
    input->reader->read(input->reader, 0, shape.rows, &input->matrix, &chain->backend->error);
    input->reader->close(input->reader);
    input->reader = NULL;
    chain->read_seconds += cv_seconds() - start;
}

static cv_matrix leave_in_file(cv_chain *chain, const char *name, const cv_input *input) {
    note(chain, name, "stays on disk, and is read by blocks of rows");
    return cv_lazy_from_file(chain->backend, &input->matrix, input->reader,
                             cv_host_allowance(chain->request));
}

cv_matrix cv_place_for_output(cv_chain *chain, const char *name, const cv_input *input) {
    cv_matrix view = input->matrix;
    if (!input->reader)
        return cv_lazy_from_host(chain->backend, &view, false);
    const cv_matrix placed = compact(chain, name, input);
    return placed.lazy ? placed : leave_in_file(chain, name, input);
}

cv_matrix cv_place_contents(cv_chain *chain, const char *name, cv_input *input, bool owns) {
    cv_matrix placed =
        gains_by_compacting(chain->request) ? compact(chain, name, input) : (cv_matrix){0};
    if (placed.lazy && owns)
        cv_matrix_free(&input->matrix);
    if (!placed.lazy && input->reader && cv_ok(chain->backend))
        read_after_all(chain, input);
    if (placed.lazy || !cv_ok(chain->backend))
        return placed;
    cv_matrix view = input->matrix;
    if (!input->reader)
        return cv_place_matrix(chain, owns ? &input->matrix : &view, owns);
    return leave_in_file(chain, name, input);
}

void cv_place_input(cv_chain *chain) {
    const cv_request *request = chain->request;
    cv_input *input = &chain->inputs[0].contents;
    const bool keeps = request->input_in_memory;
    chain->matrix = cv_place_contents(chain, cv_subject_of(request), input, !keeps);
    if (keeps)
        chain->host_copy = &input->matrix;
}

static bool has_room_for(cv_backend *backend, const cv_matrix *lazy) {
    const double usual_room = cv_is_sparse(lazy) ? SPARSE_ROOM : DENSE_ROOM;
    return cv_matrix_bytes(lazy) * (cv_is_compact(lazy) ? compact_room : usual_room) <=
           (double)cv_room(backend);
}

static bool spill_source(cv_chain *chain, const cv_matrix *matrix) {
    return cv_spill_compact(chain->backend, matrix, cv_host_allowance(chain->request)) ||
           cv_spill_resident(chain->backend, matrix);
}

void cv_make_whole(cv_chain *chain, cv_matrix *matrix) {
    if (!has_room_for(chain->backend, matrix))
        spill_source(chain, matrix);
    cv_make_resident(chain->backend, matrix);
}

void cv_prepare_matrix(cv_chain *chain, const cv_stage *stage) {
    cv_backend *backend = chain->backend;
    cv_matrix *matrix = &chain->matrix;
    if (chain->lacks_matrix)
        return;
    if (!stage->reads_half)
        cv_promote_half(backend, matrix);
    if (stage->streams && backend->team) {
        cv_make_lazy(backend, matrix);
        return;
    }
    /* A stage that uses the neighbour cache may never need the matrix, and else fetches it. */
    if (!matrix->lazy || stage->uses || (stage->is_brief && cv_is_compact(matrix)))
        return;
    /* Dense blocks cost little to make again, except beside the many passes of a search. */
    const bool stays_lazy = matrix->lazy->dense_columns && !(stage->needs & CV_NEEDS_SEARCH);
    if (!stage->streams || (!stays_lazy && has_room_for(backend, matrix)))
        cv_make_whole(chain, matrix);
}

void cv_move_to_host(cv_backend *backend, cv_matrix *matrix, const cv_matrix *host_copy) {
    if (!host_copy) {
        cv_make_lazy(backend, matrix);
        return;
    }
    cv_matrix view = *host_copy;
    cv_matrix_release(backend, matrix);
    *matrix = cv_lazy_from_host(backend, &view, false);
}

bool cv_fall_back_to_lazy(cv_chain *chain, const cv_stage *stage) {
    cv_backend *backend = chain->backend;
    if (spill_source(chain, &chain->matrix))
        return true;
    if (!(stage->streams || stage->uses) || !chain->matrix.values || chain->lacks_matrix)
        return false;
    cv_move_to_host(backend, &chain->matrix, chain->host_copy);
    return true;
}
