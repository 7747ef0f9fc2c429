#include "io/store/dataset.h"

#include <stdio.h>

#include "io/store/zarr/outline.h"
#include "io/store/zarr/values.h"

/* Chunks may be compressed or left unwritten, but a large dataset that claims ten times what gzip
 * can reach has a damaged shape. */
enum {
    MAX_EXPANSION = 10000,
    MODEST_BYTES = 1 << 28,
};

/* Opens the path up to `slash` as a dataset of records, and the rest as the name of a field. */
static void open_field(cv_tree_dataset *dataset, char *slash) {
    *slash = '\0';
    dataset->id = H5Dopen2(dataset->file->id, dataset->path, H5P_DEFAULT);
    *slash = '/';
    if (dataset->id < 0)
        return;
    dataset->record = H5Dget_type(dataset->id);
    dataset->field = H5Tget_member_index(dataset->record, slash + 1);
    if (H5Tget_class(dataset->record) == H5T_COMPOUND && dataset->field >= 0)
        dataset->type = H5Tget_member_type(dataset->record, dataset->field);
}

/* A field that is an array adds its axes to those of the records. */
static void add_field_axes(cv_tree_dataset *dataset, hsize_t *shape) {
    if (dataset->rank != 1)
        dataset->rank = -1;
    if (dataset->rank < 0 || H5Tget_class(dataset->type) != H5T_ARRAY)
        return;
    hid_t array = dataset->type;
    dataset->rank += H5Tget_array_dims2(array, shape + 1);
    dataset->type = H5Tget_super(array);
    cv_hdf5_release(array);
}

static cv_element_kind kind_of(hid_t type) {
    static const cv_element_kind kinds[H5T_NCLASSES] = {[H5T_INTEGER] = CV_HOLDS_INTEGERS,
                                                        [H5T_FLOAT] = CV_HOLDS_REALS,
                                                        [H5T_ENUM] = CV_HOLDS_ENUMERATION,
                                                        [H5T_STRING] = CV_HOLDS_TEXT,
                                                        [H5T_COMPOUND] = CV_HOLDS_RECORDS};
    const H5T_class_t class = H5Tget_class(type);
    return class >= 0 && class < H5T_NCLASSES ? kinds[class] : CV_HOLDS_OTHER;
}

bool cv_tree_dataset_inspect(const cv_tree *file, const char *path, const char *member,
                             cv_tree_dataset *dataset) {
    *dataset = (cv_tree_dataset){.file = (cv_tree *)file, .rank = -1};
    if (snprintf(dataset->path, sizeof dataset->path, member ? "%s/%s" : "%s", path, member) >=
        CV_TREE_MAX_PATH)
        return false;
    char *slash = member ? dataset->path + strlen(path) : strrchr(dataset->path, '/');
    dataset->id = H5Dopen2(file->id, dataset->path, H5P_DEFAULT);
    if (dataset->id >= 0)
        dataset->type = H5Dget_type(dataset->id);
    else if (slash)
        open_field(dataset, slash);
    if (dataset->type <= 0)
        return false;
    hsize_t shape[H5S_MAX_RANK + 1] = {1, 1};
    hid_t space = H5Dget_space(dataset->id);
    dataset->rank = H5Sget_simple_extent_dims(space, shape, NULL);
    dataset->all_count = H5Sget_simple_extent_npoints(space);
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        shape[0] = 0;
    cv_hdf5_release(space);
    if (dataset->record > 0)
        add_field_axes(dataset, shape);
    dataset->kind = kind_of(dataset->type);
    dataset->shape[0] = (int64_t)shape[0];
    dataset->shape[1] = (int64_t)shape[1];
    if ((shape[0] | shape[1]) > INT64_MAX ||
        __builtin_mul_overflow(shape[0], shape[1], &dataset->count))
        dataset->count = -1;
    return dataset->rank >= 0;
}

cv_tree_dataset cv_tree_describe(const cv_tree *file, const char *path, const char *member) {
    cv_tree_dataset dataset;
    const bool found = cv_tree_dataset_inspect(file, path, member, &dataset);
    cv_tree_dataset facts = found ? dataset : (cv_tree_dataset){.rank = -1};
    facts.is_number = found && cv_hdf5_is_number(dataset.type);
    cv_tree_dataset_close(&dataset);
    return facts;
}

int cv_tree_numeric_rank(const cv_tree *file, const char *path) {
    const cv_tree_dataset dataset = cv_tree_describe(file, path, NULL);
    return dataset.is_number ? dataset.rank : -1;
}

/* The library would make up zeros for values that are not there. */
static cv_status check_storage(const cv_tree_dataset *dataset) {
    const cv_source *source = dataset->file->source;
    H5D_layout_t layout = H5Pget_layout(dataset->creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(dataset->creation) > 0)
        return cv_refuse(source, "%s keeps its values in other files; save them in this one",
                         dataset->path);
    if (dataset->zarr && dataset->zarr->problem)
        return cv_refuse(source, "%s %s", dataset->path, dataset->zarr->problem);
    const int64_t count = dataset->rank > 2 ? dataset->all_count : dataset->count;
    if (count == 0)
        return CV_OK;
    hsize_t stored = dataset->zarr ? (hsize_t)source->bytes : H5Dget_storage_size(dataset->id);
    if (stored == 0)
        return cv_refuse(source,
                         "%s declares %" PRId64 " values but holds none; check the step that "
                         "wrote it",
                         dataset->path, count);
    const double room = fmin((double)stored, (double)source->bytes);
    const double declared = (double)count * (double)H5Tget_size(dataset->type);
    const bool has_chunks = dataset->zarr || layout == H5D_CHUNKED;
    if (declared > (has_chunks ? fmax(room * MAX_EXPANSION, MODEST_BYTES) : room))
        return cv_refuse(source,
                         "%s declares %" PRId64 " values, more than its %" PRId64
                         " bytes can hold; copy or download the file again",
                         dataset->path, count, (int64_t)room);
    return CV_OK;
}

static cv_status open_dataset(cv_tree *file, const char *path, const char *member, int most_axes,
                              cv_tree_dataset *dataset) {
    if (cv_tree_dataset_inspect(file, path, member, dataset))
        dataset->creation = H5Dget_create_plist(dataset->id);
    dataset->zarr = cv_zarr_array_of(file, dataset->id);
    if (dataset->creation <= 0 || (file->zarr && !dataset->zarr))
        return cv_refuse(file->source, "%s is missing or damaged; write the file again",
                         dataset->path);
    if (dataset->rank > most_axes)
        return cv_refuse(file->source, "%s has %d axes; save it with at most %d", dataset->path,
                         dataset->rank, most_axes);
    if (dataset->count < 0 || dataset->all_count < 0)
        return cv_refuse(file->source, "%s has an impossible size; copy or download the file again",
                         dataset->path);
    dataset->stored_rows = dataset->shape[0];
    return check_storage(dataset);
}

cv_status cv_tree_dataset_open(cv_tree *file, const char *path, const char *member,
                               cv_tree_dataset *dataset) {
    return open_dataset(file, path, member, 2, dataset);
}

cv_status cv_tree_dataset_open_any_rank(cv_tree *file, const char *path, cv_tree_dataset *dataset) {
    return open_dataset(file, path, NULL, H5S_MAX_RANK, dataset);
}

void cv_tree_dataset_close(cv_tree_dataset *dataset) {
    cv_hdf5_release(dataset->creation);
    cv_hdf5_release(dataset->record);
    cv_hdf5_release(dataset->type);
    cv_hdf5_release(dataset->id);
    *dataset = (cv_tree_dataset){0};
}

cv_tree_dataset cv_tree_dataset_band(const cv_tree_dataset *dataset, int64_t first_row,
                                     int64_t rows) {
    cv_tree_dataset band = *dataset;
    band.first_row = first_row;
    band.shape[0] = rows;
    band.count = rows * band.shape[1];
    return band;
}

int64_t cv_tree_chunk_height(const cv_tree_dataset *dataset) {
    hsize_t chunk[2] = {1, 1};
    if (H5Pget_layout(dataset->creation) == H5D_CHUNKED)
        H5Pget_chunk(dataset->creation, 2, chunk);
    return dataset->zarr ? dataset->zarr->chunk_shape[0] : (int64_t)chunk[0];
}

bool cv_tree_enumerates(const cv_tree_dataset *dataset, const char *name) {
    return dataset->kind == CV_HOLDS_ENUMERATION && H5Tget_member_index(dataset->type, name) >= 0;
}

cv_status cv_tree_dataset_check_length(const cv_tree_dataset *dataset, int64_t expected,
                                       const char *reason) {
    if (dataset->count == expected)
        return CV_OK;
    return cv_refuse(dataset->file->source,
                     "%s has %" PRId64 " elements where %s calls for %" PRId64
                     "; write the file again",
                     dataset->path, dataset->count, reason, expected);
}

cv_status cv_tree_refuse_damaged(const cv_tree *file, const char *path) {
    return cv_refuse(file->source, "%s is damaged; copy or download the file again", path);
}

/* A type of record with only the dataset's field, so that the library reads no other. */
static hid_t field_type(const cv_tree_dataset *dataset, hid_t memory_type) {
    const hsize_t width = dataset->shape[1];
    hid_t member =
        dataset->rank == 2 ? H5Tarray_create2(memory_type, 1, &width) : H5Tcopy(memory_type);
    hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(member));
    char *name = H5Tget_member_name(dataset->record, dataset->field);
    H5Tinsert(record, name, 0, member);
    H5free_memory(name);
    cv_hdf5_release(member);
    return record;
}

static bool read_from_hdf5(const cv_tree_dataset *dataset, hid_t type, void *data) {
    hid_t stored = H5S_ALL;
    hid_t wanted = H5S_ALL;
    if (dataset->shape[0] != dataset->stored_rows) {
        stored = H5Dget_space(dataset->id);
        wanted = cv_hdf5_select_rows(stored, dataset->first_row, dataset->shape[0]);
    }
    const bool read = H5Dread(dataset->id, type, wanted, stored, H5P_DEFAULT, data) >= 0;
    cv_hdf5_release(wanted);
    cv_hdf5_release(stored);
    return read;
}

bool cv_tree_dataset_try_reading(const cv_tree_dataset *dataset, hid_t memory_type, void *data) {
    hid_t type = dataset->record > 0 ? field_type(dataset, memory_type) : H5Tcopy(memory_type);
    const bool read = dataset->zarr
                          ? cv_zarr_read(dataset->file->source, dataset->zarr, dataset->first_row,
                                         dataset->shape[0], type, data)
                          : read_from_hdf5(dataset, type, data);
    cv_hdf5_release(type);
    return read;
}

cv_status cv_tree_dataset_read(const cv_tree_dataset *dataset, hid_t memory_type, void *data) {
    cv_hdf5_register_lzf();
    if (dataset->count == 0 || cv_tree_dataset_try_reading(dataset, memory_type, data))
        return CV_OK;
    for (int i = 0; i < H5Pget_nfilters(dataset->creation); i++) {
        char name[32] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(dataset->creation, i, NULL, NULL, NULL, sizeof name, name, NULL);
        name[strcspn(name, ";")] = '\0'; /* a web address often follows */
        if (H5Zfilter_avail(filter) <= 0)
            return cv_refuse(dataset->file->source,
                             "%s needs HDF5 filter %d%s%s; point HDF5_PLUGIN_PATH at that "
                             "plug-in, or save the file with gzip",
                             dataset->path, filter, *name ? ", " : "", name);
    }
    return cv_tree_refuse_damaged(dataset->file, dataset->path);
}
