/* Converts and checks numbers as they are read. */
#include <float.h>

#include "io/store/recorded.h"

enum {
    BATCH = 512,
};

typedef struct {
    cv_encoding stored;
    cv_type type;
    void *data;
    cv_bounds *bounds;
} conversion;

/* NULL for an unusual encoding, which the library has to convert. */
static cv_widener *find_widener(hid_t stored) {
    const hid_t usual[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    const size_t size = H5Tget_size(stored);
    const bool is_float = H5Tget_class(stored) == H5T_FLOAT;
    bool is_usual = cv_hdf5_is_half(stored);
    for (size_t i = 0; !is_usual && i < sizeof usual / sizeof *usual; i++)
        is_usual = H5Tequal(stored, usual[i]) > 0;
    if (!is_usual)
        return NULL;
    return cv_find_widener(is_float ? 'f' : H5Tget_sign(stored) == H5T_SGN_2 ? 'i' : 'u', size);
}

static cv_widener *widener_of(cv_type type) {
    return cv_find_widener(type == CV_INT32 || type == CV_INT64 ? 'i' : 'f', cv_type_size(type));
}

static bool check_batch(const conversion *job, const double *values, int64_t first, int64_t count) {
    cv_bounds *bounds = job->bounds;
    if (!bounds)
        return true;
    const double low = bounds->low;
    const double high = bounds->high;
    const double excluded = bounds->excluded ? bounds->excluded : NAN;
    const bool whole = job->stored.is_float && (job->type == CV_INT32 || job->type == CV_INT64);
    for (int64_t i = 0; i < count; i++) {
        if (values[i] >= low && values[i] <= high && values[i] != excluded &&
            (!whole || values[i] == (double)(int64_t)values[i]))
            continue;
#pragma omp critical(cv_bounds)
        if (bounds->position < 0 || first + i < bounds->position) {
            bounds->position = first + i;
            bounds->value = values[i];
        }
        return false;
    }
    return true;
}

/* A vectorised test for the types that make up large matrices. */
CV_VECTORISED static bool surely_inside(const cv_bounds *bounds, cv_type type, const void *data,
                                        int64_t count) {
    int outside = 0;
    if (bounds->excluded)
        return false;
    if (type == CV_FLOAT32 && bounds->low <= -FLT_MAX && bounds->high >= FLT_MAX) {
        for (int64_t i = 0; i < count; i++)
            outside |= !(fabsf(((const float *)data)[i]) <= FLT_MAX);
        return !outside;
    }
    if (type == CV_FLOAT16 && bounds->low <= -FLT_MAX && bounds->high >= FLT_MAX) {
        for (int64_t i = 0; i < count; i++)
            outside |= !(fabsf(cv_half_value(((const uint16_t *)data)[i])) <= FLT_MAX);
        return !outside;
    }
    if (type == CV_INT32 && bounds->low == 0 && bounds->high <= INT32_MAX) {
        const uint32_t high = (uint32_t)bounds->high;
        for (int64_t i = 0; i < count; i++)
            outside |= ((const uint32_t *)data)[i] > high;
        return !outside;
    }
    return false;
}

/* Checks elements that already have their final type against the bounds. */
static void check_run(void *context, const void *elements, int64_t first, int64_t count) {
    const conversion *job = context;
    if (surely_inside(job->bounds, job->type, elements, count))
        return;
    for (int64_t done = 0; done < count; done += BATCH) {
        double batch[BATCH];
        int64_t size = cv_min(BATCH, count - done);
        widener_of(job->type)((const char *)elements + done * cv_type_size(job->type), size, batch);
        if (!check_batch(job, batch, first + done, size))
            return;
    }
}

/* Every number passes through float64, which holds any index or offset exactly. */
static void convert_run(void *context, const void *elements, int64_t first, int64_t count) {
    const conversion *job = context;
    for (int64_t done = 0; done < count; done += BATCH) {
        double batch[BATCH];
        const int64_t size = cv_min(BATCH, count - done);
        const int64_t at = first + done;
        double *wide = job->type == CV_FLOAT64 ? (double *)job->data + at : batch;
        job->stored.widen((const char *)elements + done * job->stored.size, size, wide);
        if (!check_batch(job, wide, at, size))
            return;
        for (int64_t i = 0; job->type == CV_FLOAT32 && i < size; i++)
            ((float *)job->data)[at + i] = (float)wide[i];
        for (int64_t i = 0; job->type == CV_INT32 && i < size; i++)
            ((int32_t *)job->data)[at + i] = (int32_t)wide[i];
        for (int64_t i = 0; job->type == CV_INT64 && i < size; i++)
            ((int64_t *)job->data)[at + i] = (int64_t)wide[i];
    }
}

static cv_encoding encoding_of(hid_t stored) {
    return (cv_encoding){.widen = find_widener(stored),
                         .size = H5Tget_size(stored),
                         .is_float = H5Tget_class(stored) == H5T_FLOAT};
}

bool cv_map_numbers(const cv_tree_dataset *dataset, cv_chunk_map *map) {
    hid_t stored = cv_hdf5_in_native_order(dataset->type);
    map->encoding = encoding_of(stored);
    const bool is_known = map->encoding.widen && cv_map_elements(dataset, stored, map);
    cv_hdf5_release(stored);
    return is_known && !cv_check_mapped(dataset, map);
}

cv_status cv_tree_dataset_read_numbers(const cv_tree_dataset *dataset, cv_type type,
                                       cv_bounds *bounds, void **data) {
    const cv_source *source = dataset->file->source;
    const cv_chunk_map *map = dataset->map;
    if (!map && !cv_hdf5_is_number(dataset->type))
        return cv_refuse(source, "%s does not hold numbers; write the file again", dataset->path);
    *data = cv_host_alloc(dataset->count, cv_type_size(type), source->error);
    if (!*data)
        return CV_NO_MEMORY;
    if (bounds)
        bounds->position = -1;
    hid_t stored = map ? H5I_INVALID_HID : cv_hdf5_in_native_order(dataset->type);
    conversion job = {map ? map->encoding : encoding_of(stored), type, *data, bounds};
    cv_element_sink sink = {.type = stored, .visit = convert_run, .context = &job};
    if (!job.stored.widen) {
        job.stored.widen = widener_of(CV_FLOAT64);
        job.stored.size = sizeof(double);
        sink.type = H5T_NATIVE_DOUBLE;
    }
    if (job.stored.widen == widener_of(type)) {
        sink.copy = *data;
        sink.visit = bounds ? check_run : NULL;
    }
    cv_tree_dataset_read_elements(dataset, &sink);
    cv_hdf5_release(stored);
    return source->error->status;
}

void *cv_tree_read_numbers(cv_tree *file, const char *path, cv_type type, cv_bounds *bounds,
                           int64_t *count) {
    cv_tree_dataset dataset;
    void *data = NULL;
    const bool read = !cv_tree_dataset_open(file, path, NULL, &dataset) &&
                      !cv_tree_dataset_read_numbers(&dataset, type, bounds, &data);
    *count = read ? dataset.count : 0;
    cv_tree_dataset_close(&dataset);
    return data;
}
