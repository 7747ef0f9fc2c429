/* The values of a .npy file: fetched and converted in cache-sized batches, on all threads unless
 * they come through gzip or a pipe. */
#include <stdlib.h>

#include "io/formats/format.h"
#include "io/formats/npy/npy.h"
#include "io/source/assemble.h"
#include "io/source/binary.h"

enum {
    BATCH = 1 << 16 /* values */
};

static float half_value(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    float size =
        exponent ? (float)(1024 + fraction) * (float)(1U << exponent >> 1) : (float)fraction;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return (bits >> 15 ? -size : size) * 0x1p-24F;
}

/* Half and single precision become float32, and all else float64. */
static void convert(const cv_npy_header *header, const void *from, int64_t count, void *to) {
    if (header->kind == 'i' || header->kind == 'u')
        cv_find_widener(header->kind, header->size)(from, count, to);
    else if (header->kind == 'b')
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = ((const uint8_t *)from)[i] != 0;
    else if (header->size == 2)
        for (int64_t i = 0; i < count; i++)
            ((float *)to)[i] = half_value(((const uint16_t *)from)[i]);
    else if (header->size <= 8)
        memcpy(to, from, count * header->size);
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = (double)((const long double *)from)[i];
}

/* Returns the position of the first value that is not finite, or the matrix's length. */
static int64_t store_batch(const cv_npy_header *header, char *raw, int64_t first, int64_t count,
                           const cv_matrix *matrix) {
    if (header->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        cv_swap_bytes(raw, count, header->size);
    convert(header, raw, count, (char *)matrix->values + first * cv_type_size(matrix->type));
    for (int64_t i = first; header->kind == 'f' && i < first + count; i++)
        if (!isfinite(cv_value_at(matrix, i)))
            return i;
    return matrix->stored;
}

static cv_status refuse_length(const cv_source *source, const cv_npy_header *header, bool longer) {
    return cv_refuse(source, "declares %" PRId64 " x %" PRId64 " values of %d bytes but holds %s",
                     header->rows, header->columns, header->size,
                     longer ? "more; save one array in a file"
                            : "fewer; it may be cut short, so copy or download it again");
}

static cv_status read_values(cv_stream *stream, const cv_npy_header *header,
                             const cv_matrix *matrix) {
    const bool seekable = cv_stream_is_seekable(stream);
    int64_t unusable = matrix->stored;
#pragma omp parallel reduction(min : unusable) if (seekable && matrix->stored > BATCH)
    {
        cv_error failure = {0};
        cv_source source = stream->source;
        source.error = &failure;
        char *raw = cv_host_alloc(cv_min(BATCH, matrix->stored), header->size, &failure);
#pragma omp for schedule(static) nowait
        for (int64_t first = 0; first < matrix->stored; first += BATCH) {
            const int64_t count = cv_min(BATCH, matrix->stored - first);
            const int64_t bytes = count * header->size;
            if (failure.status || unusable < first)
                continue;
            if (seekable)
                cv_source_read(&source, header->data_offset + first * header->size, bytes, raw);
            else if (cv_stream_read(stream, raw, bytes, &failure) < bytes)
                refuse_length(&source, header, false);
            if (!failure.status)
                unusable = cv_min(unusable, store_batch(header, raw, first, count, matrix));
        }
        free(raw);
        cv_merge_error(stream->source.error, &failure);
    }
    char extra = 0;
    if (unusable < matrix->stored) {
        const int64_t place[2] = {unusable / matrix->columns, unusable % matrix->columns};
        cv_refuse(&stream->source,
                  "row %" PRId64 ", column %" PRId64 " is %s; remove or replace such values",
                  place[header->is_fortran] + 1, place[!header->is_fortran] + 1,
                  isnan(cv_value_at(matrix, unusable)) ? "NaN" : "infinite");
    } else if (!seekable && cv_stream_read(stream, &extra, 1, stream->source.error)) {
        refuse_length(&stream->source, header, true);
    }
    return stream->source.error->status;
}

static cv_status read_npy(const cv_opened_input *opened, cv_input *input) {
    cv_stream *stream = opened->stream;
    const cv_source *source = &stream->source;
    cv_npy_header header = {0};
    if (cv_npy_read_header(stream, &header))
        return source->error->status;
    const int64_t count = header.rows * header.columns;
    const int64_t room = cv_stream_max_bytes(stream) - header.data_offset;
    if (!source->is_pipe && count > room / header.size)
        return refuse_length(source, &header, false);
    if (cv_stream_is_seekable(stream) && count * header.size < room)
        return refuse_length(source, &header, true);

    cv_matrix *matrix = &input->matrix;
    *matrix = (cv_matrix){.rows = header.is_fortran ? header.columns : header.rows,
                          .columns = header.is_fortran ? header.rows : header.columns,
                          .stored = count,
                          .type = header.kind == 'f' && header.size <= 4 ? CV_FLOAT32 : CV_FLOAT64};
    input->transposed = source->options->orientation == CV_ORIENTATION_TRANSPOSED;
    const bool transposes = input->transposed != header.is_fortran;
    const size_t size = cv_type_size(matrix->type);
    if (cv_check_room(source, "the array", (double)count * (double)size * (transposes ? 2 : 1)))
        return source->error->status;
    matrix->values = cv_host_alloc(count, size, source->error);
    if (!matrix->values || read_values(stream, &header, matrix))
        return source->error->status;
    if (header.size > 8)
        cv_note(input, "long doubles are taken to be this machine's, and rounded to float64");
    return transposes ? cv_transpose_in_place(matrix, source->error) : CV_OK;
}

static bool is_npy(const cv_opened_input *opened) {
    return strncmp(opened->stream->head, CV_NPY_MAGIC, strlen(CV_NPY_MAGIC)) == 0;
}

const cv_format cv_npy_format = {
    .name = "npy",
    .container = CV_IN_BYTES,
    .recognises = is_npy,
    .kind = "a NumPy file",
    .read = read_npy,
};
