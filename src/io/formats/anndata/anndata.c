#include "io/formats/anndata/anndata.h"

#include <xxhash.h>

#include "base/unique_names.h"
#include "io/store/objects.h"
#include "io/store_output/matrix_writer.h"
#include "io/text/utf8.h"

enum {
    LONGEST_KEY = 200 /* in Zarr, where it must fit a file name with any suffixes */
};

void cv_anndata_check(cv_anndata *file, bool succeeded, const char *path) {
    cv_store_check(&file->store, succeeded, path, file->error);
}

void cv_anndata_start(cv_destination destination, cv_error *error, cv_anndata *file) {
    *file = (cv_anndata){.store.one_index_type = true, .error = error, .arena.error = error};
    bool started = cv_store_start(destination, &file->store);
    file->boolean_type = cv_hdf5_boolean_type();
    started = started && file->boolean_type >= 0 &&
              cv_store_encoding(&file->store, "/", "anndata", "0.1.0");
    cv_anndata_check(file, started, "its header");
}

cv_status cv_anndata_finish(cv_anndata *file) {
    cv_hdf5_release(file->boolean_type);
    cv_store_finish(&file->store, file->error);
    cv_arena_free(&file->arena);
    return file->error->status;
}

const char *cv_anndata_readable(cv_anndata *file, const char *text) {
    return cv_as_utf8(text, &file->arena);
}

bool cv_anndata_make_unique(cv_anndata *file, const char **texts, int64_t count) {
    for (int64_t i = 0; i < count && cv_anndata_ok(file); i++)
        texts[i] = cv_anndata_readable(file, texts[i]);
    return cv_anndata_ok(file) && cv_number_repeats(texts, count, &file->arena);
}

bool cv_anndata_has(const cv_anndata *file, const char *path) {
    return cv_anndata_ok(file) && cv_store_has(&file->store, path);
}

void cv_anndata_remove(cv_anndata *file, const char *path) {
    if (cv_anndata_has(file, path))
        cv_anndata_check(file, cv_store_remove(&file->store, path), path);
}

bool cv_is_member_name(const cv_anndata *file, const char *name) {
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 &&
           cv_store_takes_path(&file->store, name);
}

const char *cv_anndata_member_name(cv_anndata *file, const char *text) {
    const bool is_zarr = file->store.destination.is_zarr;
    const char *name = cv_anndata_readable(file, text);
    for (const char *slash; (slash = strpbrk(name, is_zarr ? "/\\" : "/"));)
        name = cv_arena_format(&file->arena, "%.*s_%s", (int)(slash - name), name, slash + 1);
    if (!is_zarr || strlen(name) <= LONGEST_KEY)
        return name;
    int length = LONGEST_KEY;
    while ((name[length] & 0xC0) == 0x80) /* within a character */
        length--;
    return cv_arena_format(&file->arena, "%.*s_%08" PRIx32, length, name,
                           (uint32_t)XXH3_64bits(name, strlen(name)));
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

void cv_anndata_part(cv_anndata *file, const char *path, const cv_matrix_part *part, int64_t stored,
                     const char *twin) {
    if (!cv_store_matrix(&file->store, path, part, stored, (cv_matrix_extras){.twin = twin},
                         file->error) &&
        !cv_part_is_sparse(part))
        cv_anndata_check(file, cv_store_encoding(&file->store, path, "array", "0.2.0"), path);
}

void cv_anndata_matrix(cv_anndata *file, const char *path, const cv_matrix *matrix) {
    const cv_matrix_part all = cv_all_of(matrix, NULL);
    cv_anndata_part(file, path, &all, cv_count_part(&all, file->error), NULL);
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

void cv_anndata_flag(cv_anndata *file, const char *path, bool value) {
    cv_anndata_array(file, path, file->boolean_type, 0, NULL, &value);
}
