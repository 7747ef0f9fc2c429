/* Tells scanpy what X is and which matrix a search ran on, so that it maps new cells into the same
 * space. */
#include "io/formats/anndata/h5ad.h"
#include "methods/stage/units.h"

static bool only_drops_entries(const cv_h5ad *out, cv_matrix_ref matrix) {
    const cv_stage *maker = matrix.after == CV_FROM_INPUT || matrix.key
                                ? NULL
                                : out->history.calls[matrix.after].call.stage;
    return maker && maker->effect == CV_DROPS_ENTRIES;
}

static const cv_lineage_state *final_state(const cv_h5ad *out) {
    return cv_state_after(&out->lineage, out->history.count);
}

static cv_matrix_ref input_of(const cv_h5ad *out, const cv_past_call *call) {
    return out->lineage.links[call - out->history.calls].input;
}

static cv_matrix_ref before_selections(const cv_h5ad *out, cv_matrix_ref matrix) {
    while (only_drops_entries(out, matrix))
        matrix = out->lineage.links[matrix.after].input;
    return matrix;
}

bool cv_h5ad_ran_on_x(const cv_h5ad *out, const cv_past_call *call) {
    return call && out->lineage.links &&
           cv_same_matrix(before_selections(out, input_of(out, call)),
                          before_selections(out, final_state(out)->expression));
}

bool cv_h5ad_took_log(const cv_h5ad *out) {
    if (!out->lineage.links)
        return false;
    for (cv_matrix_ref matrix = final_state(out)->expression;
         matrix.after != CV_FROM_INPUT && !matrix.key;
         matrix = out->lineage.links[matrix.after].input) {
        const cv_call *call = &out->history.calls[matrix.after].call;
        if (call->stage && call->stage->takes_log && call->stage->takes_log(call->values))
            return true;
    }
    return false;
}

double cv_h5ad_recorded_log_base(const cv_h5ad *out) {
    const cv_history *history = &out->history;
    if (!out->lineage.links || !history->calls[0].call.stage ||
        (out->dataset->source.path && !history->calls[0].call.stage->stacks_inputs))
        return 0;
    const double base = cv_number_at(history->first_input, "log_base");
    return cv_trace_units(&out->lineage, final_state(out)->expression, base).marked_base;
}

bool cv_h5ad_holds_current(const cv_h5ad *out) {
    if (!out->lineage.links)
        return false;
    const cv_lineage_state *last = final_state(out);
    const cv_matrix_ref whole = before_selections(out, last->current);
    if (cv_same_matrix(whole, last->current) || last->has_all_genes)
        return (whole.key && out->dataset->source.path) ||
               (last->has_all_genes &&
                cv_same_matrix(whole, before_selections(out, last->counts))) ||
               cv_same_matrix(last->current, last->expression);
    /* var marks the columns that a stage with a group kept, but not those of a later subset. */
    for (cv_matrix_ref matrix = last->current; !cv_same_matrix(matrix, whole);
         matrix = out->lineage.links[matrix.after].input) {
        const cv_call *call = &out->history.calls[matrix.after].call;
        if (!call->group)
            return false;
        if (cv_saves_layer(call->stage, CV_EXPRESSION))
            return cv_h5ad_ran_on_x(out, &out->history.calls[matrix.after]);
    }
    return false;
}

/* The table among the results before `index` that this matrix is, or NULL. */
static const cv_array *find_table(cv_h5ad *out, cv_matrix_ref matrix, const cv_array *index) {
    if (matrix.after == CV_FROM_INPUT)
        return NULL;
    const cv_past_call *maker = &out->history.calls[matrix.after];
    const cv_stage *stage = maker->call.stage;
    const cv_array *table = NULL;
    if (!stage || (!matrix.key && stage->effect != CV_MAKES_SCORES))
        return NULL;
    for (const cv_array *array = out->dataset->results.items; array < index; array++) {
        const char *group = cv_group_of(array, &out->file.arena);
        if (array->rank == 2 && cv_is_kind(array, matrix.key ? CV_LAYOUT : CV_SCORES) &&
            (!maker->call.group || cv_find_writer(&out->history, group) == maker))
            table = array;
    }
    return table;
}

/* The key that a member of the input's mapping has in the output, or NULL. */
static const char *carried_key(cv_h5ad *out, cv_matrix_ref matrix, const char *mapping) {
    cv_arena *arena = &out->file.arena;
    const char *name =
        matrix.after == CV_FROM_INPUT && matrix.key ? cv_leaf_name(matrix.key) : NULL;
    if (!name || strcmp(matrix.key, cv_arena_format(arena, "/%s/%s", mapping, name)) != 0)
        return NULL;
    const char *key = cv_h5ad_new_key(out, mapping, name);
    return cv_anndata_has(&out->file, cv_arena_format(arena, "%s/%s", mapping, key)) ? key : NULL;
}

/* Whether the selections from a table to this matrix are known to have kept its columns. */
static bool has_all_columns(const cv_h5ad *out, cv_matrix_ref matrix) {
    return !only_drops_entries(out, matrix) ||
           (cv_same_matrix(matrix, final_state(out)->current) &&
            !cv_axis_is_selected(&out->dataset->current.axes[1]));
}

void cv_h5ad_put_representation(cv_h5ad *out, const cv_array *index, const char *params) {
    cv_anndata *file = &out->file;
    const cv_past_call *search = cv_find_writer(&out->history, cv_group_of(index, &file->arena));
    if (!search || !cv_anndata_ok(file))
        return;
    const cv_matrix_ref searched = input_of(out, search);
    if (cv_same_matrix(searched, final_state(out)->expression)) {
        if (cv_h5ad_x_is_expression(out))
            cv_anndata_text(file, params, "use_rep", "X");
        return;
    }
    if (!has_all_columns(out, searched))
        return;
    const cv_matrix_ref whole = before_selections(out, searched);
    const cv_array *table = find_table(out, whole, index);
    const char *key = table ? cv_key_of(table, &file->arena) : carried_key(out, whole, "obsm");
    /* Given use_rep, ingest looks for that key in the new cells; given n_pcs, it projects them. */
    if (table && out->projects_x && strcmp(key, "X_pca") == 0)
        cv_anndata_integer(file, params, "n_pcs", table->shape[1]);
    else if (key)
        cv_anndata_text(file, params, "use_rep", key);
    else if ((key = carried_key(out, whole, "layers")))
        cv_anndata_text(file, params, "layer", key);
}
