/* A back end's memory. A ledger records every allocation, so that the limit holds, the peak is
 * known and scratch frees itself. Allocations are NULL once the back end has failed. */
#pragma once

#include "device/operations.h"

/* Lasting memory, uninitialised: it stays until cv_free. */
void *cv_alloc(cv_backend *backend, int64_t count, size_t size);
void cv_free(cv_backend *backend, void *memory);

/* Adds an owner to memory from cv_alloc, which then lasts until each has freed it. */
void *cv_share(cv_backend *backend, void *memory);

/* The bytes that may still be allocated. */
int64_t cv_room(cv_backend *backend);

/* Scratch lasts until the end of the innermost span that was open when it was taken. */
typedef struct cv_allocation *cv_span;
cv_span cv_span_begin(const cv_backend *backend);
void cv_span_end(cv_backend *backend, cv_span span);
void *cv_scratch(cv_backend *backend, int64_t count, size_t size);
void *cv_scratch_filled(cv_backend *backend, int64_t count, size_t size, int byte);
void *cv_scratch_from(cv_backend *backend, const void *host, int64_t count, size_t size);
/* Host memory: zeroed, or downloaded from `resident`. */
void *cv_host_scratch(cv_backend *backend, int64_t count, size_t size);
void *cv_host_copy(cv_backend *backend, const void *resident, int64_t count, size_t size);

typedef struct {
    cv_backend *backend;
    cv_span span;
} cv_scope;
void cv_scope_end(const cv_scope *scope);

/* Opens a span that ends with the enclosing block, by whichever way that is left. */
#define CV_SCRATCH_SCOPE(backend)                                                                  \
    __attribute__((cleanup(cv_scope_end), unused))                                                 \
    const cv_scope scope = {backend, cv_span_begin(backend)}

/* Enters a host matrix in the ledger of a back end that shares the host's memory. Only with `owns`
 * does the ledger free it. */
void cv_adopt_matrix(cv_backend *backend, const cv_matrix *matrix, bool owns);

/* The bytes that a tile may take: `wanted`, or less when memory is short. */
int64_t cv_tile_budget(cv_backend *backend, int64_t wanted);

/* Frees the back end with everything still allocated on it. Accepts NULL. */
void cv_backend_close(cv_backend *backend);
