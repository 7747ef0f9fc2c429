/* Explains why the keys of a table, or some of them, do not match. */
#include <ctype.h>

#include "base/name_index.h"
#include "methods/annotate/join.h"

enum {
    LONGEST_SUFFIX = 3, /* as in -12 */
};

typedef struct {
    const char **texts;
    const char **stems; /* without a suffix */
    int64_t count;
} key_list;

/* Cell Ranger adds -1, which R turns into .1, and Seurat's merge adds _1 behind that. */
static int stem_length(const char *text) {
    int length = (int)strlen(text);
    for (int start = length - 1; start > 0 && length - start <= LONGEST_SUFFIX; start--) {
        if (start < length - 1 && strchr("-._", text[start]))
            length = start;
        else if (!isdigit((unsigned char)text[start]))
            break;
    }
    return length;
}

static key_list new_list(int64_t most, cv_arena *arena) {
    return (key_list){(const char **)cv_arena_alloc(arena, most, sizeof(char *)),
                      (const char **)cv_arena_alloc(arena, most, sizeof(char *)), 0};
}

static void add_key(key_list *list, const char *text, cv_arena *arena) {
    if (!text || !*text || arena->error->status)
        return;
    list->texts[list->count] = cv_arena_format(arena, "%s", text);
    list->stems[list->count++] = cv_arena_format(arena, "%.*s", stem_length(text), text);
}

/* Finds a key of `longer` that is one of `shorter` but for a prefix and either's suffix. */
static bool find_near_pair(const key_list *longer, const key_list *shorter, int64_t *long_one,
                           int64_t *short_one, cv_arena *arena) {
    cv_name_index index = cv_new_name_index(shorter->stems, shorter->count, arena);
    for (int64_t i = 0; i < shorter->count && !arena->error->status; i++)
        cv_index_name(&index, i);
    for (int64_t i = 0; i < longer->count && !arena->error->status; i++)
        for (const char *rest = longer->stems[i]; *rest; rest += *rest != '\0') {
            const int64_t found = cv_find_name(&index, rest);
            if (found >= 0) {
                *long_one = i;
                *short_one = found;
                return true;
            }
            rest += strcspn(rest, "_-:#.");
        }
    return false;
}

/* Another column of the table that matches, or another annotation that the keys match. Barcodes
 * that several samples share would put one cell's label on others, so they are no remedy. */
static const char *find_other_join(const cv_join *join, const cv_annotation *key) {
    cv_arena *arena = &join->step->arena;
    for (int i = 0; i < join->table->annotation_count; i++) {
        const cv_annotation *column = &join->table->annotations[i];
        const cv_matches tried = cv_match_keys(join, column);
        if (tried.matched && !tried.repeat && *column->name)
            return cv_arena_format(arena, "add --key %.100s", column->name);
    }
    cv_join other = *join;
    other.on = NULL;
    if (join->on && cv_match_keys(&other, key).matched)
        return "leave out --on";
    const char *remedy = NULL;
    int64_t most = 0;
    for (int i = 0; i < join->frame->count; i++) {
        const cv_frame_column *column = &join->frame->columns[i];
        if ((!column->source.codes && column->source.values.kind != CV_CELLS_TEXT) ||
            !(other.on = cv_column_values(join->frame, column, arena)))
            continue;
        const cv_matches tried = cv_match_keys(&other, key);
        const int64_t score = tried.used * (strcmp(column->name, key->name) == 0 ? 2 : 1);
        if (score > most && (other.on->codes || tried.matched == tried.used)) {
            most = score;
            remedy = cv_arena_format(arena, "add --on %.100s", column->name);
        }
    }
    return remedy;
}

/* A key and an entry that found no partner: two that are nearly equal if there are such. */
typedef struct {
    const char *key;
    const char *entry;
    bool is_near;
} unmatched_pair;

static unmatched_pair find_unmatched_pair(const cv_join *join, const cv_matches *found) {
    cv_arena *lasting = &join->step->arena;
    cv_arena scratch = {.error = lasting->error};
    cv_arena *arena = &scratch;
    const cv_cell_values *keys = &found->key->values;
    bool *is_used = cv_arena_alloc(arena, keys->count, sizeof *is_used);
    key_list theirs = new_list(keys->count - found->used, arena);
    key_list ours = new_list(join->frame->axis.count - found->matched, arena);
    cv_cell_buffer spare;
    for (int64_t entry = 0; is_used && entry < join->frame->axis.count; entry++)
        if (found->places[entry] >= 0)
            is_used[found->places[entry]] = true;
        else
            add_key(&ours, cv_entry_key(join, entry, &spare), arena);
    for (int64_t row = 0; is_used && row < keys->count; row++)
        if (!is_used[row])
            add_key(&theirs, cv_name_at(&keys->texts, row), arena);
    int64_t their = 0;
    int64_t our = 0;
    const bool is_near = find_near_pair(&ours, &theirs, &our, &their, arena) ||
                         find_near_pair(&theirs, &ours, &their, &our, arena);
    const unmatched_pair pair = {
        cv_arena_format(lasting, "%s", theirs.count ? theirs.texts[their] : ""),
        cv_arena_format(lasting, "%s", ours.count ? ours.texts[our] : ""), is_near};
    cv_arena_free(&scratch);
    return pair;
}

/* A category without a key, beside a key without a category, is likely to be mistyped. Names that
 * both end in a suffix, such as cell_1 and cell_2, are rightly told apart. */
const char *cv_describe_near_miss(const cv_join *join, const cv_matches *found) {
    if (found->matched == join->frame->axis.count || found->used == found->key->values.count)
        return NULL;
    const unmatched_pair pair = find_unmatched_pair(join, found);
    if (!pair.is_near && join->on && join->on->codes && *pair.key && *pair.entry)
        return cv_arena_format(&join->step->arena,
                               "the key '%.60s' is no value of %.60s, and '%.60s' has no key",
                               pair.key, join->on->name, pair.entry);
    if (!pair.is_near || (pair.key[stem_length(pair.key)] && pair.entry[stem_length(pair.entry)] &&
                          stem_length(pair.key) == stem_length(pair.entry)))
        return NULL;
    return cv_arena_format(&join->step->arena,
                           "some keys miss by a prefix or a suffix, as '%.60s' misses '%.60s' "
                           "(write them as the dataset does)",
                           pair.key, pair.entry);
}

void cv_refuse_unmatched(const cv_join *join, const cv_matches *found) {
    cv_arena *arena = &join->step->arena;
    const cv_annotation *key = found->key;
    const unmatched_pair pair = find_unmatched_pair(join, found);
    const char *remedy = find_other_join(join, key);
    if (!remedy)
        remedy = pair.is_near
                     ? "write the table's keys in the same way"
                     : "name the column of keys with --key, or what they stand for with --on";
    cv_reject(
        join->step->backend,
        "no key in %s of %s matches a %s's %s%s: the table has '%.200s' where the dataset has "
        "'%.200s'; %s",
        *key->name ? cv_arena_format(arena, "the column '%.100s'", key->name) : "the first column",
        join->path, join->word, join->on ? join->on->name : "name",
        pair.is_near ? ", since they differ by a prefix or a suffix" : "", pair.key, pair.entry,
        remedy);
}
