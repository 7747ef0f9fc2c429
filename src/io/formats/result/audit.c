#include "io/formats/result/audit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "io/formats/result/result_file.h"

enum {
    BAND_BYTES = 16 << 20
};

struct cv_audit {
    cv_read_options options;
    cv_source source;
    cv_hdf5 file;
    char *provenance;
    cv_comparison *comparisons;
    int64_t count;
    int64_t room;
};

cv_status cv_audit_open(const char *path, cv_audit **audit, cv_error *error) {
    cv_audit *opened = *audit = cv_host_alloc(1, sizeof *opened, error);
    if (!opened)
        return CV_NO_MEMORY;
    *opened = (cv_audit){.options = {.path = path, .flag_prefix = "--"}};
    if (!cv_source_open(&opened->options, &opened->source, error) &&
        !cv_result_open(&opened->source, &opened->file))
        cv_read_text_dataset(&opened->file, "/provenance", &opened->provenance);
    return error->status;
}

void cv_audit_close(cv_audit *audit) {
    if (!audit)
        return;
    cv_hdf5_close(&audit->file);
    cv_source_close(&audit->source);
    for (int64_t i = 0; i < audit->count; i++)
        free(audit->comparisons[i].path);
    free(audit->comparisons);
    free(audit->provenance);
    free(audit);
}

const char *cv_audit_provenance(const cv_audit *audit, bool *is_intact) {
    const uint64_t checksum = XXH3_64bits(audit->provenance, strlen(audit->provenance));
    *is_intact = cv_hdf5_attribute_is(&audit->file, "/", CV_PROVENANCE_CHECKSUM,
                                      cv_spell_checksum(checksum).text);
    return audit->provenance;
}

bool cv_audit_has_header(const cv_audit *audit, int index_base, const char *matrix_path) {
    const cv_hdf5 *file = &audit->file;
    int64_t stored_base = -1;
    cv_hdf5_integer_attribute(file, "/", "index_base", 1, &stored_base);
    return stored_base == index_base &&
           (matrix_path ? cv_hdf5_attribute_is(file, "/", CV_RESULT_CURRENT_MATRIX, matrix_path)
                        : !cv_hdf5_has_attribute(file, "/", CV_RESULT_CURRENT_MATRIX));
}

bool cv_audit_is_group(const cv_audit *audit, const char *path) {
    return cv_hdf5_kind(&audit->file, path) == H5I_GROUP;
}

/* `offset` counts bytes from the first row that was asked for. */
typedef void band_user(void *user, const char *values, size_t offset, size_t bytes);

/* Reads rows as they are stored, a band at a time. False if that fails. */
static bool read_bands(const cv_hdf5_dataset *dataset, int64_t first_row, int64_t rows,
                       band_user *use, void *user, cv_error *error) {
    const int64_t row_bytes = dataset->shape[1] * (int64_t)H5Tget_size(dataset->type);
    const int64_t height = cv_min(rows, cv_max(1, BAND_BYTES / cv_max(1, row_bytes)));
    char *band = cv_host_alloc(height, row_bytes, error);
    hid_t stored = H5Dget_space(dataset->id);
    bool is_read = band;
    for (int64_t done = 0; is_read && done < rows; done += height) {
        const hsize_t corner[2] = {first_row + done, 0};
        const hsize_t extent[2] = {cv_min(height, rows - done), dataset->shape[1]};
        hid_t part = H5Screate_simple(dataset->rank, extent, NULL);
        is_read = (dataset->rank == 0 ||
                   H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner, NULL, extent, NULL) >= 0) &&
                  H5Dread(dataset->id, dataset->type, part, stored, H5P_DEFAULT, band) >= 0;
        cv_hdf5_release(part);
        if (is_read)
            use(user, band, done * row_bytes, extent[0] * row_bytes);
    }
    cv_hdf5_release(stored);
    free(band);
    return is_read;
}

/* A dataset that cannot be opened is a finding, not a failure. */
static bool open_plain(cv_audit *audit, const char *path, cv_hdf5_dataset *dataset) {
    cv_error *error = audit->source.error;
    cv_error finding = {0};
    audit->source.error = &finding;
    cv_hdf5_dataset_open(&audit->file, path, NULL, dataset);
    audit->source.error = error;
    if (finding.status)
        return false;
    const H5T_class_t class = H5Tget_class(dataset->type);
    return class == H5T_INTEGER || class == H5T_FLOAT ||
           (class == H5T_STRING && H5Tis_variable_str(dataset->type) == 0);
}

static void hash_band(void *state, const char *values, size_t offset, size_t bytes) {
    (void)offset;
    XXH3_64bits_update(state, values, bytes);
}

json_t *cv_audit_checksums(cv_audit *audit, const json_t *recorded) {
    cv_error *error = audit->source.error;
    json_t *found = json_pack("{s:{}, s:{}}", "datasets", "layouts");
    json_t *layouts = json_object_get(found, "layouts");
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        cv_fail(error, CV_NO_MEMORY, "out of host memory; use a job with more");
    cv_put_layout_checksums(&audit->file, layouts, error);
    const char *path = NULL;
    const json_t *layout = NULL;
    json_object_foreach(layouts, path, layout) {
        if (error->status || !json_object_get(json_object_get(recorded, "datasets"), path) ||
            !json_equal(layout, json_object_get(json_object_get(recorded, "layouts"), path)))
            continue;
        cv_hdf5_dataset dataset;
        XXH3_64bits_reset(state);
        if (open_plain(audit, path, &dataset) &&
            read_bands(&dataset, 0, dataset.shape[0], hash_band, state, error))
            cv_put_checksum(json_object_get(found, "datasets"), path, XXH3_64bits_digest(state),
                            error);
        cv_hdf5_dataset_close(&dataset);
    }
    XXH3_freeState(state);
    return found;
}

typedef struct {
    const char *fresh;
    size_t size; /* of a value */
    cv_comparison *result;
} band_comparison;

static double real_at(const char *value, size_t size) {
    return size == sizeof(float) ? *(const float *)value : *(const double *)value;
}

static void compare_band(void *user, const char *values, size_t offset, size_t bytes) {
    const band_comparison *pair = user;
    const char *fresh = pair->fresh + offset;
    cv_comparison *result = pair->result;
    const bool is_same = memcmp(values, fresh, bytes) == 0;
    for (size_t at = 0; at < bytes && (result->is_real || !is_same); at += pair->size) {
        const bool differs = !is_same && memcmp(values + at, fresh + at, pair->size) != 0;
        result->different += differs;
        if (!result->is_real)
            continue;
        const double stored = real_at(values + at, pair->size);
        if (isfinite(stored) && fabs(stored) > result->largest_value)
            result->largest_value = fabs(stored);
        const double other = real_at(fresh + at, pair->size);
        if (differs && !(isnan(stored) && isnan(other)))
            result->largest_error = fmax(result->largest_error,
                                         isnan(stored - other) ? INFINITY : fabs(stored - other));
    }
}

static bool has_layout_of(const cv_hdf5_dataset *dataset, const cv_piece *piece) {
    return dataset->rank == piece->rank && H5Tequal(dataset->type, piece->type) > 0 &&
           memcmp(dataset->shape, piece->shape, piece->rank * sizeof *piece->shape) == 0;
}

static void compare_piece(void *observer, const cv_piece *piece, cv_error *error) {
    cv_audit *audit = observer;
    if (piece->first_row == 0) {
        if (cv_grow((void *)&audit->comparisons, &audit->room, audit->count + 1,
                    sizeof *audit->comparisons, error))
            return;
        audit->comparisons[audit->count++] =
            (cv_comparison){.path = cv_copy_text(piece->path, error),
                            .fits = true,
                            .is_real = H5Tget_class(piece->type) == H5T_FLOAT};
    }
    cv_comparison *result = &audit->comparisons[audit->count - 1];
    band_comparison pair = {piece->data, H5Tget_size(piece->type), result};
    cv_hdf5_dataset dataset;
    if (!open_plain(audit, piece->path, &dataset) || !has_layout_of(&dataset, piece) ||
        !read_bands(&dataset, piece->first_row, piece->rows ? piece->rows : dataset.shape[0],
                    compare_band, &pair, error))
        *result = (cv_comparison){.path = result->path};
    cv_hdf5_dataset_close(&dataset);
}

cv_status cv_audit_shadow(cv_audit *audit, int index_base, cv_result_file **file, cv_error *error) {
    return cv_result_create_observed(index_base, compare_piece, audit, file, error);
}

const cv_comparison *cv_audit_comparisons(const cv_audit *audit, int64_t *count) {
    *count = audit->count;
    return audit->comparisons;
}
