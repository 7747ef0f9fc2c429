/* A result file that is being written: what the files that write and check one share. */
#pragma once

#include "io/formats/result/layout.h"
#include "io/source/checksum.h"
#include "io/store_output/writer.h"

enum {
    CV_MIN_PARALLEL_NAMES = 1 << 16
};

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
    int lane;      /* 0 or 1: two datasets can arrive side by side */
} cv_slab;

typedef void cv_slab_observer(void *observer, const cv_slab *slab, cv_error *error);

struct cv_result_file {
    cv_output_store store;
    cv_slab_observer *observe; /* if set, the values go here and nothing is stored */
    void *observer;
    bool omits_frames; /* and their axis, to be compared with a file from before there were any */
    int index_base;
    cv_axis sides[2];
    int64_t row_count;     /* of the dataset, as far as it is known; else 0 */
    bool has_dropped_most; /* of its input's rows, so its arrays are compressed */
    cv_stored_object *objects;
    int64_t object_count;
    int64_t object_room;
    cv_arena arena;          /* for paths */
    cv_open_array *growing;  /* the dataset whose rows are arriving */
    XXH3_state_t *hashes[2]; /* one for each lane */
    json_t *checksums;       /* of each dataset's values */
};

/* A result that only shows its values to the observer. */
cv_status cv_result_create_observed(int index_base, cv_slab_observer *observe, void *observer,
                                    cv_result_file **file, cv_error *error);

/* slabs.c */

/* Takes the checksum of values that are stored already, or shows them to the observer. */
cv_status cv_result_hash(cv_result_file *file, const cv_slab *slab, cv_error *error);

cv_status cv_result_put(cv_result_file *file, const cv_slab *slab, cv_error *error);
cv_status cv_result_put_integer(cv_result_file *file, const char *path, const char *name,
                                int32_t value, cv_error *error);

/* The texts of the axis's entries, padded to the longest. */
cv_status cv_result_put_texts(cv_result_file *file, const char *path, const cv_names *names,
                              const cv_axis *entries, cv_error *error);

cv_status cv_result_store_axes(cv_result_file *file, const cv_axis *genes, cv_error *error);
cv_status cv_result_store_frames(cv_result_file *file, const cv_dataset *dataset, cv_error *error);

/* As the attribute CV_PROVENANCE_CHECKSUM holds it. */
cv_short_text cv_provenance_checksum(const char *provenance);

cv_status cv_put_checksum(json_t *checksums, const char *path, uint64_t checksum, cv_error *error);

/* For "/" and every name in the file but the provenance, a checksum of all that is not its values:
 * the kind of object, its type, its shape and its attributes. */
cv_status cv_put_layout_checksums(const cv_tree *file, json_t *checksums, cv_error *error);
