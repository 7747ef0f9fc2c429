/* Axes, and the charts made of bars. */
#pragma once

#include <stdio.h>

#include "report/clustering.h"

typedef enum {
    BOTTOM,
    LEFT,
} chart_side;

/* These go inside an <svg>, and their texts are HTML. `along` runs from 0 to 1, rightwards or up.
 */
void write_tick(FILE *page, chart_side side, double along, const char *label, bool is_long);
void write_axis_title(FILE *page, chart_side side, const char *title);

void write_variance(FILE *page, result_contents *contents, const found_array *array);
void write_sizes(FILE *page, const result_contents *contents, const clustering *clusters);
