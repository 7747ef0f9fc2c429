/* Small annotations, for the stages that read them. */
#pragma once

#include "base/annotation.h"

/* Adds a column of the texts between bars, in which "?" is a missing one. */
cv_annotation *add_texts(cv_labels *labels, const char *name, const char *texts);

/* The same as categories, in natural order. */
cv_annotation *add_categories(cv_labels *labels, const char *name, const char *texts);

/* Adds a copy of the numbers. */
cv_annotation *add_numbers(cv_labels *labels, const char *name, cv_cell_values values);

/* The column's first `count` entries are the texts between the bars. */
void assert_annotation(const cv_annotation *column, int64_t count, const char *texts);
