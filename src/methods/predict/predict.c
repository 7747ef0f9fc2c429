/* New rows through the steps of an earlier result. Each of its stages says how it is replayed. */
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/history.h"
#include "methods/stage/model.h"

enum {
    MODEL
};

static const cv_option options[] = {
    [MODEL] = {"--model", CV_OPTION_RESULT, "RESULT", NULL, "the result of the chain to replay"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[MODEL].given)
        return cv_fail(error, CV_USAGE, "predict has no model; add --model RESULT");
    return CV_OK;
}

static bool is_replayed(const cv_stage *stage) {
    return stage->replay;
}

static bool predicts(const cv_stage *stage) {
    return stage->replay && stage->describes_rows;
}

static void load_steps(cv_model *model, const cv_history *history, cv_arena *arena) {
    const char *names = "";
    bool has_results = false;
    for (int i = 0; i < history->count && cv_ok(model->backend); i++) {
        const cv_past_call *past = &history->calls[i];
        const cv_stage *stage = past->call.stage;
        names = cv_arena_format(arena, "%s%s%.40s", names, i ? ", " : "", past->name);
        has_results = has_results || (stage && predicts(stage));
        if (stage && stage->replay)
            stage->replay(model, &past->call);
        else if (!stage || cv_alters_matrix(stage))
            cv_fail(arena->error, CV_BAD_INPUT,
                    "%s was made with %.40s, but predict replays only %s; make the model with "
                    "those, and take the new rows through the rest first",
                    model->path, past->name, cv_stage_names(is_replayed, "and", arena));
    }
    if (!has_results)
        cv_fail(arena->error, CV_BAD_INPUT,
                "predict needs a model with %s, but %s has only %.500s; add one of them to the "
                "chain that made it",
                cv_stage_names(predicts, "or", arena), model->path, names);
}

/* The columns of the model's input. Their names, if they had any, go to `labels`. */
static cv_axis find_input_columns(const cv_model *model, cv_labels *labels) {
    const cv_dataset *stored = model->stored;
    const cv_labels *features = stored->features.labels;
    cv_axis columns = cv_file_axis("feature", stored->input_features.count, labels);
    labels->names = stored->input_features;
    if (!columns.count && features) {
        labels->names = features->ids.count ? features->ids : features->names;
        columns.count = labels->names.count ? stored->features.count : 0;
        columns.subset = stored->features.subset;
    }
    if (model->columns < 1 || model->columns > CV_MAX_DIMENSION ||
        (columns.count && columns.count != model->columns))
        cv_reject(model->backend,
                  "%s has %" PRId64 " feature names, but its provenance gives its input %" PRId64
                  " columns; check it with 'cudaverse verify'",
                  model->path, columns.count, model->columns);
    columns.count = model->columns;
    return columns;
}

/* Where the matrix has the `needed` ones among the columns of the model's input. */
static cv_choice match_columns(cv_step *step, const cv_axis *input, cv_choice needed) {
    const char *path = step->values[MODEL].path;
    if (input->labels->names.count)
        needed.places = cv_match_names(
            step->backend, (cv_side){input, "column", path}, needed.places, needed.count,
            (cv_side){&step->columns, "column", "the matrix"},
            "use data with those columns, or make the model from the shared ones with subset");
    else if (input->count != step->columns.count)
        cv_reject(step->backend,
                  "the matrix has %" PRId64 " columns but %s was made from %" PRId64
                  ", and has no names to match them by; give the same columns in the same order",
                  step->columns.count, path, input->count);
    return needed;
}

/* Runs a replay as if it were its own stage, on the matrix that earlier ones left in step->next. */
static void apply_replay(cv_step *step, const cv_replay *replay) {
    const cv_step outer = *step;
    cv_matrix matrix = step->next;
    cv_span span = cv_span_begin(step->backend);
    step->matrix = &matrix;
    step->columns = step->next_columns;
    step->next = (cv_matrix){0};
    if (replay->apply) {
        step->stage = replay->call->stage;
        step->group = replay->call->group;
        replay->apply(step, replay->state);
    } else {
        cv_select_next(step, (cv_choice){0}, (cv_choice){replay->kept_count, replay->kept});
    }
    if (replay->apply && !cv_alters_matrix(step->stage))
        step->next = matrix;
    else
        cv_matrix_release(step->backend, &matrix);
    cv_span_end(step->backend, span);
    step->stage = outer.stage;
    step->group = outer.group;
    step->matrix = outer.matrix;
    step->columns = outer.columns;
}

static void run(cv_step *step) {
    const cv_dataset *stored = step->values[MODEL].file->stored;
    const cv_history history = cv_read_history(stored->provenance, &step->arena);
    cv_model model = {step->backend, step->values[MODEL].path, .stored = stored};
    cv_model_set_columns(&model, json_integer_value(json_array_get(
                                     json_object_get(history.first_input, "shape"), 1)));
    cv_labels labels = {0};
    const cv_axis input = find_input_columns(&model, &labels);
    load_steps(&model, &history, &step->arena);
    if (!cv_ok(step->backend))
        return;

    /* A first selection becomes part of the matching, so the columns it drops may be absent. */
    const cv_replay *replay = model.first;
    cv_choice needed = {.count = input.count};
    if (!replay->apply) {
        needed = (cv_choice){replay->kept_count, replay->kept};
        replay = replay->next;
    }
    cv_select_next(step, (cv_choice){0}, match_columns(step, &input, needed));
    cv_add_count(step, "dropped_features", (double)(step->columns.count - needed.count));
    for (; replay && cv_ok(step->backend); replay = replay->next)
        apply_replay(step, replay);
}

const cv_stage cv_predict_stage = {
    .name = "predict",
    .summary = "take new rows through an earlier result's steps",
    .description =
        "Matches the columns to the model's by name, and replays its column selections,\n"
        "normalize, pca and kmeans in order. Extra columns are dropped; no row is. It\n"
        "writes /pca/x and /kmeans/cluster, and the scores become the matrix.",
    .options = options,
    .needs = CV_NEEDS_SEARCH | CV_NEEDS_ALGEBRA,
    .streams = true,
    .describes_rows = true,
    .effect = CV_MAKES_SCORES,
    .saves_input = 1 << CV_EXPRESSION,
    .check = check,
    .run = run,
};
