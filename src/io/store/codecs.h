/* The steps by which HDF5 and Zarr encode a chunk, each undone on its own. */
#pragma once

#include "io/store/driver.h"

/* HDF5's numbers, and two of our own for what only Zarr has. */
enum {
    CV_FILTER_LZF = 32000,
    CV_FILTER_BLOSC = 32001,
    CV_FILTER_ZSTD = 32015,
    CV_FILTER_GZIP = -2, /* with gzip's header, where H5Z_FILTER_DEFLATE has zlib's */
    CV_FILTER_CRC32C = -3,
    CV_CHECKSUM_BYTES = 4,
};

static inline bool cv_is_checksum(H5Z_filter_t filter) {
    return filter == H5Z_FILTER_FLETCHER32 || filter == CV_FILTER_CRC32C;
}

static inline bool cv_compresses(H5Z_filter_t filter) {
    return !cv_is_checksum(filter) && filter != H5Z_FILTER_SHUFFLE;
}

/* What the decompressors keep between one thread's chunks. Start it zeroed. */
typedef struct {
    struct libdeflate_decompressor *inflater;
    struct ZSTD_DCtx_s *zstd;
} cv_decompressor;

enum {
    CV_DAMAGED = -1,
    CV_NEEDS_ROOM = -2,
};

/* Decompresses into `room` bytes. Returns the size, or one of the above. */
int64_t cv_decompress(cv_decompressor *self, H5Z_filter_t filter, const char *from, int64_t size,
                      char *to, int64_t room, cv_error *error);
void cv_decompressor_free(cv_decompressor *self);

bool cv_unshuffle(const char *from, int64_t bytes, size_t element_size, char *to);

/* Whether the checksum that follows these bytes is theirs. */
bool cv_has_right_checksum(H5Z_filter_t filter, const char *bytes, int64_t size);

/* Teaches the library h5py's LZF, for the datasets that are read through it. */
void cv_hdf5_register_lzf(void);
