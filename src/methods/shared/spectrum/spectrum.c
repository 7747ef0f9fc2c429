/* Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006). Each connected
 * component has its own filter, so a small one stops early and never slows a large one. */
#include "methods/shared/spectrum/spectrum.h"

#include <float.h>

#include "methods/shared/spectrum/operations.h"
#include "methods/shared/spectrum/renumbering.h"
#include "methods/shared/spectrum/ritz.h"

enum {
    ROWS_PER_RUN = 256,
    MAX_ROUNDS = 2000,
    ROUNDS_PER_LOW_CUT = 3,
    /* Its offset, its component, its renumbering and its root. */
    BYTES_PER_ROW = 8 + 16 + 32 + 8,
};

/* Logarithms of the most that a filter may amplify the best vector so far, and the trivial one.
 * Every column holds much of the first, and rounding errors of the second: both could swamp it. */
static const double most_growth = 11;
static const double most_trivial_growth = 30;

typedef struct {
    cv_backend *backend;
    const cv_components *components;
    cv_spectrum_options options;
    cv_spectrum found;
    cv_chebyshev_step step;
    double *spare_block;
    cv_component_sums sums;
    int64_t *offsets; /* the host's copy of sums.offsets */
    int64_t entries;  /* the sum of the components' squared ranks */
    int64_t run_entries;
    double *host_sums;
    double *transforms; /* on the host, like the next two */
    bool *is_stable;
    cv_chebyshev *filters;
} iteration;

static int64_t rank_of(const iteration *state, int64_t component) {
    return cv_min(cv_component_size(state->components, component), state->found.width);
}

static double *sums_of(const iteration *state, int64_t component) {
    return state->host_sums + 2 * state->offsets[component];
}

static void cut_runs(iteration *state) {
    cv_backend *backend = state->backend;
    const cv_components *components = state->components;
    const int64_t count = components->count;
    const int64_t most = count + components->rows / ROWS_PER_RUN;
    int64_t *starts = cv_host_scratch(backend, most + 1, sizeof *starts);
    int64_t *firsts = cv_host_scratch(backend, count + 1, sizeof *firsts);
    int64_t *ranks = cv_host_scratch(backend, count, sizeof *ranks);
    int64_t *run_offsets = cv_host_scratch(backend, most + 1, sizeof *run_offsets);
    int64_t *offsets = state->offsets = cv_host_scratch(backend, count + 1, sizeof *offsets);
    if (!cv_ok(backend))
        return;
    int64_t runs = 0;
    for (int64_t component = 0; component < count; component++) {
        const int64_t rank = ranks[component] = rank_of(state, component);
        for (int64_t at = components->starts[component]; at < components->starts[component + 1];
             at += ROWS_PER_RUN) {
            starts[runs++] = at;
            run_offsets[runs] = state->run_entries += rank * rank;
        }
        firsts[component + 1] = runs;
        offsets[component + 1] = state->entries += rank * rank;
    }
    starts[runs] = components->rows;
    cv_component_sums *sums = &state->sums;
    sums->runs = runs;
    sums->run_starts = cv_scratch_from(backend, starts, runs + 1, sizeof *starts);
    sums->run_offsets = cv_scratch_from(backend, run_offsets, runs + 1, sizeof *run_offsets);
    sums->first_runs = cv_scratch_from(backend, firsts, count + 1, sizeof *firsts);
    sums->offsets = cv_scratch_from(backend, offsets, count + 1, sizeof *offsets);
    sums->ranks = cv_scratch_from(backend, ranks, count, sizeof *ranks);
}

static int64_t width_for(cv_spectrum_options options) {
    return cv_round_up(1 + options.wanted + options.spare, CV_QUAD);
}

/* The vectors are the block, its images and a spare one. */
double cv_spectrum_bytes(int64_t rows, double entries, cv_spectrum_options options) {
    return (double)rows * (BYTES_PER_ROW + 3 * (double)width_for(options) * sizeof(double)) +
           entries * (sizeof(int32_t) + sizeof(double));
}

cv_normalised_graph cv_normalise_graph(cv_backend *backend, const cv_matrix *graph,
                                       const cv_components *components) {
    const cv_renumbering renumbering = cv_renumber_rows(backend, graph, components);
    cv_adjacency job = {*graph, renumbering.places, .normalised = *graph};
    job.roots = cv_scratch(backend, graph->rows, sizeof(double));
    job.normalised.row_offsets = renumbering.offsets;
    job.normalised.column_indices = cv_scratch(backend, graph->stored, sizeof(int32_t));
    job.normalised.values = cv_scratch(backend, graph->stored, sizeof(double));
    job.segment_starts =
        cv_scratch(backend, cv_divide_up(graph->stored, CV_SEGMENT), sizeof(int64_t));
    CV_RUN_IN(backend, spectrum, sqrt_degrees, graph->rows, &job);
    CV_RUN_IN(backend, spectrum, normalise_edges, graph->rows, &job);
    return (cv_normalised_graph){job.normalised, renumbering, job.segment_starts, job.roots};
}

static void begin(iteration *state, const cv_normalised_graph *graph) {
    cv_backend *backend = state->backend;
    const int64_t components = state->components->count;
    const int64_t rows = graph->matrix.rows;
    const int64_t width = width_for(state->options);
    const cv_block_drawing job = {graph->renumbering.places, graph->roots, width,
                                  state->options.key,
                                  cv_scratch(backend, rows * width, sizeof(double))};
    CV_RUN_IN(backend, spectrum, draw_block, rows * width, &job);
    state->step = (cv_chebyshev_step){graph->matrix, graph->renumbering, width / CV_QUAD,
                                      .segment_starts = graph->segment_starts};
    const int64_t segments = cv_divide_up(graph->matrix.stored, CV_SEGMENT);
    state->step.segment_sums = cv_scratch(backend, segments * width, sizeof(double));
    state->found = (cv_spectrum){.width = width, .block = job.block, .roots = graph->roots};
    state->found.images = cv_scratch(backend, rows * width, sizeof(double));
    state->found.values = cv_host_scratch(backend, components * width, sizeof(double));
    state->spare_block = cv_scratch(backend, rows * width, sizeof(double));

    state->sums = (cv_component_sums){.components = graph->renumbering.moved, .width = width};
    cut_runs(state);
    state->sums.run_sums = cv_scratch(backend, 2 * state->run_entries, sizeof(double));
    state->sums.sums = cv_scratch(backend, 2 * state->entries, sizeof(double));
    state->host_sums = cv_host_scratch(backend, 2 * state->entries, sizeof(double));
    state->transforms = cv_host_scratch(backend, state->entries, sizeof(double));
    state->is_stable = cv_host_scratch(backend, components, sizeof(bool));
    state->filters = cv_host_scratch(backend, components, sizeof *state->filters);
}

static void step_into(iteration *state, const cv_chebyshev *filters, int64_t step, double *next) {
    cv_chebyshev_step job = state->step;
    job.filters = filters;
    job.step = step;
    job.block = (const cv_quad *)state->found.block;
    job.next = (cv_quad *)next;
    CV_RUN_IN(state->backend, spectrum, sum_segments, job.adjacency.stored / CV_SEGMENT * job.quads,
              &job);
    CV_RUN_IN(state->backend, spectrum, step_block, job.adjacency.rows * job.quads, &job);
    state->found.products++;
}

static void swap_with_spare(iteration *state, double **block) {
    double *old = *block;
    *block = state->spare_block;
    state->spare_block = old;
}

static void restore_rows(iteration *state, double **block) {
    const cv_restoring job = {state->step.renumbering.places, state->found.width, *block,
                              state->spare_block};
    CV_RUN_IN(state->backend, spectrum, restore_rows, state->components->rows * job.width, &job);
    swap_with_spare(state, block);
}

static void fetch_sums(iteration *state) {
    const int64_t count = 2 * state->entries;
    CV_RUN_IN(state->backend, spectrum, sum_runs, count, &state->sums);
    CV_RUN(state->backend, download, state->host_sums, state->sums.sums, count * sizeof(double));
}

/* Turns the block into Ritz vectors, and leaves their squared residuals in the host's sums. */
static void find_ritz_pairs(iteration *state) {
    cv_backend *backend = state->backend;
    cv_spectrum *found = &state->found;
    const int64_t components = state->components->count;
    const int64_t width = found->width;
    step_into(state, NULL, 0, found->images);
    state->sums.block = found->block;
    state->sums.images = found->images;
    CV_RUN_IN(backend, spectrum, sum_products, state->run_entries, &state->sums);
    fetch_sums(state);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic) if (components > 1 && state->entries * width > 1 << 16)
    for (int64_t component = 0; component < components; component++) {
        const int64_t rank = rank_of(state, component);
        double *sums = sums_of(state, component);
        state->is_stable[component] = cv_solve_ritz(&(cv_ritz){
            rank, sums, sums + rank * rank, state->transforms + state->offsets[component],
            found->values + width * component});
    }

    cv_block_transform job = {state->sums.components.of_row, state->sums.ranks, state->sums.offsets,
                              .width = width};
    job.transforms = cv_scratch_from(backend, state->transforms, state->entries, sizeof(double));
    double **blocks[] = {&found->block, &found->images};
    for (int side = 0; side < 2; side++) {
        job.block = *blocks[side];
        job.transformed = state->spare_block;
        CV_RUN_IN(backend, spectrum, transform_block, state->components->rows * width, &job);
        swap_with_spare(state, blocks[side]);
    }
    state->sums.block = found->block;
    state->sums.images = found->images;
    state->sums.values =
        cv_scratch_from(backend, found->values, components * width, sizeof(double));
    CV_RUN_IN(backend, spectrum, sum_residuals, state->sums.runs * width, &state->sums);
    fetch_sums(state);
}

/* The logarithm of a filter's growth at `value`, for each degree. */
static double growth_rate(double center, double value) {
    const double x = fmax((value - center) / (center + 1), 1 + 1e-12);
    return cv_log(x + sqrt(x * x - 1));
}

/* The eigenvalue that a Ritz vector holds besides 0, if those two are all that it holds. */
static double value_beside_zero(const iteration *state, int64_t component, int64_t pair) {
    const double value = state->found.values[state->found.width * component + pair];
    return value + sums_of(state, component)[pair] / value;
}

/* Among n copies of one row, the leading eigenvalues are 0 and the next are -1 / (n - 1). A filter
 * needs a degree near the root of n to part them, but one step centred on the second removes it.
 * Returns that centre if the block has come down to two such values, and else 0. */
static double find_value_to_remove(const iteration *state, int64_t component) {
    const int64_t last = state->found.width - 1;
    const double *values = state->found.values + state->found.width * component;
    if (values[1] > DBL_EPSILON || values[last - 1] >= 0)
        return 0;
    const double lower = value_beside_zero(state, component, last);
    const double again = value_beside_zero(state, component, last - 1);
    const bool are_two = fabs(again - lower) < 1e-3 * -lower && values[1] > lower / 2;
    return are_two && lower > -0.1 ? lower : 0;
}

/* The filter damps eigenvalues under the block's last Ritz value. If that ties with a wanted one,
 * the filter would separate nothing, so every few rounds the cut is lowered. */
static cv_chebyshev plan_filter(const iteration *state, int64_t component, bool lowers_cut) {
    const double unwanted = find_value_to_remove(state, component);
    if (unwanted < 0)
        return (cv_chebyshev){unwanted, 1};
    const int64_t width = state->found.width;
    const double *values = state->found.values + width * component;
    const double last_wanted = values[state->options.wanted];
    const double top = fmin(values[1] + sqrt(sums_of(state, component)[1]), 1);
    double cut = fmin(values[width - 1], last_wanted - (lowers_cut ? 0.05 * (1 - last_wanted) : 0));
    cut = fmax(fmin(cut, 1 - 1e-9), -0.99);
    const double center = (cut - 1) / 2;
    const double degree =
        fmin(most_growth / growth_rate(center, top), most_trivial_growth / growth_rate(center, 1));
    const int64_t allowed = state->options.most_products - state->found.products;
    return (cv_chebyshev){center, cv_min((int64_t)degree, allowed)};
}

/* Chooses each component's next filter. Returns the highest degree, or -1 if all have converged. */
static int64_t plan_filters(iteration *state, bool lowers_cut) {
    const cv_spectrum_options *options = &state->options;
    cv_spectrum *found = &state->found;
    int64_t highest = -1;
    found->residual = 0;
    const int64_t count = cv_ok(state->backend) ? state->components->count : 0;
    for (int64_t component = 0; component < count; component++) {
        const int64_t rank = rank_of(state, component);
        bool is_done = state->is_stable[component];
        for (int64_t pair = 1; pair <= options->wanted && pair < rank; pair++) {
            const double gap = 1 - found->values[found->width * component + pair];
            const double residual = sqrt(sums_of(state, component)[pair]);
            is_done &= residual <= options->tolerance + options->gap_share * gap;
            found->residual = fmax(found->residual, residual);
        }
        const bool needs_filter = !is_done && state->is_stable[component] &&
                                  rank < cv_component_size(state->components, component);
        state->filters[component] =
            needs_filter ? plan_filter(state, component, lowers_cut) : (cv_chebyshev){0};
        highest = is_done ? highest : cv_max(highest, state->filters[component].degree);
    }
    return highest;
}

cv_spectrum cv_find_spectrum(cv_backend *backend, const cv_normalised_graph *graph,
                             cv_spectrum_options options) {
    const cv_components *components = &graph->renumbering.components;
    iteration state = {.backend = backend, .components = components, .options = options};
    begin(&state, graph);
    bool goes_on = true;
    for (int round = 1; goes_on && cv_ok(backend); round++) {
        cv_span span = cv_span_begin(backend);
        find_ritz_pairs(&state);
        const int64_t degree = plan_filters(&state, round % ROUNDS_PER_LOW_CUT == 0);
        goes_on = degree >= 0 && state.found.products < options.most_products && round < MAX_ROUNDS;
        const cv_chebyshev *filters =
            cv_scratch_from(backend, state.filters, components->count, sizeof *filters);
        for (int64_t step = 0; goes_on && step < degree; step++) {
            step_into(&state, filters, step, state.spare_block);
            swap_with_spare(&state, &state.found.block);
        }
        cv_span_end(backend, span);
        cv_progress(backend, "the digits", log(state.found.residual) / log(options.tolerance));
    }
    restore_rows(&state, &state.found.block);
    restore_rows(&state, &state.found.images);
    return state.found;
}
