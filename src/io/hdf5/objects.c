#include "io/hdf5/objects.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/filters.h"

/* Chunks may be compressed or left unwritten, but a large dataset that claims ten times what gzip
 * can reach has a damaged shape. */
enum {
    MAX_EXPANSION = 10000,
    MODEST_BYTES = 1 << 28,
};

H5I_type_t cv_hdf5_kind(const cv_hdf5 *file, const char *path) {
    hid_t object = H5Oopen(file->id, path, H5P_DEFAULT);
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    cv_hdf5_release(object);
    return kind;
}

bool cv_hdf5_has_attribute(const cv_hdf5 *file, const char *path, const char *name) {
    return H5Aexists_by_name(file->id, path, name, H5P_DEFAULT) > 0;
}

/* Invalid unless the attribute holds `count` values. */
static hid_t open_attribute(const cv_hdf5 *file, const char *path, const char *name, int count) {
    if (!cv_hdf5_has_attribute(file, path, name))
        return H5I_INVALID_HID;
    hid_t attribute = H5Aopen_by_name(file->id, path, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool fits = H5Sget_simple_extent_npoints(space) == count;
    cv_hdf5_release(space);
    if (!fits)
        cv_hdf5_release(attribute);
    return fits ? attribute : H5I_INVALID_HID;
}

bool cv_hdf5_text_attribute(const cv_hdf5 *file, const char *path, const char *name,
                            char text[CV_HDF5_MAX_PATH]) {
    hid_t attribute = open_attribute(file, path, name, 1);
    if (attribute < 0)
        return false;
    hid_t type = H5Aget_type(attribute);
    bool found = H5Tget_class(type) == H5T_STRING;
    if (found && H5Tis_variable_str(type) > 0) {
        char *stored = NULL;
        found = H5Aread(attribute, type, (void *)&stored) >= 0 && stored;
        snprintf(text, CV_HDF5_MAX_PATH, "%s", found ? stored : "");
        H5free_memory(stored);
    } else if (found) {
        hid_t terminated = cv_hdf5_terminated_type(type, CV_HDF5_MAX_PATH);
        found = H5Aread(attribute, terminated, text) >= 0;
        cv_hdf5_release(terminated);
    }
    cv_hdf5_release(type);
    cv_hdf5_release(attribute);
    return found;
}

bool cv_hdf5_attribute_is(const cv_hdf5 *file, const char *path, const char *name,
                          const char *expected) {
    char text[CV_HDF5_MAX_PATH];
    return cv_hdf5_text_attribute(file, path, name, text) && strcmp(text, expected) == 0;
}

bool cv_hdf5_integer_attribute(const cv_hdf5 *file, const char *path, const char *name, int count,
                               int64_t *values) {
    hid_t attribute = open_attribute(file, path, name, count);
    bool found = attribute >= 0 && H5Aread(attribute, H5T_NATIVE_INT64, values) >= 0;
    cv_hdf5_release(attribute);
    return found;
}

/* h5py and hdf5r store booleans as an enumeration; any other holds categories, not numbers. */
static bool is_numeric(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    return class == H5T_INTEGER || class == H5T_FLOAT ||
           (class == H5T_ENUM && H5Tget_member_index(type, "TRUE") >= 0);
}

int cv_hdf5_numeric_rank(const cv_hdf5 *file, const char *path) {
    hid_t dataset = H5Dopen2(file->id, path, H5P_DEFAULT);
    if (dataset < 0)
        return -1;
    hid_t type = H5Dget_type(dataset);
    hid_t space = H5Dget_space(dataset);
    int rank = is_numeric(type) ? H5Sget_simple_extent_ndims(space) : -1;
    cv_hdf5_release(space);
    cv_hdf5_release(type);
    cv_hdf5_release(dataset);
    return rank;
}

typedef struct {
    const cv_hdf5 *file;
    bool (*wanted)(const cv_hdf5 *, const char *);
    FILE *text;
    int64_t count;
} listing;

static herr_t list_link(hid_t root, const char *name, const H5L_info_t *link, void *argument) {
    (void)root, (void)link;
    listing *list = argument;
    char path[CV_HDF5_MAX_PATH];
    int length = snprintf(path, sizeof path, "/%s", name);
    if (length < CV_HDF5_MAX_PATH && list->wanted(list->file, path))
        list->count += (int64_t)fwrite(path, length + 1, 1, list->text);
    return 0;
}

cv_status cv_hdf5_list(const cv_hdf5 *file, bool (*wanted)(const cv_hdf5 *, const char *),
                       cv_names *paths) {
    size_t size = 0;
    listing list = {.file = file, .wanted = wanted, .text = open_memstream(&paths->text, &size)};
    bool walked =
        list.text && H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_INC, list_link, &list) >= 0;
    if (!list.text || (ferror(list.text) | fclose(list.text)))
        return cv_fail(file->source->error, CV_NO_MEMORY,
                       "%s: no memory is left to list its datasets; use a job with more",
                       file->name);
    if (!walked)
        return cv_refuse(file->source,
                         "its list of datasets is damaged; copy or download it again");
    paths->offsets = cv_host_alloc(list.count, sizeof *paths->offsets, file->source->error);
    if (!paths->offsets)
        return CV_NO_MEMORY;
    for (int64_t at = 0; paths->count < list.count; at += (int64_t)strlen(paths->text + at) + 1)
        paths->offsets[paths->count++] = at;
    return CV_OK;
}

static cv_status measure(cv_dataset *dataset) {
    const cv_source *source = dataset->file->source;
    hsize_t shape[H5S_MAX_RANK] = {1, 1};
    hid_t space = H5Dget_space(dataset->id);
    dataset->rank = H5Sget_simple_extent_dims(space, shape, NULL);
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        shape[0] = 0;
    cv_hdf5_release(space);
    if (dataset->rank < 0 || dataset->rank > 2)
        return cv_refuse(source, "%s has %d axes; save it with at most 2", dataset->path,
                         dataset->rank);
    if ((shape[0] | shape[1]) > INT64_MAX ||
        __builtin_mul_overflow(shape[0], shape[1], &dataset->count))
        return cv_refuse(source, "%s has an impossible size; copy or download the file again",
                         dataset->path);
    dataset->shape[0] = (int64_t)shape[0];
    dataset->shape[1] = (int64_t)shape[1];
    return CV_OK;
}

/* The library would make up zeros for values that are not there. */
static cv_status check_storage(const cv_dataset *dataset) {
    const cv_source *source = dataset->file->source;
    H5D_layout_t layout = H5Pget_layout(dataset->creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(dataset->creation) > 0)
        return cv_refuse(source, "%s keeps its values in other files; save them in this one",
                         dataset->path);
    if (dataset->count == 0)
        return CV_OK;
    hsize_t stored = H5Dget_storage_size(dataset->id);
    if (stored == 0)
        return cv_refuse(source,
                         "%s declares %" PRId64 " values but holds none; check the step that "
                         "wrote it",
                         dataset->path, dataset->count);
    const double room = fmin((double)stored, (double)source->bytes);
    const double declared = (double)dataset->count * (double)H5Tget_size(dataset->type);
    if (declared > (layout == H5D_CHUNKED ? fmax(room * MAX_EXPANSION, MODEST_BYTES) : room))
        return cv_refuse(source,
                         "%s declares %" PRId64 " values, more than its %" PRId64
                         " bytes can hold; copy or download the file again",
                         dataset->path, dataset->count, (int64_t)room);
    return CV_OK;
}

cv_status cv_dataset_open(cv_hdf5 *file, const char *path, const char *member,
                          cv_dataset *dataset) {
    *dataset = (cv_dataset){.file = file};
    snprintf(dataset->path, sizeof dataset->path, member ? "%s/%s" : "%s", path, member);
    dataset->id = H5Dopen2(file->id, dataset->path, H5P_DEFAULT);
    dataset->type = H5Dget_type(dataset->id);
    dataset->creation = H5Dget_create_plist(dataset->id);
    if (dataset->type < 0 || dataset->creation < 0)
        return cv_refuse(file->source, "%s is missing or damaged; write the file again",
                         dataset->path);
    return measure(dataset) ? file->source->error->status : check_storage(dataset);
}

void cv_dataset_close(cv_dataset *dataset) {
    cv_hdf5_release(dataset->creation);
    cv_hdf5_release(dataset->type);
    cv_hdf5_release(dataset->id);
    *dataset = (cv_dataset){0};
}

cv_status cv_dataset_read(const cv_dataset *dataset, hid_t memory_type, void *data) {
    cv_hdf5_register_lzf();
    if (dataset->count == 0 ||
        H5Dread(dataset->id, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0)
        return CV_OK;
    for (int i = 0; i < H5Pget_nfilters(dataset->creation); i++) {
        char name[32] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(dataset->creation, i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return cv_refuse(dataset->file->source,
                             "%s needs HDF5 filter %d%s%s; point HDF5_PLUGIN_PATH at that "
                             "plug-in, or save the file with gzip",
                             dataset->path, filter, *name ? ", " : "", name);
    }
    return cv_refuse(dataset->file->source, "%s is damaged; copy or download the file again",
                     dataset->path);
}

hid_t cv_hdf5_native_type(cv_type type) {
    const hid_t types[] = {[CV_FLOAT64] = H5T_NATIVE_DOUBLE,
                           [CV_FLOAT32] = H5T_NATIVE_FLOAT,
                           [CV_INT32] = H5T_NATIVE_INT32,
                           [CV_INT64] = H5T_NATIVE_INT64};
    return types[type];
}

hid_t cv_hdf5_terminated_type(hid_t stored, size_t size) {
    hid_t type = H5Tcopy(stored);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLTERM);
    return type;
}
