#include "methods/markers/preview.h"

#include "device/pass.h"
#include "methods/markers/operations.h"
#include "methods/markers/options.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/summary.h"

enum {
    MOST_ROWS = 20000,
    MOST_VALUES = 4000000,
    ROWS_WORTH_THREADS = 1 << 16,
    ENTRY_BYTES = sizeof(double) + sizeof(int32_t) + sizeof(float),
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
    const int64_t count = step->rows.count;
    const int64_t words = cv_divide_up(count, 64);
    uint64_t *marks = cv_host_scratch(step->backend, words, sizeof *marks);
    if (!marks)
        return (cv_choice){0};
    int64_t marked = 0;
#pragma omp parallel for reduction(+ : marked) if (count > ROWS_WORTH_THREADS)
    for (int64_t word = 0; word < words; word++)
        for (int64_t row = 64 * word; row < cv_min(64 * (word + 1), count); row++)
            if (cv_is_sampled(row, wanted, count) ||
                cv_shows_group(row, groups->codes[row], groups->sizes)) {
                marks[word] |= UINT64_C(1) << row % 64;
                marked++;
            }
    cv_choice rows = cv_new_choice(step->backend, marked);
    for (int64_t word = 0; rows.places && word < words; word++)
        for (uint64_t left = marks[word]; left; left &= left - 1)
            rows.places[rows.count++] = (int32_t)(64 * word + __builtin_ctzll(left));
    return rows;
}

static void fetch_values(cv_step *step, cv_choice rows, cv_choice genes, float *values) {
    cv_backend *backend = step->backend;
    const int64_t row_bytes = genes.count * (int64_t)sizeof *values;
    CV_SCRATCH_SCOPE(backend);
    cv_matrix selected = cv_select(backend, step->matrix, rows, genes);
    /* Compact rows lose most of their genes as they are widened, which leaves small blocks. */
    const cv_pass_plan plan = {.row_bytes = row_bytes,
                               .wants_few_blocks = cv_is_compact(&selected)};
    cv_pass pass = cv_plan_pass(backend, &selected, plan);
    while (cv_next_block(&pass)) {
        const cv_preview_block job = {pass.block,
                                      cv_scratch_filled(backend, pass.block.rows, row_bytes, 0)};
        CV_RUN_IN(backend, markers, preview_row, pass.block.rows, &job);
        CV_RUN(backend, download, values + pass.first * genes.count, job.values,
               pass.block.rows * row_bytes);
    }
    cv_matrix_release(backend, &selected);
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
