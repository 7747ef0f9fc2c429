#include "methods/stage/step.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/landing.h"
#include "device/transfer.h"

enum {
    LARGE_OUTPUT_BYTES = 16 << 20
};

cv_status cv_step_prepare(cv_step *step) {
    for (int i = 0; step->stage->options[i].name && !step->operand.rows; i++) {
        const cv_input *file = step->values[i].file;
        if (!file || !cv_takes_matrix(&step->stage->options[i]))
            continue;
        cv_matrix host = file->matrix;
        if (step->matrix->lazy)
            step->operand = cv_lazy_from_host(step->backend, &host, false);
        else
            cv_matrix_copy_in(step->backend, &host, &step->operand);
    }
    return step->backend->error.status;
}

/* The engine promotes such matrices beforehand. One that it missed would be read as noise. */
static void refuse_half(const cv_step *step) {
    if (step->matrix->type == CV_FLOAT16 || step->operand.type == CV_FLOAT16 ||
        (step->counts && step->counts->type == CV_FLOAT16))
        cv_reject(step->backend, "this stage does not take float16; give it float32");
}

cv_status cv_step_run(cv_step *step) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    step->arena.error = &backend->error;
    step->rows.count = step->matrix->rows;
    step->columns.count = step->matrix->columns;
    step->next_rows = step->rows;
    step->next_columns = step->columns;
    if (cv_step_prepare(step) == CV_OK && !step->stage->reads_half)
        refuse_half(step);
    if (cv_ok(backend))
        step->stage->run(step);
    cv_span_end(backend, span);
    cv_matrix_release(backend, &step->operand);
    backend->operations->finish(backend);
    return backend->error.status;
}

static void release_resident(cv_backend *backend, cv_array *array) {
    cv_matrix memory = cv_array_matrix(array);
    cv_matrix_release(backend, &memory);
    cv_array_point_at(array, &memory);
    array->is_resident = false;
    free(cv_claim_landing(array->landing));
    array->landing = NULL;
}

static void fetch_values(cv_backend *backend, cv_array *array) {
    cv_matrix resident = cv_array_matrix(array);
    resident.stored = cv_array_length(array);
    cv_matrix host = {.values = cv_claim_landing(array->landing)};
    array->landing = NULL;
    if (host.values)
        CV_RUN(backend, download, host.values, array->data,
               resident.stored * cv_type_size(array->type));
    else
        cv_matrix_download(backend, &resident, &host);
    release_resident(backend, array);
    cv_array_point_at(array, &host);
}

cv_status cv_step_fetch(cv_step *step, int index_base) {
    cv_backend *backend = step->backend;
    for (int output = 0; output < step->outputs.count && cv_ok(backend); output++) {
        cv_array *array = &step->outputs.items[output];
        int64_t length = cv_array_length(array);
        if (array->is_resident)
            fetch_values(backend, array);
        if (array->is_index && index_base && cv_ok(backend)) {
            int32_t *indices = array->data;
#pragma omp parallel for simd if (length > 1 << 18)
            for (int64_t entry = 0; entry < length; entry++)
                indices[entry] += index_base;
        }
    }
    return backend->error.status;
}

void cv_step_free_outputs(cv_step *step) {
    for (int output = 0; output < step->outputs.count; output++)
        if (step->outputs.items[output].is_resident)
            release_resident(step->backend, &step->outputs.items[output]);
    cv_arrays_free(&step->outputs);
    cv_placed_annotations_free(&step->annotations);
}

void cv_trim_cache(cv_backend *backend, cv_neighbour_cache *cache, unsigned kept) {
    if (!(kept & CV_CACHED_GRAPH))
        cv_matrix_release(backend, &cache->graph);
    if (kept & CV_CACHED_NEIGHBOURS)
        return;
    cv_matrix_release(backend, &cache->fuzzy_graph);
    cv_free(backend, cache->neighbours.index);
    cv_free(backend, cache->neighbours.distance);
    cache->neighbours = (cv_neighbours){0};
}

/* Takes over the memory that `array` points at. Returns the values, or NULL after a failure. */
static void *add_output(cv_step *step, const char *name, cv_array array) {
    cv_error *error = &step->backend->error;
    const char *group = step->group ? step->group : "";
    array.output = cv_find_output(step->stage, name);
    if (asprintf(&array.path, "%s%s%s", group, *group && *name ? "/" : "", name) < 0) {
        array.path = NULL;
        cv_fail_allocating(error);
    }
    cv_array *listed = cv_arrays_add(&step->outputs, error);
    if (listed) {
        *listed = array;
    } else {
        if (array.is_resident)
            release_resident(step->backend, &array);
        cv_array_free(&array);
    }
    return error->status ? NULL : array.data;
}

/* While the GPU works on a large output, the host gets its memory ready. */
void *cv_resident_output(cv_step *step, const char *name, cv_array layout) {
    cv_backend *backend = step->backend;
    const int64_t length = cv_array_length(&layout);
    const size_t size = cv_type_size(layout.type);
    layout.data = cv_alloc(backend, length, size);
    layout.is_resident = true;
    if (layout.data && !backend->operations->shares_host_memory &&
        length * size >= LARGE_OUTPUT_BYTES)
        layout.landing = cv_prepare_landing(length * size, &backend->error);
    return add_output(step, name, layout);
}

void *cv_host_output(cv_step *step, const char *name, cv_array layout) {
    layout.data =
        cv_host_alloc(cv_array_length(&layout), cv_type_size(layout.type), &step->backend->error);
    return add_output(step, name, layout);
}

void *cv_output_beside(cv_step *step, const cv_matrix *matrix, const char *name, cv_array layout) {
    return (matrix->lazy ? cv_host_output : cv_resident_output)(step, name, layout);
}

void cv_number_output(cv_step *step, const char *name, double number) {
    double *scalar = cv_host_output(step, name, (cv_array){.type = CV_FLOAT64});
    if (scalar)
        *scalar = number;
}

void cv_sparse_output(cv_step *step, const char *name, const cv_matrix *matrix, cv_axis rows,
                      cv_axis columns) {
    cv_array array = cv_table_of(rows, columns);
    array.type = matrix->type;
    array.stored = matrix->stored;
    array.is_resident = true;
    cv_array_point_at(&array, matrix);
    add_output(step, name, array);
}

void cv_resolve(cv_step *step, int option, cv_value value) {
    step->resolved[option] = value;
    step->resolved[option].given = true;
}

void cv_warn(cv_step *step, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!*step->warning)
        vsnprintf(step->warning, sizeof step->warning, format, arguments);
    va_end(arguments);
}

void cv_warn_also(cv_step *step, const char *format, ...) {
    size_t used = strlen(step->warning);
    if (used > 0 && used + 2 < sizeof step->warning)
        used = (size_t)(stpcpy(step->warning + used, "; ") - step->warning);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step->warning + used, sizeof step->warning - used, format, arguments);
    va_end(arguments);
}

void cv_set_outcome(cv_step *step, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step->outcome, sizeof step->outcome, format, arguments);
    va_end(arguments);
}

/* There are only a few, so each new one copies the list. */
static void add_detail(cv_step *step, cv_detail detail) {
    cv_detail *details = cv_arena_alloc(&step->arena, step->detail_count + 1, sizeof *details);
    if (!details)
        return;
    for (int i = 0; i < step->detail_count; i++)
        details[i] = step->details[i];
    details[step->detail_count++] = detail;
    step->details = details;
}

void cv_add_count(cv_step *step, const char *key, double number) {
    add_detail(step, (cv_detail){key, NULL, number});
}

void cv_add_text(cv_step *step, const char *key, const char *text) {
    add_detail(step, (cv_detail){key, text, 0});
}

cv_place cv_place_on(const char *side, const cv_axis *axis, int64_t entry) {
    cv_place place;
    const char *name = cv_axis_symbol(axis, entry);
    if (name)
        snprintf(place.text, sizeof place.text, "%s %" PRId64 " (\"%.100s\")", side, entry + 1,
                 name);
    else
        snprintf(place.text, sizeof place.text, "%s %" PRId64, side, entry + 1);
    return place;
}

cv_place cv_row_place(const cv_step *step, int64_t row) {
    return cv_place_on("row", &step->rows, row);
}

cv_place cv_column_place(const cv_step *step, int64_t column) {
    return cv_place_on("column", &step->columns, column);
}
