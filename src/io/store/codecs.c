#include "io/store/codecs.h"

#include <blosc.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzf.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    FLETCHER_MODULUS = 65535,
    FLETCHER_BLOCK = 256, /* words whose weighted sum fits 32 bits */
    CRC_BLOCK = 1 << 30,  /* ISA-L takes an int */
};

static inline void interleave(const char *restrict from, int64_t count, size_t size,
                              char *restrict to) {
    for (int64_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            to[i * size + byte] = from[byte * count + i];
}

bool cv_unshuffle(const char *from, int64_t bytes, size_t element_size, char *to) {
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
static bool has_right_fletcher(const uint8_t *bytes, int64_t size) {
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

bool cv_has_right_checksum(H5Z_filter_t filter, const char *bytes, int64_t size) {
    if (filter == H5Z_FILTER_FLETCHER32)
        return has_right_fletcher((const uint8_t *)bytes, size);
    uint32_t crc = UINT32_MAX;
    for (int64_t done = 0; done < size; done += CRC_BLOCK)
        crc = crc32_iscsi((uint8_t *)bytes + done, (int)cv_min(CRC_BLOCK, size - done), crc);
    return (uint32_t)~crc == cv_little_endian(bytes + size, CV_CHECKSUM_BYTES);
}

static int64_t expand_deflate(cv_decompressor *self, bool is_gzip, const char *from, int64_t size,
                              char *to, int64_t room) {
    size_t expanded = 0;
    const enum libdeflate_result result =
        (is_gzip ? libdeflate_gzip_decompress
                 : libdeflate_zlib_decompress)(self->inflater, from, size, to, room, &expanded);
    if (result == LIBDEFLATE_SUCCESS)
        return (int64_t)expanded;
    return result == LIBDEFLATE_INSUFFICIENT_SPACE ? CV_NEEDS_ROOM : CV_DAMAGED;
}

static int64_t expand_zstd(cv_decompressor *self, const char *from, int64_t size, char *to,
                           int64_t room) {
    const size_t result = ZSTD_decompressDCtx(self->zstd, to, room, from, size);
    if (!ZSTD_isError(result))
        return (int64_t)result;
    return ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall ? CV_NEEDS_ROOM : CV_DAMAGED;
}

/* Blosc trusts the size in its header unless that is validated first. */
static int64_t expand_blosc(const char *from, int64_t size, char *to, int64_t room) {
    size_t expanded = 0;
    if (blosc_cbuffer_validate(from, size, &expanded) < 0)
        return CV_DAMAGED;
    if ((int64_t)expanded > room)
        return CV_NEEDS_ROOM;
    return cv_max(blosc_decompress_ctx(from, to, expanded, 1), CV_DAMAGED);
}

int64_t cv_decompress(cv_decompressor *self, H5Z_filter_t filter, const char *from, int64_t size,
                      char *to, int64_t room, cv_error *error) {
    if (filter == CV_FILTER_LZF)
        return lzf_decompress(from, size, to, room);
    if (filter == CV_FILTER_BLOSC)
        return expand_blosc(from, size, to, room);
    if (filter == CV_FILTER_ZSTD && (self->zstd || (self->zstd = ZSTD_createDCtx())))
        return expand_zstd(self, from, size, to, room);
    if (filter != CV_FILTER_ZSTD &&
        (self->inflater || (self->inflater = libdeflate_alloc_decompressor())))
        return expand_deflate(self, filter == CV_FILTER_GZIP, from, size, to, room);
    cv_fail(error, CV_NO_MEMORY, "no host memory is left; use a machine or a job with more");
    return CV_DAMAGED;
}

void cv_decompressor_free(cv_decompressor *self) {
    libdeflate_free_decompressor(self->inflater);
    ZSTD_freeDCtx(self->zstd);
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
