#include "methods/shared/matrix/name_matching.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/unique_names.h"

static cv_name_source *const name_sources[] = {cv_axis_id, cv_axis_name, cv_axis_symbol};

enum {
    NAMES_QUOTED = 3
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
        for (int pair = 0; pair < CV_NAME_SOURCES * CV_NAME_SOURCES && !same; pair++)
            same = strcmp(name_sources[pair / CV_NAME_SOURCES](first.axis, entry),
                          name_sources[pair % CV_NAME_SOURCES](second.axis, entry)) == 0;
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

cv_name_keys cv_keys_of(cv_backend *backend, const cv_axis *axis, cv_name_source *source) {
    const char **texts = cv_host_scratch(backend, axis->count, sizeof *texts);
    for (int64_t entry = 0; texts && entry < axis->count; entry++)
        texts[entry] = source(axis, entry);
    return (cv_name_keys){texts ? axis->count : 0, texts};
}

cv_name_keys cv_make_unique(cv_name_keys keys, cv_arena *arena) {
    const char **texts = (const char **)cv_arena_alloc(arena, keys.count, sizeof *texts);
    if (arena->error->status)
        return (cv_name_keys){0};
    for (int64_t entry = 0; entry < keys.count; entry++)
        texts[entry] = keys.texts[entry];
    cv_number_repeats(texts, keys.count, arena);
    return arena->error->status ? (cv_name_keys){0} : (cv_name_keys){keys.count, texts};
}

static name_list sort_names(cv_backend *backend, cv_name_keys keys) {
    listed_name *names = cv_host_scratch(backend, keys.count, sizeof *names);
    if (!names)
        return (name_list){0};
    size_t count = 0;
    for (int64_t entry = 0; entry < keys.count; entry++)
        if (keys.texts[entry])
            names[count++] = (listed_name){keys.texts[entry], (int32_t)entry};
    qsort(names, count, sizeof *names, compare_names);
    return (name_list){names, names + count};
}

static int64_t run_length(name_list list, const char *name) {
    int64_t length = 0;
    while (list.next + length < list.end && strcmp(list.next[length].name, name) == 0)
        length++;
    return length;
}

int32_t *cv_pair_names(cv_backend *backend, cv_name_keys wanted_keys, cv_name_keys offered_keys) {
    int32_t *places = cv_host_scratch(backend, wanted_keys.count, sizeof *places);
    CV_SCRATCH_SCOPE(backend);
    name_list wanted = sort_names(backend, wanted_keys);
    name_list offered = sort_names(backend, offered_keys);
    if (!places || !wanted.next || !offered.next)
        return NULL;
    for (int64_t entry = 0; entry < wanted_keys.count; entry++)
        places[entry] = CV_ABSENT;
    while (wanted.next < wanted.end) {
        const char *name = wanted.next->name;
        while (offered.next < offered.end && strcmp(offered.next->name, name) < 0)
            offered.next++;
        int64_t repeats = run_length(wanted, name);
        int64_t offers = run_length(offered, name);
        int32_t flaw = offers ? CV_UNEVENLY_REPEATED : CV_ABSENT;
        for (int64_t repeat = 0; repeat < repeats; repeat++)
            places[wanted.next++->entry] = offers == repeats ? offered.next[repeat].entry : flaw;
    }
    return places;
}

static int64_t count_name(const cv_axis *axis, cv_name_source *source, const char *name) {
    int64_t count = 0;
    for (int64_t entry = 0; entry < axis->count; entry++)
        count += strcmp(source(axis, entry), name) == 0;
    return count;
}

typedef struct {
    cv_name_source *source;
    int32_t *places;
    int64_t absent;
    const char *repeated; /* a name that the two sides have unequally often */
} attempt;

static attempt try_source(cv_backend *backend, const cv_axis *wanted, const int32_t *entries,
                          int64_t count, const cv_axis *offered, cv_name_source *source) {
    attempt tried = {.source = source, .places = cv_host_scratch(backend, count, sizeof(int32_t))};
    CV_SCRATCH_SCOPE(backend);
    const cv_name_keys own = cv_keys_of(backend, wanted, cv_axis_id);
    const int32_t *places = cv_pair_names(backend, own, cv_keys_of(backend, offered, source));
    if (!places || !tried.places)
        return tried;
    for (int64_t at = 0; at < count; at++) {
        const char *name = cv_axis_id(wanted, cv_index_at(entries, at));
        tried.places[at] = places[cv_index_at(entries, at)];
        if (tried.places[at] == CV_UNEVENLY_REPEATED && !tried.repeated)
            tried.repeated = name;
        tried.absent += tried.places[at] == CV_ABSENT;
    }
    return tried;
}

void cv_require_names(cv_backend *backend, cv_side wanted, int64_t example, cv_side offered) {
    if (!cv_axis_name(offered.axis, 0))
        cv_reject(backend,
                  "%s names its %ss, such as \"%.100s\", but those of %s have no names; give an "
                  "input its names with --%s-names FILE",
                  wanted.owner, wanted.word, cv_axis_id(wanted.axis, example), offered.owner,
                  offered.word);
}

void cv_refuse_absent(cv_backend *backend, cv_side wanted, const int32_t *entries, int64_t count,
                      const int32_t *places, cv_side offered, cv_name_source *source,
                      const char *remedy) {
    char ours[512] = "";
    char theirs[512] = "";
    int64_t absent = 0;
    for (int64_t at = 0; at < count; at++)
        if (places[at] == CV_ABSENT && absent++ < NAMES_QUOTED)
            cv_extend_list(ours, sizeof ours, cv_axis_id(wanted.axis, cv_index_at(entries, at)),
                           100);
    for (int64_t entry = 0; entry < cv_min(NAMES_QUOTED, offered.axis->count); entry++)
        cv_extend_list(theirs, sizeof theirs, source(offered.axis, entry), 100);
    cv_reject(backend,
              "%" PRId64 " of the %" PRId64
              " %ss that %s needs are missing (%s%s) among the %" PRId64
              " of %s, which start %s; %s",
              absent, count, wanted.word, wanted.owner, ours, absent > NAMES_QUOTED ? ", ..." : "",
              offered.axis->count, offered.owner, theirs, remedy);
}

int32_t *cv_match_names(cv_backend *backend, cv_side wanted, const int32_t *entries, int64_t count,
                        cv_side offered, const char *remedy) {
    cv_require_names(backend, wanted, cv_index_at(entries, 0), offered);
    attempt best = {.source = cv_axis_id, .absent = INT64_MAX};
    for (int source = 0; source < CV_NAME_SOURCES && best.absent > 0 && cv_ok(backend); source++) {
        attempt tried =
            try_source(backend, wanted.axis, entries, count, offered.axis, name_sources[source]);
        if (tried.absent < best.absent)
            best = tried;
    }
    if (!cv_ok(backend) || !best.places)
        return NULL;
    if (best.absent > 0) {
        cv_refuse_absent(backend, wanted, entries, count, best.places, offered, best.source,
                         remedy);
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
