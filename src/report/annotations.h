/* The columns of a result's obs, read one at a time, since there may be many and long ones. */
#pragma once

#include "base/annotation.h"
#include "report/contents.h"

/* None for a result of release 0.1.0. They last as long as the contents. */
const cv_names *cv_list_annotations(cv_contents *contents);

typedef enum {
    CV_LOADED,
    CV_UNFIT,          /* absent, unreadable or with too many categories */
    CV_NOT_AS_WRITTEN, /* another program has added or changed it */
} cv_loading;

/* Text and booleans become categories. The column is zeroed unless it is loaded. */
cv_loading cv_load_annotation(cv_contents *contents, const char *name, int64_t most_categories,
                              cv_annotation *column);

/* The same as categories, even of numbers, for as long as the contents last. Else NULL. */
const cv_annotation *cv_load_categories(cv_contents *contents, const char *name,
                                        int64_t most_categories);

/* The rows of each category, in the arena of the contents. */
int64_t *cv_count_categories(cv_contents *contents, const cv_annotation *column);

/* The rows that are now in each of the groups that a stage made --by these annotations, and last
 * those in a group that it did not have. NULL if an annotation is lost. */
int64_t *cv_count_groups(cv_contents *contents, const char *by, const cv_axis *groups);

/* The name of the annotation that shows a clustering. */
const char *cv_annotation_name(cv_contents *contents, const cv_found_array *labels);
