/* Writes AnnData's obs or var: the columns of the run's results, and those that the input had. */
#pragma once

#include "io/formats/anndata/anndata.h"

typedef struct {
    cv_anndata *file;
    const char *path;
    cv_axis axis;
    const char **columns; /* their names: first a place for each of the input's */
    int column_count;
    int input_count;
} cv_data_frame;

/* Leaves room for `most_columns` calls of cv_data_frame_add. */
void cv_data_frame_begin(cv_anndata *file, const char *path, const cv_axis *axis, int most_columns,
                         cv_data_frame *frame);

/* Row i is entry places[i] of the column, or missing if that is negative; NULL for entry i. */
void cv_data_frame_add(cv_data_frame *frame, const char *name, const cv_annotation *column,
                       const int32_t *places);

/* Writes the index, from the symbols if `by_symbol`, and the input's columns. */
void cv_data_frame_finish(cv_data_frame *frame, bool by_symbol, int index_base);
