#include "support/cli/results.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void read_texts(hid_t type, stored_array *array) {
    bool is_variable = H5Tis_variable_str(type) > 0;
    char **pointers = (char **)array->bytes;
    size_t width = H5Tget_size(type);
    char *joined = NULL;
    FILE *text = open_memstream(&joined, &array->size);
    assert_non_null(text);
    for (int64_t i = 0; i < array->length; i++) {
        fprintf(text, "%.*s\n", is_variable ? -1 : (int)width,
                is_variable ? pointers[i] : array->bytes + i * width);
        if (is_variable)
            H5free_memory(pointers[i]);
    }
    assert_int_equal(fclose(text), 0);
    array->bytes = text_of("%s", joined);
    free(joined);
}

stored_array read_array(const char *path, const char *dataset) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t handle = H5Dopen2(file, dataset, H5P_DEFAULT);
    if (handle < 0)
        fail_msg("%s has no %s", path, dataset);
    hid_t space = H5Dget_space(handle);
    hid_t type = H5Dget_type(handle);
    hsize_t shape[H5S_MAX_RANK] = {0};
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    stored_array array = {rank,
                          {(int64_t)shape[0], (int64_t)shape[1]},
                          .length = H5Sget_simple_extent_npoints(space)};
    array.size = array.length * H5Tget_size(type);
    array.bytes = scratch_memory(array.size);
    assert_true(H5Dread(handle, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.bytes) >= 0);
    if (H5Tget_class(type) == H5T_STRING) {
        read_texts(type, &array);
    } else {
        array.values = scratch_memory(array.length * sizeof *array.values);
        assert_true(
            H5Dread(handle, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values) >= 0);
    }
    H5Tclose(type);
    H5Sclose(space);
    H5Dclose(handle);
    H5Fclose(file);
    return array;
}

double sum_of(stored_array array) {
    double sum = 0;
    for (int64_t i = 0; i < array.length; i++)
        sum += array.values[i];
    return sum;
}

static herr_t note_dataset(hid_t root, const char *name, const H5L_info_t *link, void *list) {
    (void)link;
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (H5Iget_type(object) == H5I_DATASET)
        *(char **)list = text_of("%s%s ", *(char **)list, name);
    return H5Oclose(object);
}

const char *list_datasets(const char *path) {
    char *list = "";
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_true(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_dataset, &list) >= 0);
    H5Fclose(file);
    return list;
}

void assert_same_datasets(const char *path, const char *other_path) {
    char *rest = text_of("%s", list_datasets(path));
    assert_string_equal(rest, list_datasets(other_path));
    for (char *name = strsep(&rest, " "); *name; name = strsep(&rest, " ")) {
        if (strcmp(name, "provenance") == 0)
            continue;
        stored_array one = read_array(path, name);
        stored_array other = read_array(other_path, name);
        if (one.rank != other.rank || one.shape[0] != other.shape[0] || one.size != other.size ||
            memcmp(one.bytes, other.bytes, one.size) != 0)
            fail_msg("%s differs between %s and %s", name, path, other_path);
    }
}

json_t *read_provenance(const char *path) {
    return parse_json(read_text(text_of("%s.provenance.json", path)));
}

json_t *value_at(json_t *root, const char *path) {
    json_t *value = root;
    for (char *rest = text_of("%s", path); rest;) {
        const char *key = strsep(&rest, "/");
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    }
    if (!value)
        fail_msg("the JSON has no %s", path);
    return value;
}

double number_at(json_t *root, const char *path) {
    assert_true(json_is_number(value_at(root, path)));
    return json_number_value(value_at(root, path));
}

const char *text_at(json_t *root, const char *path) {
    assert_true(json_is_string(value_at(root, path)));
    return json_string_value(value_at(root, path));
}

void assert_json(json_t *root, const char *path, const char *expected) {
    char *text = text_of("[%s]", expected);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *actual = value_at(root, path);
    if (!json_equal(actual, json_array_get(parse_json(text), 0)))
        fail_msg("%s is %s, not %s", path, json_dumps(actual, JSON_ENCODE_ANY), expected);
}

static int64_t group_bytes(const char *path, const char *group) {
    int64_t bytes = 0;
    const char *prefix = text_of("%s/", group);
    char *rest = text_of("%s", list_datasets(path));
    for (char *name = strsep(&rest, " "); *name; name = strsep(&rest, " "))
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            bytes += (int64_t)read_array(path, name).size;
    return bytes;
}

static void assert_bytes(json_t *stage, const char *key, double least, double most) {
    double bytes = number_at(stage, key);
    if (bytes < least || bytes > most)
        fail_msg("%s has %s = %.0f, outside %.0f to %.0f", text_at(stage, "stage"), key, bytes,
                 least, most);
}

void assert_resident(const char *path, bool on_cuda, int64_t input_bytes) {
    json_t *provenance = read_provenance(path);
    assert_string_equal(text_at(provenance, "compute_device"), on_cuda ? "cuda" : "cpu");
    /* Scalars, and a few vectors with an entry for each column. */
    double slack = on_cuda * (8192 + 128 * number_at(provenance, "inputs/0/shape/1"));
    json_t *stages = value_at(provenance, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *stage = json_array_get(stages, i);
        const char *group = json_string_value(value_at(stage, "group"));
        double upload = on_cuda && i == 0 ? (double)input_bytes : 0;
        double results = on_cuda && group ? (double)group_bytes(path, group) : 0;
        assert_bytes(stage, "bytes_to_device", upload, upload + slack);
        assert_bytes(stage, "bytes_to_host", results - slack, results + slack);
    }
}
