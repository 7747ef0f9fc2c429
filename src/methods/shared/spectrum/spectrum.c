/* Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006). Every piece has
 * a filter of its own, so a small piece stops early and never slows a large one. */
#include "methods/shared/spectrum/spectrum.h"

#include "methods/shared/spectrum/ritz.h"

enum {
    ROWS_PER_RUN = 256,
    MAX_ROUNDS = 2000,
    ROUNDS_PER_LOW_CUT = 3,
};

/* The logarithms of how much a filter may amplify the best vector so far, which all columns hold
 * much of, and the trivial one, which they hold at the level of rounding. */
static const double most_growth = 11;
static const double most_trivial_growth = 30;

typedef struct {
    cv_backend *backend;
    const cv_pieces *pieces;
    cv_spectrum_goal goal;
    cv_spectrum found;
    cv_filter_step step;
    double *spare_block;
    cv_piece_sums sums;
    int64_t *piece_areas; /* as in the sums, but on the host */
    int64_t piece_area;   /* of all pieces */
    int64_t run_area;
    double *host_sums;
    double *host_mixes;
    bool *is_sound;
    cv_filter_plan *plans;
} iteration;

static int64_t rank_of(const iteration *state, int64_t piece) {
    return cv_min(cv_piece_size(state->pieces, piece), state->found.width);
}

static double *sums_of(const iteration *state, int64_t piece) {
    return state->host_sums + 2 * state->piece_areas[piece];
}

static void cut_runs(iteration *state) {
    cv_backend *backend = state->backend;
    const cv_pieces *pieces = state->pieces;
    const int64_t most = pieces->count + pieces->rows / ROWS_PER_RUN;
    int64_t *starts = cv_host_scratch(backend, most + 1, sizeof *starts);
    int64_t *firsts = cv_host_scratch(backend, pieces->count + 1, sizeof *firsts);
    int64_t *ranks = cv_host_scratch(backend, pieces->count, sizeof *ranks);
    int64_t *run_areas = cv_host_scratch(backend, most + 1, sizeof *run_areas);
    int64_t *areas = state->piece_areas =
        cv_host_scratch(backend, pieces->count + 1, sizeof *areas);
    if (!cv_ok(backend))
        return;
    int64_t runs = 0;
    for (int64_t piece = 0; piece < pieces->count; piece++) {
        const int64_t rank = ranks[piece] = rank_of(state, piece);
        for (int64_t at = pieces->starts[piece]; at < pieces->starts[piece + 1];
             at += ROWS_PER_RUN) {
            starts[runs++] = at;
            run_areas[runs] = state->run_area += rank * rank;
        }
        firsts[piece + 1] = runs;
        areas[piece + 1] = state->piece_area += rank * rank;
    }
    starts[runs] = pieces->rows;
    cv_piece_sums *sums = &state->sums;
    sums->runs = runs;
    sums->run_starts = cv_scratch_from(backend, starts, runs + 1, sizeof *starts);
    sums->run_areas = cv_scratch_from(backend, run_areas, runs + 1, sizeof *run_areas);
    sums->first_runs = cv_scratch_from(backend, firsts, pieces->count + 1, sizeof *firsts);
    sums->piece_areas = cv_scratch_from(backend, areas, pieces->count + 1, sizeof *areas);
    sums->ranks = cv_scratch_from(backend, ranks, pieces->count, sizeof *ranks);
}

static int64_t width_for(cv_spectrum_goal goal) {
    return cv_round_up(1 + goal.wanted + goal.spare, CV_QUAD);
}

/* The block, its images and a spare one. */
double cv_spectrum_bytes(int64_t rows, cv_spectrum_goal goal) {
    return 3 * (double)rows * (double)width_for(goal) * sizeof(double);
}

static void begin(iteration *state, const cv_matrix *graph) {
    cv_backend *backend = state->backend;
    const int64_t pieces = state->pieces->count;
    const int64_t rows = graph->rows;
    const int64_t width = width_for(state->goal);
    cv_walk job = {*graph, .width = width, .key = state->goal.key};
    job.roots = cv_scratch(backend, rows, sizeof(double));
    job.weights = cv_scratch(backend, graph->stored, sizeof(double));
    const int64_t stretches = cv_divide_up(graph->stored, CV_STRETCH);
    job.is_within_row = cv_scratch(backend, stretches, 1);
    job.block = cv_scratch(backend, rows * width, sizeof(double));
    CV_RUN_IN(backend, spectrum, root_degrees, rows, &job);
    CV_RUN_IN(backend, spectrum, normalise_edges, rows, &job);
    CV_RUN_IN(backend, spectrum, draw_block, rows * width, &job);
    state->step = (cv_filter_step){*graph, *state->pieces, width / CV_QUAD,
                                   .is_within_row = job.is_within_row};
    state->step.walk.values = job.weights;
    state->step.stretch_sums = cv_scratch(backend, stretches * width, sizeof(double));
    state->found = (cv_spectrum){.width = width, .block = job.block, .roots = job.roots};
    state->found.images = cv_scratch(backend, rows * width, sizeof(double));
    state->found.values = cv_host_scratch(backend, pieces * width, sizeof(double));
    state->spare_block = cv_scratch(backend, rows * width, sizeof(double));

    state->sums = (cv_piece_sums){.pieces = *state->pieces, .width = width};
    cut_runs(state);
    state->sums.run_sums = cv_scratch(backend, 2 * state->run_area, sizeof(double));
    state->sums.sums = cv_scratch(backend, 2 * state->piece_area, sizeof(double));
    state->host_sums = cv_host_scratch(backend, 2 * state->piece_area, sizeof(double));
    state->host_mixes = cv_host_scratch(backend, state->piece_area, sizeof(double));
    state->is_sound = cv_host_scratch(backend, pieces, sizeof(bool));
    state->plans = cv_host_scratch(backend, pieces, sizeof *state->plans);
}

static void step_into(iteration *state, const cv_filter_plan *plans, int64_t step, double *next) {
    cv_filter_step job = state->step;
    job.plans = plans;
    job.step = step;
    job.block = (const cv_quad *)state->found.block;
    job.next = (cv_quad *)next;
    CV_RUN_IN(state->backend, spectrum, sum_stretches, job.walk.stored / CV_STRETCH * job.quads,
              &job);
    CV_RUN_IN(state->backend, spectrum, step_block, job.walk.rows * job.quads, &job);
    state->found.products++;
}

static void swap_with_spare(iteration *state, double **block) {
    double *old = *block;
    *block = state->spare_block;
    state->spare_block = old;
}

static void fetch_sums(iteration *state) {
    const int64_t count = 2 * state->piece_area;
    CV_RUN_IN(state->backend, spectrum, sum_runs, count, &state->sums);
    CV_RUN(state->backend, download, state->host_sums, state->sums.sums, count * sizeof(double));
}

/* Turns the block into Ritz vectors, and leaves their squared residuals in the host's sums. */
static void find_ritz_pairs(iteration *state) {
    cv_backend *backend = state->backend;
    cv_spectrum *found = &state->found;
    const int64_t pieces = state->pieces->count;
    const int64_t width = found->width;
    step_into(state, NULL, 0, found->images);
    state->sums.block = found->block;
    state->sums.images = found->images;
    CV_RUN_IN(backend, spectrum, sum_products, state->run_area, &state->sums);
    fetch_sums(state);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic) if (pieces > 1 && state->piece_area * width > 1 << 16)
    for (int64_t piece = 0; piece < pieces; piece++) {
        const int64_t rank = rank_of(state, piece);
        double *sums = sums_of(state, piece);
        state->is_sound[piece] = cv_solve_ritz(&(cv_ritz){
            rank, sums, sums + rank * rank, state->host_mixes + state->piece_areas[piece],
            found->values + width * piece});
    }

    cv_mixing job = {
        state->pieces->of_row, state->sums.ranks, state->sums.piece_areas, width,
        .mixes = cv_scratch_from(backend, state->host_mixes, state->piece_area, sizeof(double))};
    double **blocks[] = {&found->block, &found->images};
    for (int side = 0; side < 2; side++) {
        job.block = *blocks[side];
        job.mixed = state->spare_block;
        CV_RUN_IN(backend, spectrum, mix_block, state->pieces->rows * width, &job);
        swap_with_spare(state, blocks[side]);
    }
    state->sums.block = found->block;
    state->sums.images = found->images;
    state->sums.values = cv_scratch_from(backend, found->values, pieces * width, sizeof(double));
    CV_RUN_IN(backend, spectrum, sum_residuals, state->sums.runs * width, &state->sums);
    fetch_sums(state);
}

/* The logarithm of a filter's growth at `value`, for each degree. */
static double growth_rate(double center, double value) {
    const double x = fmax((value - center) / (center + 1), 1 + 1e-12);
    return cv_log(x + sqrt(x * x - 1));
}

/* The filter damps what lies under the block's last value. If that ties with a wanted one, it
 * would favour nothing, so now and then the cut goes lower. */
static cv_filter_plan plan_filter(const iteration *state, int64_t piece, bool cuts_low) {
    const int64_t width = state->found.width;
    const double *values = state->found.values + width * piece;
    const double last_wanted = values[state->goal.wanted];
    const double top = fmin(values[1] + sqrt(sums_of(state, piece)[1]), 1);
    double cut = fmin(values[width - 1], last_wanted - (cuts_low ? 0.05 * (1 - last_wanted) : 0));
    cut = fmax(fmin(cut, 1 - 1e-9), -0.99);
    const double center = (cut - 1) / 2;
    const double degree =
        fmin(most_growth / growth_rate(center, top), most_trivial_growth / growth_rate(center, 1));
    const int64_t allowed = state->goal.most_products - state->found.products;
    return (cv_filter_plan){center, cv_min((int64_t)degree, allowed)};
}

/* Returns the highest degree, or -1 if every piece is done. */
static int64_t plan_filters(iteration *state, bool cuts_low) {
    const cv_spectrum_goal *goal = &state->goal;
    cv_spectrum *found = &state->found;
    int64_t highest = -1;
    found->residual = 0;
    for (int64_t piece = 0; piece < state->pieces->count && cv_ok(state->backend); piece++) {
        const int64_t rank = rank_of(state, piece);
        bool is_done = state->is_sound[piece];
        for (int64_t pair = 1; pair <= goal->wanted && pair < rank; pair++) {
            const int64_t at = found->width * piece + pair;
            const double residual = sqrt(sums_of(state, piece)[pair]);
            is_done &= residual <= goal->tolerance + goal->gap_share * (1 - found->values[at]);
            found->residual = fmax(found->residual, residual);
        }
        const bool filters =
            !is_done && state->is_sound[piece] && rank < cv_piece_size(state->pieces, piece);
        state->plans[piece] = filters ? plan_filter(state, piece, cuts_low) : (cv_filter_plan){0};
        highest = is_done ? highest : cv_max(highest, state->plans[piece].degree);
    }
    return highest;
}

cv_spectrum cv_find_spectrum(cv_backend *backend, const cv_matrix *graph, const cv_pieces *pieces,
                             cv_spectrum_goal goal) {
    iteration state = {.backend = backend, .pieces = pieces, .goal = goal};
    begin(&state, graph);
    bool goes_on = true;
    for (int round = 1; goes_on && cv_ok(backend); round++) {
        cv_span span = cv_span_begin(backend);
        find_ritz_pairs(&state);
        const int64_t degree = plan_filters(&state, round % ROUNDS_PER_LOW_CUT == 0);
        goes_on = degree >= 0 && state.found.products < goal.most_products && round < MAX_ROUNDS;
        const cv_filter_plan *plans =
            cv_scratch_from(backend, state.plans, pieces->count, sizeof *plans);
        for (int64_t step = 0; goes_on && step < degree; step++) {
            step_into(&state, plans, step, state.spare_block);
            swap_with_spare(&state, &state.found.block);
        }
        cv_span_end(backend, span);
        cv_progress(backend, "the digits", log(state.found.residual) / log(goal.tolerance));
    }
    return state.found;
}
