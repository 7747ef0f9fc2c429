#include "methods/shared/matrix/name_matching.h"

#include <stdio.h>
#include <stdlib.h>

typedef const char *name_source(const cv_axis *axis, int64_t entry);

static name_source *const name_sources[] = {cv_axis_id, cv_axis_name, cv_axis_symbol};

enum {
    NAME_SOURCES = sizeof name_sources / sizeof *name_sources,
    NAMES_QUOTED = 3,
    ABSENT = -1,
    UNEVENLY_REPEATED = -2,
};

void cv_extend_list(char *list, size_t size, const char *item, int length) {
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%.*s", used ? ", " : "", length, item);
}

void cv_require_same_names(cv_backend *backend, cv_side first, cv_side second) {
    if (!cv_ok(backend) || !cv_axis_name(first.axis, 0) || !cv_axis_name(second.axis, 0))
        return;
    for (int64_t entry = 0; entry < first.axis->count; entry++) {
        bool same = false;
        for (int pair = 0; pair < NAME_SOURCES * NAME_SOURCES && !same; pair++)
            same = strcmp(name_sources[pair / NAME_SOURCES](first.axis, entry),
                          name_sources[pair % NAME_SOURCES](second.axis, entry)) == 0;
        if (same)
            continue;
        cv_reject(
            backend,
            "%s %" PRId64 " of %s is \"%.100s\" but %s %" PRId64
            " of %s is \"%.100s\"; the names must agree, so put them in one order with subset "
            "and an @FILE of names",
            first.word, entry + 1, first.owner, cv_axis_name(first.axis, entry), second.word,
            entry + 1, second.owner, cv_axis_name(second.axis, entry));
        return;
    }
}

typedef struct {
    const char *name;
    int32_t entry;
} listed_name;

static int compare_names(const void *left, const void *right) {
    const listed_name *a = left;
    const listed_name *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->entry - b->entry;
}

typedef struct {
    listed_name *next;
    listed_name *end;
} name_list;

static name_list sort_names(cv_backend *backend, const cv_axis *axis, name_source *source) {
    listed_name *names = cv_host_scratch(backend, axis->count, sizeof *names);
    if (!names)
        return (name_list){0};
    for (int64_t entry = 0; entry < axis->count; entry++)
        names[entry] = (listed_name){source(axis, entry), (int32_t)entry};
    qsort(names, (size_t)axis->count, sizeof *names, compare_names);
    return (name_list){names, names + axis->count};
}

static int64_t run_length(name_list list, const char *name) {
    int64_t length = 0;
    while (list.next + length < list.end && strcmp(list.next[length].name, name) == 0)
        length++;
    return length;
}

/* Gives every wanted entry its place among the offered ones, or the reason why it has none. */
static void pair_names(name_list wanted, name_list offered, int32_t *places) {
    while (wanted.next < wanted.end) {
        const char *name = wanted.next->name;
        while (offered.next < offered.end && strcmp(offered.next->name, name) < 0)
            offered.next++;
        int64_t repeats = run_length(wanted, name);
        int64_t offers = run_length(offered, name);
        int32_t flaw = offers ? UNEVENLY_REPEATED : ABSENT;
        for (int64_t repeat = 0; repeat < repeats; repeat++)
            places[wanted.next++->entry] = offers == repeats ? offered.next[repeat].entry : flaw;
    }
}

static int64_t count_name(const cv_axis *axis, name_source *source, const char *name) {
    int64_t count = 0;
    for (int64_t entry = 0; entry < axis->count; entry++)
        count += strcmp(source(axis, entry), name) == 0;
    return count;
}

typedef struct {
    name_source *source;
    int32_t *places;
    int64_t absent;
    const char *repeated; /* a name that the two sides have unequally often */
    char examples[512];   /* of absent names */
} attempt;

static attempt try_source(cv_backend *backend, const cv_axis *wanted, const int32_t *entries,
                          int64_t count, const cv_axis *offered, name_source *source) {
    attempt tried = {.source = source, .places = cv_host_scratch(backend, count, sizeof(int32_t))};
    CV_SCRATCH_SCOPE(backend);
    int32_t *places = cv_host_scratch(backend, wanted->count, sizeof *places);
    name_list own = sort_names(backend, wanted, cv_axis_id);
    name_list others = sort_names(backend, offered, source);
    if (!cv_ok(backend))
        return tried;
    pair_names(own, others, places);
    for (int64_t at = 0; at < count; at++) {
        const char *name = cv_axis_id(wanted, cv_index_at(entries, at));
        tried.places[at] = places[cv_index_at(entries, at)];
        if (tried.places[at] == UNEVENLY_REPEATED && !tried.repeated)
            tried.repeated = name;
        if (tried.places[at] == ABSENT && tried.absent++ < NAMES_QUOTED)
            cv_extend_list(tried.examples, sizeof tried.examples, name, 100);
    }
    return tried;
}

int32_t *cv_match_names(cv_backend *backend, cv_side wanted, const int32_t *entries, int64_t count,
                        cv_side offered, const char *remedy) {
    if (!cv_axis_name(offered.axis, 0)) {
        cv_reject(backend,
                  "%s names its %ss, such as \"%.100s\", but those of %s have no names; give an "
                  "input its names with --%s-names FILE",
                  wanted.owner, wanted.word, cv_axis_id(wanted.axis, cv_index_at(entries, 0)),
                  offered.owner, offered.word);
        return NULL;
    }
    attempt best = {.source = cv_axis_id, .absent = INT64_MAX};
    for (int source = 0; source < NAME_SOURCES && best.absent > 0 && cv_ok(backend); source++) {
        attempt tried =
            try_source(backend, wanted.axis, entries, count, offered.axis, name_sources[source]);
        if (tried.absent < best.absent)
            best = tried;
    }
    if (!cv_ok(backend))
        return NULL;
    if (best.absent > 0) {
        char theirs[512] = "";
        for (int64_t entry = 0; entry < cv_min(NAMES_QUOTED, offered.axis->count); entry++)
            cv_extend_list(theirs, sizeof theirs, best.source(offered.axis, entry), 100);
        cv_reject(backend,
                  "%" PRId64 " of the %" PRId64
                  " %ss that %s needs are missing (%s%s) among the %" PRId64
                  " of %s, which start %s; %s",
                  best.absent, count, wanted.word, wanted.owner, best.examples,
                  best.absent > NAMES_QUOTED ? ", ..." : "", offered.axis->count, offered.owner,
                  theirs, remedy);
    } else if (best.repeated) {
        cv_reject(backend,
                  "the count of %ss named \"%.100s\" is %" PRId64 " in %s but %" PRId64
                  " in %s, so they cannot be paired; make the names unique",
                  wanted.word, best.repeated, count_name(wanted.axis, cv_axis_id, best.repeated),
                  wanted.owner, count_name(offered.axis, best.source, best.repeated),
                  offered.owner);
    }
    return cv_ok(backend) ? best.places : NULL;
}
