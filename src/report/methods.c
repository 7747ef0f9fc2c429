#include "report/methods.h"

#include <ctype.h>
#include <stdlib.h>

#include "report/html.h"

enum {
    MAX_PARAGRAPH = 50000, /* bytes of HTML, past which no sentence begins */
    MAX_REFERENCES = 64,
};

typedef struct {
    const cv_history *history;
    const cv_past_call *past;
    const cv_past_call *introduced; /* the last call before which the version and seed are given */
    bool has_cells;
    const char *references[MAX_REFERENCES];
    int reference_count;
    cv_arena *arena;
} paragraph;

bool cv_is_about_cells(const cv_history *history) {
    for (int i = 0; i < history->count; i++)
        if (history->calls[i].call.stage && history->calls[i].call.stage->expects)
            return true;
    return false;
}

bool cv_may_change_rows(const cv_past_call *first, const cv_past_call *end) {
    for (; first < end; first++)
        if (first->call.stage && cv_changes_rows(&first->call))
            return true;
    return false;
}

static const char *spell(const json_t *value, cv_arena *arena) {
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return cv_arena_format(arena, "%s", cv_html_count(json_integer_value(value)).text);
    if (json_is_number(value))
        return cv_arena_format(arena, "%.10g", json_number_value(value));
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    for (size_t i = 0; i < json_array_size(value); i++)
        text = cv_arena_format(arena, "%s%s%s", text, i ? " and " : "",
                               spell(json_array_get(value, i), arena));
    return json_is_true(value) ? "true" : text;
}

/* An earlier release did not record the options that came later, and did what their defaults do. */
static const char *default_of(const paragraph *job, const char *key) {
    char name[64];
    snprintf(name, sizeof name, "--%s", key);
    for (char *bar = name; (bar = strchr(bar, '_'));)
        *bar = '-';
    const cv_stage *stage = job->past->call.stage;
    const int option = cv_find_option(stage, name);
    return option >= 0 && stage->options[option].preset ? stage->options[option].preset : "";
}

/* Empty if it is not set. */
static const char *value_of(const paragraph *job, const char *key, bool is_parameter_first) {
    const json_t *detail = json_object_get(job->past->details, key);
    const json_t *parameter = json_object_get(job->past->parameters, key);
    if (!detail && !parameter)
        return default_of(job, key);
    return spell((is_parameter_first && parameter) || !detail ? parameter : detail, job->arena);
}

static bool applies(const paragraph *job, const char *when) {
    if (!when)
        return true;
    if (*when == '!')
        return !applies(job, when + 1);
    const int length = (int)strcspn(when, "=");
    const char *value = value_of(job, cv_arena_format(job->arena, "%.*s", length, when), true);
    return when[length] ? strcmp(value, when + length + 1) == 0 : *value != 0;
}

static const char *fill(const paragraph *job, const char *key) {
    static const char *const nouns[][2] = {
        {"cell", "row"}, {"cells", "rows"}, {"gene", "column"}, {"genes", "columns"}};
    for (size_t i = 0; i < sizeof nouns / sizeof *nouns; i++)
        if (strcmp(key, nouns[i][0]) == 0)
            return nouns[i][!job->has_cells];
    const char *value = value_of(job, key, false);
    return *value ? value : "?";
}

static void cite(paragraph *job, const char *reference) {
    int place = 0;
    while (place < job->reference_count && strcmp(job->references[place], reference) != 0)
        place++;
    if (place == job->reference_count && place < MAX_REFERENCES)
        job->references[job->reference_count++] = reference;
}

static const char *add_phrase(paragraph *job, const char *sentence, const cv_phrase *phrase) {
    cv_arena *arena = job->arena;
    const char *text = phrase->text;
    for (const char *open = NULL; (open = strchr(text, '{')); text = strchr(open, '}') + 1)
        sentence = cv_arena_format(
            arena, "%s%.*s%.200s", sentence, (int)(open - text), text,
            fill(job, cv_arena_format(arena, "%.*s", (int)strcspn(open + 1, "}"), open + 1)));
    if (!phrase->authors)
        return cv_arena_format(arena, "%s%s", sentence, text);
    cite(job, phrase->reference);
    return cv_arena_format(arena, "%s%s (%s)", sentence, text, phrase->authors);
}

/* For a stage without phrases; empty if it computes nothing. */
static const char *name_with_options(const paragraph *job) {
    const cv_past_call *past = job->past;
    if (past->call.stage && !past->call.stage->outputs && !cv_alters_matrix(past->call.stage))
        return "";
    const char *options = "";
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(past->parameters, key, value) {
        if (*spell(value, job->arena))
            options = cv_arena_format(job->arena, "%s%s %s = %.200s", options,
                                      *options ? "," : " with", key, spell(value, job->arena));
    }
    return cv_arena_format(job->arena, "The stage %s was run%s", past->name, options);
}

static void write_version(FILE *page, paragraph *job) {
    const char *version = cv_recorded_text(job->past->run, "version");
    const json_int_t seed = json_integer_value(job->past->seed);
    const cv_past_call *last = job->introduced;
    if (last && strcmp(cv_recorded_text(last->run, "version"), version) == 0 &&
        json_integer_value(last->seed) == seed)
        return;
    fputs(last ? " The analysis was continued with cudaverse "
               : "The data were analysed with cudaverse ",
          page);
    cv_html_text(page, version, CV_MAX_HTML_NAME);
    fprintf(page, " (random seed %" JSON_INTEGER_FORMAT ").", seed);
    job->introduced = job->past;
}

/* Whether the call ran an earlier one again on the same rows, as with --replace. */
static bool is_repeat(const paragraph *job) {
    cv_history before = *job->history;
    before.count = (int)(job->past - before.calls);
    const char *group = job->past->call.group;
    const cv_past_call *earlier = group ? cv_find_writer(&before, group) : NULL;
    return earlier && !cv_may_change_rows(earlier, job->past);
}

static void write_sentence(FILE *page, paragraph *job) {
    const cv_call *call = &job->past->call;
    const cv_phrase *phrase = call->stage ? call->stage->methods : NULL;
    const char *sentence = phrase ? "" : name_with_options(job);
    for (; phrase && phrase->text; phrase++)
        if (applies(job, phrase->when))
            sentence = add_phrase(job, sentence, phrase);
    if (!*sentence)
        return;
    if (call->use)
        sentence = cv_arena_format(job->arena, "%s, starting from the matrix ‘%.200s’", sentence,
                                   call->use);
    if (is_repeat(job))
        sentence = cv_arena_format(job->arena, "%s, in place of the earlier result", sentence);
    write_version(page, job);
    /* A value that was cut may end inside a character. */
    const json_t *valid = cv_json_in(
        job->arena, cv_json_text(cv_arena_format(job->arena, " %c%s.",
                                                 toupper((unsigned char)*sentence), sentence + 1)));
    if (valid)
        cv_html_text(page, json_string_value(valid), CV_MAX_HTML_TEXT);
}

static int compare_references(const void *left, const void *right) {
    return strcasecmp(*(const char *const *)left, *(const char *const *)right);
}

void cv_write_methods(FILE *page, const cv_history *history, cv_arena *arena) {
    paragraph job = {.history = history, .has_cells = cv_is_about_cells(history), .arena = arena};
    const long end = ftell(page) + MAX_PARAGRAPH;
    fputs("<div class=\"card\" id=\"paragraph\"><h3>For a paper</h3>\n<p class=\"prose\">", page);
    for (int i = 0; i < history->count && ftell(page) < end; i++) {
        job.past = &history->calls[i];
        if (i == 0)
            write_version(page, &job);
        write_sentence(page, &job);
    }
    fprintf(page, "%s</p>\n<ul class=\"references\">\n", ftell(page) < end ? "" : " …");
    qsort((void *)job.references, job.reference_count, sizeof *job.references, compare_references);
    for (int i = 0; i < job.reference_count; i++)
        fprintf(page, "<li>%s</li>\n", job.references[i]);
    fputs("</ul></div>\n", page);
}
