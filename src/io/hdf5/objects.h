/* Looking around in an HDF5 input: attributes, datasets and lists of paths. */
#ifndef CUDAVERSE_IO_HDF5_OBJECTS_H
#define CUDAVERSE_IO_HDF5_OBJECTS_H

#include "io/hdf5/driver.h"

enum {
    CV_HDF5_MAX_PATH = 4096
};

typedef struct {
    cv_hdf5 *file;
    char path[CV_HDF5_MAX_PATH];
    hid_t id;
    hid_t type;
    hid_t creation; /* its layout and filters */
    int rank;
    int64_t shape[2]; /* 1 on the axes that it lacks */
    int64_t count;
} cv_dataset;

/* H5I_GROUP, H5I_DATASET, or something else when neither is at `path`. */
H5I_type_t cv_hdf5_kind(const cv_hdf5 *file, const char *path);

bool cv_hdf5_has_attribute(const cv_hdf5 *file, const char *path, const char *name);

/* These return false when the attribute is missing or has another form. */
bool cv_hdf5_text_attribute(const cv_hdf5 *file, const char *path, const char *name,
                            char text[CV_HDF5_MAX_PATH]);
bool cv_hdf5_attribute_is(const cv_hdf5 *file, const char *path, const char *name,
                          const char *expected);
bool cv_hdf5_integer_attribute(const cv_hdf5 *file, const char *path, const char *name, int count,
                               int64_t *values);

/* The rank of a dataset of numbers or booleans; -1 for any other object. */
int cv_hdf5_numeric_rank(const cv_hdf5 *file, const char *path);

/* The absolute paths of the objects that `wanted` accepts, in order of name. */
cv_status cv_hdf5_list(const cv_hdf5 *file, bool (*wanted)(const cv_hdf5 *, const char *),
                       cv_names *paths);

/* Opens `path`, or its `member` unless that is NULL; it may have up to two axes. Close the dataset
 * even after a failure. */
cv_status cv_dataset_open(cv_hdf5 *file, const char *path, const char *member, cv_dataset *dataset);
void cv_dataset_close(cv_dataset *dataset);

/* Reads it whole through the library, on one thread. */
cv_status cv_dataset_read(const cv_dataset *dataset, hid_t memory_type, void *data);

hid_t cv_hdf5_native_type(cv_type type);

/* A new type that reads strings of a fixed length into `size` bytes that end in NUL. */
hid_t cv_hdf5_terminated_type(hid_t stored, size_t size);

#endif
