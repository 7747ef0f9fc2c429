#include "io/store/zarr/chunks.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MODEST_CHUNKS = 1 << 16, /* so many may be missing, however small the store */
    MIN_PARALLEL_FILES = 64,
    INDEX_ENTRY_BYTES = 16, /* a chunk's offset and size */
};

typedef struct {
    const cv_zarr_array *array;
    int64_t top;
    int64_t grid[CV_ZARR_MAX_RANK]; /* of the chunks that are wanted */
    int64_t first_file_row;
    int64_t files[CV_ZARR_MAX_RANK]; /* the grid of the files that hold them */
    cv_chunk *chunks;
    char *names;
    size_t name_size;
} search;

int64_t cv_zarr_chunks_across(const cv_zarr_array *array) {
    int64_t count = 1;
    for (int axis = 1; axis < array->rank; axis++)
        count *= cv_zarr_chunks_along(array, axis);
    return count;
}

/* Returns the length of the name, as snprintf does. */
static int name_file(const cv_zarr_array *array, const int64_t *place, char *name, size_t size) {
    char key[CV_ZARR_MAX_RANK * 24] = "c";
    int length = array->keys_start_with_c;
    for (int axis = 0; axis < array->rank && !(array->is_scalar && length); axis++) {
        if (length)
            key[length++] = array->separator;
        length += snprintf(key + length, sizeof key - length, "%" PRId64, place[axis]);
    }
    return snprintf(name, size, "%s/%s", array->path, key);
}

/* -1 if there is no such file. */
static int64_t size_of(const cv_source *source, const char *name) {
    char path[PATH_MAX];
    struct stat facts;
    snprintf(path, sizeof path, "%s/%s", source->options->path, name);
    if (stat(path, &facts) != 0) {
        if (errno != ENOENT)
            cv_refuse(source, "%s cannot be read (%s); check its storage", name, strerror(errno));
        return -1;
    }
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        cv_refuse_chunk(source, name, &(cv_chunk){.file = name});
    return facts.st_size;
}

static const char *read_index(const cv_zarr_array *array, cv_decoder *decoder, const char *name,
                              int64_t file_size) {
    const cv_pipeline *pipeline = &array->index_pipeline;
    const int64_t size = pipeline->chunk_bytes + (int64_t)CV_CHECKSUM_BYTES * pipeline->count;
    const cv_chunk place = {array->index_is_first ? 0 : file_size - size, size, .file = name};
    const char *index = size <= file_size ? cv_decode_chunk(decoder, pipeline, &place, 0,
                                                            pipeline->chunk_bytes, NULL)
                                          : NULL;
    if (!index)
        cv_refuse(&decoder->source,
                  "the shard %s is cut short or has a damaged index; copy or download the store "
                  "again",
                  name);
    return index;
}

/* An entry of all ones marks a chunk that was left out. */
static void follow_entry(const cv_source *source, const char *entry, cv_chunk *chunk) {
    const uint64_t file_size = chunk->size;
    const uint64_t offset = cv_little_endian(entry, 8);
    const uint64_t size = cv_little_endian(entry + 8, 8);
    const bool is_there = size > 0 && size <= file_size && offset <= file_size - size;
    chunk->offset = is_there ? (int64_t)offset : 0;
    chunk->size = is_there ? (int64_t)size : 0;
    if (!is_there && (offset & size) != UINT64_MAX)
        cv_refuse_chunk(source, chunk->file, chunk);
}

static void locate_in_file(const search *job, cv_decoder *decoder, int64_t number) {
    const cv_zarr_array *array = job->array;
    const cv_source *source = &decoder->source;
    int64_t file[CV_ZARR_MAX_RANK] = {0};
    cv_zarr_unravel(number, job->files, array->rank, file);
    file[0] += job->first_file_row;
    char *name = job->names + number * job->name_size;
    name_file(array, file, name, job->name_size);
    const int64_t size = size_of(source, name);
    const char *index =
        array->is_sharded && size > 0 ? read_index(array, decoder, name, size) : NULL;

    /* The part of the wanted grid that this file holds. */
    int64_t corner[CV_ZARR_MAX_RANK];
    int64_t part[CV_ZARR_MAX_RANK];
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t start = file[axis] * array->file_chunks[axis] - (axis ? 0 : job->top);
        corner[axis] = cv_max(start, 0);
        count *= part[axis] =
            cv_min(start + array->file_chunks[axis], job->grid[axis]) - corner[axis];
    }
    for (int64_t i = 0; i < count && !source->error->status; i++) {
        int64_t place[CV_ZARR_MAX_RANK];
        int64_t in_grid = 0;
        int64_t in_file = 0;
        cv_zarr_unravel(i, part, array->rank, place);
        for (int axis = 0; axis < array->rank; axis++) {
            const int64_t along = corner[axis] + place[axis];
            const int64_t length = array->file_chunks[axis];
            in_grid = in_grid * job->grid[axis] + along;
            in_file = in_file * length + (along + (axis ? 0 : job->top)) % length;
        }
        cv_chunk *chunk = &job->chunks[in_grid];
        *chunk = (cv_chunk){.size = cv_max(size, 0), .file = name};
        if (index)
            follow_entry(source, index + in_file * INDEX_ENTRY_BYTES, chunk);
        if (!chunk->size && (!array->fill || array->has_every_chunk))
            cv_refuse(source,
                      "the chunk %s is missing, and its array %s; copy or download the store again",
                      name, array->fill ? "was written with every chunk" : "has no fill value");
    }
}

cv_chunk *cv_zarr_locate(const cv_source *source, const cv_zarr_array *array, int64_t top,
                         int64_t rows) {
    const int64_t count = rows * cv_zarr_chunks_across(array);
    if (count > cv_max(source->bytes, MODEST_CHUNKS)) {
        cv_refuse(source,
                  "/%s declares %" PRId64 " chunks, more than the store can hold; copy or download "
                  "it again",
                  array->path, count);
        return NULL;
    }
    search job = {array, top, .first_file_row = top / array->file_chunks[0]};
    int64_t file_count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        job.grid[axis] = axis ? cv_zarr_chunks_along(array, axis) : rows;
        job.files[axis] =
            cv_divide_up(axis ? job.grid[axis] : top + rows, array->file_chunks[axis]);
        job.files[axis] -= axis ? 0 : job.first_file_row;
        file_count *= job.files[axis];
    }
    job.name_size = name_file(array, array->shape, NULL, 0) + 1; /* none has larger numbers */
    job.chunks =
        cv_host_alloc(1, count * sizeof(cv_chunk) + file_count * job.name_size, source->error);
    if (!job.chunks)
        return NULL;
    job.names = (char *)(job.chunks + count);
#pragma omp parallel if (file_count >= MIN_PARALLEL_FILES)
    {
        cv_error failure = {0};
        cv_decoder decoder = {.source = cv_source_with_error(*source, &failure)};
#pragma omp for nowait
        for (int64_t number = 0; number < file_count; number++)
            if (!failure.status)
                locate_in_file(&job, &decoder, number);
        cv_decoder_free(&decoder);
        cv_merge_error(source->error, &failure);
    }
    if (!source->error->status)
        return job.chunks;
    free(job.chunks);
    return NULL;
}
