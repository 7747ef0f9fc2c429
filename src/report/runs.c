#include "report/runs.h"

#include <stdlib.h>

#include "report/shell_line.h"

enum {
    RUNS_BUDGET = 300000, /* bytes of HTML for all the runs */
    MANY_INPUTS = 10,     /* more are folded away */
    MAX_REMARK = 1000,    /* bytes of a warning, or of a stage's parameters */
};

typedef struct {
    FILE *page;
    long end;         /* the position in the page past which nothing new begins */
    int64_t left_out; /* stages */
    cv_error *error;
} runs_writer;

cv_html_snippet cv_recorded_name(const json_t *record, const char *key) {
    return cv_html_name(cv_recorded_text(record, key));
}

cv_run_totals cv_total_runs(const json_t *run) {
    cv_run_totals summary = {0};
    for (; run; run = cv_run_behind(run, 0)) {
        const json_t *gpu = json_object_get(run, "gpu");
        summary.used_cpu |= !json_is_object(gpu);
        if (json_is_object(gpu) && !summary.gpu)
            summary.gpu = cv_recorded_text(gpu, "name");
        const json_t *stages = json_object_get(run, "stages");
        for (size_t i = 0; i < json_array_size(stages); i++) {
            const json_t *stage = json_array_get(stages, i);
            summary.stage_seconds += cv_number_at(stage, "seconds");
            summary.warnings += json_is_string(json_object_get(stage, "warning"));
        }
    }
    return summary;
}

/* `text` is NULL if memory ran out while it was made. */
static void put_and_free(FILE *page, char *text, size_t limit, cv_error *error) {
    if (text)
        cv_html_text(page, text, limit);
    else
        cv_fail_allocating(error);
    free(text);
}

static void write_command(FILE *page, const json_t *words, cv_error *error) {
    cv_text_buffer line = {0};
    cv_put_text(&line, "cudaverse");
    for (size_t i = 1; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        cv_put_shell_word(&line, word ? word : "?");
    }
    if (line.failed)
        cv_fail_allocating(error);
    fputs("<pre>", page);
    put_and_free(page, line.bytes, CV_MAX_HTML_TEXT, error);
    fputs("</pre>\n", page);
}

static void write_input(FILE *page, const json_t *input) {
    const json_t *shape = json_object_get(input, "shape");
    fprintf(page, "<p class=\"note\">%s %s: %s", cv_recorded_name(input, "role").text,
            cv_recorded_name(input, "path").text, cv_recorded_name(input, "format").text);
    if (json_is_array(shape))
        fprintf(page, ", %s × %s", cv_html_count(json_integer_value(json_array_get(shape, 0))).text,
                cv_html_count(json_integer_value(json_array_get(shape, 1))).text);
    fprintf(page, ", %s</p>\n", cv_recorded_size(input, "bytes").text);
}

/* Leaves out the parameters that are null or false. */
static void write_parameters(FILE *page, json_t *parameters, cv_error *error) {
    json_t *set = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(parameters, key, value) {
        if (!json_is_null(value) && !json_is_false(value))
            json_object_set(set, key, value);
    }
    put_and_free(page, cv_json_plain(set), MAX_REMARK, error);
    json_decref(set);
}

static void write_stage(FILE *page, const json_t *stage, double longest, cv_error *error) {
    const char *name = cv_recorded_text(stage, "stage");
    const char *group = json_string_value(json_object_get(stage, "group"));
    fprintf(page, "<tr><td><b>%s</b> ", cv_html_name(name).text);
    if (group && strcmp(group, name) != 0)
        fputs(cv_html_name(group).text, page);
    fprintf(page,
            "</td><td>%s</td><td>%s</td><td class=\"bar\"><i "
            "style=\"width:%.1f%%\"></i></td><td>%s</td>"
            "<td>%s</td><td class=\"words\">",
            cv_recorded_name(stage, "device").text,
            cv_html_duration(cv_number_at(stage, "seconds")).text,
            100 * fmax(cv_number_at(stage, "seconds"), 0) / longest,
            cv_recorded_size(stage, "bytes_to_device").text,
            cv_recorded_size(stage, "bytes_to_host").text);
    write_parameters(page, json_object_get(stage, "parameters"), error);
    fputs("</td></tr>\n", page);
}

static void write_warning(FILE *page, const json_t *stage) {
    const char *warning = json_string_value(json_object_get(stage, "warning"));
    if (!warning)
        return;
    fprintf(page, "<p class=\"warning\">Warning from %s: ", cv_recorded_name(stage, "stage").text);
    cv_html_text(page, warning, MAX_REMARK);
    fputs("</p>\n", page);
}

static void write_run_heading(FILE *page, const json_t *run) {
    const json_t *gpu = json_object_get(run, "gpu");
    const json_t *first = json_array_get(json_object_get(run, "stages"), 0);
    fprintf(page, "<h3>%s on %s <span>%s</span></h3>\n",
            cv_html_duration(cv_number_at(run, "seconds")).text,
            cv_html_name(json_is_object(gpu) ? cv_recorded_text(gpu, "name") : "the CPU").text,
            cv_recorded_name(run, "started").text);
    fprintf(page,
            "<p class=\"note\">cudaverse %s · seed %" JSON_INTEGER_FORMAT
            " · peak memory %s on the host",
            cv_recorded_name(run, "version").text, json_integer_value(json_object_get(run, "seed")),
            cv_recorded_size(run, "peak_host_bytes").text);
    if (json_is_object(gpu))
        fprintf(page, " and %s on the GPU", cv_recorded_size(run, "peak_device_bytes").text);
    if (json_is_true(json_object_get(first, "fallback")))
        fprintf(page, " · no GPU was usable: %s", cv_recorded_name(first, "selection_reason").text);
    fputs("</p>\n", page);
}

static bool has_room(const runs_writer *writer) {
    return ftell(writer->page) < writer->end;
}

static void write_inputs(const runs_writer *writer, const json_t *inputs) {
    const size_t count = json_array_size(inputs);
    if (count > MANY_INPUTS)
        fprintf(writer->page, "<details><summary>%zu inputs</summary>\n", count);
    for (size_t i = 0; i < count && has_room(writer); i++)
        write_input(writer->page, json_array_get(inputs, i));
    fputs(count > MANY_INPUTS ? "</details>\n" : "", writer->page);
}

static void write_run(runs_writer *writer, const json_t *run) {
    FILE *page = writer->page;
    if (cv_run_behind(run, 0))
        write_run(writer, cv_run_behind(run, 0));
    const json_t *stages = json_object_get(run, "stages");
    const size_t count = json_array_size(stages);
    writer->left_out += (int64_t)count;
    if (!has_room(writer))
        return;
    fputs("<div class=\"card run\">", page);
    write_run_heading(page, run);
    write_command(page, json_object_get(run, "command"), writer->error);
    if (json_object_get(run, "expansion"))
        write_command(page, json_object_get(run, "expansion"), writer->error);
    write_inputs(writer, json_object_get(run, "inputs"));
    double longest = 1e-6;
    for (size_t i = 0; i < count && has_room(writer); i++) {
        longest = fmax(longest, cv_number_at(json_array_get(stages, i), "seconds"));
        write_warning(page, json_array_get(stages, i));
    }
    fputs("<div class=\"scroll\"><table class=\"stages\"><tr><th>Stage</th><th>Device</th>"
          "<th>Time</th><th class=\"bar\"></th><th>To device</th><th>To host</th>"
          "<th class=\"words\">Parameters</th></tr>\n",
          page);
    for (size_t i = 0; i < count && has_room(writer); i++, writer->left_out--)
        write_stage(page, json_array_get(stages, i), longest, writer->error);
    fputs("</table></div></div>\n", page);
}

void cv_write_runs(FILE *page, const json_t *run, cv_error *error) {
    runs_writer writer = {.page = page, .end = ftell(page) + RUNS_BUDGET, .error = error};
    write_run(&writer, run);
    if (writer.left_out)
        fprintf(page,
                "<p class=\"warning\">Left out to keep the page small: the last %s stage%s, which "
                "'cudaverse provenance' shows.</p>\n",
                cv_html_count(writer.left_out).text, cv_plural(writer.left_out));
}
