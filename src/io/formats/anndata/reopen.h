/* Reads an AnnData file that cudaverse wrote back as a result. Another program may have saved the
 * file since and kept its record, so nothing is used unless it still has its checksum. */
#pragma once

#include "io/formats/anndata/record_read.h"

typedef bool cv_result_filter(const cv_arrays *all, const cv_array *array);
cv_result_filter cv_no_results;

/* Fills a zeroed dataset, whose arena is that of the record, with all but its matrices and
 * annotations. It gets the results that `is_wanted` accepts (NULL for all), less those that have
 * changed, whose places it lists. */
cv_status cv_reopen(const cv_record *record, cv_result_filter *is_wanted, cv_dataset *dataset);

/* The same into input->stored, with a note on any change. */
cv_status cv_reopen_as_input(cv_tree *file, cv_result_filter *is_wanted, cv_input *input,
                             cv_record *record);

/* reopen_axes.c */

/* The axes by their numbers, with an empty one at 0. NULL after a failure. */
const cv_axis *cv_read_axes(const cv_record *record);

/* Leaves the names empty if there is no such dataset. `count` is -1 for any. */
cv_status cv_read_name_bytes(const cv_record *record, const char *path, int64_t count,
                             cv_names *names);

/* reopen_values.c: gives a described array the values at `place`. False, without a failure, if what
 * lies there has another form. */
bool cv_read_result(const cv_record *record, const char *place, bool is_sparse, const cv_axis *var,
                    int index_base, cv_array *array);

/* reference.c: the file as the matrix of an option such as --reference. */

/* Whether the file has scores to offer in place of X, or fails to; `path` then says where. */
bool cv_choose_scores(cv_tree *file, char path[CV_TREE_MAX_PATH]);

/* Adds the clusterings to a matrix that was read, if the file has a record. */
void cv_add_clusterings(cv_tree *file, cv_input *input);
