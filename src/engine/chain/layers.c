#include "engine/chain/layers.h"

#include "base/alignment.h"
#include "device/half.h"
#include "device/transfer.h"
#include "engine/chain/delivery.h"
#include "engine/chain/held.h"
#include "engine/chain/replay.h"
#include "engine/chain/residence.h"

/* A result that lacks its matrix has none to keep, so a stage that needs it reads it again. */
bool cv_switches_matrix(const cv_chain *chain, int position) {
    const cv_call *call = &chain->request->calls[position];
    return cv_link_of(chain, position)->switches ||
           (chain->lacks_matrix && (cv_key_used_by(call) || cv_needs_matrix(chain, position)));
}

bool cv_is_wanted(const cv_chain *chain, cv_matrix_ref matrix, int position) {
    return cv_is_used_later(chain, matrix, position) || cv_is_output_layer(chain, matrix);
}

void cv_hold_ending(cv_chain *chain, cv_matrix_ref ref, int next_position) {
    cv_offer_as_layer(chain, ref);
    if (!cv_is_used_later(chain, ref, next_position) || cv_find_held(chain, ref) ||
        cv_is_among_results(chain, ref))
        return;
    cv_held_matrix *held = cv_hold_current(chain);
    if (held)
        held->ref = ref;
}

void cv_hold_input(cv_chain *chain, int position) {
    if (cv_alters_matrix(chain->request->calls[position].stage))
        cv_hold_ending(chain, cv_link_of(chain, position)->input, position + 1);
}

/* The results may be freed or cut while the matrix is in use, so it gets values of its own. */
static cv_labelled_matrix copy_result(cv_chain *chain, const char *group) {
    const cv_arrays *results = &chain->dataset.results;
    const cv_array *table = cv_find_kind(results, group, CV_SCORES);
    table = table ? table : cv_find_kind(results, group, CV_LAYOUT);
    if (!table || !table->data || table->rank != 2 || table->row_offsets ||
        (table->type != CV_FLOAT64 && table->type != CV_FLOAT32)) {
        cv_reject(chain->backend, "--use is '%s', but that group is gone; run its stage again",
                  group);
        return (cv_labelled_matrix){0};
    }
    cv_matrix copy = cv_array_matrix(table);
    copy.stored = cv_array_length(table);
    copy.values = cv_host_alloc(copy.stored, cv_type_size(copy.type), &chain->backend->error);
    if (!copy.values)
        return (cv_labelled_matrix){0};
    cv_parallel_copy(copy.values, table->data, copy.stored * cv_type_size(copy.type));
    chain->dataset.current_path = cv_arena_format(&chain->dataset.arena, "%s", table->path);
    return (cv_labelled_matrix){cv_place_matrix(chain, &copy, true),
                                .axes = {table->axes[0], table->axes[1]}};
}

/* Drops the rows and the genes that were dropped since the matrix was current. */
static void catch_up(cv_chain *chain, cv_labelled_matrix *matrix, const char *key) {
    const cv_dataset *dataset = &chain->dataset;
    cv_arena scratch = {.error = &chain->backend->error};
    const cv_alignment rows = cv_align(&matrix->axes[0], &dataset->current.axes[0], &scratch);
    const cv_alignment genes = cv_align(&matrix->axes[1], &dataset->genes, &scratch);
    if (!rows.complete)
        cv_reject(chain->backend,
                  "'%s' lies along other rows than the present ones; use it before the stage that "
                  "replaced them",
                  key);
    cv_keep_aligned(chain->backend, matrix, CV_ROWS, rows.places, &dataset->current.axes[0]);
    if (genes.complete)
        cv_keep_aligned(chain->backend, matrix, CV_COLUMNS, genes.places, &dataset->genes);
    cv_arena_free(&scratch);
}

void cv_switch_matrix(cv_chain *chain, int position) {
    if (!cv_switches_matrix(chain, position))
        return;
    cv_backend *backend = chain->backend;
    cv_dataset *dataset = &chain->dataset;
    const cv_matrix_ref wanted = cv_link_of(chain, position)->input;
    const char *key = cv_key_used_by(&chain->request->calls[position]);
    if (chain->matrix.rows && !chain->lacks_matrix)
        cv_hold_ending(chain, cv_state_before(chain, position)->current, position);
    cv_matrix_release(backend, &chain->matrix);
    dataset->current_path = key ? "matrix" : dataset->current_path;
    cv_leave_room(chain);

    cv_held_matrix *held = cv_find_held(chain, wanted);
    cv_labelled_matrix next = {0};
    if (held) {
        next = held->matrix;
        next.matrix = cv_share_matrix(backend, &held->matrix.matrix);
    } else if (cv_ok(backend)) {
        next = cv_is_among_results(chain, wanted) ? copy_result(chain, key)
                                                  : cv_replay_matrix(chain, wanted, false);
    }
    const cv_matrix whole = next.matrix;
    if (cv_ok(backend))
        catch_up(chain, &next, key ? key : "matrix");
    const bool is_whole = next.matrix.values == whole.values && next.matrix.lazy == whole.lazy &&
                          next.matrix.rows == whole.rows && next.matrix.columns == whole.columns;
    chain->host_copy = held && is_whole ? held->host_copy : NULL;
    chain->current_held = is_whole ? held : NULL;
    chain->matrix = next.matrix;
    chain->lacks_matrix = false;
    dataset->current.axes[1] = next.axes[1];
    if (next.axes[1].labels)
        dataset->features = next.axes[1];
    cv_release_held(chain, position + !cv_has_counts_beside(cv_link_of(chain, position)));
}

cv_matrix cv_counts_beside(cv_chain *chain, int position) {
    cv_backend *backend = chain->backend;
    const cv_link *link = cv_link_of(chain, position);
    if (!cv_has_counts_beside(link))
        return (cv_matrix){0};
    cv_held_matrix *held = cv_find_held(chain, link->counts);
    if (!held && (held = cv_hold(chain, cv_replay_matrix(chain, link->counts, false))))
        held->ref = link->counts;
    if (!held || !cv_ok(backend))
        return (cv_matrix){0};
    cv_labelled_matrix counts = held->matrix;
    counts.matrix = cv_share_matrix(backend, &held->matrix.matrix);
    cv_arena scratch = {.error = &backend->error};
    for (cv_side_of_matrix side = CV_ROWS; side <= CV_COLUMNS; side++) {
        const cv_axis *wanted = &chain->dataset.current.axes[side];
        const cv_alignment found = cv_align(&counts.axes[side], wanted, &scratch);
        if (!found.complete)
            cv_reject(backend,
                      "it reads the counts, but they lack the current matrix's %s; put it before "
                      "the stage that made those, or give it --use expression",
                      side == CV_ROWS ? "rows" : "columns");
        cv_keep_aligned(backend, &counts, side, found.places, wanted);
    }
    cv_arena_free(&scratch);
    cv_promote_half(backend, &counts.matrix);
    return counts.matrix;
}
