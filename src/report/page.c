#include "report/page.h"

#include <stdlib.h>

#include "base/host_memory.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "report/charts.h"
#include "report/history.h"
#include "report/html.h"
#include "report/scatter.h"

/* With the budgets for the pictures and the history, these keep any page under 5 MB. */
enum {
    MAX_EMBEDDINGS = 6,
    MAX_CLUSTERINGS = 12,
    MAX_VARIANCES = 4,
    MAX_NAMED_OMISSIONS = 10,
};

typedef struct {
    FILE *page;
    result_contents contents;
    array_list embeddings; /* these two are views of the latest in `contents` */
    array_list clusterings;
    clustering clusters[MAX_CLUSTERINGS];
    int colourings;                /* one for each clustering, or just density */
    scatter_plot plots[MAX_PLOTS]; /* by embedding, then by colouring */
} report;

static array_list latest(array_list all, int64_t most) {
    const int count = (int)cv_min(all.count, most);
    return (array_list){all.items + all.count - count, count};
}

static cv_status draw_everything(report *made) {
    result_contents *contents = &made->contents;
    made->embeddings = latest(contents->embeddings, MAX_EMBEDDINGS);
    const int embeddings = made->embeddings.count;
    made->clusterings =
        latest(contents->clusterings, cv_min(MAX_CLUSTERINGS, MAX_PLOTS / cv_max(embeddings, 1)));
    made->colourings = (int)cv_max(made->clusterings.count, 1);
    for (int i = 0; i < made->clusterings.count && !contents->error->status; i++)
        read_clustering(contents, &made->clusterings.items[i], &made->clusters[i]);
    for (int i = 0; i < embeddings && !contents->error->status; i++) {
        scatter_plot *plots = made->plots + i * made->colourings;
        for (int k = 0; k < made->colourings; k++) {
            plots[k].embedding = &made->embeddings.items[i];
            plots[k].clusters = made->clusterings.count ? &made->clusters[k] : NULL;
        }
        draw_plots(contents, plots, made->colourings,
                   PICTURE_BUDGET / (embeddings * made->colourings));
    }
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

static void write_head(FILE *page, const char *name) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n<title>",
          page);
    put_text(page, name, 100);
    fprintf(page, " · cudaverse report</title>\n<style>\n%s</style></head><body>\n<h1>",
            page_style);
    put_name(page, name);
    fputs("</h1>\n", page);
}

static void write_side(FILE *page, const char *noun, int64_t count, const json_t *in_input) {
    fprintf(page, "<div><dt>%s%s", noun, plural(count));
    if (json_integer_value(in_input) > count)
        fprintf(page, ", of %s read", format_count(json_integer_value(in_input)).text);
    fprintf(page, "</dt><dd>%s</dd></div>\n", format_count(count).text);
}

static void write_summary(const report *made, const history_summary *history) {
    FILE *page = made->page;
    const json_t *shape = json_object_get(history->input, "shape");
    fputs("<p class=\"note\">Read as ", page);
    put_name(page, recorded_text(history->input, "format"));
    fprintf(page, ", %s</p>\n<dl>",
            cv_binary_amount(json_integer_value(json_object_get(history->input, "bytes"))).text);
    write_side(page, "observation", made->contents.rows, json_array_get(shape, 0));
    write_side(page, "feature", made->contents.features, json_array_get(shape, 1));
    if (made->clusterings.count) {
        const clustering *last = &made->clusters[made->clusterings.count - 1];
        fprintf(page, "<div><dt>cluster%s in ", plural(last->count));
        put_name(page, last->array->group);
        fprintf(page, "</dt><dd>%s</dd></div>\n", format_count(last->count).text);
    }
    fprintf(page, "<div><dt>in %s stage%s, on %s", format_count(history->stages).text,
            plural(history->stages), history->gpu && history->used_cpu ? "the CPU and " : "");
    put_name(page, history->gpu ? history->gpu : "the CPU");
    fprintf(page, "</dt><dd>%s</dd></div></dl>\n", format_duration(history->stage_seconds).text);
    if (history->warnings)
        fprintf(page, "<p class=\"warning\">See %s warning%s under Stages.</p>\n",
                format_count(history->warnings).text, plural(history->warnings));
}

static void write_omissions(FILE *page, const char *noun, array_list all, array_list shown) {
    const int count = all.count - shown.count;
    if (count == 0)
        return;
    print_warning("the page leaves out the first %d of %d %ss, to stay under 5 MB", count,
                  all.count, noun);
    fprintf(page, "<p class=\"warning\">Left out to keep the page small: %s earlier %s%s (",
            format_count(count).text, noun, plural(count));
    for (int i = 0; i < cv_min(count, MAX_NAMED_OMISSIONS); i++) {
        fputs(i ? ", " : "", page);
        put_name(page, all.items[i].group);
    }
    fprintf(page, "%s).</p>\n", count > MAX_NAMED_OMISSIONS ? ", …" : "");
}

static void write_colouring(const report *made, int colouring) {
    FILE *page = made->page;
    if (made->colourings > 1) {
        fprintf(page,
                "<input type=\"radio\" name=\"clustering\" id=\"tab%d\"%s><label for=\"tab%d\">",
                colouring, colouring == made->colourings - 1 ? " checked" : "", colouring);
        put_name(page, made->clusterings.items[colouring].group);
        fputs("</label>", page);
    }
    fputs("<div class=\"cards\">\n", page);
    for (int i = 0; i < made->embeddings.count; i++)
        write_plot(page, &made->plots[i * made->colourings + colouring]);
    if (made->clusterings.count)
        write_sizes(page, &made->contents, &made->clusters[colouring]);
    fputs("</div>\n", page);
}

static void write_clusters(const report *made) {
    FILE *page = made->page;
    fprintf(page, "<h2>%s</h2>\n", made->clusterings.count ? "Clusters" : "Observations");
    write_omissions(page, "embedding", made->contents.embeddings, made->embeddings);
    write_omissions(page, "clustering", made->contents.clusterings, made->clusterings);
    fprintf(page, "<div%s>\n", made->colourings > 1 ? " class=\"tabs\"" : "");
    for (int i = 0; i < made->colourings; i++)
        write_colouring(made, i);
    fputs("</div>\n", page);
    if (!made->embeddings.count)
        fputs("<p class=\"note\">This result has no coordinates to plot; add pca, umap, tsne or "
              "diffmap to the chain.</p>\n",
              page);
}

static void write_page(report *made) {
    FILE *page = made->page;
    result_contents *contents = &made->contents;
    const history_summary history = summarize_history(contents->provenance);
    write_head(page, short_name(recorded_text(history.input, "path")));
    write_summary(made, &history);
    write_clusters(made);
    const array_list variances = latest(contents->variances, MAX_VARIANCES);
    if (variances.count) {
        fputs("<h2>Variance per component</h2>\n", page);
        write_omissions(page, "PCA", contents->variances, variances);
        fputs("<div class=\"cards\">\n", page);
        for (int i = 0; i < variances.count; i++)
            write_variance(page, contents, &variances.items[i]);
        fputs("</div>\n", page);
    }
    fputs("<h2>Stages</h2>\n", page);
    write_history(page, contents->provenance);
    fputs("<footer>Made by cudaverse report " CV_VERSION "</footer>\n</body></html>\n", page);
}

cv_status write_report(const char *result_path, FILE *page, cv_error *error) {
    report *made = allocate_zeroed(sizeof *made);
    made->page = page;
    if (!open_contents(result_path, &made->contents, error) && !draw_everything(made))
        write_page(made);
    for (int i = 0; i < MAX_PLOTS; i++)
        free(made->plots[i].picture.bytes);
    for (int i = 0; i < MAX_CLUSTERINGS; i++)
        free(made->clusters[i].colours);
    close_contents(&made->contents);
    free(made);
    return error->status;
}
