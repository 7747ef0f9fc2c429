/* Rows and columns chosen by number, by name or by their annotations. */
#include <ctype.h>
#include <stdlib.h>

#include "base/counted.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/model.h"
#include "methods/subset/where.h"

enum {
    ROWS,
    COLUMNS,
    WHERE,
    WHERE_COLUMNS,
};

static const cv_option options[] = {
    [ROWS] = {"--rows", CV_OPTION_ENTRIES, "RANGES|@FILE", NULL,
              "such as 1-100,205, or a file of names"},
    [COLUMNS] = {"--columns", CV_OPTION_ENTRIES, "RANGES|@FILE", NULL, "likewise"},
    [WHERE] = {"--where", CV_OPTION_TEXTS, "'NAME OP VALUE'", NULL,
               "keep the rows that pass; may repeat"},
    [WHERE_COLUMNS] = {"--where-columns", CV_OPTION_TEXTS, "'NAME OP VALUE'", NULL, "likewise"},
    {0},
};

typedef struct {
    int64_t first;
    int64_t last;
} range;

/* Returns 0 unless a whole number from 1 up stands there. R writes 100000 as 1e+05. */
static int64_t read_place(const char **text) {
    char *end = NULL;
    if (!isdigit((unsigned char)**text) || tolower((unsigned char)(*text)[1]) == 'x')
        return 0;
    double number = strtod(*text, &end);
    *text = end;
    return number == floor(number) && number < 0x1p62 ? (int64_t)number : 0;
}

/* Reads one range and the comma after it; false if there is none. */
static bool read_range(const char **text, range *found) {
    found->first = found->last = read_place(text);
    if (**text == '-') {
        ++*text;
        found->last = read_place(text);
    }
    bool ends = !**text || (*(*text)++ == ',' && **text);
    return ends && found->first > 0 && found->last >= found->first;
}

static int by_first_place(const void *left, const void *right) {
    int64_t a = ((const range *)left)->first;
    int64_t b = ((const range *)right)->first;
    return (a > b) - (a < b);
}

static void check_ranges(const char *flag, const char *list, cv_error *error) {
    range *ranges = cv_host_alloc((int64_t)strlen(list), sizeof *ranges, error);
    size_t count = 0;
    for (const char *text = list; *text && !error->status;)
        if (!read_range(&text, &ranges[count++]))
            cv_fail(error, CV_USAGE,
                    "%s is '%.200s'; use rising ranges counted from 1, such as 1-100,205, or "
                    "@FILE for a file of names",
                    flag, list);
    if (!error->status)
        qsort(ranges, count, sizeof *ranges, by_first_place);
    for (size_t i = 1; i < count && !error->status; i++)
        if (ranges[i].first <= ranges[i - 1].last)
            cv_fail(error, CV_USAGE, "%s has %" PRId64 " twice; list it once", flag,
                    ranges[i].first);
    free(ranges);
}

/* The options come in pairs, of which the second is for the columns. */
static bool chooses(const cv_value *values, cv_side_of_matrix side) {
    return values[ROWS + side].given || values[WHERE + side].given;
}

static cv_status check(const cv_value *values, cv_error *error) {
    if (!chooses(values, CV_ROWS) && !chooses(values, CV_COLUMNS))
        return cv_fail(
            error, CV_USAGE,
            "subset has nothing to keep; add --rows, --columns, --where or --where-columns");
    for (int side = ROWS; side <= COLUMNS; side++)
        if (values[side].given && !values[side].path)
            check_ranges(options[side].name, values[side].text, error);
    for (int option = WHERE; option <= WHERE_COLUMNS; option++)
        for (int64_t i = 0; i < values[option].count; i++)
            cv_check_condition(options[option].name, values[option].texts[i], error);
    return error->status;
}

static bool changes_rows(const cv_value *values) {
    return chooses(values, CV_ROWS);
}

static const bool *test_condition(cv_step *step, cv_side_of_matrix side, int64_t position) {
    return cv_test_condition(step, side, options[WHERE + side].name,
                             step->values[WHERE + side].texts[position]);
}

static void check_annotations(cv_step *step) {
    for (cv_side_of_matrix side = CV_ROWS; side <= CV_COLUMNS; side++)
        for (int64_t i = 0; i < step->values[WHERE + side].count; i++)
            test_condition(step, side, i);
}

static cv_choice choose_ranges(cv_backend *backend, const char *text, cv_side side) {
    int64_t count = side.axis->count;
    cv_choice choice = cv_new_choice(backend, count);
    for (range found; cv_ok(backend) && read_range(&text, &found);) {
        if (found.last > count)
            cv_reject(backend,
                      "--%ss reaches %" PRId64 " but the matrix has %" PRId64
                      " %ss; stay within those",
                      side.word, found.last, count, side.word);
        for (int64_t place = found.first - 1; place < found.last && cv_ok(backend); place++)
            choice.places[choice.count++] = (int32_t)place;
    }
    return choice;
}

static cv_choice choose_listed(cv_backend *backend, const cv_value *value, const cv_axis *axis,
                               const char *word) {
    cv_side side = {axis, word, "the matrix"};
    if (!value->given)
        return (cv_choice){0};
    if (!value->file)
        return choose_ranges(backend, value->text, side);
    cv_axis listed = cv_file_axis(word, value->file->rows.names.count, &value->file->rows);
    return (cv_choice){listed.count,
                       cv_match_names(backend, (cv_side){&listed, word, value->path}, NULL,
                                      listed.count, side,
                                      "correct the list, or take those names off it")};
}

static cv_choice choose(cv_step *step, cv_side_of_matrix side) {
    cv_backend *backend = step->backend;
    const cv_axis *axis = side == CV_ROWS ? &step->rows : &step->columns;
    const char *word = side == CV_ROWS ? "row" : "column";
    const cv_value *where = &step->values[WHERE + side];
    cv_choice choice = choose_listed(backend, &step->values[ROWS + side], axis, word);
    for (int64_t i = 0; i < where->count && cv_ok(backend); i++) {
        const bool *passed = test_condition(step, side, i);
        const int64_t before = choice.places ? choice.count : axis->count;
        cv_choice kept = cv_new_choice(backend, before);
        for (int64_t at = 0; passed && kept.places && at < before; at++)
            if (passed[cv_index_at(choice.places, at)])
                kept.places[kept.count++] = (int32_t)cv_index_at(choice.places, at);
        if (kept.count == 0)
            cv_reject(backend, "%s '%.200s' keeps none of the %s%s; loosen it%s",
                      options[WHERE + side].name, where->texts[i], cv_counted(before, word).text,
                      before < axis->count ? " left by the options before it" : "",
                      before < axis->count ? " or them, since all must hold" : "");
        choice = kept;
    }
    return choice;
}

static void run(cv_step *step) {
    const cv_choice rows = choose(step, CV_ROWS);
    const cv_choice columns = choose(step, CV_COLUMNS);
    cv_select_next(step, rows, columns);
    cv_tell_kept(step);
}

static const cv_phrase methods[] = {
    {.text = "The data were subset"},
    {.text = ", keeping the {cells} with {where}", .when = "where"},
    {.text = ", keeping a list of {cells}", .when = "rows"},
    {.text = ", keeping the {genes} with {where_columns}", .when = "where_columns"},
    {.text = ", keeping a list of {genes}", .when = "columns"},
    {0},
};

const cv_stage cv_subset_stage = {
    .name = "subset",
    .summary = "keep rows and columns by number, name or annotation",
    .description =
        "Keeps the listed rows and columns, in the order of the list. Ranges count from 1.\n"
        "A file has one name on each line; genes may go by id or by symbol. A condition\n"
        "such as 'cell_type == T cell' compares an annotation by ==, !=, <, <=, >, >=, or\n"
        "by in or not in with a list. All must hold, and a missing value never passes.",
    .options = options,
    .methods = methods,
    .streams = true,
    .reads_half = true,
    .is_brief = true,
    .effect = CV_DROPS_ENTRIES,
    .changes_rows = changes_rows,
    .check = check,
    .check_annotations = check_annotations,
    .run = run,
    .replay = cv_replay_selection,
};
