#include "methods/markers/preview.h"

#include "device/transfer.h"
#include "methods/markers/options.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/summary.h"

enum {
    MOST_ROWS = 20000,
    MOST_VALUES = 4000000,
    LEAST_OF_GROUP = 30, /* rows, so that a rare group still shows */
    KEPT_BITS = 10,
    VALUES_WORTH_THREADS = 1 << 16,
    ENTRY_BYTES = sizeof(double) + sizeof(int32_t),
};

static cv_choice choose_genes(cv_step *step, int64_t groups, const double *resident) {
    cv_backend *backend = step->backend;
    const int64_t columns = step->columns.count;
    const double *scores = cv_host_copy(backend, resident, groups * columns, sizeof *scores);
    bool *is_chosen = cv_host_scratch(backend, columns, sizeof *is_chosen);
    cv_choice genes = cv_new_choice(backend, columns);
    if (!cv_ok(backend))
        return (cv_choice){0};
    for (int64_t group = 0; group < groups; group++) {
        int32_t top[CV_MAX_TOP_MARKERS];
        const int count = cv_top_markers(scores + group * columns, columns, groups, top);
        for (int i = 0; i < count; i++)
            is_chosen[top[i]] = true;
    }
    const cv_named_genes named =
        cv_find_genes(&step->columns, step->values[CV_MARKERS_GENES].text, &step->arena);
    for (int i = 0; i < named.count; i++)
        is_chosen[named.places[i]] = true;
    if (named.missing)
        cv_warn_also(step, "--genes names what the expression lacks: %.600s", named.missing);
    for (int32_t column = 0; column < columns; column++)
        if (is_chosen[column])
            genes.places[genes.count++] = column;
    return genes;
}

static cv_choice choose_rows(cv_step *step, const cv_groups *groups, int64_t wanted) {
    cv_choice rows = cv_new_choice(step->backend, step->rows.count);
    for (int32_t row = 0; rows.places && row < step->rows.count; row++) {
        const int32_t group = groups->codes[row];
        if (cv_is_sampled(row, wanted, step->rows.count) ||
            (group >= 0 && cv_is_sampled(row, LEAST_OF_GROUP, groups->sizes[group])))
            rows.places[rows.count++] = row;
    }
    return rows;
}

/* Devices differ in a logarithm's last bit. That would now and then change a whole float32, by more
 * than verify allows, but all but never one with so few bits. */
static float rounded(double value) {
    int exponent = 0;
    const double fraction = frexp(value, &exponent);
    return (float)ldexp(rint(fraction * (1 << KEPT_BITS)), exponent - KEPT_BITS);
}

static void fetch_values(cv_step *step, cv_choice rows, cv_choice genes, float *values) {
    cv_backend *backend = step->backend;
    cv_matrix selected = cv_select(backend, step->matrix, rows, genes);
    cv_matrix part = {0};
    if (cv_ok(backend))
        cv_matrix_download(backend, &selected, &part);
#pragma omp parallel for if (part.stored > VALUES_WORTH_THREADS)
    for (int64_t row = 0; row < part.rows; row++) {
        memset(values + row * genes.count, 0, genes.count * sizeof *values);
        const int64_t start = cv_row_start(&part, row);
        for (int64_t at = start; at < cv_row_start(&part, row + 1); at++)
            values[row * genes.count + cv_column_at(&part, start, at)] +=
                rounded(cv_value_at(&part, at));
    }
    cv_matrix_release(backend, &selected);
    cv_matrix_free(&part);
}

static void output_values(cv_step *step, cv_choice rows, cv_choice genes) {
    const cv_axis picks = cv_numbered_axis("pick", rows.count);
    cv_array layout = cv_table_of(picks, cv_narrow_axis(step, step->columns, genes));
    layout.type = CV_FLOAT32;
    float *values = cv_host_output(step, "preview", layout);
    int32_t *origins = cv_host_output(step, "preview_rows", cv_as_indices(cv_list_of(picks)));
    if (!cv_ok(step->backend))
        return;
    for (int64_t row = 0; row < rows.count; row++)
        origins[row] = (int32_t)cv_axis_origin(&step->rows, rows.places[row]);
    /* A lazy matrix comes in blocks anyway, and each band would be a pass over it. */
    const int64_t row_bytes = (genes.count + 1) * ENTRY_BYTES;
    const int64_t band =
        step->matrix->lazy
            ? rows.count
            : cv_max(cv_tile_budget(step->backend, rows.count * row_bytes) / row_bytes, 1);
    for (int64_t first = 0; first < rows.count && cv_ok(step->backend); first += band)
        fetch_values(step, (cv_choice){cv_min(band, rows.count - first), rows.places + first},
                     genes, values + first * genes.count);
}

void cv_output_preview(cv_step *step, const cv_groups *groups, const double *scores) {
    cv_backend *backend = step->backend;
    if (groups->count > CV_MAX_PREVIEW_GROUPS)
        return;
    CV_SCRATCH_SCOPE(backend);
    const cv_choice genes = choose_genes(step, groups->count, scores);
    if (genes.count == 0)
        return;
    const cv_choice rows = choose_rows(step, groups, cv_min(MOST_ROWS, MOST_VALUES / genes.count));
    if (cv_ok(backend))
        output_values(step, rows, genes);
}
