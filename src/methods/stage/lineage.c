#include "methods/stage/lineage.h"

#include "base/spelling.h"

/* Where AnnData and loom files keep the matrices that lie along the same rows. */
static const struct {
    const char *prefix;
    const char *key; /* NULL where the rest of the path is the key */
    cv_column_kind columns;
} key_places[] = {
    {"/layers/", NULL, CV_OWN_GENES},
    {"/raw/X", "raw", CV_RAW_GENES},
    {"/raw.X", "raw", CV_RAW_GENES},
    {"/obsm/", NULL, CV_COMPONENTS},
};

/* The entry of key_places that the path matches, or -1. */
static int place_of(const char *path) {
    for (int i = 0; i < (int)(sizeof key_places / sizeof *key_places); i++) {
        const size_t length = strlen(key_places[i].prefix);
        if (strncmp(path, key_places[i].prefix, length) == 0 &&
            (key_places[i].key ? !path[length] : !strchr(path + length, '/')))
            return i;
    }
    return -1;
}

const char *cv_key_for_path(const char *path) {
    const int place = place_of(path);
    if (place < 0)
        return NULL;
    return key_places[place].key ? key_places[place].key : path + strlen(key_places[place].prefix);
}

/* A path as `info` lists it serves too, for a key that two matrices have. */
static const char *find_path(const cv_names *matrices, const char *key) {
    for (int64_t i = 0; i < matrices->count; i++) {
        const char *path = cv_name_at(matrices, i);
        const char *own = cv_key_for_path(path);
        if (own && (strcmp(own, key) == 0 || strcmp(path + 1, key + (*key == '/')) == 0))
            return path;
    }
    return NULL;
}

const char *cv_reads_counts(CV_UNUSED const cv_value *values) {
    return CV_COUNTS_KEY;
}

const char *cv_reads_expression(CV_UNUSED const cv_value *values) {
    return CV_EXPRESSION_KEY;
}

const cv_output *cv_usable_output(const cv_stage *stage) {
    const cv_output *scores = cv_output_of_kind(stage, CV_SCORES);
    return scores ? scores : cv_output_of_kind(stage, CV_LAYOUT);
}

bool cv_same_matrix(cv_matrix_ref a, cv_matrix_ref b) {
    return a.after == b.after && (a.key && b.key ? strcmp(a.key, b.key) == 0 : a.key == b.key);
}

/* The group whose table --use can take from this call, or NULL. Scores that a stage without a group
 * makes lie in that of the stage that it replays. */
static const char *usable_group(const cv_call *call) {
    if (!call->stage || call->group)
        return call->stage && cv_usable_output(call->stage) ? call->group : NULL;
    for (const cv_stage *const *stage = cv_stages; *stage; stage++)
        if (call->stage->effect == CV_MAKES_SCORES && (*stage)->replay &&
            (*stage)->effect == CV_MAKES_SCORES)
            return (*stage)->name;
    return NULL;
}

static const char **list_keys(const cv_history *history, int count, const cv_names *matrices,
                              cv_arena *arena) {
    const char **keys =
        (const char **)cv_arena_alloc(arena, count + matrices->count + 3, sizeof *keys);
    if (!keys)
        return NULL;
    int listed = 0;
    keys[listed++] = CV_COUNTS_KEY;
    keys[listed++] = CV_EXPRESSION_KEY;
    for (int64_t i = 0; i < count + matrices->count; i++) {
        const char *key = i < count ? usable_group(&history->calls[i].call)
                                    : cv_key_for_path(cv_name_at(matrices, i - count));
        for (int earlier = 0; key && earlier < listed; earlier++)
            key = strcmp(keys[earlier], key) == 0 ? NULL : key;
        if (key)
            keys[listed++] = key;
    }
    return keys;
}

static void refuse_key(const cv_history *history, int position, const char *key,
                       const cv_names *matrices, cv_arena *arena) {
    const char **keys = list_keys(history, position, matrices, arena);
    int count = 0;
    while (keys && keys[count])
        count++;
    cv_fail(arena->error, CV_BAD_INPUT,
            "--use is '%.200s' for %s, but there is no such matrix; the nearest are %s", key,
            history->calls[position].name, cv_nearest_names(key, keys, count, arena));
}

/* Makes the matrix with this key the current one. False if there is none. */
static bool switch_matrix(const cv_history *history, int position, const char *key,
                          const cv_names *matrices, cv_lineage_state *state) {
    state->has_all_genes = true;
    if (strcmp(key, CV_COUNTS_KEY) == 0 || strcmp(key, CV_EXPRESSION_KEY) == 0) {
        state->current = strcmp(key, CV_COUNTS_KEY) == 0 ? state->counts : state->expression;
        return true;
    }
    for (int i = position - 1; i >= 0; i--) {
        const cv_call *maker = &history->calls[i].call;
        const char *group = usable_group(maker);
        if (group && strcmp(group, key) == 0) {
            state->current =
                (cv_matrix_ref){i, maker->stage->effect == CV_MAKES_SCORES ? NULL : key};
            state->has_all_genes = false;
            return true;
        }
    }
    const char *path = find_path(matrices, key);
    state->current = (cv_matrix_ref){CV_FROM_INPUT, path};
    state->has_all_genes = path && key_places[place_of(path)].columns != CV_COMPONENTS;
    return path;
}

/* For --use on a stage that only writes the matrix. Counts that were the expression still are. */
static void adopt_as_expression(cv_lineage_state *state) {
    if (cv_same_matrix(state->counts, state->expression))
        state->counts = state->current;
    state->is_normalised &= cv_same_matrix(state->current, state->expression);
    state->expression = state->current;
}

static void follow_call(const cv_call *call, int position, cv_lineage_state *state) {
    const cv_stage *stage = call->stage;
    const cv_matrix_ref input = state->current;
    if (stage && call->use && cv_passes_matrix_on(stage) && state->has_all_genes)
        adopt_as_expression(state);
    if (stage && !cv_alters_matrix(stage))
        return;
    const cv_matrix_ref output = state->current = (cv_matrix_ref){position, NULL};
    const bool is_expression = cv_same_matrix(input, state->expression);
    if (!stage || cv_saves_layer(stage, CV_EXPRESSION)) {
        state->has_all_genes = false;
    } else if (cv_saves_layer(stage, CV_COUNTS)) {
        if (state->has_all_genes && !(is_expression && state->is_normalised))
            state->counts = input;
        if (state->has_all_genes)
            state->expression = output;
        state->is_normalised |= state->has_all_genes;
    } else {
        if (cv_same_matrix(input, state->counts)) {
            state->counts = output;
            state->is_normalised &= !cv_replaces_rows(call);
        }
        if (is_expression || cv_replaces_rows(call))
            state->expression = output;
        state->has_all_genes |= cv_replaces_rows(call);
    }
}

/* A matrix that has nothing to do with the counts or the expression, such as a layer that --use
 * named, stands for the counts itself. */
static cv_matrix_ref counts_beside(const cv_lineage *lineage, const cv_call *call,
                                   const cv_lineage_state *state) {
    if (!call->stage || !call->stage->also_reads_counts ||
        !call->stage->also_reads_counts(call->values) ||
        cv_same_matrix(state->current, state->counts))
        return CV_NO_MATRIX;
    const cv_matrix_ref root = cv_root_of(lineage, state->current);
    return cv_same_matrix(root, cv_root_of(lineage, state->counts)) ||
                   cv_same_matrix(root, cv_root_of(lineage, state->expression))
               ? state->counts
               : CV_NO_MATRIX;
}

cv_lineage cv_trace_lineage(const cv_history *history, const char *read, const cv_names *matrices,
                            cv_arena *arena) {
    const cv_matrix_ref own = {CV_FROM_INPUT, NULL};
    /* Whoever reads a layer in place of the main matrix means that one to be the counts. */
    const bool read_main = !read || !cv_key_for_path(read);
    const cv_matrix_ref counts = {CV_FROM_INPUT,
                                  read_main ? find_path(matrices, "layers/" CV_COUNTS_KEY) : NULL};
    const cv_lineage lineage = {history,
                                {own, counts, own, .has_all_genes = true},
                                cv_arena_alloc(arena, history->count, sizeof(cv_link))};
    cv_lineage_state state = lineage.start;
    for (int i = 0; i < history->count && !arena->error->status; i++) {
        const cv_call *call = &history->calls[i].call;
        const cv_matrix_ref before = state.current;
        const char *key = cv_key_used_by(call);
        if (key && !switch_matrix(history, i, key, matrices, &state))
            refuse_key(history, i, key, matrices, arena);
        cv_link *link = &lineage.links[i];
        *link = (cv_link){state.current, .switches = !cv_same_matrix(before, state.current)};
        link->counts = counts_beside(&lineage, call, &state);
        follow_call(call, i, &state);
        if (cv_borrows_matrix(call))
            state = *cv_state_after(&lineage, i);
        link->after = state;
    }
    return lineage;
}

static cv_names recorded_matrices(const cv_history *history, cv_arena *arena) {
    const json_t *paths = json_object_get(history->first_input, "matrices");
    cv_names names = {.count = (int64_t)json_array_size(paths)};
    int64_t length = 0;
    names.offsets = cv_arena_alloc(arena, names.count, sizeof *names.offsets);
    for (int64_t i = 0; names.offsets && i < names.count; i++) {
        names.offsets[i] = length;
        length += (int64_t)json_string_length(json_array_get(paths, i)) + 1;
    }
    names.text = names.offsets ? cv_arena_alloc(arena, length, 1) : NULL;
    for (int64_t i = 0; names.text && i < names.count; i++)
        if (json_is_string(json_array_get(paths, i)))
            stpcpy(names.text + names.offsets[i], json_string_value(json_array_get(paths, i)));
    return names.text ? names : (cv_names){0};
}

cv_lineage cv_read_lineage(const cv_history *history, cv_arena *arena) {
    const cv_names matrices = recorded_matrices(history, arena);
    return cv_trace_lineage(history, cv_text_at(history->first_input, "dataset"), &matrices, arena);
}

cv_matrix_ref cv_root_of(const cv_lineage *lineage, cv_matrix_ref matrix) {
    while (cv_is_derived(matrix))
        matrix = lineage->links[matrix.after].input;
    return matrix;
}

bool cv_descends_from(const cv_lineage *lineage, cv_matrix_ref matrix, cv_matrix_ref ancestor) {
    while (!cv_same_matrix(matrix, ancestor) && cv_is_derived(matrix))
        matrix = lineage->links[matrix.after].input;
    return cv_same_matrix(matrix, ancestor);
}

bool cv_is_only_selected(const cv_lineage *lineage, cv_matrix_ref matrix, cv_matrix_ref ancestor) {
    const cv_past_call *calls = lineage->history->calls;
    while (!cv_same_matrix(matrix, ancestor) && cv_is_derived(matrix) &&
           calls[matrix.after].call.stage &&
           calls[matrix.after].call.stage->effect == CV_DROPS_ENTRIES)
        matrix = lineage->links[matrix.after].input;
    return cv_same_matrix(matrix, ancestor);
}

cv_column_kind cv_columns_behind(const cv_lineage *lineage, cv_matrix_ref matrix) {
    const cv_matrix_ref root = cv_root_of(lineage, matrix);
    if (root.after != CV_FROM_INPUT)
        return CV_COMPONENTS;
    return root.key ? key_places[place_of(root.key)].columns : CV_OWN_GENES;
}

const cv_past_call *cv_selection_at_switch(const cv_lineage *lineage, int position) {
    const cv_link *link = &lineage->links[position];
    const cv_column_kind columns = cv_columns_behind(lineage, link->input);
    const bool has_genes =
        columns != CV_COMPONENTS && (link->input.after == CV_FROM_INPUT ||
                                     lineage->links[link->input.after].after.has_all_genes);
    for (int i = position - 1; link->switches && has_genes && i > link->input.after; i--)
        if (lineage->history->calls[i].kept_columns && lineage->links[i].after.has_all_genes &&
            cv_columns_behind(lineage, lineage->links[i].input) == columns)
            return &lineage->history->calls[i];
    return NULL;
}

const char *const *cv_usable_keys(const cv_input *input, cv_arena *arena) {
    const cv_history history =
        cv_read_history(input->stored ? input->stored->provenance : NULL, arena);
    const cv_names recorded = recorded_matrices(&history, arena);
    return list_keys(&history, history.count, input->stored ? &recorded : &input->other_datasets,
                     arena);
}
