/* Scales each row or column to a common sum or length, or takes TF-IDF (Stuart et al., 2021) or
 * centred log ratios (Stoeckius et al., 2017). */
#include "methods/normalize/normalize.h"

#include "base/counted.h"
#include "methods/stage/history.h"
#include "methods/stage/model.h"

enum {
    MARGIN,
    SCALE_FACTOR,
    LOG1P,
    METHOD,
};

static const cv_option options[] = {
    [MARGIN] = {"--margin", CV_OPTION_CHOICE, "rows|columns", "rows",
                "what total and clr work along"},
    [SCALE_FACTOR] = {"--scale-factor", CV_OPTION_POSITIVE, "SUM|median", "1",
                      "the sum to scale to"},
    [LOG1P] = {"--log1p", CV_OPTION_FLAG, NULL, NULL, "then take log(1 + value)"},
    [METHOD] = {"--method", CV_OPTION_CHOICE, "total|tfidf|clr|l2", "total", "the formula"},
    {0},
};

/* The detail that says where a call's numbers for the columns are. */
static const char group_key[] = "statistics";

/* Results from before there were methods record none. */
static cv_normalize_plan plan_of(const cv_value *values) {
    const cv_normalize_method method = values[METHOD].text ? values[METHOD].choice : CV_BY_TOTAL;
    return (cv_normalize_plan){method, values[MARGIN].choice == 0, values[SCALE_FACTOR].number,
                               .take_log1p = values[LOG1P].given || method == CV_BY_CLR};
}

static cv_status check(const cv_value *values, cv_error *error) {
    const cv_normalize_plan plan = plan_of(values);
    if (plan.method == CV_BY_CLR && (values[LOG1P].given || plan.factor != 1))
        return cv_fail(error, CV_USAGE,
                       "--method clr has no scale factor and takes log1p itself; leave out %s",
                       options[values[LOG1P].given ? LOG1P : SCALE_FACTOR].name);
    if (!plan.by_row && (plan.method == CV_BY_TFIDF || plan.method == CV_BY_L2))
        return cv_fail(error, CV_USAGE,
                       "--method %s works along the rows; leave out --margin, and put transpose "
                       "first if the cells are in the columns",
                       values[METHOD].text);
    return CV_OK;
}

static const char *statistic_name(const cv_normalize_plan *plan) {
    return plan->method == CV_BY_TFIDF ? "idf" : "geometric_mean";
}

/* The stage owns no group, so that a chain can have it twice. It takes the first free name. */
static void output_statistics(cv_step *step, const cv_normalize_plan *plan) {
    const char *group = step->stage->name;
    for (int number = 2; step->dataset && cv_has_group(&step->dataset->results, group); number++)
        group = cv_arena_format(&step->arena, "%s_%d", step->stage->name, number);
    cv_add_text(step, group_key, group);
    step->group = group;
    double *list = cv_host_output(step, statistic_name(plan), cv_list_of(step->columns));
    step->group = NULL;
    if (list)
        memcpy(list, plan->per_column, step->columns.count * sizeof *list);
}

static void describe(cv_step *step, const cv_normalize_plan *plan) {
    const cv_count_text lines = plan->by_row ? cv_counted(step->rows.count, "row")
                                             : cv_counted(step->columns.count, "column");
    const char *factor = cv_arena_format(&step->arena, "%.15g%s%s", plan->factor,
                                         step->values[SCALE_FACTOR].text ? " (the median)" : "",
                                         plan->take_log1p ? ", then log1p" : "");
    if (plan->method == CV_BY_CLR)
        cv_set_outcome(step, "centred log ratios along %s", lines.text);
    else if (plan->method == CV_BY_TFIDF)
        cv_set_outcome(step, "TF-IDF of %s, times %s", lines.text, factor);
    else
        cv_set_outcome(step, "scaled %s to a %s of %s", lines.text,
                       plan->method == CV_BY_L2 ? "length" : "sum", factor);
}

static void run(cv_step *step) {
    cv_normalize_plan plan = plan_of(step->values);
    plan.if_empty = cv_arena_format(&step->arena,
                                    "drop the empty ones first with 'filter %s 1', or check "
                                    "whether the input needs --transpose",
                                    plan.by_row ? "--min-features" : "--min-observations");
    cv_normalize_by_plan(step, &plan);
    if (!cv_ok(step->backend))
        return;
    if (step->values[SCALE_FACTOR].text)
        cv_resolve(step, SCALE_FACTOR, (cv_value){.number = plan.factor});
    if (cv_fits_columns(&plan))
        output_statistics(step, &plan);
    describe(step, &plan);
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_normalize_plan plan = plan_of(values);
    cv_memory_need need = {plan.by_row ? (double)forecast->rows * sizeof(double) : 0,
                           "the list of sums", "keep fewer rows"};
    if (!plan.by_row || cv_fits_columns(&plan))
        need = cv_greater_need(cv_moments_need(forecast), need);
    *forecast = (cv_forecast){
        forecast->rows,      forecast->columns,        CV_FLOAT64,
        forecast->is_sparse, .bytes = forecast->bytes, .block_bytes = forecast->block_bytes};
    return need;
}

/* The other methods record what they take from all the rows, and a median is recorded as a number.
 */
static bool mixes_rows(const cv_value *values) {
    const cv_normalize_plan plan = plan_of(values);
    return !plan.by_row && !cv_fits_columns(&plan);
}

static bool takes_log(const cv_value *values) {
    return plan_of(values).take_log1p;
}

static void normalize_new_rows(cv_step *step, const void *state) {
    cv_normalize_plan plan = *(const cv_normalize_plan *)state;
    plan.if_empty = "it has no counts in the columns that the model keeps, so drop it first with "
                    "filter or subset";
    cv_normalize_by_plan(step, &plan);
}

static void replay(cv_model *model, const cv_call *call) {
    cv_normalize_plan asked = plan_of(call->values);
    if (mixes_rows(call->values))
        cv_reject(
            model->backend,
            "%s normalised its columns, whose sums say nothing of new rows; make a model with "
            "normalize --margin rows",
            model->path);
    if (asked.factor <= 0 || (unsigned)asked.method > CV_BY_L2)
        cv_reject(model->backend,
                  "%s records options of normalize that this version lacks; make the result again",
                  model->path);
    if (cv_fits_columns(&asked)) {
        const cv_call owner = {.group =
                                   cv_text_at(((const cv_past_call *)call)->details, group_key)};
        const cv_array *list = cv_model_array(model, &owner, statistic_name(&asked), 1, 0);
        asked.per_column = list ? list->data : NULL;
    }
    cv_normalize_plan *plan = cv_model_add(model, call, normalize_new_rows, sizeof *plan);
    if (plan)
        *plan = asked;
}

static const cv_phrase methods[] = {
    {.text = "Values were scaled to a sum of {scale_factor}", .when = "method=total"},
    {.text = "Values were weighted by TF-IDF with a scale factor of {scale_factor}",
     .when = "method=tfidf",
     .authors = "Stuart et al., 2021",
     .reference = "Stuart T, et al. (2021). Single-cell chromatin state analysis with Signac. "
                  "Nature Methods 18, 1333–1341."},
    {.text = "Values were turned into centred log ratios",
     .when = "method=clr",
     .authors = "Stoeckius et al., 2017",
     .reference = "Stoeckius M, et al. (2017). Simultaneous epitope and transcriptome measurement "
                  "in single cells. Nature Methods 14, 865–868."},
    {.text = "Values were scaled to unit Euclidean length", .when = "method=l2"},
    {.text = " per {cell}", .when = "margin=rows"},
    {.text = " per {gene}", .when = "margin=columns"},
    {.text = " and transformed by log(1 + x)", .when = "log1p"},
    {0},
};

const cv_stage cv_normalize_stage = {
    .name = "normalize",
    .summary = "scale each row to a common sum, or by TF-IDF, CLR or length",
    .description =
        "Divides each value by the sum of its row (or column), multiplies it by the scale\n"
        "factor and, if asked, takes log(1 + value). tfidf also weighs each column by the\n"
        "rows over its sum, clr takes centred log ratios, and l2 divides by the row's\n"
        "length. A sparse matrix stays sparse. Only l2 allows negative values, and only\n"
        "clr and l2 a sum of zero.",
    .options = options,
    .methods = methods,
    .streams = true,
    .is_brief = true,
    .effect = CV_MAKES_VALUES,
    .saves_input = 1 << CV_COUNTS,
    .mixes_rows = mixes_rows,
    .takes_log = takes_log,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = replay,
};
