#include "methods/stage/step.h"

#include <stdio.h>
#include <stdlib.h>

#include "device/transfer.h"

cv_status cv_step_prepare(const cv_stage *stage, cv_step *step) {
    for (int i = 0; stage->options[i].name && !step->operand.rows; i++) {
        const cv_input *file = step->values[i].file;
        cv_option_kind kind = stage->options[i].kind;
        if (!file || (kind != CV_OPTION_MATRIX && kind != CV_OPTION_OPERAND))
            continue;
        cv_matrix host = file->matrix;
        if (step->matrix->lazy)
            step->operand = cv_lazy_from_host(step->backend, &host, false);
        else
            cv_matrix_copy_in(step->backend, &host, &step->operand);
    }
    return step->backend->error.status;
}

cv_status cv_step_run(const cv_stage *stage, cv_step *step) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    step->rows.count = step->matrix->rows;
    step->columns.count = step->matrix->columns;
    step->next_rows = step->rows;
    step->next_columns = step->columns;
    if (cv_step_prepare(stage, step) == CV_OK)
        stage->run(step);
    cv_span_end(backend, span);
    cv_matrix_release(backend, &step->operand);
    backend->operations->finish(backend);
    return backend->error.status;
}

static void point_at(cv_array *array, const cv_matrix *memory) {
    array->data = memory->values;
    array->row_offsets = memory->row_offsets;
    array->column_indices = memory->column_indices;
}

static void release_output(cv_step *step, int output) {
    cv_matrix memory = cv_array_matrix(&step->outputs[output]);
    cv_matrix_release(step->backend, &memory);
    point_at(&step->outputs[output], &memory);
    step->resident[output] = false;
}

cv_status cv_step_fetch(cv_step *step, int index_base) {
    cv_backend *backend = step->backend;
    for (int output = 0; output < step->output_count && cv_ok(backend); output++) {
        cv_array *array = &step->outputs[output];
        int64_t length = cv_array_length(array);
        if (step->resident[output]) {
            cv_matrix resident = cv_array_matrix(array);
            cv_matrix host = {0};
            resident.stored = length;
            cv_matrix_download(backend, &resident, &host);
            release_output(step, output);
            point_at(array, &host);
        }
        if (array->is_index && index_base && cv_ok(backend)) {
            int32_t *indices = array->data;
#pragma omp parallel for simd if (length > 1 << 18)
            for (int64_t entry = 0; entry < length; entry++)
                indices[entry] += index_base;
        }
    }
    return backend->error.status;
}

void cv_step_free(cv_step *step) {
    for (int output = 0; output < step->output_count; output++) {
        if (step->resident[output])
            release_output(step, output);
        cv_array_free(&step->outputs[output]);
    }
    step->output_count = 0;
}

void cv_step_free_picks(cv_step *step) {
    while (step->pick_count > 0)
        free(step->picks[--step->pick_count]);
}

static cv_array *add_output(cv_step *step, const char *name, cv_array layout, bool resident) {
    layout.path = strdup(name);
    if (!layout.path)
        cv_fail(&step->backend->error, CV_NO_MEMORY, "out of host memory; use a job with more");
    step->resident[step->output_count] = resident;
    step->outputs[step->output_count] = layout;
    return &step->outputs[step->output_count++];
}

static void *add_dense_output(cv_step *step, const char *name, cv_array layout, bool resident) {
    cv_backend *backend = step->backend;
    int64_t length = cv_array_length(&layout);
    size_t size = cv_type_size(layout.type);
    cv_array *array = add_output(step, name, layout, resident);
    array->data =
        resident ? cv_alloc(backend, length, size) : cv_host_alloc(length, size, &backend->error);
    return cv_ok(backend) ? array->data : NULL;
}

void *cv_resident_output(cv_step *step, const char *name, cv_array layout) {
    return add_dense_output(step, name, layout, true);
}

void *cv_host_output(cv_step *step, const char *name, cv_array layout) {
    return add_dense_output(step, name, layout, false);
}

void *cv_output_beside(cv_step *step, const cv_matrix *matrix, const char *name, cv_array layout) {
    return add_dense_output(step, name, layout, !matrix->lazy);
}

void cv_number_output(cv_step *step, const char *name, double number) {
    double *scalar = cv_host_output(step, name, (cv_array){.type = CV_FLOAT64});
    if (scalar)
        *scalar = number;
}

void cv_sparse_output(cv_step *step, const char *name, const cv_matrix *matrix, cv_axis rows,
                      cv_axis columns) {
    cv_array layout = cv_table_of(rows, columns);
    layout.type = matrix->type;
    layout.stored = matrix->stored;
    point_at(&layout, matrix);
    add_output(step, name, layout, true);
}

void cv_resolve(cv_step *step, int option, cv_value value) {
    step->resolved[option] = value;
    step->resolved[option].given = true;
}

bool cv_always(const cv_value *values) {
    (void)values;
    return true;
}

void cv_add_count(cv_step *step, const char *key, double number) {
    step->details[step->detail_count++] = (cv_detail){key, NULL, number};
}

void cv_add_text(cv_step *step, const char *key, const char *text) {
    step->details[step->detail_count++] = (cv_detail){key, text, 0};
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
