/* A result file that is being written: what the files that write and check one share. */
#pragma once

#include "io/formats/result/layout.h"
#include "io/source/checksum.h"
#include "io/store/writer.h"

/* An array or a matrix whose axes have yet to be stored. */
typedef struct {
    const char *path;
    cv_axis axes[CV_AXES_PER_ARRAY];
    bool is_matrix;
} cv_stored_object;

/* Some rows of a dataset, or all of it. */
typedef struct {
    const char *path;
    hid_t type;
    int rank;
    int64_t shape[2];
    const void *data;
    int64_t first_row;
    int64_t rows;  /* 0 for all */
    bool is_index; /* holds indices, already counted from the file's base */
} cv_slab;

typedef void cv_slab_observer(void *observer, const cv_slab *slab, cv_error *error);

struct cv_result_file {
    cv_hdf5_store store;
    cv_slab_observer *observe; /* if set, the values go here and nothing is stored */
    void *observer;
    int index_base;
    cv_axis sides[2];
    cv_stored_object *objects;
    int64_t object_count;
    int64_t object_room;
    cv_arena arena; /* for paths */
    hid_t growing;  /* the dataset whose rows are arriving */
    XXH3_state_t *hash;
    json_t *checksums; /* of each dataset's values */
};

/* A result that only shows its values to the observer. */
cv_status cv_result_create_observed(int index_base, cv_slab_observer *observe, void *observer,
                                    cv_result_file **file, cv_error *error);

cv_status cv_result_put(cv_result_file *file, const cv_slab *slab, cv_error *error);
cv_status cv_result_put_integer(cv_result_file *file, const char *path, const char *name,
                                int32_t value, cv_error *error);

cv_status cv_result_store_axes(cv_result_file *file, cv_error *error);

/* As the attribute CV_PROVENANCE_CHECKSUM holds it. */
cv_short_text cv_provenance_checksum(const char *provenance);

cv_status cv_put_checksum(json_t *checksums, const char *path, uint64_t checksum, cv_error *error);

/* For "/" and every name in the file but the provenance, a checksum of all that is not its values:
 * the kind of object, its type, its shape and its attributes. */
cv_status cv_put_layout_checksums(const cv_hdf5 *file, json_t *checksums, cv_error *error);
