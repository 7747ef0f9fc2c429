#include "report/charts.h"

#include <stdlib.h>

#include "report/frame.h"
#include "report/history.h"
#include "report/html.h"

enum {
    MAX_COMPONENTS = 100,
    ROOMY_ROWS = 16, /* a longer table of sizes is set tighter */
};

void write_tick(FILE *page, chart_side side, double along, const char *label, bool is_long) {
    if (side == BOTTOM)
        fprintf(page,
                "<svg x=\"%.2f%%\" y=\"100%%\"><line y2=\"5\"/><text y=\"15\">%s</text></svg>\n",
                100 * along, label);
    else
        fprintf(page,
                "<svg y=\"%.2f%%\"><line x2=\"-5\"/><text class=\"%s\" x=\"%d\">%s</text></svg>\n",
                100 - 100 * along, is_long ? "upright" : "left", is_long ? -15 : -8, label);
}

void write_axis_title(FILE *page, chart_side side, const char *title) {
    fprintf(page, "<text %s>%s</text>\n",
            side == BOTTOM ? "class=\"title\" x=\"50%\" y=\"100%\" dy=\"34\""
                           : "class=\"title upright\" x=\"-47\" y=\"50%\"",
            title);
}

static void write_variance_axes(FILE *page, int64_t shown, double top, double step) {
    char label[32];
    for (int i = 0; i * step <= top; i++) {
        fprintf(page, "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>",
                i ? "rule" : "base", 100 - 100 * i * step / top, 100 - 100 * i * step / top);
        snprintf(label, sizeof label, "%.3g", 100 * i * step);
        write_tick(page, LEFT, i * step / top, label, false);
    }
    const int64_t stride = shown <= 12 ? 1 : (int64_t)tick_step((double)shown);
    for (int64_t number = 1; number <= shown; number++)
        if (number == 1 || number % stride == 0)
            write_tick(page, BOTTOM, ((double)number - 0.5) / (double)shown,
                       format_count(number).text, false);
    write_axis_title(page, BOTTOM, "Principal component");
    write_axis_title(page, LEFT, "Variance (%)");
}

void write_variance(FILE *page, result_contents *contents, const found_array *array) {
    int64_t count = 0;
    double *ratios = read_reals(contents, array->group, array->name, &count);
    const int64_t shown = cv_min(count, MAX_COMPONENTS);
    double total = 0;
    double largest = 1e-4;
    for (int64_t i = 0; i < count; i++) {
        ratios[i] = fmin(fmax(ratios[i], 0), 1); /* and NaN, of no variance at all, becomes 0 */
        total += ratios[i];
        largest = fmax(largest, ratios[i]);
    }
    fputs("<figure class=\"card wide\"><h3>", page);
    put_name(page, array->group);
    fprintf(page,
            " <span>%s component%s %s of the variance</span></h3>\n"
            "<div class=\"chart bars\"><svg>\n",
            format_count(count).text, count == 1 ? " holds" : "s hold", format_percent(total).text);
    const double top = 1.05 * largest;
    write_variance_axes(page, shown, top, tick_step(top));
    const double pitch = 100 / (double)shown;
    const double width = fmin(0.8 * pitch, 12);
    for (int64_t i = 0; i < shown; i++)
        fprintf(page,
                "<rect x=\"%.2f%%\" y=\"%.2f%%\" width=\"%.2f%%\" height=\"%.2f%%\" fill=\"#%06x\">"
                "<title>PC %d: %s</title></rect>\n",
                pitch * ((double)i + 0.5) - width / 2, 100 - 100 * ratios[i] / top, width,
                100 * ratios[i] / top, colour_value(FIRST_HUE), (int)i + 1,
                format_percent(ratios[i]).text);
    fputs("</svg></div>\n", page);
    if (shown < count)
        fprintf(page, "<p class=\"note\">The first %d are drawn.</p>\n", MAX_COMPONENTS);
    fputs("</figure>\n", page);
    free(ratios);
}

static void write_quality(FILE *page, const result_contents *contents, const clustering *clusters) {
    const json_t *stage = find_stage_record(contents->provenance, clusters->array->group);
    const json_t *resolution = json_object_get(json_object_get(stage, "parameters"), "resolution");
    fprintf(page, "<p class=\"note\">%s %s%s", format_count(clusters->count).text,
            strcmp(clusters->array->name, "label") == 0 ? "transferred label" : "cluster",
            plural(clusters->count));
    if (json_is_number(resolution))
        fprintf(page, " at resolution %g", json_number_value(resolution));
    if (isfinite(clusters->modularity))
        fprintf(page, " · modularity %.4f", clusters->modularity);
    if (isfinite(clusters->within_squares))
        fprintf(page, " · within-cluster sum of squares %s",
                format_real(clusters->within_squares).text);
    fputs("</p>\n", page);
}

static void write_size(FILE *page, int64_t size, int64_t rows) {
    fprintf(page, "<td>%s</td><td>%s</td>", format_count(size).text,
            format_percent((double)size / (double)rows).text);
}

void write_sizes(FILE *page, const result_contents *contents, const clustering *clusters) {
    const named_cluster *end = clusters->named + clusters->named_count;
    const bool has_squares = isfinite(clusters->within_squares);
    int64_t largest = 1;
    for (const named_cluster *cluster = clusters->named; cluster < end; cluster++)
        largest = cv_max(largest, cluster->size);
    fputs("<div class=\"card sizes\"><h3>Cluster sizes <span>", page);
    put_name(page, clusters->array->group);
    fputs("</span></h3>\n", page);
    write_quality(page, contents, clusters);
    fprintf(page,
            "<div class=\"scroll\"><table%s><tr><th>Cluster</th><th></th><th>Size</th>"
            "<th>Share</th>%s</tr>\n",
            clusters->named_count > ROOMY_ROWS ? " class=\"many\"" : "",
            has_squares ? "<th>Within SS</th>" : "");
    for (const named_cluster *cluster = clusters->named; cluster < end; cluster++) {
        fprintf(page,
                "<tr><td>%d</td><td class=\"bar\"><i style=\"width:%.1f%%;background:#%06x\"></i>"
                "</td>",
                cluster->label, 100 * (double)cluster->size / (double)largest,
                colour_value(cluster->colour));
        write_size(page, cluster->size, contents->rows);
        if (has_squares)
            fprintf(page, "<td>%s</td>", format_real(cluster->within_squares).text);
        fputs("</tr>\n", page);
    }
    if (clusters->unnamed_rows) {
        fprintf(page, "<tr><td colspan=\"2\">%s more, none larger</td>",
                format_count(clusters->count - clusters->named_count).text);
        write_size(page, clusters->unnamed_rows, contents->rows);
        fputs("</tr>\n", page);
    }
    fputs("</table></div></div>\n", page);
}
