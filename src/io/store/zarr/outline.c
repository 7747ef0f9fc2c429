#include "io/store/zarr/outline.h"

#include <limits.h>
#include <stdlib.h>

#include "io/store/types.h"
#include "io/store/zarr/metadata.h"
#include "io/store/zarr/types.h"

struct cv_zarr_store {
    cv_arena arena;
    const cv_zarr_array **arrays;
    json_t *positions; /* of each array among those, by its path */
};

/* What the values of an attribute have in common. The rest are kept as the text of their JSON. */
typedef enum {
    REALS,
    INTEGERS,
    BOOLEANS,
    TEXTS,
    OTHER,
} attribute_kind;

static attribute_kind kind_of(const json_t *value) {
    if (json_is_number(value))
        return json_is_integer(value) ? INTEGERS : REALS;
    if (json_is_boolean(value))
        return BOOLEANS;
    return json_is_string(value) ? TEXTS : OTHER;
}

/* An empty list holds reals, as it does for h5py. */
static attribute_kind common_kind(const json_t *list) {
    attribute_kind common = json_array_size(list) ? kind_of(json_array_get(list, 0)) : REALS;
    for (size_t i = 1; i < json_array_size(list); i++) {
        const attribute_kind kind = kind_of(json_array_get(list, i));
        if (kind != common)
            common = kind <= INTEGERS && common <= INTEGERS ? REALS : OTHER;
    }
    return common;
}

static hid_t type_for(attribute_kind kind) {
    if (kind == BOOLEANS)
        return cv_hdf5_boolean_type();
    if (kind <= INTEGERS)
        return H5Tcopy(kind == REALS ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
    return cv_hdf5_text_type(H5T_VARIABLE, H5T_CSET_UTF8);
}

static void put_value(attribute_kind kind, const json_t *value, size_t i, void *values) {
    if (kind == REALS)
        ((double *)values)[i] = json_number_value(value);
    else if (kind == INTEGERS)
        ((int64_t *)values)[i] = json_integer_value(value);
    else if (kind == BOOLEANS)
        ((int8_t *)values)[i] = json_is_true(value);
    else
        ((const char **)values)[i] = json_string_value(value);
}

static bool add_attribute(hid_t object, const char *name, const json_t *value) {
    const attribute_kind kind = json_is_array(value) ? common_kind(value) : kind_of(value);
    const bool is_list = json_is_array(value) && kind != OTHER;
    const hsize_t count = is_list ? json_array_size(value) : 1;
    char *text = kind == OTHER ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    void *values = calloc(count + 1, sizeof(int64_t));
    for (size_t i = 0; values && i < count; i++)
        put_value(kind, is_list ? json_array_get(value, i) : value, i, values);
    hid_t type = type_for(kind);
    hid_t space = H5Screate_simple(is_list, &count, NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool is_added = values && H5Awrite(attribute, type, text ? (void *)&text : values) >= 0;
    cv_hdf5_release(attribute);
    cv_hdf5_release(space);
    cv_hdf5_release(type);
    free(values);
    free(text);
    return is_added;
}

/* Zarr has nothing like HDF5's null dataset, so anndata marks a scalar as one. */
static hid_t add_array(cv_tree *file, const char *path, const json_t *node, hid_t links) {
    struct cv_zarr_store *store = file->zarr;
    const cv_zarr_array *array = cv_zarr_parse_array(path + 1, node, &store->arena);
    const size_t position = json_object_size(store->positions);
    if (!array ||
        json_object_set_new_nocheck(store->positions, path, json_integer((json_int_t)position)))
        return H5I_INVALID_HID;
    store->arrays[position] = array;
    const bool is_null =
        array->is_scalar &&
        strcmp(cv_text_at(json_object_get(node, "attributes"), "encoding-type"), "null") == 0;
    hid_t space = is_null ? H5Screate(H5S_NULL)
                          : H5Screate_simple(array->is_scalar ? 0 : array->rank,
                                             (const hsize_t *)array->shape, NULL);
    hid_t type = cv_zarr_outline_type(is_null ? H5T_NATIVE_FLOAT : array->type);
    hid_t dataset = H5Dcreate2(file->id, path, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    cv_hdf5_release(type);
    cv_hdf5_release(space);
    return dataset;
}

static bool add_node(cv_tree *file, const char *path, const json_t *node, hid_t links) {
    const bool is_array = strcmp(cv_text_at(node, "node_type"), "array") == 0;
    /* The root is there already, and so is a group whose members came first. */
    hid_t object =
        is_array ? add_array(file, path, node, links) : H5Gopen2(file->id, path, H5P_DEFAULT);
    if (object < 0 && !is_array)
        object = H5Gcreate2(file->id, path, links, H5P_DEFAULT, H5P_DEFAULT);
    bool is_added = object >= 0;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(json_object_get(node, "attributes"), name, value) {
        is_added = is_added && (strcmp(name, CV_ZARR_HAS_EVERY_CHUNK) == 0 ||
                                add_attribute(object, name, value));
    }
    cv_hdf5_release(object);
    return is_added;
}

static void add_nodes(cv_tree *file, json_t *nodes) {
    struct cv_zarr_store *store = file->zarr;
    if (strcmp(cv_text_at(json_object_get(nodes, ""), "node_type"), "group") != 0)
        cv_refuse(file->source, "has no zarr.json or .zgroup at its top; name the top folder of an "
                                "AnnData store, or copy the store again with its hidden files");
    store->positions = cv_json_in(&store->arena, json_object());
    store->arrays = (const cv_zarr_array **)cv_arena_alloc(
        &store->arena, (int64_t)json_object_size(nodes), sizeof(void *));
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    const char *key = NULL;
    const json_t *node = NULL;
    json_object_foreach(nodes, key, node) {
        const char *path = cv_arena_format(&store->arena, "/%s", key);
        if (!file->source->error->status && !add_node(file, path, node, links))
            cv_refuse(file->source, "the metadata of %s is damaged; write the store again", path);
    }
    cv_hdf5_release(links);
}

cv_status cv_zarr_open(const cv_source *source, cv_tree *file) {
    if (cv_hdf5_open_in_memory(source, file))
        return source->error->status;
    file->zarr = cv_host_zeroed(1, sizeof *file->zarr, source->error);
    json_t *nodes = file->zarr ? cv_zarr_read_metadata(source) : NULL;
    if (nodes) {
        file->zarr->arena.error = source->error;
        add_nodes(file, nodes);
    }
    json_decref(nodes);
    return source->error->status;
}

void cv_zarr_close(cv_tree *file) {
    if (file->zarr)
        cv_arena_free(&file->zarr->arena);
    free(file->zarr);
    file->zarr = NULL;
}

const cv_zarr_array *const *cv_zarr_arrays(const cv_tree *file, int64_t *count) {
    *count = file->zarr ? (int64_t)json_object_size(file->zarr->positions) : 0;
    return *count ? file->zarr->arrays : NULL;
}

const cv_zarr_array *cv_zarr_array_of(const cv_tree *file, hid_t dataset) {
    char path[PATH_MAX];
    if (!file->zarr || H5Iget_name(dataset, path, sizeof path) <= 0)
        return NULL;
    const json_t *position = json_object_get(file->zarr->positions, path);
    return position ? file->zarr->arrays[json_integer_value(position)] : NULL;
}
