/* Rows and columns chosen by number or by name. */
#include <ctype.h>
#include <stdlib.h>

#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/model.h"

enum {
    ROWS,
    COLUMNS,
};

static const cv_option options[] = {
    [ROWS] = {"--rows", CV_OPTION_ENTRIES, "RANGES|@FILE", NULL,
              "such as 1-100,205, or a file of names"},
    [COLUMNS] = {"--columns", CV_OPTION_ENTRIES, "RANGES|@FILE", NULL, "likewise"},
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

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[ROWS].given && !values[COLUMNS].given)
        return cv_fail(error, CV_USAGE,
                       "subset has nothing to keep; add --rows, --columns or both");
    for (int side = ROWS; side <= COLUMNS; side++)
        if (values[side].given && !values[side].path)
            check_ranges(options[side].name, values[side].text, error);
    return error->status;
}

static bool changes_rows(const cv_value *values) {
    return values[ROWS].given;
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

static cv_choice choose(cv_backend *backend, const cv_value *value, const cv_axis *axis,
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

static void run(cv_step *step) {
    cv_choice rows = choose(step->backend, &step->values[ROWS], &step->rows, "row");
    cv_choice columns = choose(step->backend, &step->values[COLUMNS], &step->columns, "column");
    cv_select_next(step, rows, columns);
}

/* New rows are never dropped, so only a choice of columns is replayed. */
static void replay(cv_model *model, const cv_call *call) {
    if (call->values[COLUMNS].given)
        cv_replay_selection(model, call);
}

const cv_stage cv_subset_stage = {
    .name = "subset",
    .summary = "keep some rows and columns, by number or by name",
    .description =
        "Keeps the listed rows and columns, in the order of the list. Ranges count from 1.\n"
        "A file has one name on each line; genes may go by id or by symbol.",
    .options = options,
    .effect = CV_DROPS_ENTRIES,
    .changes_rows = changes_rows,
    .check = check,
    .run = run,
    .replay = replay,
};
