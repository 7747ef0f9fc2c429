#include "report/scatter.h"

#include <stdlib.h>

enum {
    SMALLEST_SIDE = 320
};

_Static_assert(11 * SMALLEST_SIDE * SMALLEST_SIDE / 10 < CV_PICTURE_BUDGET / CV_MAX_PLOTS,
               "the smallest picture must fit its share even if it does not compress");

/* Paints at the largest side at which every picture is within the budget. */
static void paint_within(const cv_plot_point *points, int64_t rows, cv_scatter_plot *plots,
                         int count, size_t budget, cv_error *error) {
    static const int sides[] = {1280, 960, 640, 448, SMALLEST_SIDE};
    bool fits = false;
    for (size_t i = 0; i < sizeof sides / sizeof *sides && !fits && !error->status; i++) {
        const cv_canvas stacked = cv_stack_points(points, rows, sides[i], error);
        fits = stacked.pixels;
        for (cv_scatter_plot *plot = plots; fits && plot < plots + count; plot++)
            fits = !cv_paint_canvas(&stacked, plot->clusters ? plot->clusters->colours : NULL,
                                    &plot->picture, error) &&
                   plot->picture.size <= budget;
        free(stacked.pixels);
    }
}

cv_status cv_draw_plots(cv_contents *contents, cv_scatter_plot *plots, int count, size_t budget) {
    const cv_found_array *embedding = plots->embedding;
    double *plane = cv_contents_plane(contents, embedding);
    cv_viewport shown;
    cv_plot_point *points = NULL;
    if (!contents->error->status)
        points = cv_place_points(plane, contents->rows, embedding->columns == 1, &shown,
                                 contents->error);
    free(plane);
    if (!points)
        return contents->error->status;
    int64_t components = 0;
    double *ratios = cv_contents_reals(contents, embedding, CV_VARIANCE_SHARES, &components);
    for (cv_scatter_plot *plot = plots; plot < plots + count; plot++) {
        plot->shown = shown;
        for (int axis = 0; axis < 2; axis++)
            plot->variance_ratios[axis] = axis < components ? ratios[axis] : NAN;
        if (plot->clusters)
            cv_place_numbers(points, contents->rows, plot->clusters, plot->numbers,
                             contents->error);
    }
    paint_within(points, contents->rows, plots, count, budget, contents->error);
    free(ratios);
    plots->points = points;
    return contents->error->status;
}

static void write_axis(FILE *page, const cv_scatter_plot *plot, cv_chart_side side) {
    const cv_plot_range range = plot->shown.ranges[side];
    const double step = cv_tick_step(range.high - range.low);
    const double largest = fmax(fabs(range.low), fabs(range.high));
    const int digits = (int)fmax(4, ceil(log10(largest / step)) + 1);
    const double first = ceil(range.low / step);
    const int count = (int)(floor(range.high / step) - first) + 1;
    const bool is_long = largest >= 1e4 || step < 0.01 || digits > 4;
    for (int i = 0; i < count; i += is_long && count > 3 ? 2 : 1) {
        const double value = (first + i) * step;
        char label[32];
        snprintf(label, sizeof label, "%s%.*g", value < 0 ? "−" : "", digits, fabs(value));
        cv_write_tick(page, side, (value - range.low) / (range.high - range.low), label, is_long);
    }
    char title[96];
    const double ratio = plot->variance_ratios[side];
    const char *name = plot->embedding->output->axis_title;
    const int length =
        snprintf(title, sizeof title, "%.60s %d", name ? name : "Component", (int)side + 1);
    if (isfinite(ratio))
        snprintf(title + length, sizeof title - length, " (%s)", cv_html_percent(ratio).text);
    cv_write_axis_title(page, side, title);
}

static void write_legend(FILE *page, const cv_clustering *clusters) {
    fputs("<ul class=\"legend\">", page);
    if (!clusters)
        fprintf(page,
                "<li>sparse<i class=\"ramp\" style=\"background:linear-gradient(90deg,#%06x,#%06x)"
                "\"></i>dense</li>",
                cv_colour_rgb(CV_FIRST_SHADE), cv_colour_rgb(CV_COLOURS - 1));
    for (int i = 0; clusters && i < clusters->listed_count; i++)
        fprintf(page, "<li><i style=\"background:#%06x\"></i>%d</li>",
                cv_colour_rgb(clusters->listed[i].colour), clusters->listed[i].label);
    if (clusters && clusters->count > clusters->listed_count)
        fprintf(page, "<li>and %s more, in pale colours that repeat</li>",
                cv_html_count(clusters->count - clusters->listed_count).text);
    fputs("</ul>\n", page);
}

static void write_notes(FILE *page, const cv_scatter_plot *plot) {
    const int64_t columns = plot->embedding->columns;
    const int64_t pinned = plot->shown.pinned;
    if (columns == 1)
        fputs("<p class=\"note\">There is one component; the height only spreads the points.</p>\n",
              page);
    if (columns > 2)
        fprintf(page, "<p class=\"note\">The first 2 of %s components.</p>\n",
                cv_html_count(columns).text);
    if (pinned)
        fprintf(page, "<p class=\"note\">%s far point%s drawn at the edge.</p>\n",
                cv_html_count(pinned).text, pinned == 1 ? " is" : "s are");
}

void cv_write_plot(FILE *page, const cv_scatter_plot *plot) {
    const cv_output *output = plot->embedding->output;
    const char *title = output->title ? output->title : "Embedding";
    const cv_clustering *clusters = plot->clusters;
    fprintf(page, "<figure class=\"card plot\"><h3>%s <span>", title);
    if (strcmp(plot->embedding->group, plot->embedding->stage->name) != 0)
        fprintf(page, "%s, ", cv_html_name(plot->embedding->group).text);
    fprintf(page, "by %s</span></h3>\n",
            cv_html_name(clusters ? clusters->array->group : "density").text);
    fprintf(page,
            "<div class=\"chart square\"><img alt=\"%s: a point for each observation\" "
            "src=\"data:image/png;base64,",
            title);
    cv_html_base64(page, plot->picture.bytes, plot->picture.size);
    fputs("\">\n<svg><rect class=\"box\" width=\"100%\" height=\"100%\"/>\n", page);
    write_axis(page, plot, CV_BOTTOM);
    if (plot->embedding->columns > 1)
        write_axis(page, plot, CV_LEFT);
    for (int i = 0; clusters && i < clusters->listed_count; i++)
        if (plot->numbers[i].is_placed)
            fprintf(page, "<text class=\"mark\" x=\"%.2f%%\" y=\"%.2f%%\">%d</text>\n",
                    100 * plot->numbers[i].x, 100 * plot->numbers[i].y, clusters->listed[i].label);
    fputs("</svg></div>\n", page);
    write_legend(page, clusters);
    write_notes(page, plot);
    fputs("</figure>\n", page);
}
