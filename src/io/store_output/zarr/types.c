/* What of HDF5's names, types and attributes a Zarr store can hold, and in which form. */
#include <limits.h>
#include <stdlib.h>

#include "base/json.h"
#include "io/store/raw.h"
#include "io/store_output/zarr/zarr.h"
#include "io/text/utf8.h"

/* zarr-python reads a backslash as a slash. */
bool cv_zarr_takes_name(const char *name, size_t length) {
    static const char *const reserved[] = {"zarr.json", ".zarray", ".zattrs", ".zgroup",
                                           ".zmetadata"};
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++)
        if (strlen(reserved[i]) == length && memcmp(name, reserved[i], length) == 0)
            return false;
    return length <= NAME_MAX && strspn(name, ".") < length && strcspn(name, "/\\") >= length;
}

bool cv_zarr_takes_path(const char *path) {
    if (!cv_is_utf8(path))
        return false;
    for (size_t length = 0; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length && !cv_zarr_takes_name(path, length))
            return false;
    }
    return true;
}

static bool is_boolean(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 &&
           H5Tget_member_index(type, "FALSE") >= 0 && H5Tget_member_index(type, "TRUE") >= 0;
}

/* h5py stores a complex number as a record of r and i. */
static bool is_complex(hid_t type, hid_t part) {
    hid_t complex = H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part));
    H5Tinsert(complex, "r", 0, part);
    H5Tinsert(complex, "i", H5Tget_size(part), part);
    const bool is_equal = H5Tequal(type, complex) > 0;
    cv_hdf5_release(complex);
    return is_equal;
}

const char *cv_zarr_type_name(hid_t type) {
    static const char *const names[][sizeof(int64_t) + 1] = {
        {[1] = "uint8", [2] = "uint16", [4] = "uint32", [8] = "uint64"},
        {[1] = "int8", [2] = "int16", [4] = "int32", [8] = "int64"},
        {[2] = "float16", [4] = "float32", [8] = "float64"}};
    const H5T_class_t class = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    if ((class == H5T_INTEGER || class == H5T_FLOAT) && size <= sizeof(int64_t))
        return names[class == H5T_FLOAT ? 2 : H5Tget_sign(type) == H5T_SGN_2][size];
    if (class == H5T_COMPOUND && is_complex(type, H5T_IEEE_F32LE))
        return "complex64";
    if (class == H5T_COMPOUND && is_complex(type, H5T_IEEE_F64LE))
        return "complex128";
    return is_boolean(type) ? "bool" : NULL;
}

static bool has_plain_fields(hid_t record) {
    bool is_plain = true;
    for (int i = 0; i < H5Tget_nmembers(record); i++) {
        hid_t field = H5Tget_member_type(record, i);
        const H5T_class_t class = H5Tget_class(field);
        is_plain &= class == H5T_STRING || (class != H5T_COMPOUND && cv_zarr_type_name(field));
        cv_hdf5_release(field);
    }
    return is_plain;
}

hid_t cv_zarr_stored_type(hid_t type, int rank) {
    const H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ENUM && !is_boolean(type)) {
        hid_t base = H5Tget_super(type);
        hid_t stored = cv_zarr_stored_type(base, rank);
        cv_hdf5_release(base);
        return stored;
    }
    if (cv_zarr_type_name(type))
        return class == H5T_INTEGER || class == H5T_FLOAT ? cv_hdf5_in_native_order(type)
                                                          : H5Tcopy(type);
    if ((class == H5T_STRING && rank <= 2) ||
        (class == H5T_COMPOUND && rank == 1 && has_plain_fields(type)))
        return H5Tcopy(type);
    return H5I_INVALID_HID;
}

typedef struct {
    const cv_tree *outline;
    const char *path;
    json_t *attributes;
} attribute_walk;

static void add_numbers(hid_t attribute, hid_t type, int64_t count, json_t *list, cv_error *error) {
    const bool is_real = H5Tget_class(type) == H5T_FLOAT;
    const bool is_flag = is_boolean(type);
    union {
        double real;
        int64_t integer;
    } *numbers = cv_host_alloc(count, sizeof *numbers, error);
    if (numbers && H5Aread(attribute, is_real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64, numbers) < 0)
        count = 0;
    for (int64_t i = 0; numbers && i < count; i++)
        if (is_real)
            json_array_append_new(list, isfinite(numbers[i].real) ? json_real(numbers[i].real)
                                                                  : json_null());
        else
            json_array_append_new(list, is_flag ? json_boolean(numbers[i].integer)
                                                : json_integer(numbers[i].integer));
    free(numbers);
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *facts,
                            void *argument) {
    (void)facts;
    const attribute_walk *walk = argument;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    json_t *list = json_array();
    cv_names texts = {0};
    const bool is_number = cv_hdf5_is_number(type);
    if (is_number)
        add_numbers(attribute, type, count, list, walk->outline->source->error);
    else
        cv_tree_texts_attribute(walk->outline, walk->path, name, &texts);
    for (int64_t i = 0; i < texts.count; i++)
        json_array_append_new(list, cv_json_text(cv_name_at(&texts, i)));
    json_t *value = H5Sget_simple_extent_ndims(space) > 0 ? list : json_array_get(list, 0);
    if (H5Sget_simple_extent_type(space) == H5S_NULL ||
        (!is_number && H5Tget_class(type) != H5T_STRING))
        value = json_null();
    json_t *key = cv_json_text(name);
    const bool is_put = (int64_t)json_array_size(list) == count || json_is_null(value);
    const int result =
        is_put ? json_object_set(walk->attributes, json_string_value(key), value) : -1;
    json_decref(key);
    json_decref(list);
    cv_names_free(&texts);
    cv_hdf5_release(space);
    cv_hdf5_release(type);
    cv_hdf5_release(attribute);
    return result;
}

json_t *cv_zarr_attributes_of(const cv_tree *outline, const char *path) {
    attribute_walk walk = {outline, path, json_object()};
    if (H5Aiterate_by_name(outline->id, path, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute,
                           &walk, H5P_DEFAULT) >= 0)
        return walk.attributes;
    json_decref(walk.attributes);
    return NULL;
}
