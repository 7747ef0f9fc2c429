#include "report/charts.h"

#include <stdlib.h>

enum {
    MAX_COMPONENTS = 100,
    ROOMY_ROWS = 16, /* a longer table of sizes is set tighter */
};

void cv_write_tick(FILE *page, cv_chart_side side, double along, const char *label, bool is_long) {
    if (side == CV_BOTTOM)
        fprintf(page,
                "<svg x=\"%.2f%%\" y=\"100%%\"><line y2=\"5\"/><text y=\"15\">%s</text></svg>\n",
                100 * along, label);
    else
        fprintf(page,
                "<svg y=\"%.2f%%\"><line x2=\"-5\"/><text class=\"%s\" x=\"%d\">%s</text></svg>\n",
                100 - 100 * along, is_long ? "upright" : "left", is_long ? -15 : -8, label);
}

void cv_write_axis_title(FILE *page, cv_chart_side side, const char *title) {
    fprintf(page, "<text %s>%s</text>\n",
            side == CV_BOTTOM ? "class=\"title\" x=\"50%\" y=\"100%\" dy=\"34\""
                              : "class=\"title upright\" x=\"-47\" y=\"50%\"",
            title);
}

static void write_variance_axes(FILE *page, int64_t shown, double top, double step) {
    char label[32];
    for (int i = 0; i * step <= top; i++) {
        fprintf(page, "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>",
                i ? "rule" : "base", 100 - 100 * i * step / top, 100 - 100 * i * step / top);
        snprintf(label, sizeof label, "%.3g", 100 * i * step);
        cv_write_tick(page, CV_LEFT, i * step / top, label, false);
    }
    const int64_t stride = shown <= 12 ? 1 : (int64_t)cv_tick_step((double)shown);
    for (int64_t number = 1; number <= shown; number++)
        if (number == 1 || number % stride == 0)
            cv_write_tick(page, CV_BOTTOM, ((double)number - 0.5) / (double)shown,
                          cv_html_count(number).text, false);
    cv_write_axis_title(page, CV_BOTTOM, "Principal component");
    cv_write_axis_title(page, CV_LEFT, "Variance (%)");
}

void cv_write_variance(FILE *page, cv_contents *contents, const cv_found_array *array) {
    int64_t count = 0;
    double *ratios = cv_contents_reals(contents, array, CV_VARIANCE_SHARES, &count);
    const int64_t shown = cv_min(count, MAX_COMPONENTS);
    double total = 0;
    double largest = 1e-4;
    for (int64_t i = 0; i < count; i++) {
        ratios[i] = fmin(fmax(ratios[i], 0), 1); /* constant data gives NaN, which becomes 0 */
        total += ratios[i];
        largest = fmax(largest, ratios[i]);
    }
    fprintf(
        page,
        "<figure class=\"card wide\"><h3>%s <span>%s component%s %s of the variance</span></h3>\n"
        "<div class=\"chart bars\"><svg>\n",
        cv_html_name(array->group).text, cv_html_count(count).text,
        count == 1 ? " holds" : "s hold", cv_html_percent(total).text);
    const double top = 1.05 * largest;
    write_variance_axes(page, shown, top, cv_tick_step(top));
    const double pitch = 100 / (double)shown;
    const double width = fmin(0.8 * pitch, 12);
    for (int64_t i = 0; i < shown; i++)
        fprintf(page,
                "<rect x=\"%.2f%%\" y=\"%.2f%%\" width=\"%.2f%%\" height=\"%.2f%%\" fill=\"#%06x\">"
                "<title>PC %d: %s</title></rect>\n",
                pitch * ((double)i + 0.5) - width / 2, 100 - 100 * ratios[i] / top, width,
                100 * ratios[i] / top, cv_colour_rgb(CV_FIRST_HUE), (int)i + 1,
                cv_html_percent(ratios[i]).text);
    fputs("</svg></div>\n", page);
    if (shown < count)
        fprintf(page, "<p class=\"note\">The first %d are drawn.</p>\n", MAX_COMPONENTS);
    fputs("</figure>\n", page);
    free(ratios);
}

static void write_quality(FILE *page, cv_contents *contents, const cv_clustering *clusters,
                          double total_squares) {
    const cv_found_array *array = clusters->array;
    fprintf(page, "<p class=\"note\">%s %s%s", cv_html_count(clusters->count).text,
            array->output->title ? array->output->title : "cluster", cv_plural(clusters->count));
    const cv_past_call *writer = cv_find_writer(&contents->history, array->group);
    const json_t *resolution = writer ? json_object_get(writer->parameters, "resolution") : NULL;
    if (json_is_number(resolution))
        fprintf(page, " at resolution %g", json_number_value(resolution));
    const cv_output *figure = cv_output_of_kind(array->stage, CV_QUALITY);
    const double quality = cv_contents_scalar(contents, array, CV_QUALITY);
    if (figure && isfinite(quality))
        fprintf(page, " · %s %.4f", figure->title ? figure->title : figure->name, quality);
    if (isfinite(total_squares))
        fprintf(page, " · within-cluster sum of squares %s", cv_html_real(total_squares).text);
    fputs("</p>\n", page);
}

static void write_size(FILE *page, int64_t size, int64_t rows) {
    fprintf(page, "<td>%s</td><td>%s</td>", cv_html_count(size).text,
            cv_html_percent((double)size / (double)rows).text);
}

void cv_write_sizes(FILE *page, cv_contents *contents, const cv_clustering *clusters) {
    const cv_listed_cluster *end = clusters->listed + clusters->listed_count;
    int64_t square_count = 0;
    double *squares =
        cv_contents_reals(contents, clusters->array, CV_CLUSTER_SQUARES, &square_count);
    const double total_squares = cv_contents_scalar(contents, clusters->array, CV_TOTAL_SQUARES);
    const bool has_squares = isfinite(total_squares);
    int64_t other_rows = contents->rows;
    int64_t largest = 1;
    for (const cv_listed_cluster *cluster = clusters->listed; cluster < end; cluster++)
        largest = cv_max(largest, cluster->size);
    fprintf(page, "<div class=\"card sizes\"><h3>Cluster sizes <span>%s</span></h3>\n",
            cv_html_name(clusters->array->group).text);
    write_quality(page, contents, clusters, total_squares);
    fprintf(page,
            "<div class=\"scroll\"><table%s><tr><th>Cluster</th><th></th><th>Size</th>"
            "<th>Share</th>%s</tr>\n",
            clusters->listed_count > ROOMY_ROWS ? " class=\"many\"" : "",
            has_squares ? "<th>Within SS</th>" : "");
    for (const cv_listed_cluster *cluster = clusters->listed; cluster < end; cluster++) {
        fprintf(page,
                "<tr><td>%d</td><td class=\"bar\"><i style=\"width:%.1f%%;background:#%06x\"></i>"
                "</td>",
                cluster->label, 100 * (double)cluster->size / (double)largest,
                cv_colour_rgb(cluster->colour));
        write_size(page, cluster->size, contents->rows);
        other_rows -= cluster->size;
        const int64_t place = cluster->label - contents->index_base;
        if (has_squares)
            fprintf(page, "<td>%s</td>",
                    cv_html_real(place < square_count ? squares[place] : NAN).text);
        fputs("</tr>\n", page);
    }
    if (other_rows) {
        fprintf(page, "<tr><td colspan=\"2\">%s more, none larger</td>",
                cv_html_count(clusters->count - clusters->listed_count).text);
        write_size(page, other_rows, contents->rows);
        fputs("</tr>\n", page);
    }
    fputs("</table></div></div>\n", page);
    free(squares);
}
