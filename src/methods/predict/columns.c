#include "methods/predict/columns.h"

#include "methods/shared/matrix/name_matching.h"

cv_axis cv_input_columns(const cv_model *model, cv_labels *labels) {
    const cv_dataset *stored = model->stored;
    const cv_labels *features = stored->features.labels;
    cv_axis columns = cv_file_axis("feature", stored->input_features.count, labels);
    labels->names = stored->input_features;
    if (stored->input_symbols.count == columns.count)
        labels->symbols = stored->input_symbols;
    if (!columns.count && features) {
        labels->names = features->ids.count ? features->ids : features->names;
        labels->symbols = features->symbols.count ? features->symbols : features->names;
        columns.count = labels->names.count ? stored->features.count : 0;
        columns.subset = stored->features.subset;
    }
    if (model->columns < 1 || model->columns > CV_MAX_DIMENSION ||
        (columns.count && columns.count != model->columns))
        cv_reject(model->backend,
                  "%s has %" PRId64 " feature names, but its provenance gives its input %" PRId64
                  " columns; check it with 'cudaverse verify'",
                  model->path, columns.count, model->columns);
    columns.count = model->columns;
    return columns;
}

/* Takes the symbols from an axis of the model, as far as it selects among the input's columns. */
static void take_symbols(const cv_axis *axis, const cv_axis *input, cv_name_keys symbols) {
    for (int64_t entry = 0; entry < axis->count && cv_axis_id(axis, entry); entry++) {
        const int64_t origin = cv_axis_origin(axis, entry);
        if (origin >= input->count ||
            strcmp(cv_axis_id(axis, entry), cv_axis_id(input, origin)) != 0)
            return;
        symbols.texts[origin] = cv_axis_symbol(axis, entry);
    }
}

/* A model that does not list them all still has those of the columns that its results describe. */
static cv_name_keys find_symbols(const cv_model *model, const cv_axis *input) {
    const cv_name_keys symbols = cv_keys_of(model->backend, input, cv_axis_symbol);
    const cv_arrays *results = &model->stored->results;
    for (int i = 0; i < results->count && symbols.texts && !input->labels->symbols.count; i++)
        for (int side = 0; side < results->items[i].rank; side++)
            take_symbols(&results->items[i].axes[side], input, symbols);
    return symbols;
}

typedef struct {
    cv_step *step;
    cv_choice needed;
    int32_t *places; /* of each column of the model's input in the matrix, or CV_ABSENT */
    bool *is_taken;  /* for each column of the matrix */
} matching;

static int64_t count_missing(cv_choice needed, const int32_t *places) {
    int64_t missing = 0;
    for (int64_t at = 0; at < needed.count; at++)
        missing += places[cv_index_at(needed.places, at)] < 0;
    return missing;
}

/* Pairs the columns that have no partner yet. It erases the keys of the others. */
static const int32_t *pair_rest(const matching *match, cv_name_keys wanted, cv_name_keys offered) {
    for (int64_t column = 0; column < wanted.count; column++)
        if (match->places[column] >= 0)
            wanted.texts[column] = NULL;
    for (int64_t column = 0; column < offered.count; column++)
        if (match->is_taken[column])
            offered.texts[column] = NULL;
    return cv_pair_names(match->step->backend, wanted, offered);
}

static void accept_pairs(const matching *match, const int32_t *places, int64_t count) {
    for (int64_t column = 0; places && column < count; column++)
        if (places[column] >= 0) {
            match->places[column] = places[column];
            match->is_taken[places[column]] = true;
        }
}

/* Suffixes are added to repeated names and never stripped, so NKX2-1 is not taken for NKX2. Unless
 * such a suffix finds a partner, nothing shows that the other side's names were made unique, and
 * names that are repeated unequally often stay unpaired. */
static void pair_numbered(const matching *match, cv_name_keys wanted, cv_name_keys offered) {
    cv_arena arena = {.error = &match->step->backend->error};
    const cv_name_keys ours = cv_make_unique(wanted, &arena);
    const cv_name_keys theirs = cv_make_unique(offered, &arena);
    const int32_t *places = pair_rest(match, ours, theirs);
    bool has_suffixes = false;
    for (int64_t column = 0; places && column < ours.count; column++)
        has_suffixes |=
            places[column] >= 0 && strcmp(wanted.texts[column], offered.texts[places[column]]) != 0;
    if (has_suffixes)
        accept_pairs(match, places, ours.count);
    cv_arena_free(&arena);
}

/* Ids and symbols fall back on the names, which need trying only once. */
static int list_sources(const cv_labels *labels, cv_name_source *sources[CV_NAME_SOURCES]) {
    int count = 0;
    if (labels->ids.count)
        sources[count++] = cv_axis_id;
    sources[count++] = cv_axis_name;
    if (labels->symbols.count)
        sources[count++] = cv_axis_symbol;
    return count;
}

/* One kind of name serves alone if it has every needed column. Otherwise each column takes the
 * first partner that it finds: by its id before its symbol, and as spelled before numbered. */
static void match_names(const matching *match, const cv_model *model, const cv_axis *input) {
    cv_backend *backend = match->step->backend;
    const cv_axis *columns = &match->step->columns;
    cv_name_source *sources[CV_NAME_SOURCES];
    const int kinds = list_sources(columns->labels, sources);
    for (int source = 0; source < kinds; source++) {
        CV_SCRATCH_SCOPE(backend);
        const cv_name_keys ids = cv_keys_of(backend, input, cv_axis_id);
        const int32_t *places =
            cv_pair_names(backend, ids, cv_keys_of(backend, columns, sources[source]));
        if (!places || count_missing(match->needed, places) == 0) {
            accept_pairs(match, places, input->count);
            return;
        }
    }
    for (int turn = 0; turn < 4 * kinds && cv_ok(backend); turn++) {
        CV_SCRATCH_SCOPE(backend);
        const int round = turn / kinds;
        const cv_name_keys wanted =
            round % 2 ? find_symbols(model, input) : cv_keys_of(backend, input, cv_axis_id);
        const cv_name_keys offered = cv_keys_of(backend, columns, sources[turn % kinds]);
        if (round < 2)
            accept_pairs(match, pair_rest(match, wanted, offered), input->count);
        else
            pair_numbered(match, wanted, offered);
    }
}

/* Columns of zeros have no names in the matrix, so all then go by the model's. */
static cv_axis name_needed(cv_step *step, const cv_axis *input, cv_choice needed) {
    cv_labels *labels = cv_labels_in(&step->arena);
    cv_name_list names = {0};
    for (int64_t at = 0; at < needed.count && cv_ok(step->backend); at++) {
        const char *id = cv_axis_id(input, cv_index_at(needed.places, at));
        cv_append_name(&names, id, strlen(id), &step->backend->error);
    }
    if (labels)
        labels->names = names.names;
    return cv_file_axis("feature", needed.count, labels);
}

static int64_t line_up_by_name(cv_step *step, const cv_model *model, const cv_axis *input,
                               cv_choice needed, bool fills_zeros) {
    cv_backend *backend = step->backend;
    const cv_side wanted = {input, "column", model->path};
    const cv_side offered = {&step->columns, "column", "the matrix"};
    cv_require_names(backend, wanted, cv_index_at(needed.places, 0), offered);
    const matching match = {step, needed, cv_host_scratch(backend, input->count, sizeof(int32_t)),
                            cv_host_scratch(backend, step->columns.count, sizeof(bool))};
    cv_choice found = cv_new_choice(backend, needed.count);
    if (!match.places || !match.is_taken || !found.places)
        return 0;
    for (int64_t column = 0; column < input->count; column++)
        match.places[column] = CV_ABSENT;
    match_names(&match, model, input);
    for (; found.count < needed.count; found.count++)
        found.places[found.count] = match.places[cv_index_at(needed.places, found.count)];
    const int64_t missing = count_missing(needed, match.places);
    if (missing == 0) {
        cv_select_next(step, (cv_choice){0}, found);
    } else if (missing == needed.count || !fills_zeros) {
        cv_refuse_absent(backend, wanted, needed.places, needed.count, found.places, offered,
                         cv_axis_id,
                         missing == needed.count
                             ? "give the matrix the model's kind of names with --column-names FILE"
                             : "count them as zeros with --missing zero, or make the model from "
                               "the shared ones with subset");
    } else {
        step->next = cv_select(backend, step->matrix, (cv_choice){0}, found);
        step->next_columns = name_needed(step, input, needed);
    }
    return missing;
}

int64_t cv_line_up_columns(cv_step *step, const cv_model *model, const cv_axis *input,
                           cv_choice needed, bool fills_zeros) {
    if (input->labels->names.count)
        return line_up_by_name(step, model, input, needed, fills_zeros);
    if (input->count != step->columns.count)
        cv_reject(step->backend,
                  "the matrix has %" PRId64 " columns but %s was made from %" PRId64
                  ", and has no names to match them by; give the same columns in the same order",
                  step->columns.count, model->path, input->count);
    cv_select_next(step, (cv_choice){0}, needed);
    return 0;
}
