/* The objects of an HDF5 input: what lies at a path, and its attributes. */
#pragma once

#include "io/store/driver.h"

enum {
    CV_HDF5_MAX_PATH = 4096
};

/* All three are false for an object that the library cannot open. */
bool cv_hdf5_exists(const cv_hdf5 *file, const char *path);
bool cv_hdf5_is_group(const cv_hdf5 *file, const char *path);
bool cv_hdf5_is_dataset(const cv_hdf5 *file, const char *path);

/* Refuses an object that is in the file, but that the library cannot open. */
cv_status cv_hdf5_check_opens(const cv_hdf5 *file, const char *path);

/* Writes `path`/`member` to `joined` and returns it; it is empty if that is too long. */
const char *cv_hdf5_join(const char *path, const char *member, char joined[CV_HDF5_MAX_PATH]);
bool cv_hdf5_has_member(const cv_hdf5 *file, const char *path, const char *member);

/* The library's types for our numbers in memory. A boolean is a signed byte. */
hid_t cv_hdf5_native_type(cv_type type);
hid_t cv_hdf5_cell_type(const cv_cell_values *values);

/* The names in a group, sorted, or the fields of a dataset of records, in their order. */
cv_status cv_hdf5_members(const cv_hdf5 *file, const char *path, cv_names *members);

/* The absolute paths of the objects that `wanted` accepts, in order of name. The fields of records
 * at the top of the file are among the candidates; symbolic links are not. */
cv_status cv_hdf5_list(const cv_hdf5 *file, bool (*wanted)(const cv_hdf5 *, const char *),
                       cv_names *paths);

bool cv_hdf5_has_attribute(const cv_hdf5 *file, const char *path, const char *name);

/* These return false when the attribute is missing or has another form. Damage to it is also
 * a failure of the source. */
bool cv_hdf5_texts_attribute(const cv_hdf5 *file, const char *path, const char *name,
                             cv_names *texts);
bool cv_hdf5_text_attribute(const cv_hdf5 *file, const char *path, const char *name,
                            char text[CV_HDF5_MAX_PATH]);
bool cv_hdf5_attribute_is(const cv_hdf5 *file, const char *path, const char *name,
                          const char *expected);
bool cv_hdf5_integer_attribute(const cv_hdf5 *file, const char *path, const char *name, int count,
                               int64_t *values);
bool cv_hdf5_real_attribute(const cv_hdf5 *file, const char *path, const char *name, double *value);

/* The path of the first dimension scale on an axis of a 2-D dataset. */
bool cv_hdf5_find_scale(const cv_hdf5 *file, const char *path, int axis,
                        char scale[CV_HDF5_MAX_PATH]);
