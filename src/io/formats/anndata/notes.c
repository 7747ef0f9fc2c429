/* Tells the user what an AnnData output left out, or holds under another name. */
#include <stdarg.h>
#include <stdio.h>

#include "io/formats/anndata/h5ad.h"

enum {
    MOST_LISTED = 20
};

void cv_h5ad_note(cv_h5ad *out, const char *format, ...) {
    char sentence[sizeof out->file.error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    const char *text =
        cv_arena_format(&out->file.arena, "%s: %s", out->file.store.hdf5.name, sentence);
    /* A file that is written only to be compared with another is not the user's. */
    if (out->dataset->warn && cv_anndata_ok(&out->file) && !out->file.store.known)
        out->dataset->warn(out->dataset->listener, text);
}

void cv_add_to_note(cv_note_list *list, const char *item, cv_arena *arena) {
    if (list->count < MOST_LISTED)
        list->text = list->count ? cv_arena_format(arena, "%s, %s", list->text, item) : item;
    list->count++;
}

const char *cv_note_text(const cv_note_list *list, cv_arena *arena) {
    return list->count > MOST_LISTED
               ? cv_arena_format(arena, "%s and %d more", list->text, list->count - MOST_LISTED)
               : list->text;
}

void cv_h5ad_rename(cv_h5ad *out, const char *table, const char *name, const char *key) {
    cv_arena *arena = &out->file.arena;
    cv_renamed *entry = strcmp(name, key) ? cv_arena_alloc(arena, 1, sizeof *entry) : NULL;
    if (!entry)
        return;
    *entry = (cv_renamed){table, cv_arena_format(arena, "%s", name), key, out->renamed};
    out->renamed = entry;
    cv_add_to_note(&out->renamed_list,
                   cv_arena_format(arena, "%s%s%s as %s", table, *table ? "/" : "", name, key),
                   arena);
}

const char *cv_h5ad_new_key(const cv_h5ad *out, const char *table, const char *name) {
    for (const cv_renamed *entry = out->renamed; entry; entry = entry->next)
        if (strcmp(entry->table, table) == 0 && strcmp(entry->name, name) == 0)
            return entry->key;
    return name;
}

void cv_h5ad_note_renamed(cv_h5ad *out) {
    if (out->renamed)
        cv_h5ad_note(out, "kept under another name: %s",
                     cv_note_text(&out->renamed_list, &out->file.arena));
}
