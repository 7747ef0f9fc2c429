/* Every condition becomes a comparison of numbers: of an annotation's own, or of the positions of
 * its categories. They are long doubles, in which 64-bit integers are exact. */
#include "methods/subset/where.h"

#include <stdlib.h>
#include <strings.h>

#include "base/name_index.h"
#include "base/spelling.h"
#include "methods/subset/condition.h"

typedef struct {
    cv_step *step;
    const char *start; /* of each message */
    cv_condition condition;
    const cv_annotation *column;
    const char **categories; /* as text; NULL if the column has none */
    cv_name_index index;     /* of those */
    long double *keys;       /* what each category is compared as; NULL for its position */
    long double *targets;    /* ascending */
    size_t target_count;
} comparison;

void cv_check_condition(const char *flag, const char *text, cv_error *error) {
    cv_arena arena = {.error = error};
    if (!cv_read_condition(text, (cv_vocabulary){0}, &arena).name)
        cv_fail(error, CV_USAGE,
                "%s is '%.200s'; use 'NAME OP VALUE' in quotes, where OP is ==, !=, <, <=, >, >=, "
                "in or not in",
                flag, text);
    cv_arena_free(&arena);
}

/* NaN unless the text is a number. It is rounded as the values are, so that 0.1 is equal to the
 * float32 that shows as 0.1. */
static long double read_number(const char *text, const cv_cell_values *values) {
    if (!*text || text[cv_decimal_length(text)])
        return NAN;
    if (values->kind != CV_CELLS_REAL)
        return strtold(text, NULL);
    return values->size == sizeof(float) ? strtof(text, NULL) : strtod(text, NULL);
}

/* NaN unless the text is true or false. */
static long double read_truth(const char *text) {
    return strcasecmp(text, "true") == 0 ? 1 : strcasecmp(text, "false") == 0 ? 0 : NAN;
}

static long double read_plain_value(const comparison *test, const char *text) {
    const cv_cell_values *values = &test->column->values;
    const long double number = read_number(text, values);
    if (values->kind == CV_CELLS_BOOLEAN && number != 0 && number != 1) {
        if (isnan(read_truth(text)))
            cv_reject(test->step->backend, "%s is boolean; compare it with true or false",
                      test->start);
        return read_truth(text);
    }
    if (isnan(number))
        cv_reject(test->step->backend,
                  "%s holds numbers, and '%.200s' is none; give a number, and each further "
                  "condition its own option",
                  test->start, text);
    return number;
}

/* By its text, or else as the same number or truth in another spelling. Negative if none. */
static int64_t find_category(const comparison *test, const char *text) {
    const cv_cell_values *values = &test->column->values;
    const int64_t exact = cv_find_name(&test->index, text);
    const long double number = values->kind == CV_CELLS_TEXT ? NAN : read_number(text, values);
    for (int64_t code = 0; exact < 0 && code < values->count; code++)
        if (isnan(number) ? read_truth(text) == read_truth(test->categories[code])
                          : number == cv_cell_number(values, code))
            return code;
    return exact;
}

static long double read_category(const comparison *test, const char *text) {
    const int64_t code = find_category(test, text);
    const int64_t count = test->column->values.count;
    if (code < 0 && count == 0)
        cv_reject(test->step->backend, "%s has only missing values, which never pass", test->start);
    if (code < 0)
        cv_reject(test->step->backend, "%s has no category '%.200s'; the nearest are %s",
                  test->start, text,
                  cv_nearest_names(text, test->categories, count, &test->step->arena));
    return code;
}

static void index_categories(comparison *test) {
    cv_arena *arena = &test->step->arena;
    const cv_cell_values *values = &test->column->values;
    test->categories = (const char **)cv_arena_alloc(arena, values->count + 1, sizeof(char *));
    test->index = cv_new_name_index(test->categories, values->count, arena);
    for (int64_t code = 0; code < values->count && !arena->error->status; code++) {
        cv_cell_buffer spare;
        const char *text = cv_cell_text(values, code, &spare);
        test->categories[code] = text == spare.text ? cv_arena_format(arena, "%s", text) : text;
        cv_index_name(&test->index, code);
    }
}

/* The categories as numbers, as those of cluster labels are; NULL if one is no number. */
static long double *number_categories(const comparison *test) {
    const cv_cell_values *values = &test->column->values;
    long double *numbers = cv_host_scratch(test->step->backend, values->count, sizeof *numbers);
    for (int64_t code = 0; numbers && code < values->count; code++) {
        numbers[code] = read_number(test->categories[code], values);
        if (isnan(numbers[code]))
            return NULL;
    }
    return numbers;
}

/* An order of its own comes before that of the numbers. */
static void choose_order(comparison *test, const char *value) {
    const bool is_ordered = test->column->ordered;
    if (!is_ordered || find_category(test, value) < 0)
        test->keys = number_categories(test);
    if (!test->keys && !is_ordered)
        cv_reject(test->step->backend,
                  "%s has categories without an order; list those to keep, as in '%.100s in A,B'",
                  test->start, test->condition.name);
}

static bool has_category(const void *test, const char *text) {
    return cv_find_name(&((const comparison *)test)->index, text) >= 0;
}

static int compare_numbers(const void *left, const void *right) {
    const long double a = *(const long double *)left;
    const long double b = *(const long double *)right;
    return (a > b) - (a < b);
}

static void read_targets(comparison *test) {
    cv_backend *backend = test->step->backend;
    const cv_vocabulary known = {test->categories ? has_category : NULL, test};
    const char *const *texts = cv_read_values(&test->condition, known, &test->step->arena);
    while (texts && texts[test->target_count])
        test->target_count++;
    test->targets = cv_host_scratch(backend, (int64_t)test->target_count, sizeof *test->targets);
    if (!texts || !test->targets)
        return;
    if (test->categories && cv_needs_order(test->condition.relation))
        choose_order(test, texts[0]);
    for (size_t i = 0; i < test->target_count && cv_ok(backend); i++)
        test->targets[i] = test->categories && !test->keys ? read_category(test, texts[i])
                                                           : read_plain_value(test, texts[i]);
    qsort(test->targets, test->target_count, sizeof *test->targets, compare_numbers);
}

static bool passes(const comparison *test, int64_t entry) {
    const cv_annotation *column = test->column;
    if (cv_is_missing(column, entry))
        return false;
    const long double value = !column->codes ? cv_cell_number(&column->values, entry)
                              : test->keys   ? test->keys[column->codes[entry]]
                                             : column->codes[entry];
    const cv_relation relation = test->condition.relation;
    switch (relation) {
    case CV_AT_MOST:
        return value <= test->targets[0];
    case CV_AT_LEAST:
        return value >= test->targets[0];
    case CV_BELOW:
        return value < test->targets[0];
    case CV_ABOVE:
        return value > test->targets[0];
    default:
        return !bsearch(&value, test->targets, test->target_count, sizeof value, compare_numbers) ==
               (relation == CV_UNEQUAL || relation == CV_NOT_IN);
    }
}

typedef struct {
    const cv_step *step;
    const cv_frame *frame;
} annotation_names;

static bool has_annotation(const void *context, const char *name) {
    const annotation_names *names = context;
    return cv_find_column(names->frame, name) || cv_is_to_come(names->step, name);
}

const bool *cv_test_condition(cv_step *step, cv_side_of_matrix side, const char *flag,
                              const char *text) {
    cv_backend *backend = step->backend;
    cv_arena *arena = &step->arena;
    const cv_frame frame = cv_step_frame(step, side);
    const int64_t count = frame.axis.count;
    const annotation_names names = {step, &frame};
    const cv_condition condition =
        cv_read_condition(text, (cv_vocabulary){has_annotation, &names}, arena);
    cv_annotation *column = cv_step_annotation(step, &frame, side, condition.name, flag);
    if (!column)
        return NULL;
    comparison test = {
        step, cv_arena_format(arena, "%s is '%.200s', but %.200s", flag, text, column->name),
        condition, .column = column};
    if (condition.is_bare && column->values.kind != CV_CELLS_BOOLEAN) {
        cv_reject(backend, "%s is not boolean; use 'NAME OP VALUE' in quotes", test.start);
        return NULL;
    }
    if (column->values.kind == CV_CELLS_TEXT && cv_make_categorical(column, count, arena->error))
        return NULL;
    if (column->codes)
        index_categories(&test);
    CV_SCRATCH_SCOPE(backend);
    if (cv_ok(backend))
        read_targets(&test);
    bool *passed = test.targets ? cv_arena_alloc(arena, count, sizeof *passed) : NULL;
    for (int64_t entry = 0; passed && entry < count; entry++)
        passed[entry] = passes(&test, entry);
    return passed;
}
