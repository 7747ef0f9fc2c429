/* An embedding's scatter plots, one for each clustering. */
#pragma once

#include "report/canvas.h"
#include "report/charts.h"

enum {
    CV_MAX_PLOTS = 24,
    CV_PICTURE_BUDGET = 2850000 /* bytes of PNG on a page, which base64 makes 3.8 MB */
};

typedef struct {
    const cv_found_array *embedding;
    const cv_clustering *clusters; /* NULL for density */
    cv_viewport shown;
    double variance_ratios[2]; /* the share of the variance along each axis, or NaN */
    cv_plot_point *points;     /* of every row; only the first plot of an embedding has them */
    cv_png picture;
    cv_number_place numbers[CV_HUES];
} cv_scatter_plot;

/* Completes `count` plots of one embedding, as sharply as `budget` bytes for each picture
 * allow. The caller frees the pictures and the points, even after a failure. */
cv_status cv_draw_plots(cv_contents *contents, cv_scatter_plot *plots, int count, size_t budget);

void cv_write_plot(FILE *page, const cv_scatter_plot *plot);
