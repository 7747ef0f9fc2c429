/* The attributes of the objects of an input's tree. */
#include <stdio.h>
#include <stdlib.h>

#include "io/store/dataset.h"
#include "io/store/heap.h"

typedef struct {
    hid_t id;
    hid_t type;
    int64_t count;
} attribute;

/* An attribute may decide the orientation, so a search that fails must not pass for its absence. */
bool cv_tree_has_attribute(const cv_tree *file, const char *path, const char *name) {
    const htri_t exists = H5Aexists_by_name(file->id, path, name, H5P_DEFAULT);
    if (exists < 0 && !file->lacked_memory && cv_tree_exists(file, path))
        cv_refuse(file->source, "the attributes of %s are damaged; copy or download the file again",
                  path);
    return exists > 0;
}

/* The count is 0 if the attribute is missing, or claims more than the file holds. */
static attribute open_attribute(const cv_tree *file, const char *path, const char *name) {
    attribute opened = {0};
    if (!cv_tree_has_attribute(file, path, name))
        return opened;
    opened.id = H5Aopen_by_name(file->id, path, name, H5P_DEFAULT, H5P_DEFAULT);
    opened.type = H5Aget_type(opened.id);
    hid_t space = H5Aget_space(opened.id);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    const int64_t size = (int64_t)H5Tget_size(opened.type);
    if (count > 0 && size > 0 && count <= file->source->bytes / size)
        opened.count = count;
    cv_hdf5_release(space);
    return opened;
}

static void close_attribute(const attribute *opened) {
    cv_hdf5_release(opened->type);
    cv_hdf5_release(opened->id);
}

/* A Zarr store's outline has its heap in memory, where only the library can reach it. */
static bool read_from_outline(const cv_tree *file, const attribute *opened, cv_names *names) {
    cv_error *error = file->source->error;
    char **texts = (char **)cv_host_zeroed(opened->count, sizeof *texts, error);
    const bool read = texts && H5Aread(opened->id, opened->type, (void *)texts) >= 0;
    return texts && !cv_take_texts(texts, opened->count, names, error) && read;
}

static bool read_variable(const cv_tree *file, const attribute *opened, size_t item_size,
                          cv_names *sequences) {
    if (file->zarr)
        return read_from_outline(file, opened, sequences);
    hid_t type = cv_heap_reference_type(cv_heap_reference_size(file));
    void *references = cv_host_alloc(opened->count, H5Tget_size(type), file->source->error);
    const bool read = references && H5Aread(opened->id, type, references) >= 0 &&
                      cv_heap_fetch(file, references, opened->count, item_size, sequences);
    free(references);
    cv_hdf5_release(type);
    return read;
}

static bool read_fixed(const cv_tree *file, const attribute *opened, cv_names *texts) {
    cv_error *error = file->source->error;
    const size_t size = H5Tget_size(opened->type);
    char *stored = cv_host_alloc(opened->count, size, error);
    cv_name_list list = {0};
    bool read = stored && H5Aread(opened->id, opened->type, stored) >= 0;
    const bool spaces = H5Tget_strpad(opened->type) == H5T_STR_SPACEPAD;
    for (int64_t i = 0; read && i < opened->count; i++)
        read = !cv_append_name(&list, stored + i * size,
                               cv_unpadded_length(stored + i * size, size, spaces), error);
    *texts = list.names;
    free(stored);
    return read;
}

bool cv_tree_texts_attribute(const cv_tree *file, const char *path, const char *name,
                             cv_names *texts) {
    const attribute opened = open_attribute(file, path, name);
    bool found = opened.count && H5Tget_class(opened.type) == H5T_STRING;
    if (found && !(H5Tis_variable_str(opened.type) > 0 ? read_variable(file, &opened, 1, texts)
                                                       : read_fixed(file, &opened, texts))) {
        cv_refuse(file->source,
                  "the attribute '%s' of %s is damaged; copy or download the file again", name,
                  path);
        cv_names_free(texts);
        found = false;
    }
    close_attribute(&opened);
    return found;
}

bool cv_tree_text_attribute(const cv_tree *file, const char *path, const char *name,
                            char text[CV_TREE_MAX_PATH]) {
    cv_names texts = {0};
    const bool found = cv_tree_texts_attribute(file, path, name, &texts) && texts.count == 1;
    if (found)
        snprintf(text, CV_TREE_MAX_PATH, "%s", cv_name_at(&texts, 0));
    cv_names_free(&texts);
    return found;
}

bool cv_tree_attribute_is(const cv_tree *file, const char *path, const char *name,
                          const char *expected) {
    char text[CV_TREE_MAX_PATH];
    return cv_tree_text_attribute(file, path, name, text) && strcmp(text, expected) == 0;
}

static bool read_numbers(const cv_tree *file, const char *path, const char *name, hid_t type,
                         int count, void *values) {
    const attribute opened = open_attribute(file, path, name);
    const bool found = opened.count == count && cv_hdf5_is_number(opened.type) &&
                       H5Aread(opened.id, type, values) >= 0;
    close_attribute(&opened);
    return found;
}

bool cv_tree_integer_attribute(const cv_tree *file, const char *path, const char *name, int count,
                               int64_t *values) {
    return read_numbers(file, path, name, H5T_NATIVE_INT64, count, values);
}

bool cv_tree_real_attribute(const cv_tree *file, const char *path, const char *name,
                            double *value) {
    return read_numbers(file, path, name, H5T_NATIVE_DOUBLE, 1, value);
}

/* DIMENSION_LIST holds, for each axis, references to its scales. */
bool cv_hdf5_find_scale(const cv_tree *file, const char *path, int axis,
                        char scale[CV_TREE_MAX_PATH]) {
    const attribute opened = open_attribute(file, path, "DIMENSION_LIST");
    hid_t item = H5Tget_class(opened.type) == H5T_VLEN ? H5Tget_super(opened.type) : 0;
    cv_names lists = {0};
    hobj_ref_t first = 0;
    if (opened.count == 2 && H5Tequal(item, H5T_STD_REF_OBJ) > 0 &&
        read_variable(file, &opened, sizeof first, &lists) &&
        lists.offsets[axis + 1] - lists.offsets[axis] > (int64_t)sizeof first)
        memcpy(&first, cv_name_at(&lists, axis), sizeof first);
    const ssize_t length =
        first ? H5Rget_name(file->id, H5R_OBJECT, &first, scale, CV_TREE_MAX_PATH) : 0;
    cv_names_free(&lists);
    cv_hdf5_release(item);
    close_attribute(&opened);
    return length > 0 && length < CV_TREE_MAX_PATH;
}
