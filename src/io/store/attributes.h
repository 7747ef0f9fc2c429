/* The attributes of the objects of an HDF5 input. */
#pragma once

#include "io/store/objects.h"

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
