#include "engine/chain/replay.h"

#include "base/alignment.h"
#include "engine/chain/residence.h"
#include "engine/chain/sources.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/model.h"

void cv_keep_aligned(cv_backend *backend, cv_labelled_matrix *matrix, cv_side_of_matrix side,
                     const int32_t *places, const cv_axis *kept) {
    cv_choice choices[2] = {{0}};
    choices[side] = (cv_choice){kept->count, (int32_t *)places};
    matrix->axes[side] = *kept;
    if (!places || !cv_ok(backend))
        return;
    const cv_matrix selected = cv_select(backend, &matrix->matrix, choices[0], choices[1]);
    cv_matrix_release(backend, &matrix->matrix);
    matrix->matrix = selected;
}

static const int32_t *origins_of(const cv_axis *axis, cv_arena *arena) {
    int32_t *origins = cv_arena_alloc(arena, axis->count, sizeof *origins);
    for (int64_t i = 0; origins && i < axis->count; i++)
        origins[i] = (int32_t)cv_axis_origin(axis, i);
    return origins;
}

/* A file that is read again has labels of its own, so only their origins relate the two axes. */
static cv_alignment align_origins(const cv_axis *source, const cv_axis *wanted, cv_arena *arena) {
    const int32_t *offered = origins_of(source, arena);
    return cv_align_indices(offered, source->count, origins_of(wanted, arena), wanted->count,
                            arena);
}

static void keep_by_origin(cv_chain *chain, cv_labelled_matrix *matrix, cv_side_of_matrix side,
                           const cv_axis *wanted) {
    cv_arena scratch = {.error = &chain->backend->error};
    const cv_alignment found = align_origins(&matrix->axes[side], wanted, &scratch);
    if (!found.complete)
        cv_reject(chain->backend,
                  "its stored %s do not fit its input; check it with 'cudaverse verify'",
                  side == CV_ROWS ? "rows" : "columns");
    cv_keep_aligned(chain->backend, matrix, side, found.places, wanted);
    cv_arena_free(&scratch);
}

/* The stored list has the axis of the columns that the call kept. */
static void select_again(cv_chain *chain, const cv_past_call *past, cv_labelled_matrix *matrix) {
    if (!past || !past->kept_columns)
        return;
    const cv_array *list = cv_find_array(&chain->dataset.results, past->kept_columns, "");
    if (list && list->rank == 1)
        keep_by_origin(chain, matrix, CV_COLUMNS, &list->axes[0]);
    else
        cv_reject(chain->backend, "/%s is missing; check the result with 'cudaverse verify'",
                  past->kept_columns);
}

/* As predict does, with what the call found in all the rows that it saw. */
static void apply_as_model(cv_chain *chain, const cv_call *call, cv_step *step) {
    CV_SCRATCH_SCOPE(step->backend);
    cv_model model = {step->backend, chain->request->input.path, .stored = &chain->dataset};
    cv_model_set_columns(&model, step->matrix->columns);
    call->stage->replay(&model, call);
    step->arena.error = &step->backend->error;
    step->next_rows = step->rows;
    step->next_columns = step->columns;
    if (cv_ok(step->backend))
        model.first->apply(step, model.first->state);
}

static void run_again(cv_chain *chain, const cv_call *call, cv_labelled_matrix *matrix) {
    cv_backend *backend = chain->backend;
    if (!call->stage->streams)
        cv_make_whole(chain, &matrix->matrix);
    cv_step step = {call->stage,
                    NULL,
                    backend,
                    call->values,
                    &matrix->matrix,
                    matrix->axes[0],
                    .columns = matrix->axes[1]};
    if (cv_ok(backend) && call->stage->replay && !cv_mixes_rows(call))
        apply_as_model(chain, call, &step);
    else if (cv_ok(backend))
        cv_step_run(&step);
    cv_matrix_release(backend, &matrix->matrix);
    *matrix = (cv_labelled_matrix){step.next, .axes = {step.next_rows, step.next_columns}};
    cv_step_free_outputs(&step);
    cv_arena_free(&step.arena);
}

static cv_labelled_matrix load_source(cv_chain *chain, cv_source_matrix *source, bool is_lazy) {
    cv_input *file = &source->contents;
    cv_labelled_matrix loaded = {.axes = {cv_rows_of(file), cv_columns_of(file)}};
    if (source->is_stored_layer)
        memcpy(loaded.axes, source->axes, sizeof loaded.axes);
    if (source->compact.lazy)
        loaded.matrix = cv_share_matrix(chain->backend, &source->compact);
    else if (is_lazy)
        loaded.matrix = cv_place_for_output(chain, source->path, file);
    else
        loaded.matrix = cv_place_contents(chain, source->path, file, false);
    if (!source->compact.lazy && cv_is_compact(&loaded.matrix))
        source->compact = cv_share_matrix(chain->backend, &loaded.matrix);
    return loaded;
}

/* `rows` are those to choose before any stage runs, or NULL for all. */
static cv_labelled_matrix replay(cv_chain *chain, cv_matrix_ref ref, const cv_axis *rows,
                                 bool is_lazy) {
    cv_source_matrix *source = cv_find_source(chain, ref);
    if (source) {
        cv_labelled_matrix matrix = load_source(chain, source, is_lazy);
        if (rows && cv_ok(chain->backend))
            keep_by_origin(chain, &matrix, CV_ROWS, rows);
        return matrix;
    }
    const cv_past_call *past = &chain->history.calls[ref.after];
    cv_labelled_matrix matrix = replay(chain, chain->lineage.links[ref.after].input, rows, is_lazy);
    if (cv_ok(chain->backend))
        select_again(chain, cv_selection_at_switch(&chain->lineage, ref.after), &matrix);
    if (cv_ok(chain->backend) && past->call.stage->effect == CV_DROPS_ENTRIES)
        select_again(chain, past, &matrix);
    else if (cv_ok(chain->backend))
        run_again(chain, &past->call, &matrix);
    return matrix;
}

/* Columns that are the dataset's genes get its labels, and an embedding's get numbers. */
static void adopt_columns(cv_chain *chain, cv_labelled_matrix *matrix, cv_matrix_ref ref) {
    cv_axis *columns = &matrix->axes[1];
    const cv_axis *genes = &chain->dataset.genes;
    const cv_column_kind kind = cv_columns_behind(&chain->lineage, ref);
    const cv_source_matrix *source = chain->sources;
    while (source && columns->labels != &source->contents.columns)
        source = source->next;
    if (kind == CV_COMPONENTS && !cv_axis_name(columns, 0))
        *columns = cv_numbered_axis("component", columns->count);
    else if (source && kind == chain->gene_kind && cv_lies_along(genes, &source->contents))
        keep_by_origin(chain, matrix, CV_COLUMNS, genes);
}

/* Only the rows that remain are stored. A stage that mixes rows needs those that it saw, which were
 * all of the source's, or else those that the result has. */
static const cv_axis *rows_to_replay(const cv_chain *chain, cv_matrix_ref matrix) {
    for (; !cv_find_source(chain, matrix); matrix = chain->lineage.links[matrix.after].input)
        if (cv_mixes_rows(&chain->history.calls[matrix.after].call))
            return cv_mixed_all_rows(chain) ? NULL
                                            : &chain->inputs[0].contents.stored->current.axes[0];
    return &chain->dataset.current.axes[0];
}

static cv_labelled_matrix make_again(cv_chain *chain, cv_matrix_ref matrix, bool is_lazy) {
    cv_source_matrix *stored = cv_find_stored_layer(chain, matrix);
    cv_labelled_matrix made = stored
                                  ? load_source(chain, stored, is_lazy)
                                  : replay(chain, matrix, rows_to_replay(chain, matrix), is_lazy);
    if (cv_ok(chain->backend))
        keep_by_origin(chain, &made, CV_ROWS, &chain->dataset.current.axes[0]);
    if (cv_ok(chain->backend))
        adopt_columns(chain, &made, matrix);
    return made;
}

cv_labelled_matrix cv_replay_matrix(cv_chain *chain, cv_matrix_ref matrix, bool is_lazy) {
    const cv_axis *rows = &chain->dataset.current.axes[0];
    const cv_input *input = &chain->inputs[0].contents;
    const cv_labels *read_rows =
        input->stored ? input->stored->current.axes[0].labels : &input->rows;
    if (rows->labels != read_rows ||
        cv_rows_were_replaced(&chain->history, matrix.after + 1, chain->past_count)) {
        cv_reject(
            chain->backend,
            "a stage has replaced the rows that this matrix lies along; use it before that stage");
        return (cv_labelled_matrix){0};
    }
    cv_labelled_matrix made = make_again(chain, matrix, is_lazy);
    if (is_lazy || chain->backend->team || chain->backend->error.status != CV_NO_MEMORY)
        return made;
    /* The source fitted, but not beside what its steps make of it. */
    cv_matrix_release(chain->backend, &made.matrix);
    chain->backend->error = (cv_error){0};
    return make_again(chain, matrix, true);
}
