#include "io/store/zarr/values.h"

#include <stdlib.h>

#include "io/store/zarr/chunks.h"
#include "io/store/zarr/conversion.h"

enum {
    LENGTH_BYTES = 4 /* of the numbers in the codec vlen-utf8 */
};

typedef struct {
    const cv_zarr_array *array;
    int64_t first_row;
    int64_t end_row;
    int64_t top; /* the first row of chunks that is read */
    int64_t grid[CV_ZARR_MAX_RANK];
    int64_t strides[CV_ZARR_MAX_RANK]; /* within a chunk, in elements */
    char *elements;
} reading;

/* A decoded chunk, or the fill value where `bytes` is NULL. */
typedef struct {
    const char *bytes;
    const char **texts; /* where each text starts, just after its length */
} chunk_values;

/* A chunk of texts has their count, and then each one's length and bytes. */
static bool find_texts(const char *bytes, int64_t size, int64_t count, const char **texts) {
    int64_t at = LENGTH_BYTES;
    for (int64_t i = 0; i < count; i++) {
        if (at + LENGTH_BYTES > size)
            return false;
        texts[i] = bytes + at + LENGTH_BYTES;
        at += LENGTH_BYTES + (int64_t)cv_little_endian(bytes + at, LENGTH_BYTES);
    }
    return at == size && (int64_t)cv_little_endian(bytes, LENGTH_BYTES) == count;
}

static bool decode(const cv_zarr_array *array, cv_decoder *decoder, const cv_chunk *chunk,
                   chunk_values *values) {
    const cv_pipeline *pipeline = &array->pipeline;
    values->bytes = cv_decode_chunk(decoder, pipeline, chunk, 0, pipeline->chunk_bytes, NULL);
    if (!values->bytes || !array->holds_texts)
        return values->bytes != NULL;
    if (array->chunk_elements > decoder->decoded_bytes / LENGTH_BYTES)
        return false;
    if (!values->texts)
        values->texts = (const char **)cv_host_alloc(array->chunk_elements, sizeof(char *),
                                                     decoder->source.error);
    return values->texts &&
           find_texts(values->bytes, decoder->decoded_bytes, array->chunk_elements, values->texts);
}

/* Copies `count` elements along the last axis, from element `first` of the chunk. */
static void copy_run(const reading *job, const chunk_values *values, int64_t first, int64_t count,
                     char *to, cv_error *error) {
    const cv_zarr_array *array = job->array;
    const int64_t size = array->element_bytes;
    const int64_t stride = job->strides[array->rank - 1];
    if (values->bytes && !array->holds_texts && stride == 1) {
        memcpy(to, values->bytes + first * size, count * size);
        return;
    }
    for (int64_t i = 0, at = first; i < count; i++, at += stride) {
        if (!array->holds_texts) {
            memcpy(to + i * size, values->bytes ? values->bytes + at * size : array->fill, size);
            continue;
        }
        const char *text = values->bytes ? values->texts[at] : array->fill;
        ((char **)to)[i] = strndup(
            text, values->bytes ? cv_little_endian(text - LENGTH_BYTES, LENGTH_BYTES) : SIZE_MAX);
        if (!((char **)to)[i])
            cv_fail_allocating(error);
    }
}

/* Copies the part of chunk `number` that lies in the wanted rows, and inside the array. */
static void place_chunk(const reading *job, const chunk_values *values, int64_t number,
                        cv_error *error) {
    const cv_zarr_array *array = job->array;
    const int last = array->rank - 1;
    int64_t corner[CV_ZARR_MAX_RANK] = {0};
    int64_t part[CV_ZARR_MAX_RANK] = {0};
    int64_t runs = 1;
    cv_zarr_unravel(number, job->grid, array->rank, corner);
    corner[0] += job->top;
    for (int axis = 0; axis <= last; axis++) {
        const int64_t start = corner[axis] * array->chunk_shape[axis];
        corner[axis] = cv_max(start, axis ? 0 : job->first_row);
        part[axis] =
            cv_min(start + array->chunk_shape[axis], axis ? array->shape[axis] : job->end_row) -
            corner[axis];
        runs *= axis < last ? part[axis] : 1;
    }
    for (int64_t run = 0; run < runs; run++) {
        int64_t place[CV_ZARR_MAX_RANK] = {0};
        int64_t from = 0;
        int64_t to = 0;
        cv_zarr_unravel(run, part, last, place);
        for (int axis = 0; axis <= last; axis++) {
            const int64_t along = corner[axis] + place[axis];
            from += along % array->chunk_shape[axis] * job->strides[axis];
            to = to * array->shape[axis] + along - (axis ? 0 : job->first_row);
        }
        copy_run(job, values, from, part[last], job->elements + to * array->element_bytes, error);
    }
}

static void read_chunks(const cv_source *source, const reading *job) {
    const int64_t count = job->grid[0] * cv_zarr_chunks_across(job->array);
    cv_chunk *chunks = cv_zarr_locate(source, job->array, job->top, job->grid[0]);
    if (!chunks)
        return;
#pragma omp parallel if (count > 1)
    {
        cv_error failure = {0};
        cv_decoder decoder = {.source = cv_source_with_error(*source, &failure)};
        chunk_values values = {0};
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < count; i++) {
            values.bytes = NULL;
            if (!failure.status && chunks[i].size &&
                !decode(job->array, &decoder, &chunks[i], &values))
                cv_refuse_chunk(&decoder.source, job->array->path, &chunks[i]);
            if (!failure.status)
                place_chunk(job, &values, i, &failure);
        }
        free((void *)values.texts);
        cv_decoder_free(&decoder);
        cv_merge_error(source->error, &failure);
    }
    free(chunks);
}

bool cv_zarr_read(const cv_source *source, const cv_zarr_array *array, int64_t first_row,
                  int64_t rows, hid_t type, void *elements) {
    cv_error *error = source->error;
    reading job = {array, first_row, first_row + rows, first_row / array->chunk_shape[0],
                   .elements = elements};
    int64_t count = 1;
    for (int64_t axis = array->rank - 1, stride = 1; axis >= 0; axis--) {
        job.grid[axis] = axis ? cv_zarr_chunks_along(array, (int)axis)
                              : cv_divide_up(job.end_row, array->chunk_shape[0]) - job.top;
        job.strides[array->axis_order[axis]] = stride;
        stride *= array->chunk_shape[array->axis_order[axis]];
        count *= axis ? array->shape[axis] : rows;
    }
    const bool converts = H5Tequal(array->type, type) <= 0;
    if (count == 0 || (converts && array->holds_texts))
        return count == 0;
    if (converts)
        job.elements = cv_host_alloc(count, array->element_bytes, error);
    if (!error->status)
        read_chunks(source, &job);
    const bool is_read =
        !error->status &&
        (!converts || cv_zarr_convert(array->type, job.elements, count, type, elements, error));
    if (converts)
        free(job.elements);
    return is_read;
}
