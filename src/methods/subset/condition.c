#include "methods/subset/condition.h"

#include <string.h>

enum {
    LONGEST_ITEM = 500 /* with a comma in it; keeps a long list from taking quadratic time */
};

static const char blanks[] = " \t";

/* An operator comes before any that is its start or its end. */
static const char *const operators[] = {
    [CV_EQUAL] = "==", [CV_UNEQUAL] = "!=", [CV_AT_MOST] = "<=",      [CV_AT_LEAST] = ">=",
    [CV_BELOW] = "<",  [CV_ABOVE] = ">",    [CV_NOT_IN] = " not in ", [CV_IN] = " in ",
};

static bool knows(cv_vocabulary vocabulary, const char *text) {
    return vocabulary.has && vocabulary.has(vocabulary.context, text);
}

static const char *trim(const char *start, const char *end, cv_arena *arena) {
    while (start < end && strchr(blanks, *start))
        start++;
    while (end > start && strchr(blanks, end[-1]))
        end--;
    return cv_arena_format(arena, "%.*s", (int)(end - start), start);
}

static bool opens_quote(const char *text) {
    return *text && strchr("'\"`", *text);
}

static bool is_quoted(const char *text) {
    return opens_quote(text) && text[1] && text[strlen(text) - 1] == *text;
}

static const char *unquote(const char *text, cv_vocabulary vocabulary, cv_arena *arena) {
    if (!is_quoted(text) || knows(vocabulary, text))
        return text;
    return cv_arena_format(arena, "%.*s", (int)strlen(text) - 2, text + 1);
}

/* The relation whose operator starts the text, or -1. */
static int relation_at(const char *text) {
    for (int relation = 0; relation <= CV_IN; relation++)
        if (strncmp(text, operators[relation], strlen(operators[relation])) == 0)
            return relation;
    return -1;
}

cv_condition cv_read_condition(const char *text, cv_vocabulary names, cv_arena *arena) {
    cv_condition best = {0};
    bool is_known = false;
    for (const char *at = text; *at; at++) {
        const int relation = relation_at(at);
        if (relation < 0)
            continue;
        const char *rest = at + strlen(operators[relation]);
        const char *typed = trim(text, at, arena);
        const cv_condition found = {unquote(typed, names, arena), (cv_relation)relation,
                                    trim(rest, rest + strlen(rest), arena), false};
        const bool is_better =
            knows(names, found.name) ||
            (!is_known && (!opens_quote(typed) || is_quoted(typed)) &&
             (!best.name || (best.relation >= CV_NOT_IN && relation < CV_NOT_IN)));
        if (*typed && *found.value && is_better) {
            best = found;
            is_known = knows(names, found.name);
        }
        at = rest - 1 - (relation >= CV_NOT_IN); /* a blank may serve two operators */
    }
    const char *whole = trim(text, text + strlen(text), arena);
    const char *name = unquote(whole, names, arena);
    if (!is_known && (knows(names, name) || (!best.name && *whole && !strpbrk(whole, "=<>!"))))
        return (cv_condition){name, CV_EQUAL, "true", .is_bare = true};
    return best;
}

/* The end of the list's first item: the longest that is known, else that of its quotes, else the
 * first comma. */
static const char *find_item_end(const char *list, cv_vocabulary values, cv_arena *arena) {
    const char *known = NULL;
    const char *quoted = NULL;
    cv_arena trials = {.error = arena->error};
    for (const char *end = strchrnul(list, ',');; end = strchrnul(end + 1, ',')) {
        const char *item = trim(list, end, &trials);
        known = knows(values, item) ? end : known;
        quoted = !quoted && is_quoted(item) ? end : quoted;
        cv_arena_free(&trials);
        if (!*end || end - list > LONGEST_ITEM)
            break;
    }
    return known ? known : quoted ? quoted : strchrnul(list, ',');
}

const char *const *cv_read_values(const cv_condition *condition, cv_vocabulary values,
                                  cv_arena *arena) {
    const char *rest = condition->value;
    const char **items =
        (const char **)cv_arena_alloc(arena, (int64_t)strlen(rest) + 2, sizeof *items);
    for (int count = 0; items; rest++) {
        const char *end = condition->relation >= CV_NOT_IN ? find_item_end(rest, values, arena)
                                                           : rest + strlen(rest);
        items[count++] = unquote(trim(rest, end, arena), values, arena);
        rest = end;
        if (!*rest)
            break;
    }
    return arena->error->status ? NULL : items;
}
