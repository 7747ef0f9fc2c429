/* An embedding's scatter plots, one for each clustering. */
#pragma once

#include <stdio.h>

#include "report/canvas.h"
#include "report/marks.h"

enum {
    MAX_PLOTS = 24,
    PICTURE_BUDGET = 2850000 /* bytes of PNG on a page, which base64 makes 3.8 MB */
};

typedef struct {
    const found_array *embedding;
    const clustering *clusters; /* NULL for density */
    frame shown;
    double variance_ratios[2]; /* NaN unless they are principal components with one */
    png_file picture;
    mark marks[HUES];
} scatter_plot;

/* Completes `count` plots of one embedding, as sharply as `budget` bytes for each picture
 * allow. The caller frees the pictures, even after a failure. */
cv_status draw_plots(result_contents *contents, scatter_plot *plots, int count, size_t budget);

void write_plot(FILE *page, const scatter_plot *plot);
