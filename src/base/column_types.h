/* Gives a column that was read as text its type. */
#pragma once

#include "base/annotation.h"

/* Turns a column of plain text into booleans, integers or reals if every value is one, and marks
 * the missing ones. Numbers with leading zeros are names and stay text, as do samples and barcodes.
 * `table` may be NULL. Its columns, all still text, can cast doubt on a decimal point. */
cv_status cv_infer_type(cv_annotation *column, const cv_labels *table, cv_error *error);

/* For a column that stayed text although it is mostly numbers, the first cell at fault; else -1. */
int64_t cv_find_odd_cell(const cv_annotation *column);

/* Makes categories of a column of text, unless its values hardly repeat. Leaves any other alone. */
cv_status cv_categorize_if_repeated(cv_annotation *column, cv_error *error);
