/* Combines what the ranks found in a pass. Each broadcasts in turn, in the order of its rows. */
#include "device/pass.h"

void cv_broadcast(const cv_pass *pass, void *host, size_t bytes, int root) {
    if (pass->team)
        pass->team->broadcast(pass->team, host, bytes, root, &pass->backend->error);
}

static void combine(const cv_pass *pass, uint64_t *host, int64_t count, bool adds) {
    cv_backend *backend = pass->backend;
    if (!pass->team || !cv_ok(backend))
        return;
    CV_SCRATCH_SCOPE(backend);
    uint64_t *own = cv_host_scratch(backend, 2 * count, sizeof *own);
    if (own)
        memcpy(own, host, count * sizeof *own);
    for (int rank = 0; rank < pass->team->size && cv_ok(backend); rank++) {
        uint64_t *part = rank == pass->team->rank ? own : own + count;
        cv_broadcast(pass, part, count * sizeof *part, rank);
        for (int64_t at = 0; part != own && at < count; at++)
            if (adds)
                host[at] += part[at];
            else if (part[at] < host[at])
                host[at] = part[at];
    }
}

void cv_add_across(const cv_pass *pass, int64_t *host, int64_t count) {
    combine(pass, (uint64_t *)host, count, true);
}

void cv_least_across(const cv_pass *pass, uint64_t *host, int64_t count) {
    combine(pass, host, count, false);
}

void cv_gather_across(const cv_pass *pass, void *host, size_t row_bytes) {
    for (int rank = 0; pass->team && rank < pass->team->size && cv_ok(pass->backend); rank++) {
        const int64_t first = cv_share_start(pass, rank);
        cv_broadcast(pass, (char *)host + first * row_bytes,
                     (cv_share_start(pass, rank + 1) - first) * row_bytes, rank);
    }
}

void cv_gather_resident(const cv_pass *pass, void *resident, size_t row_bytes) {
    cv_backend *backend = pass->backend;
    if (!pass->team)
        return;
    CV_SCRATCH_SCOPE(backend);
    char *host = cv_host_scratch(backend, pass->matrix.rows, row_bytes);
    CV_RUN(backend, download, host + pass->begin * row_bytes,
           (char *)resident + pass->begin * row_bytes, (pass->end - pass->begin) * row_bytes);
    cv_gather_across(pass, host, row_bytes);
    CV_RUN(backend, upload, resident, host, pass->matrix.rows * row_bytes);
}
