/* The values of a .npy file are fetched, converted and checked in cache-sized batches, on all
 * threads unless they come through gzip or a pipe. */
#include <float.h>
#include <stdlib.h>

#include "device/half.h"
#include "io/formats/npy/npy.h"
#include "io/source/binary.h"

enum {
    BATCH = 1 << 16, /* values */
    HALF_EXPONENT = 0x7c00,
};

/* Such values are read straight into their place. */
static bool is_kept_as_stored(const cv_npy_header *header, cv_type type) {
    return header->kind == 'f' && (size_t)header->size == cv_type_size(type);
}

/* Half precision becomes float32, and all else float64. */
static void convert(const cv_npy_header *header, const void *from, int64_t count, void *to) {
    if (header->kind == 'i' || header->kind == 'u')
        cv_find_widener(header->kind, header->size)(from, count, to);
    else if (header->kind == 'b')
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = ((const uint8_t *)from)[i] != 0;
    else if (header->size == 2)
        cv_promote_values(from, count, to);
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = (double)((const long double *)from)[i];
}

/* There is no early exit, so that the loops vectorise. */
CV_VECTORISED static bool are_finite(const void *values, cv_type type, int64_t count) {
    int faults = 0;
    if (type == CV_FLOAT16)
        for (int64_t i = 0; i < count; i++)
            faults |= (((const uint16_t *)values)[i] & HALF_EXPONENT) == HALF_EXPONENT;
    else if (type == CV_FLOAT32)
        for (int64_t i = 0; i < count; i++)
            faults |= !(fabsf(((const float *)values)[i]) <= FLT_MAX);
    else
        for (int64_t i = 0; i < count; i++)
            faults |= !(fabs(((const double *)values)[i]) <= DBL_MAX);
    return !faults;
}

static void *place_of(const cv_matrix *matrix, int64_t position) {
    return (char *)matrix->values + position * cv_type_size(matrix->type);
}

/* Returns the position of the first value that is not finite, or the matrix's length. */
static int64_t store_batch(const cv_npy_header *header, void *raw, int64_t first, int64_t count,
                           const cv_matrix *matrix) {
    void *values = place_of(matrix, first);
    if (header->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        cv_swap_bytes(raw, count, header->size);
    if (raw != values)
        convert(header, raw, count, values);
    if (header->kind != 'f' || are_finite(values, matrix->type, count))
        return matrix->stored;
    while (isfinite(cv_stored_at(matrix, first)))
        first++;
    return first;
}

static void refuse_value(const cv_source *source, const cv_npy_header *header, int64_t first_row,
                         const cv_matrix *matrix, int64_t position) {
    const int64_t place[2] = {first_row + position / matrix->columns, position % matrix->columns};
    cv_refuse(source, "row %" PRId64 ", column %" PRId64 " is %s; remove or replace such values",
              place[header->is_fortran] + 1, place[!header->is_fortran] + 1,
              isnan(cv_stored_at(matrix, position)) ? "NaN" : "infinite");
}

cv_status cv_read_npy_values(const cv_source *source, cv_stream *stream,
                             const cv_npy_header *header, int64_t first_row,
                             const cv_matrix *matrix) {
    const int64_t offset = header->data_offset + first_row * matrix->columns * header->size;
    int64_t unusable = matrix->stored;
#pragma omp parallel reduction(min : unusable) if (!stream && matrix->stored > BATCH)
    {
        cv_error failure = {0};
        const cv_source own = cv_source_with_error(*source, &failure);
        void *spare = is_kept_as_stored(header, matrix->type)
                          ? NULL
                          : cv_host_alloc(cv_min(BATCH, matrix->stored), header->size, &failure);
#pragma omp for schedule(static) nowait
        for (int64_t first = 0; first < matrix->stored; first += BATCH) {
            const int64_t count = cv_min(BATCH, matrix->stored - first);
            const int64_t bytes = count * header->size;
            void *raw = spare ? spare : place_of(matrix, first);
            if (failure.status || unusable < first)
                continue;
            if (!stream)
                cv_source_read(&own, offset + first * header->size, bytes, raw);
            else if (cv_stream_read(stream, raw, bytes, &failure) < bytes)
                cv_refuse_npy_length(&own, header, false);
            if (!failure.status)
                unusable = cv_min(unusable, store_batch(header, raw, first, count, matrix));
        }
        free(spare);
        cv_merge_error(source->error, &failure);
    }
    if (unusable < matrix->stored)
        refuse_value(source, header, first_row, matrix, unusable);
    return source->error->status;
}
