/* Stores names, and what lies along each array. Axes are told apart by their entries and numbered
 * by first use, so a chain that is split over two commands stores the same ones. */
#include <stdlib.h>

#include "io/formats/result/writer.h"

/* Fixed-length strings are one plain write; variable-length ones would be a heap object each. */
cv_status cv_result_put_texts(cv_result_file *file, const char *path, const cv_names *names,
                              const cv_axis *entries, cv_error *error) {
    const int64_t count = entries->count;
    int64_t width = 1;
#pragma omp parallel for reduction(max : width) if (count > CV_MIN_PARALLEL_NAMES)
    for (int64_t i = 0; i < count; i++)
        width = cv_max(width, (int64_t)strlen(cv_name_at(names, cv_axis_index(entries, i))));
    char *padded = cv_host_alloc(count, width, error);
    if (!padded)
        return CV_NO_MEMORY;
#pragma omp parallel for if (count > CV_MIN_PARALLEL_NAMES)
    for (int64_t i = 0; i < count; i++)
        strncpy(padded + i * width, cv_name_at(names, cv_axis_index(entries, i)), width);

    hid_t type = H5Tcopy(H5T_C_S1);
    const bool is_made = H5Tset_size(type, width) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0 &&
                         H5Tset_strpad(type, H5T_STR_NULLPAD) >= 0;
    if (!cv_store_check(&file->store, is_made, path, error))
        cv_result_put(file, &(cv_slab){path, type, 1, {count}, .data = padded}, error);
    cv_hdf5_release(type);
    free(padded);
    return error->status;
}

cv_status cv_result_add_names(cv_result_file *file, const char *path, const cv_names *names,
                              cv_error *error) {
    return names->count
               ? cv_result_put_texts(file, path, names, &(cv_axis){.count = names->count}, error)
               : CV_OK;
}

static cv_status put_labels(cv_result_file *file, int number, const cv_axis *axis,
                            cv_error *error) {
    const cv_labels *labels = axis->labels ? axis->labels : &(cv_labels){0};
    const cv_names *const kinds[] = {[CV_LABEL_NAMES] = &labels->names,
                                     [CV_LABEL_IDS] = &labels->ids,
                                     [CV_LABEL_SYMBOLS] = &labels->symbols};
    for (int kind = 0; kind < CV_LABEL_INDEX && !error->status; kind++)
        if (kinds[kind]->count)
            cv_result_put_texts(file, cv_label_path(number, kind).text, kinds[kind], axis, error);
    if (error->status || !cv_axis_is_selected(axis))
        return error->status;
    int32_t *index = cv_list_origins(axis, file->index_base, error);
    if (!index)
        return CV_NO_MEMORY;
    const cv_short_text path = cv_label_path(number, CV_LABEL_INDEX);
    cv_result_put(
        file, &(cv_slab){path.text, H5T_NATIVE_INT32, 1, {axis->count}, index, .is_index = true},
        error);
    free(index);
    return error->status;
}

cv_status cv_result_add_sides(cv_result_file *file, const cv_axis sides[2], cv_error *error) {
    for (int side = 0; side < 2 && !error->status; side++) {
        file->sides[side] = sides[side];
        put_labels(file, CV_OBSERVATION_AXIS + side, &sides[side], error);
    }
    return error->status;
}

typedef struct {
    cv_result_file *file;
    cv_axis *axes; /* axis N is at N - 1 */
    int count;
    cv_error *error;
} axis_list;

static int append_axis(axis_list *list, const cv_axis *axis) {
    cv_result_file *file = list->file;
    list->axes[list->count++] = *axis;
    int source = 1;
    while (list->axes[source - 1].labels != axis->labels)
        source++;
    const cv_short_text path = cv_axis_path(list->count);
    const bool made = file->observe ||
                      (cv_store_group(&file->store, path.text) &&
                       cv_store_text_attribute(&file->store, path.text, CV_AXIS_WORD, axis->word));
    if (!cv_store_check(&file->store, made, path.text, list->error) &&
        !cv_result_put_integer(file, path.text, CV_AXIS_COUNT, (int32_t)axis->count, list->error) &&
        !cv_result_put_integer(file, path.text, CV_AXIS_SOURCE, axis->labels ? source : 0,
                               list->error) &&
        list->count > CV_FEATURE_AXIS)
        put_labels(file, list->count, axis, list->error);
    return list->count;
}

static int number_of(axis_list *list, const cv_axis *axis) {
    if (axis->count == 0)
        return CV_NO_AXIS;
    for (int i = 0; i < list->count; i++)
        if (cv_same_entries(&list->axes[i], axis))
            return i + 1;
    return append_axis(list, axis);
}

static void describe_object(axis_list *list, const cv_stored_object *object) {
    const cv_output_store *store = &list->file->store;
    int32_t numbers[CV_AXES_PER_ARRAY];
    for (int i = 0; i < CV_AXES_PER_ARRAY; i++)
        numbers[i] = number_of(list, &object->axes[i]);
    const bool written =
        list->file->observe || cv_store_attribute(store, object->path, CV_AXES, H5T_NATIVE_INT32,
                                                  &(int64_t){CV_AXES_PER_ARRAY}, numbers);
    cv_store_check(store, written, object->path, list->error);
}

cv_status cv_result_store_axes(cv_result_file *file, const cv_axis *genes, cv_error *error) {
    axis_list list = {.file = file, .error = error};
    list.axes = cv_host_alloc(3 + CV_AXES_PER_ARRAY * file->object_count, sizeof(cv_axis), error);
    if (!list.axes)
        return CV_NO_MEMORY;
    append_axis(&list, &file->sides[0]);
    append_axis(&list, &file->sides[1]);
    const cv_stored_object *end = file->objects + file->object_count;
    int position = 0;
    for (const cv_stored_object *object = file->objects; object < end && !error->status; object++) {
        if (object->is_matrix)
            continue;
        describe_object(&list, object);
        cv_result_put_integer(file, object->path, CV_ARRAY_POSITION, ++position, error);
    }
    /* Last, because a split chain writes them at other moments. */
    for (const cv_stored_object *object = file->objects; object < end && !error->status; object++)
        if (object->is_matrix)
            describe_object(&list, object);
    if (!file->omits_frames && !error->status &&
        !cv_store_check(&file->store, file->observe || cv_store_group(&file->store, CV_VAR_AXIS),
                        CV_VAR_AXIS, error))
        cv_result_put_integer(file, CV_VAR_AXIS, CV_VAR_AXIS_NUMBER, number_of(&list, genes),
                              error);
    free(list.axes);
    return error->status;
}
