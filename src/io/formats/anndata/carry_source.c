/* Opens the AnnData input again, and finds the output's rows and columns in it. */
#include "base/name_index.h"
#include "io/formats/anndata/carry.h"
#include "io/store_input/table.h"

bool cv_carry_resume(const cv_carry *carry) {
    if (carry->is_open)
        cv_mark_reading(carry->options.path);
    return carry->is_open;
}

void cv_carry_pause(void) {
    cv_mark_reading(NULL);
}

const char *cv_carry_path(cv_carry *carry, const char *within_root) {
    return cv_arena_format(&carry->out->file.arena, "%s/%s", carry->root, within_root);
}

bool cv_carry_end(cv_carry *carry, const char *what, const char *copy) {
    cv_anndata *file = &carry->out->file;
    cv_arena_free(&carry->elements.arena);
    carry->elements.depth = 0;
    if (!carry->failure.status)
        return true;
    if (carry->failure.status == CV_NO_MEMORY)
        cv_merge_error(file->error, &carry->failure);
    cv_anndata_check(file, true, what); /* a full disk is no fault of the element */
    if (copy)
        cv_anndata_remove(file, copy);
    cv_h5ad_note(carry->out, "left out %s, because %s", what, carry->failure.message);
    carry->failure.status = CV_OK;
    return false;
}

void cv_carry_lose(cv_carry *carry, const char *table, const char *key) {
    cv_arena *arena = &carry->out->file.arena;
    cv_add_to_note(&carry->lost, cv_arena_format(arena, "%s%s%s", table, *key ? "/" : "", key),
                   arena);
}

/* The places in `var` of the genes that came from raw. False unless it has each, and once. */
static bool match_genes(cv_carry *carry, const cv_axis *axis, int64_t stored, int32_t *places) {
    cv_arena *arena = &carry->elements.arena;
    const cv_stored_table table =
        cv_stored_table_at(&carry->hdf5, cv_carry_path(carry, "var"), NULL, stored);
    const char *var_index = carry->tables[CV_COLUMNS].index.path;
    cv_names names = {0};
    if (var_index)
        cv_read_name_column(&table, (const char *[]){cv_leaf_name(var_index), NULL}, &names);
    const char **texts = (const char **)cv_arena_alloc(arena, stored, sizeof *texts);
    bool *is_taken = cv_arena_alloc(arena, stored, sizeof *is_taken);
    cv_name_index index = cv_new_name_index(texts, stored, arena);
    bool matches = !carry->failure.status && names.count == stored && cv_axis_name(axis, 0);
    for (int64_t i = 0; matches && i < stored; i++) {
        texts[i] = cv_name_at(&names, i);
        matches = cv_index_name(&index, i) == i;
    }
    for (int64_t i = 0; matches && i < axis->count; i++) {
        places[i] = (int32_t)cv_find_name(&index, cv_axis_name(axis, i));
        matches = places[i] >= 0 && !is_taken[places[i]];
        if (matches)
            is_taken[places[i]] = true;
    }
    cv_names_free(&names);
    return matches;
}

static void find_side(cv_carry *carry, cv_side_of_matrix side) {
    const cv_source_file *source = &carry->out->dataset->source;
    const cv_axis *axis = &carry->out->frames[side].axis;
    const char *name = cv_frame_name(side);
    const cv_members *members = &carry->tables[side];
    carry->tables[side] = cv_frame_members(&carry->hdf5, cv_carry_path(carry, name), &carry->arena);
    const char *table = cv_table_along(carry->matrix, side);
    if (source->transposed || !table || !axis->labels || axis->labels != source->labels[side])
        return;
    int32_t *places = cv_arena_alloc(&carry->arena, axis->count, sizeof *places);
    const int64_t stored = cv_frame_length(&carry->hdf5, cv_carry_path(carry, name), members);
    if (!places || stored < 0)
        return;
    bool is_found = strcmp(table, name) == 0;
    for (int64_t i = 0; is_found && i < axis->count; i++) {
        places[i] = (int32_t)cv_axis_origin(axis, i);
        is_found = places[i] < stored;
    }
    if (is_found || (side == CV_COLUMNS && strncmp(table, "raw", 3) == 0 &&
                     match_genes(carry, axis, stored, places))) {
        carry->subsets[side] = cv_subset_at(places, axis->count, stored, &carry->arena);
        carry->sides[side] = &carry->subsets[side];
    }
}

static bool is_as_it_was_read(cv_carry *carry) {
    const cv_source_file *recorded = &carry->out->dataset->source;
    cv_source then = carry->source;
    then.bytes = recorded->bytes;
    then.modified = recorded->modified;
    return !cv_check_unchanged(&then);
}

void cv_carry_open(cv_h5ad *out, cv_carry *carry) {
    const cv_source_file *source = &out->dataset->source;
    cv_anndata *file = &out->file;
    *carry = (cv_carry){.out = out,
                        .options = {.path = source->path, .flag_prefix = "--"},
                        .source.descriptor = -1,
                        .elements = {{&carry->hdf5, &file->store, CV_BAND_BYTES},
                                     file,
                                     out,
                                     .arena.error = &carry->failure},
                        .arena.error = &carry->failure};
    if (!source->path || !cv_anndata_ok(file))
        return;
    carry->is_open = !cv_source_open(&carry->options, &carry->source, &carry->failure) &&
                     is_as_it_was_read(carry) && !cv_tree_open(&carry->source, &carry->hdf5);
    cv_merge_error(file->error, &carry->failure);
    if (carry->is_open)
        cv_stored_path(&carry->hdf5, source->matrix, carry->matrix);
    carry->root =
        cv_arena_format(&file->arena, "%.*s", cv_anndata_root_length(carry->matrix), carry->matrix);
    for (cv_side_of_matrix side = CV_ROWS; carry->is_open && side <= CV_COLUMNS; side++) {
        find_side(carry, side);
        if (!cv_carry_end(carry,
                          cv_arena_format(&file->arena, "what lies along %s", cv_frame_name(side)),
                          NULL))
            carry->sides[side] = NULL;
    }
    cv_carry_pause();
}

void cv_carry_close(cv_carry *carry) {
    if (cv_carry_resume(carry) && !is_as_it_was_read(carry))
        cv_merge_error(carry->out->file.error, &carry->failure);
    if (carry->lost.count)
        cv_h5ad_note(carry->out,
                     "left out what belongs to rows or columns that it does not have: %s",
                     cv_note_text(&carry->lost, &carry->out->file.arena));
    if (carry->hdf5.source)
        cv_tree_close(&carry->hdf5);
    cv_source_close(&carry->source);
    cv_arena_free(&carry->elements.arena);
    cv_arena_free(&carry->arena);
}

const char *cv_carry_key(cv_carry *carry, const char *mapping, const cv_members *members,
                         const char *name, const char *key, bool gives_way) {
    cv_anndata *file = &carry->out->file;
    key = cv_anndata_member_name(file, key);
    while (cv_anndata_ok(file) &&
           (gives_way || !cv_is_member_name(file, key) ||
            (strcmp(key, name) != 0 && cv_member_path(members, key)) ||
            cv_anndata_has(file, cv_arena_format(&file->arena, "%s/%s", mapping, key)))) {
        key = cv_arena_format(&file->arena, "%s_input", key);
        gives_way = false;
    }
    return key;
}
