#include "report/scatter.h"

#include <stdlib.h>

#include "report/charts.h"
#include "report/html.h"

enum {
    SMALLEST_SIDE = 320
};

_Static_assert(11 * SMALLEST_SIDE * SMALLEST_SIDE / 10 < PICTURE_BUDGET / MAX_PLOTS,
               "the smallest picture must fit its share even if it does not compress");

/* Stops at the first picture that is over the budget. */
static bool paint_all(const canvas *stacked, scatter_plot *plots, int count, size_t budget,
                      cv_error *error) {
    for (scatter_plot *plot = plots; plot < plots + count; plot++) {
        free(plot->picture.bytes);
        if (paint_canvas(stacked, plot->clusters ? plot->clusters->colours : NULL, &plot->picture,
                         error) ||
            plot->picture.size > budget)
            return false;
    }
    return true;
}

static void paint_within(const spot *spots, int64_t rows, scatter_plot *plots, int count,
                         size_t budget, cv_error *error) {
    static const int sides[] = {1280, 960, 640, 448, SMALLEST_SIDE};
    bool fits = false;
    for (size_t i = 0; i < sizeof sides / sizeof *sides && !fits && !error->status; i++) {
        const canvas stacked = stack_points(spots, rows, sides[i]);
        fits = paint_all(&stacked, plots, count, budget, error);
        free(stacked.pixels);
    }
}

cv_status draw_plots(result_contents *contents, scatter_plot *plots, int count, size_t budget) {
    const found_array *embedding = plots->embedding;
    double *plane = read_plane(contents, embedding);
    if (!plane)
        return contents->error->status;
    frame shown;
    spot *spots = place_points(plane, contents->rows, embedding->columns == 1, &shown);
    free(plane);
    int64_t components = 0;
    double *ratios = read_reals(contents, embedding->group, "variance_ratio", &components);
    for (scatter_plot *plot = plots; plot < plots + count; plot++) {
        plot->shown = shown;
        for (int axis = 0; axis < 2; axis++)
            plot->variance_ratios[axis] = axis < components ? ratios[axis] : NAN;
        if (plot->clusters)
            place_marks(spots, contents->rows, plot->clusters, plot->marks);
    }
    paint_within(spots, contents->rows, plots, count, budget, contents->error);
    free(ratios);
    free(spots);
    return contents->error->status;
}

typedef struct {
    const char *word;
    const char *stage; /* which names the group, unless --name did */
    const char *title;
    const char *axis;
} method;

static method method_of(const found_array *embedding) {
    static const method known[] = {
        {"UMAP", "umap", "UMAP", "UMAP"},
        {"TSNE", "tsne", "t-SNE", "t-SNE"},
        {"DIFFUSION", "diffmap", "Diffusion map", "Diffusion component"},
        {"PC", "pca", "Principal components", "PC"},
        {"SVD", "svd", "Left singular vectors", "Singular vector"},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(embedding->word, known[i].word) == 0)
            return known[i];
    return (method){"", "", "Embedding", "Component"};
}

static void write_axis(FILE *page, const scatter_plot *plot, chart_side side) {
    const axis_range range = plot->shown.ranges[side];
    const double step = tick_step(range.high - range.low);
    const double largest = fmax(fabs(range.low), fabs(range.high));
    const int digits = (int)fmax(4, ceil(log10(largest / step)) + 1);
    const double first = ceil(range.low / step);
    const int count = (int)(floor(range.high / step) - first) + 1;
    const bool is_long = largest >= 1e4 || step < 0.01 || digits > 4;
    for (int i = 0; i < count; i += is_long && count > 3 ? 2 : 1) {
        const double value = (first + i) * step;
        char label[32];
        snprintf(label, sizeof label, "%s%.*g", value < 0 ? "−" : "", digits, fabs(value));
        write_tick(page, side, (value - range.low) / (range.high - range.low), label, is_long);
    }
    char title[96];
    const double ratio = plot->variance_ratios[side];
    const int length =
        snprintf(title, sizeof title, "%s %d", method_of(plot->embedding).axis, (int)side + 1);
    if (isfinite(ratio))
        snprintf(title + length, sizeof title - length, " (%s)", format_percent(ratio).text);
    write_axis_title(page, side, title);
}

static void write_legend(FILE *page, const clustering *clusters) {
    fputs("<ul class=\"legend\">", page);
    if (!clusters)
        fprintf(page,
                "<li>sparse<i class=\"ramp\" style=\"background:linear-gradient(90deg,#%06x,#%06x)"
                "\"></i>dense</li>",
                colour_value(FIRST_SHADE), colour_value(COLOURS - 1));
    for (int i = 0; clusters && i < clusters->named_count; i++)
        fprintf(page, "<li><i style=\"background:#%06x\"></i>%d</li>",
                colour_value(clusters->named[i].colour), clusters->named[i].label);
    if (clusters && clusters->count > clusters->named_count)
        fprintf(page, "<li>and %s more, in pale colours that repeat</li>",
                format_count(clusters->count - clusters->named_count).text);
    fputs("</ul>\n", page);
}

static void write_notes(FILE *page, const scatter_plot *plot) {
    const int64_t columns = plot->embedding->columns;
    const int64_t pinned = plot->shown.pinned;
    if (columns == 1)
        fputs("<p class=\"note\">There is one component; the height only spreads the points.</p>\n",
              page);
    if (columns > 2)
        fprintf(page, "<p class=\"note\">The first 2 of %s components.</p>\n",
                format_count(columns).text);
    if (pinned)
        fprintf(page, "<p class=\"note\">%s far point%s drawn at the edge.</p>\n",
                format_count(pinned).text, pinned == 1 ? " is" : "s are");
}

void write_plot(FILE *page, const scatter_plot *plot) {
    const method how = method_of(plot->embedding);
    const clustering *clusters = plot->clusters;
    fprintf(page, "<figure class=\"card plot\"><h3>%s <span>", how.title);
    if (strcmp(plot->embedding->group, how.stage) != 0) {
        put_name(page, plot->embedding->group);
        fputs(", ", page);
    }
    fputs("by ", page);
    put_name(page, clusters ? clusters->array->group : "density");
    fprintf(
        page,
        "</span></h3>\n<div class=\"chart square\"><img alt=\"%s: a point for each observation\" "
        "src=\"data:image/png;base64,",
        how.title);
    put_base64(page, plot->picture.bytes, plot->picture.size);
    fputs("\">\n<svg><rect class=\"box\" width=\"100%\" height=\"100%\"/>\n", page);
    write_axis(page, plot, BOTTOM);
    if (plot->embedding->columns > 1)
        write_axis(page, plot, LEFT);
    for (int i = 0; clusters && i < clusters->named_count; i++)
        if (plot->marks[i].is_placed)
            fprintf(page, "<text class=\"mark\" x=\"%.2f%%\" y=\"%.2f%%\">%d</text>\n",
                    100 * plot->marks[i].x, 100 * plot->marks[i].y, clusters->named[i].label);
    fputs("</svg></div>\n", page);
    write_legend(page, clusters);
    write_notes(page, plot);
    fputs("</figure>\n", page);
}
