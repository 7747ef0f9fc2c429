#include "io/store/comparison.h"

#include <stdlib.h>

enum {
    BAND_VALUES = 1 << 21
};

static double real_at(const char *value, size_t size) {
    return size == sizeof(float) ? *(const float *)value : *(const double *)value;
}

void cv_compare_values(const char *stored, const char *fresh, size_t bytes, size_t size,
                       cv_comparison *comparison) {
    const bool is_same = memcmp(stored, fresh, bytes) == 0;
    for (size_t at = 0; at < bytes && (comparison->is_real || !is_same); at += size) {
        const bool differs = !is_same && memcmp(stored + at, fresh + at, size) != 0;
        comparison->different += differs;
        if (!comparison->is_real)
            continue;
        const double value = real_at(stored + at, size);
        if (isfinite(value) && fabs(value) > comparison->largest_value)
            comparison->largest_value = fabs(value);
        const double other = real_at(fresh + at, size);
        if (differs && !(isnan(value) && isnan(other)))
            comparison->largest_error = fmax(comparison->largest_error,
                                             isnan(value - other) ? INFINITY : fabs(value - other));
    }
}

static void compare_numbers(const cv_tree_dataset pair[2], cv_comparison *comparison) {
    cv_error *error = pair->file->source->error;
    const int64_t height = cv_min(pair->shape[0], cv_divide_up(BAND_VALUES, pair->shape[1]));
    comparison->is_real = pair->kind == CV_HOLDS_REALS;
    const hid_t type = comparison->is_real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
    char *values[2];
    for (int i = 0; i < 2; i++)
        values[i] = cv_host_alloc(height * pair->shape[1], sizeof(double), error);
    for (int64_t first = 0; first < pair->shape[0] && !error->status; first += height) {
        const int64_t rows = cv_min(height, pair->shape[0] - first);
        for (int i = 0; i < 2; i++) {
            const cv_tree_dataset band = cv_tree_dataset_band(&pair[i], first, rows);
            cv_tree_dataset_read(&band, type, values[i]);
        }
        if (!error->status)
            cv_compare_values(values[0], values[1], rows * pair->shape[1] * sizeof(double),
                              sizeof(double), comparison);
    }
    free(values[0]);
    free(values[1]);
}

static void compare_texts(const cv_tree_dataset pair[2], cv_comparison *comparison) {
    cv_names texts[2] = {{0}};
    if (!cv_tree_dataset_read_strings(&pair[0], &texts[0]) &&
        !cv_tree_dataset_read_strings(&pair[1], &texts[1]))
        for (int64_t i = 0; i < pair->count; i++)
            comparison->different += !!strcmp(cv_name_at(&texts[0], i), cv_name_at(&texts[1], i));
    cv_names_free(&texts[0]);
    cv_names_free(&texts[1]);
}

cv_status cv_compare_datasets(cv_tree *stored, cv_tree *fresh, cv_comparison *comparison) {
    cv_tree *const files[2] = {stored, fresh};
    const cv_source *const sources[2] = {stored->source, fresh->source};
    cv_error damage = {0};
    cv_source quiet[2];
    cv_tree_dataset pair[2];
    for (int i = 0; i < 2; i++) {
        quiet[i] = cv_source_with_error(*sources[i], &damage);
        files[i]->source = &quiet[i];
        cv_tree_dataset_open(files[i], comparison->path, NULL, &pair[i]);
    }
    const bool is_readable = !damage.status && pair[0].count > 0 &&
                             pair[0].count == pair[1].count && pair[0].shape[1] == pair[1].shape[1];
    if (is_readable && cv_hdf5_is_number(pair->type))
        compare_numbers(pair, comparison);
    else if (is_readable && pair->kind == CV_HOLDS_TEXT)
        compare_texts(pair, comparison);
    if (damage.status || !comparison->different)
        *comparison = (cv_comparison){comparison->path, .fits = true, .different = 1};
    for (int i = 0; i < 2; i++) {
        cv_tree_dataset_close(&pair[i]);
        files[i]->source = sources[i];
    }
    if (damage.status == CV_NO_MEMORY)
        cv_merge_error(stored->source->error, &damage);
    return stored->source->error->status;
}
