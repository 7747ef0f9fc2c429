/* Opens HDF5 files through our own file driver. Unlike the library's, it takes no locks, keeps
 * the reason for a failed write, starts write-back early, and can tell where a chunk lies. */
#pragma once

#include <endian.h>
#include <hdf5.h>

#include "io/source/source.h"

typedef struct {
    int64_t offset; /* in the file */
    int64_t size;
    uint32_t skipped_filters; /* a bit for each filter that was not applied */
    const char *file;         /* within a Zarr store; NULL in an HDF5 file */
} cv_chunk;

/* A tree of groups and datasets, with their attributes. It must not move while it is open. */
typedef struct {
    hid_t id;
    struct cv_zarr_store *zarr; /* if set, `id` is only the store's outline (zarr/outline.h) */
    int descriptor;             /* stays the caller's */
    const char *name;
    const cv_source *source; /* NULL when writing */
    int64_t base;            /* size of the user block; addresses inside the file count from here */
    int64_t end;             /* of the space that the file says it uses */
    size_t address_size;     /* bytes in each address and each length of an input's structures */
    size_t length_size;
    bool lacked_memory;      /* a library call on an input ran out of memory */
    int write_error;         /* errno of the first write that failed; the library never learns it */
    cv_row_reader **reader;  /* if set, a large matrix is not loaded, and its reader goes here */
    bool keeps_half;         /* a dense float16 matrix is read as that, and not as float32 */
    struct json_t *recorded; /* if set, the XXH3-64 of datasets by their paths (recorded.h) */

    const void *probe_buffer; /* a read into this buffer is only noted in `located` */
    cv_chunk located;
} cv_tree;

/* The size of the user block, or -1 if the source is not HDF5. */
int64_t cv_hdf5_base(const cv_source *source);

/* These two set the calling thread's reading mark until cv_hdf5_close, which is due even after a
 * failure. The second makes an empty file that stands for the source. */
cv_status cv_hdf5_open(const cv_source *source, cv_tree *file);
cv_status cv_hdf5_open_in_memory(const cv_source *source, cv_tree *file);
bool cv_hdf5_create(int descriptor, const char *name, cv_tree *file);

/* From now on, the calling thread's failed allocations set `lacked_memory`, or refuse an input
 * whose damage caused them. Opening an input does so. */
void cv_hdf5_watch_memory(cv_tree *file);

/* Accepts a file that is zeroed, failed to open or is closed. */
bool cv_hdf5_close(cv_tree *file);

/* Closes an identifier of any kind, and ignores an invalid one. */
void cv_hdf5_release(hid_t id);

/* Finds where the chunk at `corner` lies; false if it was never written. `spare` must have room
 * for the chunk, and stays untouched. */
bool cv_hdf5_locate_chunk(cv_tree *file, hid_t dataset, const hsize_t *corner, void *spare,
                          size_t spare_size, cv_chunk *chunk);

/* Whether these bytes of an input start a heap of names that the library must not be given. */
bool cv_starts_endless_heap(const cv_tree *file, const char *header, size_t size);

/* Reads a number in one of the file's own structures. */
static inline uint64_t cv_little_endian(const char *bytes, size_t size) {
    uint64_t value = 0;
    if (size >= sizeof value) /* a constant size makes it one load */
        memcpy(&value, bytes, sizeof value);
    else
        memcpy(&value, bytes, size);
    return le64toh(value);
}
