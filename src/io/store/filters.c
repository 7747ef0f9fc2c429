#include "io/store/filters.h"

#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzf.h>
#include <stdlib.h>

enum {
    CHECKSUM_BYTES = 4,
    FLETCHER_MODULUS = 65535,
    FLETCHER_BLOCK = 256, /* words whose weighted sum fits 32 bits */
    MAX_RATIO = 1100,     /* gzip reaches 1,032 and LZF less */
};

static bool compresses(H5Z_filter_t filter) {
    return filter == H5Z_FILTER_DEFLATE || filter == CV_FILTER_LZF;
}

bool cv_pipeline_recognise(hid_t creation, cv_pipeline *pipeline) {
    *pipeline = (cv_pipeline){.count = H5Pget_nfilters(creation)};
    if (pipeline->count < 0 || pipeline->count > CV_MAX_FILTERS)
        return false;
    int compressors = 0;
    for (int i = 0; i < pipeline->count; i++) {
        size_t parameters = 1;
        const H5Z_filter_t filter = pipeline->filters[i] =
            H5Pget_filter2(creation, i, NULL, &parameters, &pipeline->parameters[i], 0, NULL, NULL);
        compressors += compresses(filter);
        if (!compresses(filter) && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32)
            return false;
    }
    unsigned edge_options = 0;
    return compressors <= 1 && H5Pget_chunk_opts(creation, &edge_options) >= 0 && edge_options == 0;
}

static inline void interleave(const char *restrict from, int64_t count, size_t size,
                              char *restrict to) {
    for (int64_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            to[i * size + byte] = from[byte * count + i];
}

static bool unshuffle(const char *from, int64_t bytes, size_t element_size, char *to) {
    if (element_size == 0)
        return false;
    const int64_t count = bytes / (int64_t)element_size;
    /* With a constant size the loop vectorises. */
    if (element_size == 4)
        interleave(from, count, 4, to);
    else if (element_size == 8)
        interleave(from, count, 8, to);
    else
        interleave(from, count, element_size, to);
    memcpy(to + count * element_size, from + count * element_size, bytes % element_size);
    return true;
}

/* Fletcher's two sums over big-endian words, the last padded with zero; they follow the data as
 * little-endian words. A block at a time, so that the loop vectorises. */
static bool has_right_checksum(const uint8_t *bytes, int64_t size) {
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    for (int64_t done = 0; done < size / 2; done += FLETCHER_BLOCK) {
        const int count = (int)cv_min(FLETCHER_BLOCK, size / 2 - done);
        const uint8_t *block = bytes + 2 * done;
        uint32_t plain = 0;
        uint32_t weighted = 0;
        for (int i = 0; i < count; i++) {
            const uint32_t word = block[2 * i] << 8 | block[2 * i + 1];
            plain += word;
            weighted += word * (count - i);
        }
        sum_of_sums = (sum_of_sums + count * sum + weighted) % FLETCHER_MODULUS;
        sum = (sum + plain) % FLETCHER_MODULUS;
    }
    if (size % 2) {
        sum = (sum + (bytes[size - 1] << 8)) % FLETCHER_MODULUS;
        sum_of_sums = (sum_of_sums + sum) % FLETCHER_MODULUS;
    }
    uint16_t stored[2];
    memcpy(stored, bytes + size, sizeof stored);
    return le16toh(stored[0]) % FLETCHER_MODULUS == sum &&
           le16toh(stored[1]) % FLETCHER_MODULUS == sum_of_sums;
}

static bool expand(cv_decoder *self, H5Z_filter_t filter, const char *from, int64_t size, char *to,
                   int64_t expanded) {
    if (filter == CV_FILTER_LZF)
        return lzf_decompress(from, size, to, expanded) == expanded;
    if (!self->inflater)
        self->inflater = libdeflate_alloc_decompressor();
    if (!self->inflater)
        return !cv_fail(self->source.error, CV_NO_MEMORY,
                        "no host memory is left; use a machine or a job with more");
    return libdeflate_zlib_decompress(self->inflater, from, size, to, expanded, NULL) ==
           LIBDEFLATE_SUCCESS;
}

char *cv_decoder_buffer(cv_decoder *self, int which, int64_t size) {
    if (size > self->capacities[which] || !self->buffers[which]) {
        free(self->buffers[which]);
        self->buffers[which] = cv_host_alloc(size, 1, self->source.error);
        self->capacities[which] = size;
    }
    return self->buffers[which];
}

/* The size of a chunk that has passed the filters in `applied`, none of which compresses. */
static int64_t with_checksums(const cv_pipeline *pipeline, uint32_t applied) {
    int64_t size = pipeline->chunk_bytes;
    for (int i = 0; i < pipeline->count; i++)
        if (applied >> i & 1 && pipeline->filters[i] == H5Z_FILTER_FLETCHER32)
            size += CHECKSUM_BYTES;
    return size;
}

char *cv_decode_chunk(cv_decoder *self, const cv_pipeline *pipeline, const cv_chunk *chunk,
                      int64_t start, int64_t wanted, char *place) {
    uint32_t applied = ~chunk->skipped_filters & ((1U << pipeline->count) - 1);
    int64_t size = applied ? chunk->size : wanted;
    if (applied ? size > self->source.bytes || size * MAX_RATIO < pipeline->chunk_bytes
                : chunk->size != pipeline->chunk_bytes)
        return NULL;
    int current = 0; /* each filter reads one buffer and fills the other */
    char *bytes = place && !applied ? place : cv_decoder_buffer(self, current, size);
    if (!bytes || cv_source_read(&self->source, chunk->offset + (applied ? 0 : start), size, bytes))
        return NULL;
    if (!applied)
        return bytes;
    while (applied) {
        const int step = 31 - __builtin_clz(applied);
        const H5Z_filter_t filter = pipeline->filters[step];
        applied ^= 1U << step;
        if (filter == H5Z_FILTER_FLETCHER32) {
            size -= CHECKSUM_BYTES;
            if (size < 0 || !has_right_checksum((const uint8_t *)bytes, size))
                return NULL;
            continue;
        }
        const int64_t next_size = compresses(filter) ? with_checksums(pipeline, applied) : size;
        current = !current;
        char *next = place && !applied && next_size == wanted
                         ? place
                         : cv_decoder_buffer(self, current, next_size);
        if (!next ||
            !(compresses(filter) ? expand(self, filter, bytes, size, next, next_size)
                                 : unshuffle(bytes, size, pipeline->parameters[step], next)))
            return NULL;
        bytes = next;
        size = next_size;
    }
    return size == pipeline->chunk_bytes ? bytes + start : NULL;
}

void cv_decoder_free(cv_decoder *self) {
    libdeflate_free_decompressor(self->inflater);
    free(self->buffers[0]);
    free(self->buffers[1]);
}

/* The third parameter, the chunk's size, is only a hint: it is missing or low for strings. */
static size_t expand_lzf(unsigned flags, size_t parameter_count, const unsigned parameters[],
                         size_t size, size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || size == 0)
        return 0;
    for (size_t room = cv_max((int64_t)size, parameter_count >= 3 ? parameters[2] : 0);
         room <= UINT_MAX; room *= 2) {
        void *expanded = H5allocate_memory(room, false);
        if (!expanded)
            break;
        size_t produced = lzf_decompress(*buffer, size, expanded, room);
        bool needs_room = !produced && errno == E2BIG;
        H5free_memory(produced ? *buffer : expanded);
        if (produced) {
            *buffer = expanded;
            *capacity = room;
        }
        if (!needs_room)
            return produced;
    }
    return 0;
}

void cv_hdf5_register_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = CV_FILTER_LZF,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = expand_lzf};
    H5Zregister(&lzf);
}
