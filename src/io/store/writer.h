/* Writes HDF5 objects: contiguous, uncompressed and without timestamps. Groups on the way to a
 * path are made as needed. The functions return whether the library accepted the object. */
#pragma once

#include "io/store/driver.h"

/* Must stay at one address while it is open. */
typedef struct {
    cv_hdf5 hdf5;
    hid_t link_creation;
    hid_t dataset_creation;
    hid_t text_type; /* UTF-8 of any length, from a `const char *` */
    /* Whether a sparse matrix's indices and offsets get one type, as SciPy needs, instead of int32
     * and int64. */
    bool one_index_type;
} cv_hdf5_store;

bool cv_store_start(int descriptor, const char *name, cv_hdf5_store *store);

/* Accepts a store that is zeroed, failed to start or is closed. */
bool cv_store_close(cv_hdf5_store *store);

/* Reports a write that the system refused, or else that `what` did not succeed. */
cv_status cv_store_check(const cv_hdf5_store *store, bool succeeded, const char *what,
                         cv_error *error);

bool cv_store_group(const cv_hdf5_store *store, const char *path);
bool cv_store_dataset(const cv_hdf5_store *store, const char *path, hid_t type, int rank,
                      const int64_t *shape, const void *data);

/* A list of `*count` values, or a scalar if `count` is NULL. */
bool cv_store_attribute(const cv_hdf5_store *store, const char *path, const char *name, hid_t type,
                        const int64_t *count, const void *data);
bool cv_store_text_attribute(const cv_hdf5_store *store, const char *path, const char *name,
                             const char *text);

/* AnnData's attributes encoding-type and encoding-version. */
bool cv_store_encoding(const cv_hdf5_store *store, const char *path, const char *type,
                       const char *version);

/* Writes a CSR group as in AnnData. The matrix may be a view. */
cv_status cv_store_sparse(const cv_hdf5_store *store, const char *path, const cv_matrix *matrix,
                          cv_error *error);
