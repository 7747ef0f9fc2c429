#include "methods/stage/units.h"

enum {
    JUDGED_ENTRIES = 1 << 22, /* zeros included */
    FEWEST_JUDGED_ROWS = 16,
    FETCHED_VALUES = 512,
};

cv_units_record cv_trace_units(const cv_lineage *lineage, cv_matrix_ref matrix, double input_base) {
    for (; cv_is_derived(matrix); matrix = lineage->links[matrix.after].input) {
        const cv_call *call = &lineage->history->calls[matrix.after].call;
        const cv_stage *stage = call->stage;
        if (stage && stage->effect == CV_DROPS_ENTRIES)
            continue;
        return (cv_units_record){stage && cv_saves_layer(stage, CV_COUNTS),
                                 stage && stage->takes_log && stage->takes_log(call->values), 0};
    }
    const bool has_genes = cv_columns_behind(lineage, matrix) != CV_COMPONENTS;
    return (cv_units_record){.marked_base = has_genes ? input_base : 0};
}

/* What the first rows show. */
typedef struct {
    double largest; /* magnitude; 0 if they are empty */
    bool has_negatives;
    bool has_fractions;
    bool has_zeros;
    bool is_often_whole; /* as estimated counts are, and logarithms are not */
} glimpse;

static bool is_often_whole(cv_backend *backend, cv_matrix list) {
    list.stored = cv_min(list.stored, FETCHED_VALUES);
    list.values = cv_host_copy(backend, list.values, list.stored, cv_type_size(list.type));
    int nonzeros = 0;
    int whole = 0;
    for (int64_t at = 0; at < list.stored && cv_ok(backend); at++) {
        const double value = cv_stored_at(&list, at);
        nonzeros += value != 0;
        whole += value != 0 && value == trunc(value);
    }
    return 4 * whole > nonzeros;
}

static glimpse look_at_block(cv_backend *backend, const cv_matrix *block) {
    int64_t ends[2] = {0, block->rows * block->columns};
    for (int end = 0; block->row_offsets && end < 2; end++)
        CV_RUN(backend, download, &ends[end], block->row_offsets + end * block->rows, sizeof *ends);
    const int64_t count = ends[1] - ends[0];
    if (count == 0 || !cv_ok(backend))
        return (glimpse){0};
    const cv_matrix list = {count, 1, count, block->type,
                            .values = (char *)block->values + ends[0] * cv_type_size(block->type)};
    cv_value_summary summary = cv_empty_summary();
    cv_value_summary *resident = cv_scratch_filled(backend, 1, sizeof summary, 0xff);
    CV_RUN(backend, summarize, &list, resident);
    CV_RUN(backend, download, &summary, resident, sizeof summary);
    return (glimpse){cv_largest_magnitude(&summary),
                     summary.found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND,
                     summary.found[CV_FIRST_FRACTION] != CV_NOT_FOUND,
                     summary.found[CV_FIRST_ZERO_OR_INFINITE] != CV_NOT_FOUND ||
                         count < block->rows * block->columns,
                     is_often_whole(backend, list)};
}

/* The stage's own passes report whatever goes wrong here. */
static glimpse look_at(cv_backend *backend, const cv_matrix *matrix) {
    CV_SCRATCH_SCOPE(backend);
    const int64_t rows = cv_max(JUDGED_ENTRIES / matrix->columns, FEWEST_JUDGED_ROWS);
    cv_pass pass =
        cv_plan_pass(backend, matrix, (cv_pass_plan){.count = cv_min(rows, matrix->rows)});
    glimpse seen = {0};
    while (cv_next_block(&pass)) {
        const glimpse part = look_at_block(backend, &pass.block);
        seen = (glimpse){fmax(seen.largest, part.largest), seen.has_negatives || part.has_negatives,
                         seen.has_fractions || part.has_fractions, seen.has_zeros || part.has_zeros,
                         seen.largest > 0 ? seen.is_often_whole : part.is_often_whole};
    }
    if (backend->error.status != CV_NO_MEMORY)
        return seen;
    backend->error = (cv_error){0};
    return (glimpse){0};
}

static bool is_counts_key(const char *use) {
    return use && strcmp(use, CV_COUNTS_KEY) == 0;
}

/* Shares lie under 1 and measurements seldom hold zeros, so neither passes for logarithms. Whole
 * numbers outweigh uns/log1p, which stays behind when a user puts the counts back in X. */
static const char *doubt_counts(const cv_step *step, cv_units_record record, const char *use,
                                cv_arena *arena) {
    if (record.is_normalised && !is_counts_key(use))
        return cv_arena_format(arena,
                               "it expects counts, but the values are %s; put it before normalize, "
                               "or give it --use counts",
                               record.took_log ? "logarithms" : "normalised");
    const glimpse seen = look_at(step->backend, step->matrix);
    const bool is_marked = record.marked_base > 0;
    const char *remedy = is_counts_key(use)
                             ? "start from the raw counts, or name their layer with --use"
                             : "name the counts with --use, or start from the raw counts";
    if (seen.has_negatives && seen.has_fractions && (is_marked || is_counts_key(use)))
        return cv_arena_format(
            arena, "it expects counts, but some values are negative, as after scaling; %s", remedy);
    if (seen.has_negatives || !seen.has_fractions || seen.largest >= CV_LARGEST_LOGARITHM ||
        !(is_marked || (seen.has_zeros && seen.largest > 1 && !seen.is_often_whole)))
        return NULL;
    return cv_arena_format(arena,
                           "it expects counts, but the values look like logarithms (%sthe first "
                           "rows hold fractions, none above %.3g); %s",
                           is_marked ? "the input has uns/log1p, and " : "", seen.largest, remedy);
}

static const char *doubt_logarithms(const cv_step *step, cv_units_record record, cv_arena *arena) {
    if (record.is_normalised)
        return record.took_log ? NULL
                               : "it expects logarithms, but normalize took none; give that stage "
                                 "--log1p";
    const glimpse seen = look_at(step->backend, step->matrix);
    if (seen.has_negatives || seen.largest == 0 ||
        (seen.has_fractions && seen.largest < 2 * CV_LARGEST_LOGARITHM)) /* base 2 runs higher */
        return NULL;
    return cv_arena_format(
        arena,
        "it expects logarithms, but the values look like counts (the first rows "
        "hold %s up to %.6g); put 'normalize --scale-factor 1e4 --log1p' before it",
        seen.has_fractions ? "values" : "whole numbers", seen.largest);
}

const char *cv_doubt_units(const cv_step *step, cv_units_record record, cv_units expected,
                           const char *use, cv_arena *arena) {
    if (expected == CV_ANY_UNITS || !cv_ok(step->backend))
        return NULL;
    return expected == CV_COUNT_UNITS ? doubt_counts(step, record, use, arena)
                                      : doubt_logarithms(step, record, arena);
}
