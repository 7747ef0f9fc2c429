/* Whole matrices on their way to and from a back end. */
#include "device/lazy.h"

enum {
    COPY_PIECE = 256 << 10
};

void cv_parallel_copy(void *to, const void *from, size_t bytes) {
    int64_t pieces = cv_divide_up((int64_t)bytes, COPY_PIECE);
#pragma omp parallel for schedule(static) if (pieces > 4)
    for (int64_t piece = 0; piece < pieces; piece++) {
        int64_t first = piece * COPY_PIECE;
        memcpy((char *)to + first, (const char *)from + first,
               (size_t)cv_min(COPY_PIECE, (int64_t)bytes - first));
    }
}

typedef void *mover(cv_backend *backend, const void *from, int64_t count, size_t size);

static void *to_backend(cv_backend *backend, const void *host, int64_t count, size_t size) {
    void *memory = cv_alloc(backend, count, size);
    CV_RUN(backend, upload, memory, host, count * size);
    return memory;
}

static void *to_host(cv_backend *backend, const void *memory, int64_t count, size_t size) {
    void *host = cv_host_alloc(count, size, &backend->error);
    CV_RUN(backend, download, host, memory, count * size);
    return host;
}

static cv_matrix move_matrix(cv_backend *backend, const cv_matrix *from, mover *move) {
    cv_matrix to = *from;
    to.values = move(backend, from->values, from->stored, cv_type_size(from->type));
    if (from->row_offsets) {
        to.row_offsets = move(backend, from->row_offsets, from->rows + 1, sizeof(int64_t));
        to.column_indices = move(backend, from->column_indices, from->stored, sizeof(int32_t));
    }
    return to;
}

cv_status cv_matrix_copy_in(cv_backend *backend, const cv_matrix *host, cv_matrix *resident) {
    if (backend->operations->shares_host_memory) {
        cv_borrow_matrix(backend, host);
        *resident = *host;
    } else {
        *resident = move_matrix(backend, host, to_backend);
        backend->operations->finish(backend);
    }
    return backend->error.status;
}

cv_status cv_matrix_upload(cv_backend *backend, cv_matrix *host, cv_matrix *resident) {
    if (backend->operations->shares_host_memory) {
        cv_adopt_matrix(backend, host);
        *resident = *host;
        *host = (cv_matrix){0};
    } else {
        cv_matrix_copy_in(backend, host, resident);
        cv_matrix_free(host);
    }
    return backend->error.status;
}

cv_status cv_matrix_download(cv_backend *backend, const cv_matrix *resident, cv_matrix *host) {
    *host = resident->lazy ? cv_download_lazy(backend, resident)
                           : move_matrix(backend, resident, to_host);
    if (!cv_ok(backend))
        cv_matrix_free(host);
    return backend->error.status;
}

void cv_matrix_release(cv_backend *backend, cv_matrix *resident) {
    cv_lazy_release(backend, resident->lazy);
    cv_free(backend, resident->values);
    cv_free(backend, resident->row_offsets);
    cv_free(backend, resident->column_indices);
    *resident = (cv_matrix){0};
}

uint64_t cv_matrix_digest(cv_backend *backend, const cv_matrix *resident) {
    if (resident->lazy)
        return cv_digest_lazy(backend, resident);
    cv_span span = cv_span_begin(backend);
    uint64_t parts[3] = {0};
    uint64_t *sums = cv_scratch_filled(backend, 3, sizeof *sums, 0);
    CV_RUN(backend, digest, resident->values, 0, resident->stored, cv_type_size(resident->type),
           sums);
    if (resident->row_offsets) {
        CV_RUN(backend, digest, resident->row_offsets, 0, resident->rows + 1, sizeof(int64_t),
               sums + 1);
        CV_RUN(backend, digest, resident->column_indices, 0, resident->stored, sizeof(int32_t),
               sums + 2);
    }
    CV_RUN(backend, download, parts, sums, sizeof parts);
    cv_span_end(backend, span);
    return cv_fold_digest(resident->rows, resident->columns, parts);
}

uint64_t cv_fold_digest(int64_t rows, int64_t columns, const uint64_t parts[3]) {
    uint64_t digest = cv_random((uint64_t)rows, (uint64_t)columns);
    for (int part = 0; part < 3; part++)
        digest = cv_random(digest, parts[part]);
    return digest;
}
