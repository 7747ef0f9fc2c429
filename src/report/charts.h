/* The axes of any chart, the bar chart of variance, and the table of cluster sizes. */
#pragma once

#include "report/clustering.h"
#include "report/html.h"

typedef enum {
    CV_BOTTOM,
    CV_LEFT,
} cv_chart_side;

/* These go inside an <svg>, and take HTML. `along` runs from 0 to 1, rightwards or upwards. */
void cv_write_tick(FILE *page, cv_chart_side side, double along, const char *label, bool is_long);
void cv_write_axis_title(FILE *page, cv_chart_side side, const char *title);

void cv_write_variance(FILE *page, cv_contents *contents, const cv_found_array *array);
void cv_write_sizes(FILE *page, cv_contents *contents, const cv_clustering *clusters);
