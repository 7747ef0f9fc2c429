#include "stages/step.h"

#include <stdio.h>
#include <stdlib.h>

/* Rows whose column moments are taken together; blocks merge in order. */
enum {
    MOMENT_BLOCK = 1 << 20
};

cv_status cv_step_run(const cv_stage *stage, cv_step *step) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    step->rows.count = step->matrix->rows;
    step->columns.count = step->matrix->columns;
    step->next_rows = step->rows;
    step->next_columns = step->columns;
    stage->run(step);
    cv_span_end(backend, span);
    backend->operations->finish(backend);
    return backend->error.status;
}

static void release_output(cv_step *step, int output) {
    void *memory = step->outputs[output].data;
    if (memory != step->next.values)
        cv_free(step->backend, memory);
    step->outputs[output].data = NULL;
    step->resident[output] = false;
}

cv_status cv_step_fetch(cv_step *step, int index_base) {
    cv_backend *backend = step->backend;
    for (int output = 0; output < step->output_count && cv_ok(backend); output++) {
        cv_array *array = &step->outputs[output];
        int64_t length = cv_array_length(array);
        if (step->resident[output]) {
            void *host = cv_host_alloc(length, cv_type_size(array->type), &backend->error);
            CV_RUN(backend, download, host, array->data, length * cv_type_size(array->type));
            release_output(step, output);
            array->data = host;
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

static void *add_output(cv_step *step, const char *name, cv_array layout, bool resident) {
    cv_backend *backend = step->backend;
    int64_t length = cv_array_length(&layout);
    size_t size = cv_type_size(layout.type);
    layout.path = strdup(name);
    if (!layout.path)
        cv_fail(&backend->error, CV_NO_MEMORY, "out of host memory; use a job with more");
    layout.data =
        resident ? cv_alloc(backend, length, size) : cv_host_alloc(length, size, &backend->error);
    step->resident[step->output_count] = resident;
    step->outputs[step->output_count++] = layout;
    return cv_ok(backend) ? layout.data : NULL;
}

void *cv_resident_output(cv_step *step, const char *name, cv_array layout) {
    return add_output(step, name, layout, true);
}

void *cv_host_output(cv_step *step, const char *name, cv_array layout) {
    return add_output(step, name, layout, false);
}

void cv_add_count(cv_step *step, const char *key, double number) {
    step->details[step->detail_count++] = (cv_detail){key, NULL, number};
}

void cv_add_text(cv_step *step, const char *key, const char *text) {
    step->details[step->detail_count++] = (cv_detail){key, text, 0};
}

static cv_place place_of(const char *axis, const cv_axis *entries, int64_t index) {
    cv_place place;
    const char *name = cv_axis_name(entries, index);
    if (name)
        snprintf(place.text, sizeof place.text, "%s %" PRId64 " (\"%.100s\")", axis, index + 1,
                 name);
    else
        snprintf(place.text, sizeof place.text, "%s %" PRId64, axis, index + 1);
    return place;
}

cv_place cv_row_place(const cv_step *step, int64_t row) {
    return place_of("row", &step->rows, row);
}

cv_place cv_column_place(const cv_step *step, int64_t column) {
    return place_of("column", &step->columns, column);
}

cv_survey cv_survey_matrix(cv_backend *backend, const cv_matrix *matrix) {
    cv_span span = cv_span_begin(backend);
    cv_survey survey = cv_empty_survey();
    cv_survey *resident = cv_scratch_filled(backend, 1, sizeof survey, 0xff);
    CV_RUN(backend, survey, matrix, resident);
    CV_RUN(backend, download, &survey, resident, sizeof survey);
    cv_span_end(backend, span);
    return survey;
}

cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix,
                              cv_standardization how) {
    int64_t columns = matrix->columns;
    cv_moments *totals = cv_host_scratch(backend, columns, sizeof *totals);
    cv_span span = cv_span_begin(backend);
    cv_moments *parts = cv_host_scratch(backend, columns, sizeof *parts);
    cv_moments *resident = cv_scratch(backend, columns, sizeof *resident);
    for (int64_t first = 0; first < matrix->rows && cv_ok(backend); first += MOMENT_BLOCK) {
        cv_matrix block = cv_matrix_rows(matrix, first, cv_min(MOMENT_BLOCK, matrix->rows - first));
        CV_RUN(backend, column_moments, &block, how, resident);
        CV_RUN(backend, download, first ? parts : totals, resident, columns * sizeof *parts);
        for (int64_t column = 0; first && column < columns; column++)
            cv_merge_moments(&totals[column], parts[column]);
    }
    cv_span_end(backend, span);
    return totals;
}

cv_matrix cv_densify(cv_backend *backend, const cv_matrix *matrix) {
    if (!matrix->row_offsets)
        return *matrix;
    cv_matrix dense = cv_dense(NULL, matrix->rows, matrix->columns);
    dense.type = matrix->type;
    dense.values = cv_scratch(backend, dense.stored, cv_type_size(dense.type));
    if (backend->error.status == CV_NO_MEMORY) {
        backend->error.status = CV_OK;
        cv_fail(&backend->error, CV_NO_MEMORY,
                "searching these %" PRId64 " x %" PRId64 " sparse rows needs a dense copy of %.3g "
                "GB, which does not fit; put pca before this stage",
                dense.rows, dense.columns,
                (double)dense.stored * (double)cv_type_size(dense.type) / 1e9);
    }
    CV_RUN(backend, expand, matrix, 0, (cv_standardization){0}, &dense);
    return dense;
}
