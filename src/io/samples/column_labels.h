/* The labels of the stack's columns, from the samples that hold them. */
#pragma once

#include "io/samples/list.h"

/* The first sample that has a column of the stack, and its place there. They ascend. */
typedef struct {
    int32_t sample;
    int32_t column;
} cv_column_source;

/* Whether they have the same names and annotations, stored alike. */
bool cv_same_labels(const cv_labels *a, const cv_labels *b);

/* The columns are named as the first sample's are. `by_id` tells what they were matched by, and so
 * what a name is if its sample has no other. */
void cv_name_columns(const cv_sample_list *samples, const cv_column_source *sources, bool by_id,
                     cv_labels *columns);

/* Keeps the annotations that every sample has, with the same values. The others, such as the cells
 * that express a gene, hold for one sample only. */
void cv_annotate_columns(cv_sample_list *samples, const cv_column_source *sources, cv_input *stack);
