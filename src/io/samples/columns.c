/* Matches the samples' columns: all by id, or else all by symbol, or else all by name. */
#include <stdlib.h>

#include "base/counted.h"
#include "base/name_index.h"
#include "io/samples/column_labels.h"
#include "methods/shared/matrix/name_matching.h"

enum {
    NAMES_QUOTED = 3
};

static cv_name_source *const key_sources[] = {cv_axis_id, cv_axis_symbol, cv_axis_name};

/* Every column of any sample, in the order in which they are met. */
typedef struct {
    cv_name_source *key;
    int64_t count;
    int64_t shared;
    cv_column_source *sources;
    int32_t *holders; /* how many samples have each */
    int odd_sample;   /* the one that has the least in common with the first */
    int64_t overlap;  /* what that is */
    cv_arena arena;
} column_union;

/* Samples of one study mostly have the same columns, which then need no lookup. */
static bool repeats_previous(const cv_sample_list *samples, int position, cv_name_source *key) {
    if (position == 0)
        return false;
    const cv_axis own = cv_columns_of(&samples->items[position].input);
    const cv_axis previous = cv_columns_of(&samples->items[position - 1].input);
    if (own.labels->names.text == previous.labels->names.text)
        return true;
    bool is_same = own.count == previous.count;
    for (int64_t i = 0; is_same && i < own.count; i++)
        is_same = strcmp(key(&own, i), key(&previous, i)) == 0;
    return is_same;
}

/* Repeats become NAME-1, NAME-2 and so on, as scanpy makes them. So they pair up in order, and with
 * the names of a file that went through scanpy. */
static const char **unique_keys(const cv_sample_file *sample, cv_name_source *key,
                                cv_arena *arena) {
    const cv_axis axis = cv_columns_of(&sample->input);
    cv_arena scratch = {.error = arena->error};
    const char **keys = (const char **)cv_arena_alloc(&scratch, axis.count, sizeof *keys);
    for (int64_t i = 0; keys && i < axis.count; i++)
        keys[i] = key(&axis, i);
    const cv_name_keys unique = cv_make_unique((cv_name_keys){axis.count, keys}, arena);
    cv_arena_free(&scratch);
    return unique.texts;
}

static void count_holders(const cv_sample_list *samples, column_union *all) {
    const int64_t firsts = samples->items[0].input.matrix.columns;
    double least = INFINITY;
    for (int i = 0; i < samples->count; i++) {
        const cv_sample_file *sample = &samples->items[i];
        int64_t overlap = 0;
        for (int64_t column = 0; column < sample->input.matrix.columns; column++) {
            all->shared += ++all->holders[sample->places[column]] == samples->count;
            overlap += sample->places[column] < firsts;
        }
        const double share = (double)overlap / (double)cv_min(firsts, sample->input.matrix.columns);
        if (i > 0 && share < least) {
            least = share;
            all->odd_sample = i;
            all->overlap = overlap;
        }
    }
}

/* Sets each sample's places to those in the union. Without a key, columns go by position. */
static column_union unite_columns(const cv_sample_list *samples, cv_name_source *key) {
    column_union all = {key, .arena.error = samples->arena.error};
    cv_arena *arena = &all.arena;
    bool *repeats = cv_arena_alloc(arena, samples->count, sizeof *repeats);
    if (!repeats)
        return all;
    int64_t most = 0;
    for (int i = 0; i < samples->count; i++) {
        repeats[i] = key ? repeats_previous(samples, i, key) : i > 0;
        most += repeats[i] ? 0 : samples->items[i].input.matrix.columns;
    }
    const char **met = (const char **)cv_arena_alloc(arena, most, sizeof *met);
    cv_name_index index = cv_new_name_index(met, most, arena);
    all.sources = cv_arena_alloc(arena, most, sizeof *all.sources);
    for (int32_t i = 0; i < samples->count && !arena->error->status; i++) {
        const cv_sample_file *sample = &samples->items[i];
        const int64_t columns = sample->input.matrix.columns;
        if (repeats[i]) {
            memcpy(sample->places, sample[-1].places, columns * sizeof *sample->places);
            continue;
        }
        const char **keys = key ? unique_keys(sample, key, arena) : NULL;
        for (int32_t column = 0; column < columns && !arena->error->status; column++) {
            met[all.count] = keys ? keys[column] : NULL;
            sample->places[column] = keys ? (int32_t)cv_index_name(&index, all.count) : column;
            if (sample->places[column] == all.count)
                all.sources[all.count++] = (cv_column_source){i, column};
        }
    }
    all.holders = cv_arena_alloc(arena, all.count, sizeof *all.holders);
    if (all.holders)
        count_holders(samples, &all);
    return all;
}

/* By the first key with which half of the smallest sample's columns are shared, or else by the one
 * that pairs the most. */
static column_union unite_by_best_key(const cv_sample_list *samples, int64_t smallest) {
    cv_name_source *best = cv_axis_id;
    int64_t fewest = INT64_MAX;
    for (size_t i = 0; i < sizeof key_sources / sizeof *key_sources; i++) {
        column_union tried = unite_columns(samples, key_sources[i]);
        if (2 * tried.shared >= smallest || tried.arena.error->status)
            return tried;
        best = tried.count < fewest ? tried.key : best;
        fewest = cv_min(fewest, tried.count);
        cv_arena_free(&tried.arena);
    }
    return unite_columns(samples, best);
}

static const char *first_keys(const cv_sample_file *sample, cv_name_source *key, cv_arena *arena) {
    const cv_axis axis = cv_columns_of(&sample->input);
    const char *list = cv_arena_format(arena, "%.60s", key(&axis, 0));
    for (int64_t i = 1; i < cv_min(axis.count, NAMES_QUOTED); i++)
        list = cv_arena_format(arena, "%s, %.60s", list, key(&axis, i));
    return list;
}

static void refuse_few_shared(const cv_sample_list *samples, column_union *all, int64_t smallest) {
    const cv_sample_file *first = &samples->items[0];
    const cv_sample_file *odd = &samples->items[all->odd_sample];
    const bool may_be_turned =
        samples->options->orientation == CV_ORIENTATION_UNSTATED &&
        ((!first->is_store && !first->is_folder) || (!odd->is_store && !odd->is_folder));
    cv_error failure = {0};
    cv_fail(&failure, CV_BAD_INPUT,
            "the samples share %s%s of the smallest one's %s: those of %s start %s, and those "
            "of %s start %s; %sgive all the same ids or symbols%s",
            all->shared ? "only " : "", all->shared ? cv_with_commas(all->shared).text : "none",
            cv_counted(smallest, "column").text, odd->path, first_keys(odd, all->key, &all->arena),
            first->path, first_keys(first, all->key, &all->arena),
            may_be_turned ? "add --transpose if the genes are in rows, or " : "",
            all->overlap ? ", or keep every column with --join outer" : "");
    cv_fail_at_sample(samples, odd, &failure, all->arena.error);
}

/* Columns without names can go only by position. */
static cv_status check_comparable(const cv_sample_list *samples, const cv_sample_file *sample) {
    const cv_sample_file *first = samples->items;
    const bool has_names = sample->input.columns.names.count;
    cv_error failure = {0};
    if (sample->holds_scores != first->holds_scores &&
        (has_names || first->input.columns.names.count))
        cv_fail(&failure, CV_BAD_INPUT,
                "%s holds a result's scores but %s does not; merge the input behind that result, "
                "or its .h5ad output",
                (sample->holds_scores ? sample : first)->path,
                (sample->holds_scores ? first : sample)->path);
    else if (has_names != (first->input.columns.names.count > 0))
        cv_fail(&failure, CV_BAD_INPUT,
                "%s names its columns but %s does not, so they cannot be matched; give it names "
                "with 'cudaverse convert --column-names FILE'",
                (has_names ? sample : first)->path, (has_names ? first : sample)->path);
    else if (!has_names && sample->input.matrix.columns != first->input.matrix.columns)
        cv_fail(&failure, CV_BAD_INPUT,
                "%s has %s and %s has %s, without names to match them by; give each its names "
                "with 'cudaverse convert --column-names FILE'",
                sample->path, cv_counted(sample->input.matrix.columns, "column").text, first->path,
                cv_with_commas(first->input.matrix.columns).text);
    return cv_fail_at_sample(samples, sample, &failure, samples->arena.error);
}

static void keep_shared(const cv_sample_list *samples, column_union *all) {
    int32_t *numbers = all->holders;
    for (int32_t column = 0, kept = 0; column < all->count; column++) {
        numbers[column] = all->holders[column] == samples->count ? kept++ : -1;
        if (numbers[column] >= 0)
            all->sources[numbers[column]] = all->sources[column];
    }
    for (const cv_sample_file *sample = samples->items; sample < samples->items + samples->count;
         sample++)
        for (int64_t column = 0; column < sample->input.matrix.columns; column++)
            sample->places[column] = numbers[sample->places[column]];
}

static void take_union(cv_sample_list *samples, column_union *all, cv_input *stack) {
    const bool is_outer = samples->options->samples.is_outer;
    const cv_count_text unshared = cv_with_commas(all->count - all->shared);
    samples->columns = is_outer ? all->count : all->shared;
    if (!is_outer)
        keep_shared(samples, all);
    if (all->shared < all->count && is_outer)
        cv_note(stack, "filled in zeros for %s of %s, which not every sample has", unshared.text,
                cv_counted(all->count, "column").text);
    else if (all->shared < all->count)
        cv_note(stack, "dropped %s of %s, which not every sample has (--join outer keeps them)",
                unshared.text, cv_counted(all->count, "column").text);
    if (!all->key && samples->count > 1)
        cv_note(stack, "the columns have no names, and are matched by position");
    if (all->key)
        cv_name_columns(samples, all->sources, all->key == cv_axis_id, &stack->columns);
    cv_annotate_columns(samples, all->sources, stack);
}

cv_status cv_join_columns(cv_sample_list *samples, cv_input *stack) {
    cv_error *error = samples->arena.error;
    int64_t smallest = INT64_MAX;
    for (cv_sample_file *sample = samples->items; sample < samples->items + samples->count;
         sample++) {
        sample->places = cv_host_alloc(sample->input.matrix.columns, sizeof(int32_t), error);
        smallest = cv_min(smallest, sample->input.matrix.columns);
        if (check_comparable(samples, sample))
            return error->status;
    }
    column_union all = samples->items[0].input.columns.names.count
                           ? unite_by_best_key(samples, smallest)
                           : unite_columns(samples, NULL);
    /* An outer join is the remedy for few shared columns. None at all means other kinds of name. */
    if (!error->status && 2 * all.shared < smallest &&
        (!samples->options->samples.is_outer || all.overlap == 0))
        refuse_few_shared(samples, &all, smallest);
    if (!error->status)
        take_union(samples, &all, stack);
    cv_arena_free(&all.arena);
    return error->status;
}
