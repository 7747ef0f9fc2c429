/* What the annotations do not hold of the input's obs and var. */
#include "base/name_index.h"
#include "io/formats/anndata/carry.h"

/* The annotations of a frame, by the names that they were read under. */
static cv_name_index index_annotations(const cv_frame *frame, cv_arena *arena) {
    const char **names = (const char **)cv_arena_alloc(arena, frame->count, sizeof *names);
    cv_name_index index = cv_new_name_index(names, frame->count, arena);
    for (int i = 0; i < frame->annotation_count && !arena->error->status; i++) {
        names[i] = frame->columns[i].source.name;
        cv_index_name(&index, i);
    }
    return index;
}

/* A column may live on in either frame: after a transpose, it is on the other side. */
static void note_lost_columns(cv_carry *carry, cv_side_of_matrix side) {
    cv_anndata *file = &carry->out->file;
    const cv_source_file *source = &carry->out->dataset->source;
    const cv_labels *other_table = source->labels[(side == CV_ROWS) != source->transposed];
    const cv_members *table = &carry->tables[side];
    cv_name_index heirs[2];
    for (int i = 0; i < 2; i++) {
        const cv_frame *frame = &carry->out->frames[i];
        heirs[i] = index_annotations(frame->axis.labels == other_table ? &(cv_frame){0} : frame,
                                     &file->arena);
    }
    for (int64_t i = 0; i < table->count && cv_anndata_ok(file); i++)
        if (cv_find_name(&heirs[0], table->items[i].name) < 0 &&
            cv_find_name(&heirs[1], table->items[i].name) < 0)
            cv_carry_lose(carry, cv_frame_name(side), table->items[i].name);
}

/* Returns its key, or NULL if it was left out. */
static const char *copy_column(cv_carry *carry, cv_side_of_matrix side, cv_member column) {
    cv_arena *arena = &carry->out->file.arena;
    const char *name = cv_frame_name(side);
    const char *key =
        cv_carry_key(carry, name, &carry->tables[side], column.name, column.name, false);
    const char *path = cv_arena_format(arena, "%s/%s", name, key);
    cv_copy_column(&carry->elements, cv_carry_path(carry, name), column, path, carry->sides[side]);
    if (!cv_carry_end(carry, cv_arena_format(arena, "%s/%s", name, column.name), path))
        return NULL;
    cv_h5ad_rename(carry->out, name, column.name, key);
    return key;
}

/* Each goes after the column that it followed in the input. */
static void add_other_columns(cv_carry *carry, cv_side_of_matrix side, cv_written_frame *written) {
    cv_anndata *file = &carry->out->file;
    const cv_members *table = &carry->tables[side];
    const cv_name_index annotations = index_annotations(&carry->out->frames[side], &file->arena);
    const char **keys =
        (const char **)cv_arena_alloc(&file->arena, written->count + table->count, sizeof *keys);
    int count = 0;
    int taken = 0; /* of the written columns */
    for (int64_t i = 0; i < table->count && cv_anndata_ok(file); i++) {
        const cv_member column = table->items[i];
        const int64_t place = cv_find_name(&annotations, column.name);
        const char *key = place < 0 ? copy_column(carry, side, column) : written->keys[place];
        if (place < 0 && key)
            keys[count++] = key;
        while (taken <= place)
            keys[count++] = written->keys[taken++];
    }
    if (!cv_anndata_ok(file))
        return;
    while (taken < written->count)
        keys[count++] = written->keys[taken++];
    written->keys = keys;
    written->count = count;
}

/* A named index lies under its name. It stays at `_index` too, where other readers look for it. */
static void name_index(cv_carry *carry, cv_side_of_matrix side, cv_written_frame *written) {
    cv_anndata *file = &carry->out->file;
    const cv_members *table = &carry->tables[side];
    const char *name = table->index.name;
    if (!name || !cv_anndata_ok(file))
        return;
    const char *path = cv_arena_format(&file->arena, "%s/%s", written->path, name);
    const bool is_free = cv_is_member_name(file, name) && !cv_anndata_has(file, path);
    /* anndata lets a column share the name only if it has the same values. */
    const bool is_shared = cv_member_path(table, name) && !written->had_repeats &&
                           cv_h5ad_new_key(carry->out, written->path, name) == name;
    if (is_free)
        cv_anndata_check(file,
                         cv_store_link(&file->store, path,
                                       cv_arena_format(&file->arena, "%s/%s", written->path,
                                                       written->index_key)),
                         path);
    if (is_free || is_shared)
        written->index_key = name;
    else
        cv_h5ad_note(carry->out, "left out '%s', the name of the index of %s, which it cannot have",
                     name, written->path);
}

void cv_carry_frame(cv_carry *carry, cv_side_of_matrix side, cv_written_frame *written) {
    if (!cv_carry_resume(carry))
        return;
    if (carry->sides[side]) {
        add_other_columns(carry, side, written);
        name_index(carry, side, written);
    } else {
        note_lost_columns(carry, side);
    }
    cv_carry_pause();
}
