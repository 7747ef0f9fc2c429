#include "report/page.h"

#include <stdlib.h>

#include "report/assets.h"
#include "report/chart_data.h"
#include "report/methods.h"
#include "report/runs.h"

/* With the budgets for the pictures and the runs, these keep all but the charts' data under 5 MB.
 */
enum {
    MAX_PAGE = 9990000, /* bytes, which leaves room for the last warnings and lines */
    MAX_CHART_LAYOUTS = 3,
    MAX_EMBEDDINGS = 6,
    MAX_CLUSTERINGS = 12,
    MAX_VARIANCES = 4,
    MAX_NAMED_OMISSIONS = 10,
};

typedef struct {
    FILE *page;
    cv_contents contents;
    const cv_report_options *options;
    cv_chart_data charts;
    bool has_charts;             /* and so a script */
    cv_found_arrays embeddings;  /* the latest of those in `contents`, which the page shows */
    cv_found_arrays clusterings; /* likewise */
    cv_clustering clusters[MAX_CLUSTERINGS];
    int main_clustering; /* the one whose markers the page has, or else the latest */
    int colourings;      /* one for each clustering, or just density */
    cv_scatter_plot plots[CV_MAX_PLOTS]; /* by embedding, then by colouring */
} report;

static cv_status draw_everything(report *made) {
    cv_contents *contents = &made->contents;
    made->embeddings = cv_latest_arrays(contents->embeddings, MAX_EMBEDDINGS);
    const int embeddings = made->embeddings.count;
    made->clusterings = cv_latest_arrays(
        contents->clusterings, cv_min(MAX_CLUSTERINGS, CV_MAX_PLOTS / cv_max(embeddings, 1)));
    made->colourings = (int)cv_max(made->clusterings.count, 1);
    for (int i = 0; i < made->clusterings.count && !contents->error->status; i++)
        cv_read_clustering(contents, &made->clusterings.items[i], &made->clusters[i]);
    for (int i = 0; i < embeddings && !contents->error->status; i++) {
        cv_scatter_plot *plots = made->plots + i * made->colourings;
        for (int k = 0; k < made->colourings; k++) {
            plots[k].embedding = &made->embeddings.items[i];
            plots[k].clusters = made->clusterings.count ? &made->clusters[k] : NULL;
        }
        cv_draw_plots(contents, plots, made->colourings,
                      CV_PICTURE_BUDGET / (embeddings * made->colourings));
    }
    return contents->error->status;
}

static bool has_list(const report *made, const char *key) {
    return json_array_size(json_object_get(made->charts.root, key)) > 0;
}

static cv_status gather_charts(report *made) {
    static const char *const parts[] = {"warnings",    "checks", "mixing",
                                        "annotations", "genes",  "makeUp"};
    cv_contents *contents = &made->contents;
    cv_chart_data *data = &made->charts;
    json_t *palette = json_array();
    for (int i = 0; i < CV_HUES; i++)
        json_array_append_new(palette, json_sprintf("#%06x", cv_colour_rgb(CV_FIRST_HUE + i)));
    *data = (cv_chart_data){contents, made->options, .samples = "", .clusters = ""};
    data->root = cv_json_in(
        &contents->arena,
        json_pack(
            "{s:I, s:O?, s:i, s:s, s:o, s:[]}", "rows", (json_int_t)contents->rows, "rowsRead",
            json_array_get(json_object_get(contents->history.first_input, "shape"), 0), "indexBase",
            contents->index_base, "noun", cv_is_about_cells(&contents->history) ? "cells" : "rows",
            "palette", palette, "warnings"));
    for (int i = made->embeddings.count - 1; i >= 0 && data->layout_count < MAX_CHART_LAYOUTS; i--)
        data->layouts[data->layout_count++] = &made->plots[i * made->colourings];
    cv_add_checks(data);
    cv_add_mixing(data);
    cv_add_genes(data);
    cv_add_colourings(data);
    made->main_clustering = made->colourings - 1;
    for (int i = 0; i < made->clusterings.count; i++)
        if (strcmp(cv_annotation_name(contents, &made->clusterings.items[i]), data->clusters) == 0)
            made->main_clustering = i;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        made->has_charts |= has_list(made, parts[i]);
    return contents->error->status;
}

/* The last part of the path, which for a folder may end in a slash. */
static const char *short_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (path[0] == '/' && path[1] && path[1] != '/')
            name = path + 1;
    return strcmp(name, "-") == 0 ? "Standard input" : name;
}

static void write_head(FILE *page, const char *name, bool has_script) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'",
          page);
    fprintf(page, "%s\">\n<title>", has_script ? "; script-src 'unsafe-inline'" : "");
    cv_html_text(page, name, 100);
    fprintf(page, " · cudaverse report</title>\n<style>\n%s</style></head><body>\n<h1>%s</h1>\n",
            CV_PAGE_STYLE, cv_html_name(name).text);
}

static void write_dimension(FILE *page, const char *noun, int64_t count, const json_t *in_input) {
    fprintf(page, "<div><dt>%s%s", noun, cv_plural(count));
    if (json_integer_value(in_input) > count)
        fprintf(page, ", of %s read", cv_html_count(json_integer_value(in_input)).text);
    fprintf(page, "</dt><dd>%s</dd></div>\n", cv_html_count(count).text);
}

static void write_summary(const report *made, const cv_history *history) {
    FILE *page = made->page;
    const cv_run_totals totals = cv_total_runs(history->provenance);
    const json_t *shape = json_object_get(history->first_input, "shape");
    fprintf(page, "<p class=\"note\">Read as %s, %s</p>\n<dl>",
            cv_recorded_name(history->first_input, "format").text,
            cv_recorded_size(history->first_input, "bytes").text);
    const bool is_study = has_list(made, "checks") || has_list(made, "genes");
    write_dimension(page, is_study ? "cell" : "observation", made->contents.rows,
                    json_array_get(shape, 0));
    write_dimension(page, is_study ? "gene" : "feature", made->contents.features,
                    json_array_get(shape, 1));
    if (made->clusterings.count) {
        const cv_clustering *shown = &made->clusters[made->main_clustering];
        fprintf(page, "<div><dt>cluster%s in %s</dt><dd>%s</dd></div>\n", cv_plural(shown->count),
                cv_html_name(shown->array->group).text, cv_html_count(shown->count).text);
    }
    fprintf(page, "<div><dt>in %s stage%s, on %s%s</dt><dd>%s</dd></div></dl>\n",
            cv_html_count(history->count).text, cv_plural(history->count),
            totals.gpu && totals.used_cpu ? "the CPU and " : "",
            cv_html_name(totals.gpu ? totals.gpu : "the CPU").text,
            cv_html_duration(totals.stage_seconds).text);
    if (totals.warnings)
        fprintf(page, "<p class=\"warning\">See %s warning%s under Stages.</p>\n",
                cv_html_count(totals.warnings).text, cv_plural(totals.warnings));
}

static void write_omissions(report *made, const char *noun, cv_found_arrays all,
                            cv_found_arrays shown) {
    FILE *page = made->page;
    const int count = all.count - shown.count;
    if (count == 0)
        return;
    made->options->warn(cv_arena_format(&made->contents.arena,
                                        "the page leaves out the first %d of %d %ss, to stay small",
                                        count, all.count, noun));
    fprintf(page, "<p class=\"warning\">Left out to keep the page small: %s earlier %s%s (",
            cv_html_count(count).text, noun, cv_plural(count));
    for (int i = 0; i < cv_min(count, MAX_NAMED_OMISSIONS); i++)
        fprintf(page, "%s%s", i ? ", " : "", cv_html_name(all.items[i].group).text);
    fprintf(page, "%s).</p>\n", count > MAX_NAMED_OMISSIONS ? ", …" : "");
}

static void write_changes(report *made) {
    const char *changed = made->contents.dataset.changed;
    if (!changed)
        return;
    made->options->warn(
        cv_arena_format(&made->contents.arena,
                        "the page leaves out %s, which another program has changed or "
                        "removed since cudaverse wrote the file",
                        changed));
    fprintf(made->page, "<p class=\"warning\">Left out, as changed or removed since: %s.</p>\n",
            cv_html_name(changed).text);
}

static void write_colouring(report *made, int colouring) {
    FILE *page = made->page;
    if (made->colourings > 1)
        fprintf(page,
                "<input type=\"radio\" name=\"clustering\" id=\"tab%d\"%s>"
                "<label for=\"tab%d\">%s</label>",
                colouring, colouring == made->main_clustering ? " checked" : "", colouring,
                cv_html_name(made->clusterings.items[colouring].group).text);
    fputs("<div class=\"cards\">\n", page);
    for (int i = 0; i < made->embeddings.count; i++)
        cv_write_plot(page, &made->plots[i * made->colourings + colouring]);
    if (made->clusterings.count)
        cv_write_sizes(page, &made->contents, &made->clusters[colouring]);
    fputs("</div>\n", page);
}

static bool makes_coordinates(const cv_stage *stage) {
    return cv_output_of_kind(stage, CV_LAYOUT) || cv_output_of_kind(stage, CV_SCORES);
}

static void open_section(FILE *page, const char *id, const char *topic, const char *question) {
    fprintf(page, "<section id=\"%s\"><h2><small>%s</small> %s</h2>\n", id, topic, question);
}

static void write_clusters(report *made) {
    FILE *page = made->page;
    if (made->clusterings.count || has_list(made, "genes"))
        open_section(page, "clusters", "Clusters", "What is each cluster?");
    else
        open_section(page, "clusters", "Observations", "How do they lie?");
    write_omissions(made, "embedding", made->contents.embeddings, made->embeddings);
    write_omissions(made, "clustering", made->contents.clusterings, made->clusterings);
    fprintf(page, "<div%s>\n", made->colourings > 1 ? " class=\"tabs\"" : "");
    for (int i = 0; i < made->colourings; i++)
        write_colouring(made, i);
    fputs("</div>\n", page);
    if (!made->embeddings.count)
        fprintf(
            page,
            "<p class=\"note\">This result has no coordinates to plot; add %s to the chain.</p>\n",
            cv_stage_names(makes_coordinates, "or", &made->contents.arena));
}

static void write_page(report *made) {
    FILE *page = made->page;
    cv_contents *contents = &made->contents;
    write_head(page, short_name(cv_recorded_text(contents->history.first_input, "path")),
               made->has_charts);
    write_summary(made, &contents->history);
    write_changes(made);
    if (made->has_charts)
        fputs("<noscript><p class=\"warning\">The charts of samples, annotations and genes need "
              "JavaScript; open this file in a browser that runs it.</p></noscript>\n",
              page);
    write_clusters(made);
    fputs("</section>\n", page);
    open_section(page, "methods", "Methods", "How was it made?");
    cv_write_methods(page, &contents->history, &contents->arena);
    const cv_found_arrays variances = cv_latest_arrays(contents->variances, MAX_VARIANCES);
    if (variances.count) {
        fputs("<h3 class=\"part\">Variance per component</h3>\n", page);
        write_omissions(made, "PCA", contents->variances, variances);
        fputs("<div class=\"cards\">\n", page);
        for (int i = 0; i < variances.count; i++)
            cv_write_variance(page, contents, &variances.items[i]);
        fputs("</div>\n", page);
    }
    fputs("<h3 class=\"part\">Stages</h3>\n", page);
    cv_write_runs(page, contents->history.provenance, contents->error);
    fputs("</section>\n<footer>Made by cudaverse report " CV_VERSION "</footer>\n", page);
    if (made->has_charts)
        cv_write_chart_data(page, &made->charts, MAX_PAGE - ftell(page));
    fputs("</body></html>\n", page);
}

cv_status cv_write_report(const char *result_path, const cv_report_options *options, FILE *page,
                          cv_error *error) {
    report made = {.page = page, .options = options};
    if (!cv_contents_open(result_path, options->genes, &made.contents, error) &&
        !draw_everything(&made) && !gather_charts(&made))
        write_page(&made);
    for (int i = 0; i < CV_MAX_PLOTS; i++) {
        free(made.plots[i].picture.bytes);
        free(made.plots[i].points);
    }
    cv_contents_close(&made.contents);
    return error->status;
}
