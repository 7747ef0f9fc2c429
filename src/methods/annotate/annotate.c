/* Joins a table's columns to the annotations of the rows or the columns, by name. */
#include <stdlib.h>

#include "base/column_types.h"
#include "base/counted.h"
#include "base/spelling.h"
#include "methods/annotate/join.h"
#include "methods/shared/matrix/name_matching.h"

enum {
    ROWS,
    COLUMNS,
    KEY,
    ON,
};

static const cv_option options[] = {
    [ROWS] = {"--rows", CV_OPTION_TABLE, "FILE", NULL, "a table about the rows"},
    [COLUMNS] = {"--columns", CV_OPTION_TABLE, "FILE", NULL, "a table about the columns"},
    [KEY] = {"--key", CV_OPTION_TEXT, "COLUMN", NULL,
             "the table's column of keys, by default its first"},
    [ON] = {"--on", CV_OPTION_TEXT, "ANNOTATION", NULL,
            "what the keys are values of, by default the names"},
    {0},
};

static cv_side_of_matrix side_of(const cv_value *values) {
    return values[ROWS].path ? CV_ROWS : CV_COLUMNS;
}

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[ROWS].path != !values[COLUMNS].path)
        return CV_OK;
    return cv_fail(error, CV_USAGE, "annotate takes one table; give either --rows or --columns");
}

static const char *main_table(const cv_value *values) {
    return side_of(values) == CV_ROWS ? "obs" : "var";
}

static const cv_annotation *find_compared(cv_step *step, const cv_frame *frame) {
    const char *name = step->values[ON].text;
    return name ? cv_step_annotation(step, frame, side_of(step->values), name, "--on") : NULL;
}

static void check_annotations(cv_step *step) {
    const cv_frame frame = cv_step_frame(step, side_of(step->values));
    find_compared(step, &frame);
}

/* A column without a heading can only be given by its number. */
static const cv_annotation *find_given_key(const cv_join *join, const char *name) {
    const cv_labels *table = join->table;
    cv_arena *arena = &join->step->arena;
    const cv_annotation *key = cv_find_annotation(table, name);
    char *end = NULL;
    const long number = strtol(name, &end, 10);
    if (key || (!*end && number >= 1 && number <= table->annotation_count))
        return key ? key : &table->annotations[number - 1];
    const char **names =
        (const char **)cv_arena_alloc(arena, table->annotation_count, sizeof *names);
    for (int i = 0; names && i < table->annotation_count; i++)
        names[i] = table->annotations[i].name;
    if (names)
        cv_reject(join->step->backend,
                  "--key names '%.200s', but %s has no such column; the nearest are %s", name,
                  join->path, cv_nearest_names(name, names, table->annotation_count, arena));
    return NULL;
}

/* As R and pandas write them unless they are told not to. A selection leaves gaps in them. */
static bool holds_row_numbers(const cv_annotation *column) {
    bool holds = column && !*column->name;
    for (int64_t row = 0; holds && row < column->values.count; row++) {
        const char *text = cv_name_at(&column->values.texts, row);
        holds = *text && !text[strspn(text, "0123456789")];
    }
    return holds;
}

/* Row numbers would match cluster numbers too, and could put every label on the wrong one. */
static cv_matches match_by_default(const cv_join *join) {
    const cv_annotation *columns = join->table->annotations;
    const bool may_be_numbers = join->table->annotation_count > 2 && holds_row_numbers(columns);
    const cv_matches first = cv_match_keys(join, columns);
    const cv_annotation *namesake =
        join->on ? cv_find_annotation(join->table, join->on->name) : NULL;
    if (!may_be_numbers && (first.matched || !namesake))
        return first;
    const cv_matches second = cv_match_keys(join, namesake ? namesake : columns + 1);
    if (namesake || !first.matched || !cv_ok(join->step->backend))
        return second;
    if (!second.matched)
        return first;
    if (memcmp(first.places, second.places, join->frame->axis.count * sizeof *first.places) != 0)
        cv_reject(join->step->backend,
                  "the first column of %s has no heading and may be row numbers, and '%.100s' "
                  "matches too; add --key %.100s, or --key 1 for the first",
                  join->path, second.key->name, second.key->name);
    return second;
}

static void check_matches(const cv_join *join, const cv_matches *found) {
    const cv_annotation *key = found->key;
    cv_backend *backend = join->step->backend;
    if (!found->matched)
        cv_refuse_unmatched(join, found);
    if (found->repeat)
        cv_reject(backend,
                  "%s has the key '%.200s' in lines %d and %d; keep one row for each key, or name "
                  "another column with --key",
                  join->path, cv_name_at(&key->values.texts, found->repeat),
                  join->table->origins[found->repeated] + 1,
                  join->table->origins[found->repeat] + 1);
    const cv_names heading = {1, &(int64_t){0}, key->name};
    const cv_annotation as_key = {key->name, .values = {CV_CELLS_TEXT, 1, .texts = heading}};
    if (found->matched < join->frame->axis.count && cv_match_keys(join, &as_key).matched)
        cv_reject(backend,
                  "%s starts with the key '%.200s' and not with a header; add a first line that "
                  "names the columns",
                  join->path, key->name);
}

/* The type follows from the whole column, so that it does not depend on which rows match. */
static void add_column(const cv_join *join, const cv_annotation *cells, const int32_t *places) {
    cv_step *step = join->step;
    cv_error *error = &step->backend->error;
    const int64_t entries = join->frame->axis.count;
    cv_annotation typed;
    cv_annotation placed = {0};
    if (!cv_gather_annotation(cells, NULL, cells->values.count, &typed, error) &&
        !cv_infer_type(&typed, join->table, error) &&
        !cv_gather_annotation(&typed, places, entries, &placed, error))
        cv_categorize_if_repeated(&placed, error);
    if (placed.missing && !memchr(placed.missing, 1, entries)) {
        free(placed.missing);
        placed.missing = NULL;
    }
    const int64_t odd = error->status ? -1 : cv_find_odd_cell(&typed);
    if (odd >= 0)
        cv_warn_also(step, "'%.40s' is read as text, because of '%.40s' in line %d", cells->name,
                     cv_name_at(&cells->values.texts, odd), join->table->origins[odd] + 1);
    cv_annotate(step, &join->frame->axis, &placed);
    cv_annotation_free(&typed);
}

static bool is_added(const cv_annotation *cells, const cv_matches *found) {
    return cells != found->key && *cells->name;
}

static void warn_of_join(const cv_join *join, const cv_matches *found) {
    cv_step *step = join->step;
    const char *near_miss = cv_describe_near_miss(join, found);
    if (near_miss)
        cv_warn_also(step, "%s", near_miss);
    char replaced[256] = "";
    for (int i = 0; i < join->table->annotation_count; i++) {
        const cv_annotation *cells = &join->table->annotations[i];
        if (is_added(cells, found) && cv_find_column(join->frame, cells->name))
            cv_extend_list(replaced, sizeof replaced, cells->name, 60);
    }
    if (*replaced)
        cv_warn_also(step, "the table replaces what the %ss had as %s", join->word, replaced);
    if (join->on && strcmp(join->on->name, "barcode") == 0 && found->matched > found->used)
        cv_warn_also(
            step,
            "%s match only %s, since samples share barcodes (write the keys as SAMPLE_BARCODE, "
            "and leave out --on)",
            cv_counted(found->matched, join->word).text, cv_counted(found->used, "key").text);
}

static void add_columns(const cv_join *join, const cv_matches *found) {
    cv_step *step = join->step;
    int added = 0;
    warn_of_join(join, found);
    for (int i = 0; i < join->table->annotation_count && cv_ok(step->backend); i++)
        if (is_added(&join->table->annotations[i], found)) {
            add_column(join, &join->table->annotations[i], found->places);
            added++;
        }
    if (!added)
        cv_reject(step->backend, "%s has no column besides its keys; add one, with a heading",
                  join->path);

    const int64_t entries = join->frame->axis.count;
    const int64_t unused = found->key->values.count - found->used;
    cv_add_count(step, "matched", (double)found->matched);
    cv_add_count(step, "unmatched", (double)(entries - found->matched));
    cv_add_count(step, "unused_keys", (double)unused);
    cv_set_outcome(
        step, "added %s; %s of %s found no match%s", cv_counted(added, "annotation").text,
        cv_with_commas(entries - found->matched).text, cv_counted(entries, join->word).text,
        unused ? cv_arena_format(&step->arena, ", nor did %s", cv_counted(unused, "key").text)
               : "");
}

static void run(cv_step *step) {
    const cv_side_of_matrix side = side_of(step->values);
    const cv_value *table = &step->values[side == CV_ROWS ? ROWS : COLUMNS];
    /* A table about the columns is for all genes, also after hvg and pca. */
    const cv_axis columns = step->columns;
    step->columns = step->dataset ? step->dataset->genes : columns;
    const cv_frame frame = cv_step_frame(step, side);
    const cv_join join = {step,
                          table->path,
                          &table->file->rows,
                          &frame,
                          side == CV_ROWS ? "row" : "column",
                          find_compared(step, &frame)};
    step->columns = columns;
    if (!join.on && !cv_axis_name(&frame.axis, 0))
        cv_reject(step->backend,
                  "the %ss have no names to match %s by; give the input its names with "
                  "--row-names or --column-names, or join --on an annotation",
                  join.word, join.path);
    const cv_annotation *key =
        step->values[KEY].text ? find_given_key(&join, step->values[KEY].text) : NULL;
    if (!cv_ok(step->backend))
        return;
    const cv_matches found = key ? cv_match_keys(&join, key) : match_by_default(&join);
    if (cv_ok(step->backend))
        check_matches(&join, &found);
    if (cv_ok(step->backend))
        add_columns(&join, &found);
}

static const cv_phrase methods[] = {
    {.text = "{cells} were annotated from a table", .when = "rows"},
    {.text = "{genes} were annotated from a table", .when = "columns"},
    {.text = ", by their value of {on}", .when = "on"},
    {0},
};

const cv_stage cv_annotate_stage = {
    .name = "annotate",
    .summary = "join a table to the annotations",
    .description =
        "Adds the columns of a CSV or TSV to the annotations of the rows or the columns.\n"
        "Each gets the table's row whose key is its name (for a gene, its id or symbol),\n"
        "or with --on its value of that annotation; the order never matters. Those that\n"
        "find no match get missing values. An annotation of the same name is replaced.",
    .options = options,
    .methods = methods,
    .skips_matrix = true,
    .streams = true,
    .reads_half = true,
    .is_brief = true,
    .main_table = main_table,
    .effect = CV_WRITES_MATRIX,
    .check = check,
    .check_annotations = check_annotations,
    .run = run,
};
