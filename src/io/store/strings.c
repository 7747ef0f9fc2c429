/* Reads a dataset's strings, of fixed or variable length. */
#include <stdlib.h>

#include "io/store/heap.h"
#include "io/store/raw.h"

typedef struct {
    cv_names *names;
    size_t size;
    bool padded_with_spaces;
} fixed_strings;

static void read_variable(const cv_tree_dataset *dataset, cv_names *names) {
    const cv_tree *file = dataset->file;
    cv_element_sink sink = {
        .type = cv_heap_reference_type(cv_heap_reference_size(file)),
        .copy = cv_host_alloc(dataset->count, cv_heap_reference_size(file), file->source->error)};
    if (sink.copy && !cv_tree_dataset_read_elements(dataset, &sink) &&
        !cv_heap_fetch(file, sink.copy, dataset->count, 1, names))
        cv_tree_refuse_damaged(file, dataset->path);
    free(sink.copy);
    cv_hdf5_release(sink.type);
}

static void read_from_zarr(const cv_tree_dataset *dataset, cv_names *names) {
    cv_error *error = dataset->file->source->error;
    char **texts = (char **)cv_host_zeroed(dataset->count + 1, sizeof *texts, error);
    if (!texts)
        return;
    cv_tree_dataset_read(dataset, dataset->type, (void *)texts);
    cv_take_texts(texts, dataset->count, names, error);
}

static void terminate_run(void *context, const void *elements, int64_t first, int64_t count) {
    const fixed_strings *job = context;
    for (int64_t i = 0; i < count; i++) {
        const char *stored = (const char *)elements + i * job->size;
        const size_t length = cv_unpadded_length(stored, job->size, job->padded_with_spaces);
        const int64_t offset = job->names->offsets[first + i] = (first + i) * (job->size + 1);
        memcpy(job->names->text + offset, stored, length);
        job->names->text[offset + length] = '\0';
    }
}

static void read_fixed(const cv_tree_dataset *dataset, cv_names *names) {
    cv_error *error = dataset->file->source->error;
    fixed_strings job = {names, H5Tget_size(dataset->type),
                         H5Tget_strpad(dataset->type) == H5T_STR_SPACEPAD};
    *names = (cv_names){.count = dataset->count,
                        .offsets = cv_host_alloc(dataset->count, sizeof(int64_t), error),
                        .text = cv_host_alloc(dataset->count, job.size + 1, error)};
    if (names->offsets && names->text)
        cv_tree_dataset_read_elements(
            dataset,
            &(cv_element_sink){.type = dataset->type, .visit = terminate_run, .context = &job});
}

cv_status cv_tree_dataset_read_strings(const cv_tree_dataset *dataset, cv_names *names) {
    const cv_source *source = dataset->file->source;
    if (dataset->kind != CV_HOLDS_TEXT)
        return cv_refuse(source, "%s does not hold text; write the file again", dataset->path);
    if (H5Tis_variable_str(dataset->type) > 0)
        (dataset->zarr ? read_from_zarr : read_variable)(dataset, names);
    else
        read_fixed(dataset, names);
    if (source->error->status)
        cv_names_free(names);
    return source->error->status;
}

cv_status cv_tree_read_names(cv_tree *file, const char *path, int64_t count, cv_names *names) {
    if (!cv_tree_is_dataset(file, path))
        return CV_OK;
    cv_tree_dataset strings;
    if (!cv_tree_dataset_open(file, path, NULL, &strings) && strings.kind == CV_HOLDS_TEXT &&
        (count < 0 || !cv_tree_dataset_check_length(&strings, count, "the matrix")))
        cv_tree_dataset_read_strings(&strings, names);
    cv_tree_dataset_close(&strings);
    return file->source->error->status;
}
