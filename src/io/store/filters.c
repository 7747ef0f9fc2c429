#include "io/store/filters.h"

#include <stdlib.h>

enum {
    MAX_RATIO = 1100,         /* gzip reaches 1,032 and LZF less */
    MAX_ZSTD_RATIO = 1 << 16, /* twice what it reaches */
    FIRST_GUESSED_RATIO = 16,
};

bool cv_pipeline_add(cv_pipeline *pipeline, H5Z_filter_t filter, unsigned parameter) {
    for (int i = 0; i < pipeline->count; i++)
        if (cv_compresses(filter) && cv_compresses(pipeline->filters[i]))
            return false;
    if (pipeline->count == CV_MAX_FILTERS)
        return false;
    pipeline->filters[pipeline->count] = filter;
    pipeline->parameters[pipeline->count++] = parameter;
    return true;
}

bool cv_pipeline_recognise(hid_t creation, cv_pipeline *pipeline) {
    *pipeline = (cv_pipeline){0};
    const int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        size_t parameters = 1;
        unsigned first = 0;
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, i, NULL, &parameters, &first, 0, NULL, NULL);
        if ((filter != H5Z_FILTER_DEFLATE && filter != CV_FILTER_LZF &&
             filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) ||
            !cv_pipeline_add(pipeline, filter, first))
            return false;
    }
    unsigned edge_options = 0;
    return count >= 0 && H5Pget_chunk_opts(creation, &edge_options) >= 0 && edge_options == 0;
}

char *cv_decoder_buffer(cv_decoder *self, int which, int64_t size) {
    if (size > self->capacities[which] || !self->buffers[which]) {
        free(self->buffers[which]);
        self->capacities[which] = size + size / 8; /* compressed chunks differ a little in size */
        self->buffers[which] = cv_host_alloc(self->capacities[which], 1, self->source.error);
    }
    return self->buffers[which];
}

/* The size of a chunk that has passed the filters in `applied`, none of which compresses. */
static int64_t with_checksums(const cv_pipeline *pipeline, uint32_t applied) {
    int64_t size = pipeline->chunk_bytes;
    for (int i = 0; i < pipeline->count; i++)
        if (applied >> i & 1 && cv_is_checksum(pipeline->filters[i]))
            size += CV_CHECKSUM_BYTES;
    return size;
}

static bool read_stored(const cv_source *source, const cv_chunk *chunk, int64_t start, int64_t size,
                        char *bytes) {
    if (!chunk->file)
        return !cv_source_read(source, chunk->offset + start, size, bytes);
    cv_source file;
    const bool is_read = !cv_source_open_member(source, chunk->file, &file) &&
                         !cv_source_read(&file, chunk->offset + start, size, bytes);
    cv_source_close(&file);
    return is_read;
}

/* Decompresses a chunk of unknown size into a buffer, which grows until it is large enough. */
static int64_t expand_any_size(cv_decoder *self, H5Z_filter_t filter, const char *from,
                               int64_t size, int buffer) {
    int64_t expanded = CV_NEEDS_ROOM;
    for (int64_t room = size * FIRST_GUESSED_RATIO;
         expanded == CV_NEEDS_ROOM && room <= size * MAX_ZSTD_RATIO; room *= 4) {
        char *to = cv_decoder_buffer(self, buffer, room);
        expanded = to ? cv_decompress(&self->decompressor, filter, from, size, to, room,
                                      self->source.error)
                      : CV_DAMAGED;
    }
    return expanded;
}

/* `bytes` lie in the first buffer. Each filter reads one buffer and fills the other, but the last
 * fills `place` if it gives the `wanted` size. NULL if they are damaged. */
static char *undo_filters(cv_decoder *self, const cv_pipeline *pipeline, uint32_t applied,
                          char *bytes, int64_t size, int64_t wanted, char *place) {
    int current = 0;
    while (applied && size >= 0) {
        const int step = 31 - __builtin_clz(applied);
        const H5Z_filter_t filter = pipeline->filters[step];
        applied ^= 1U << step;
        if (cv_is_checksum(filter)) {
            size -= CV_CHECKSUM_BYTES;
            if (size < 0 || !cv_has_right_checksum(filter, bytes, size))
                return NULL;
            continue;
        }
        current = !current;
        if (cv_compresses(filter) && !pipeline->chunk_bytes) {
            size = expand_any_size(self, filter, bytes, size, current);
            bytes = self->buffers[current];
            continue;
        }
        const int64_t next_size = cv_compresses(filter) ? with_checksums(pipeline, applied) : size;
        char *next = place && !applied && next_size == wanted
                         ? place
                         : cv_decoder_buffer(self, current, next_size);
        if (!next ||
            !(cv_compresses(filter) ? cv_decompress(&self->decompressor, filter, bytes, size, next,
                                                    next_size, self->source.error) == next_size
                                    : cv_unshuffle(bytes, size, pipeline->parameters[step], next)))
            return NULL;
        bytes = next;
        size = next_size;
    }
    self->decoded_bytes = size;
    return size == pipeline->chunk_bytes || (size > 0 && !pipeline->chunk_bytes) ? bytes : NULL;
}

char *cv_decode_chunk(cv_decoder *self, const cv_pipeline *pipeline, const cv_chunk *chunk,
                      int64_t start, int64_t wanted, char *place) {
    const uint32_t applied = ~chunk->skipped_filters & ((1U << pipeline->count) - 1);
    const bool is_direct = !applied && pipeline->chunk_bytes;
    const int64_t size = is_direct ? wanted : chunk->size;
    if (is_direct ? chunk->size != pipeline->chunk_bytes
                  : size > self->source.bytes ||
                        size * (chunk->file ? MAX_ZSTD_RATIO : MAX_RATIO) < pipeline->chunk_bytes)
        return NULL;
    char *bytes = place && is_direct ? place : cv_decoder_buffer(self, 0, size);
    if (!bytes || !read_stored(&self->source, chunk, is_direct ? start : 0, size, bytes))
        return NULL;
    if (is_direct)
        return bytes;
    bytes = undo_filters(self, pipeline, applied, bytes, size, wanted, place);
    return bytes ? bytes + start : NULL;
}

cv_status cv_refuse_chunk(const cv_source *source, const char *path, const cv_chunk *chunk) {
    if (!chunk->file)
        return cv_refuse(source,
                         "%s is damaged in the chunk at byte %" PRId64
                         "; copy or download the file again",
                         path, chunk->offset);
    return cv_refuse(source,
                     "the chunk %s is damaged or cut short; copy or download the store again",
                     chunk->file);
}

void cv_decoder_free(cv_decoder *self) {
    cv_decompressor_free(&self->decompressor);
    free(self->buffers[0]);
    free(self->buffers[1]);
}
