/* A dataset's annotations along one side, as one table: AnnData's obs or var. Writers and stages
 * all go by it, so a column has the same name and values everywhere. */
#pragma once

#include "base/annotation.h"
#include "base/dataset.h"

typedef struct {
    const char *name;       /* unique in its frame; it may hold any bytes */
    cv_annotation source;   /* a view, along an axis of its own */
    const int32_t *places;  /* of the frame's entries in it, as cv_gather_annotation takes them */
    const cv_array *result; /* the list that it shows; NULL for an annotation */
    bool is_added;          /* an annotation that a stage made, as opposed to the input's */
} cv_frame_column;

/* First the input's annotations and the added ones, and then the results' lists. A list takes the
 * name of an input's annotation, which becomes NAME_input, and an added one stands in for it. Of
 * two lists with the same key of scanpy's, the later has it, and the earlier is GROUP_NAME. */
typedef struct {
    cv_axis axis;
    cv_frame_column *columns;
    int count;
    int annotation_count; /* the columns before the lists */
} cv_frame;

/* It lasts as long as the arena, or until the dataset changes. Empty after a failure. */
cv_frame cv_frame_of(const cv_dataset *dataset, cv_side_of_matrix side, cv_arena *arena);

/* The same along any axis of that side, such as the columns that hvg kept. */
cv_frame cv_frame_along(const cv_dataset *dataset, cv_side_of_matrix side, const cv_axis *axis,
                        cv_arena *arena);

/* A result's list as the column of a frame along its own axis. */
cv_frame_column cv_column_of_list(const cv_array *list, cv_arena *arena);

/* NULL if there is none of that name. */
const cv_frame_column *cv_find_column(const cv_frame *frame, const char *name);

/* A copy under the column's name, with a value for each entry of the frame. NULL after a failure.
 */
cv_annotation *cv_column_values(const cv_frame *frame, const cv_frame_column *column,
                                cv_arena *arena);

/* The same, or the source itself if its first entries are those. It then keeps its name and count.
 */
const cv_annotation *cv_column_view(const cv_frame *frame, const cv_frame_column *column,
                                    cv_arena *arena);

/* keys.c: the names that results go by in AnnData, and as annotations. */

const char *cv_group_of(const cv_array *array, cv_arena *arena);

/* A key from the description of the array's stage, with the group in place of any '*'. NULL if
 * `key` is, or if it is scanpy's and the group was renamed. */
const char *cv_expand_key(const cv_array *array, const char *key, cv_arena *arena);

/* The array's key by its description, or NULL; GROUP_NAME; and the first or else the second. */
const char *cv_own_key(const cv_array *array, cv_arena *arena);
const char *cv_plain_key(const cv_array *array, cv_arena *arena);
const char *cv_key_of(const cv_array *array, cv_arena *arena);

/* The latest kept columns that have a key, whatever their group: var shows them as a mask under
 * that key, since it is the one that scanpy goes by. NULL if there are none. */
const cv_array *cv_column_mask(const cv_arrays *results);
