/* Where a result file keeps what; man/cudaverse-result.5 describes it. */
#pragma once

#include "io/formats/result/result.h"
#include "io/store_input/read.h"

#define CV_RESULT_FORMAT "cudaverse-result"
#define CV_RESULT_VERSION 1
#define CV_RESULT_CURRENT_MATRIX "current_matrix"
#define CV_RESULT_IS_INDEX "is_index"

/* The group with a numbered group for each axis, and the attribute that refers to those. */
#define CV_AXES "axes"
#define CV_AXIS_WORD "word"
#define CV_AXIS_COUNT "count"
#define CV_AXIS_SOURCE "source" /* shared by axes from one side of a file; 0 if numbered */

#define CV_ARRAY_POSITION "position"
#define CV_PROVENANCE_CHECKSUM "provenance_checksum"

/* The group whose attribute has the number of the dataset's `genes`, even where there is no var.
 * Files of release 0.1.0 lack it, and have neither obs nor var. */
#define CV_VAR_AXIS CV_AXES "/var"
#define CV_VAR_AXIS_NUMBER "number"

#define CV_FRAME_ENCODING "dataframe"
#define CV_COLUMN_ORDER "column-order"
#define CV_COLUMN_NAME "name"   /* the column's own, where HDF5 or Python would not take that */
#define CV_EXACT_TEXTS "_exact" /* a frame's group with the texts that Python would not take */

/* The attribute that says where a column came from, and its values. */
#define CV_COLUMN_ORIGIN "origin"
#define CV_FROM_FIRST_INPUT "input"
#define CV_FROM_STAGE "added"
#define CV_FROM_RESULT "result"
#define CV_FROM_LABELS "labels"

/* Axes count from 1, and the labels of the first two lie at the top of the file. */
enum {
    CV_NO_AXIS,
    CV_OBSERVATION_AXIS,
    CV_FEATURE_AXIS,
};
enum {
    CV_AXES_PER_ARRAY = 3 /* rows, columns, and what its indices count */
};

typedef enum {
    CV_LABEL_NAMES,
    CV_LABEL_IDS,
    CV_LABEL_SYMBOLS,
    CV_LABEL_INDEX,
    CV_LABEL_KINDS,
} cv_label_kind;

typedef struct {
    char text[48];
} cv_short_text;

cv_short_text cv_axis_path(int axis);
cv_short_text cv_label_path(int axis, cv_label_kind kind);

/* Opens the source, and refuses it unless it is a result in this version of the format. Any caller
 * but verify goes on with cv_result_check. */
cv_status cv_result_open(const cv_source *source, cv_tree *file);
cv_status cv_result_check_version(const cv_tree *file);

/* Whether the file is a result, even a damaged one. */
bool cv_is_result(const cv_tree *file);

/* Whether its owner has marked it as changed on purpose. No checksum is then checked. */
bool cv_result_is_edited(const cv_tree *file);

/* Refuses a result of another version, or whose provenance or objects are not as they were written.
 * From then on, a dataset's values are checked as they are read. A second call does nothing. */
cv_status cv_result_check(cv_tree *file);

/* Checks only the version and this text, which the caller frees even after a failure. */
cv_status cv_result_read_provenance(cv_tree *file, char **text);

cv_status cv_refuse_misfit(const cv_tree *file, const char *path);

/* A dataset of one string; the caller frees the text. */
cv_status cv_read_text_dataset(cv_tree *file, const char *path, char **text);

/* Like cv_tree_list, in the order in which the stages made the arrays. */
cv_status cv_list_by_position(const cv_tree *file, bool (*wanted)(const cv_tree *, const char *),
                              cv_names *paths);

typedef struct cv_axis_table cv_axis_table;

/* The table lasts as long as the arena. NULL after a failure. */
const cv_axis_table *cv_read_axis_table(cv_tree *file, int index_base, cv_arena *arena);

/* One with a count of 0 if there is no such axis. */
cv_axis cv_axis_at(const cv_axis_table *table, int64_t axis);

/* The numbers of an object's axes; CV_NO_AXIS where it has none. */
void cv_read_axis_numbers(const cv_tree *file, const char *path, int64_t axes[CV_AXES_PER_ARRAY]);

/* An axis's names, ids and symbols, which must have `count` entries. */
cv_status cv_read_axis_names(cv_tree *file, int64_t axis, int64_t count, cv_labels *labels);

/* Gives the labels a copy of the axis's origins, if it is a selection from a file. */
cv_status cv_copy_origins(const cv_axis *axis, cv_labels *labels, cv_error *error);

/* Whether the path, without a leading slash, is obs or var or lies in one of them. */
bool cv_lies_in_frame(const cv_tree *file, const char *path);

/* The axis of var; one with a count of 0 in a file of release 0.1.0. */
cv_axis cv_read_gene_axis(const cv_tree *file, const cv_axis_table *table);

/* Gives a dataset, which has its index base and an arena, its rows, its genes and the arrays at
 * these paths. */
cv_status cv_read_some_results(cv_tree *file, const cv_names *paths, cv_dataset *dataset);

/* Sets the dataset's genes and annotations, once it has its other axes and its results. */
cv_status cv_read_frames(cv_tree *file, const cv_axis_table *table, cv_dataset *stored);

/* Gives the input's rows and columns a copy of every column of the frames along these axes. */
cv_status cv_copy_frames(const cv_dataset *stored, const cv_axis axes[2], cv_input *input,
                         cv_error *error);
