/* The axes of a stored result, with the relations that they had in the run that wrote it. */
#pragma once

#include "io/formats/result/layout.h"

typedef struct cv_axis_table cv_axis_table;

/* The table lasts as long as the arena. NULL after a failure. */
const cv_axis_table *cv_read_axis_table(cv_hdf5 *file, int index_base, cv_arena *arena);

/* One with a count of 0 if there is no such axis. */
cv_axis cv_axis_at(const cv_axis_table *table, int64_t axis);

/* The numbers of an object's axes; CV_NO_AXIS where it has none. */
void cv_read_axis_numbers(const cv_hdf5 *file, const char *path, int64_t axes[CV_AXES_PER_ARRAY]);

/* An axis's names, ids and symbols, which must have `count` entries. */
cv_status cv_read_axis_names(cv_hdf5 *file, int64_t axis, int64_t count, cv_labels *labels);

/* Gives the labels a copy of the axis's origins, if it is a selection from a file. */
cv_status cv_copy_origins(const cv_axis *axis, cv_labels *labels, cv_error *error);
