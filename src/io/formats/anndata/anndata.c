#include "io/formats/anndata/anndata.h"

#include <jansson.h>
#include <stdio.h>
#include <xxhash.h>

#include "io/store/objects.h"

void cv_anndata_check(cv_anndata *file, bool succeeded, const char *path) {
    cv_store_check(&file->store, succeeded, path, file->error);
}

void cv_anndata_start(cv_destination destination, cv_error *error, cv_anndata *file) {
    *file = (cv_anndata){.store.one_index_type = true, .error = error, .arena.error = error};
    bool started = cv_store_start(destination.descriptor, destination.name, &file->store);
    file->boolean_type = H5Tenum_create(H5T_NATIVE_INT8);
    started = started && H5Tenum_insert(file->boolean_type, "FALSE", &(int8_t){0}) >= 0 &&
              H5Tenum_insert(file->boolean_type, "TRUE", &(int8_t){1}) >= 0 &&
              cv_store_encoding(&file->store, "/", "anndata", "0.1.0");
    cv_anndata_check(file, started, "its header");
}

cv_status cv_anndata_finish(cv_anndata *file) {
    cv_hdf5_release(file->boolean_type);
    cv_anndata_check(file, cv_store_close(&file->store), "its last part");
    cv_arena_free(&file->arena);
    return file->error->status;
}

static bool is_utf8(const char *text) {
    while (*text && (unsigned char)*text < 128)
        text++;
    if (!*text)
        return true;
    json_t *checked = json_string(text);
    const bool accepted = checked;
    json_decref(checked);
    return accepted;
}

const char *cv_anndata_readable(cv_anndata *file, const char *text) {
    if (is_utf8(text))
        return text;
    char *spelled = cv_arena_alloc(&file->arena, (int64_t)strlen(text) + 1, 4);
    for (char *end = spelled; end && *text; text++)
        end += snprintf(end, 5, (unsigned char)*text < 128 ? "%c" : "\\x%X", (unsigned char)*text);
    return spelled ? spelled : "";
}

typedef struct {
    uint32_t holder; /* 1 more than the position of the first such text; 0 for a free slot */
    uint32_t suffix; /* the last that a repeat of it tried */
} text_slot;

static text_slot *find_slot(text_slot *slots, int64_t slot_count, const char **texts,
                            const char *text) {
    int64_t slot = (int64_t)(XXH3_64bits(text, strlen(text)) % (uint64_t)slot_count);
    while (slots[slot].holder && strcmp(texts[slots[slot].holder - 1], text) != 0)
        slot = (slot + 1) % slot_count;
    return &slots[slot];
}

bool cv_anndata_make_unique(cv_anndata *file, const char **texts, int64_t count) {
    const int64_t slot_count = 2 * count + 1;
    text_slot *slots = cv_arena_alloc(&file->arena, slot_count, sizeof *slots);
    bool *repeats = cv_arena_alloc(&file->arena, count, sizeof *repeats);
    if (!slots || !repeats)
        return false;
    for (int64_t i = 0; i < count; i++) {
        texts[i] = cv_anndata_readable(file, texts[i]);
        text_slot *slot = find_slot(slots, slot_count, texts, texts[i]);
        repeats[i] = slot->holder;
        if (!slot->holder)
            slot->holder = i + 1;
    }
    bool changed = false;
    for (int64_t i = 0; i < count && cv_anndata_ok(file); i++) {
        if (!repeats[i])
            continue;
        const char *text = texts[i];
        text_slot *first = find_slot(slots, slot_count, texts, text);
        text_slot *slot = first;
        while (slot->holder && cv_anndata_ok(file)) {
            texts[i] = cv_arena_format(&file->arena, "%s-%" PRIu32, text, ++first->suffix);
            slot = find_slot(slots, slot_count, texts, texts[i]);
        }
        slot->holder = i + 1;
        changed = true;
    }
    return changed;
}

bool cv_anndata_has(const cv_anndata *file, const char *path) {
    return cv_anndata_ok(file) && H5Lexists(file->store.hdf5.id, path, H5P_DEFAULT) > 0;
}

void cv_anndata_group(cv_anndata *file, const char *path, const char *encoding) {
    if (!cv_anndata_ok(file) || cv_anndata_has(file, path))
        return;
    const bool second = strcmp(encoding, "dataframe") == 0 || strcmp(encoding, "categorical") == 0;
    cv_anndata_check(
        file,
        cv_store_group(&file->store, path) &&
            cv_store_encoding(&file->store, path, encoding, second ? "0.2.0" : "0.1.0"),
        path);
}

void cv_anndata_array(cv_anndata *file, const char *path, hid_t type, int rank,
                      const int64_t *shape, const void *data) {
    static const char *const encodings[2][2] = {{"numeric-scalar", "array"},
                                                {"string", "string-array"}};
    if (!cv_anndata_ok(file))
        return;
    const char *encoding = encodings[type == file->store.text_type][rank > 0];
    cv_anndata_check(file,
                     cv_store_dataset(&file->store, path, type, rank, shape, data) &&
                         cv_store_encoding(&file->store, path, encoding, "0.2.0"),
                     path);
}

void cv_anndata_matrix(cv_anndata *file, const char *path, const cv_matrix *matrix) {
    if (!matrix->row_offsets)
        cv_anndata_array(file, path, cv_hdf5_native_type(matrix->type), 2,
                         (const int64_t[]){matrix->rows, matrix->columns}, matrix->values);
    else if (cv_anndata_ok(file))
        cv_store_sparse(&file->store, path, matrix, file->error);
}

void cv_anndata_text(cv_anndata *file, const char *group, const char *name, const char *text) {
    text = cv_anndata_readable(file, text);
    cv_anndata_array(file, cv_arena_format(&file->arena, "%s/%s", group, name),
                     file->store.text_type, 0, NULL, (const void *)&text);
}

void cv_anndata_integer(cv_anndata *file, const char *group, const char *name, int64_t value) {
    cv_anndata_array(file, cv_arena_format(&file->arena, "%s/%s", group, name), H5T_NATIVE_INT64, 0,
                     NULL, &value);
}
