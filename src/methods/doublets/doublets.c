/* Scrublet (Wolock, Lopez and Klein, 2019), with the details of scanpy's: a row's score grows with
 * the number of simulated doublets among its nearest rows. Unlike scanpy, it drops no row for
 * having few genes, and its search is always exact. */
#include "methods/doublets/by_group.h"

#include "methods/doublets/scrublet.h"
#include "methods/shared/groups/axis.h"
#include "methods/stage/lineage.h"
#include "methods/stage/summary.h"

static const cv_option options[] = {
    [CV_DOUBLETS_BY] = {"--by", CV_OPTION_TEXT, "A[,B]", NULL,
                        "work within each group, such as a sample"},
    [CV_DOUBLETS_RATE] = {"--rate", CV_OPTION_POSITIVE, "FRACTION", "0.05",
                          "the expected share of doublets"},
    [CV_DOUBLETS_THRESHOLD] = {"--threshold", CV_OPTION_NUMBER, "SCORE", NULL,
                               "call the scores above this (default: automatic)"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[CV_DOUBLETS_RATE].number >= 1)
        return cv_fail(error, CV_USAGE,
                       "--rate is %g, but must be a fraction under 1; for 5%%, give 0.05",
                       values[CV_DOUBLETS_RATE].number);
    if (values[CV_DOUBLETS_THRESHOLD].given &&
        (values[CV_DOUBLETS_THRESHOLD].number < 0 || values[CV_DOUBLETS_THRESHOLD].number > 1))
        return cv_fail(error, CV_USAGE,
                       "--threshold is %g, but scores lie between 0 and 1; give one such as 0.25",
                       values[CV_DOUBLETS_THRESHOLD].number);
    return CV_OK;
}

static void check_annotations(cv_step *step) {
    if (step->values[CV_DOUBLETS_BY].given)
        cv_check_group_keys(step, step->values[CV_DOUBLETS_BY].text, options[CV_DOUBLETS_BY].name);
}

/* `found` has room for a count of genes for each group, and then for every row's tallies. */
static cv_doublet_group *list_members(cv_step *step, const cv_groups *groups, int64_t *found) {
    cv_backend *backend = step->backend;
    cv_doublet_group *list = cv_host_scratch(backend, groups->count, sizeof *list);
    int32_t *members = cv_host_scratch(backend, step->rows.count, sizeof *members);
    if (!cv_ok(backend))
        return NULL;
    for (int64_t group = 0, first = 0; group < groups->count; first += groups->sizes[group++]) {
        list[group].members = members + first;
        list[group].genes = found + group;
        list[group].tallies = found + groups->count + CV_SEARCHED_PER_ROW * first;
    }
    for (int32_t row = 0; row < step->rows.count; row++)
        if (groups->codes[row] >= 0) {
            cv_doublet_group *group = &list[groups->codes[row]];
            group->members[group->rows++] = row;
        }
    return list;
}

/* Works on the groups that fall to this rank: those whose middle lies in its share of the rows. */
static void tally_own_groups(cv_step *step, const cv_doublet_study *study, const cv_team *team) {
    cv_backend *backend = step->backend;
    cv_doublet_group *own = cv_host_scratch(backend, study->axis.count, sizeof *own);
    int64_t count = 0;
    for (int64_t index = 0; own && index < study->axis.count; index++) {
        const cv_doublet_group *group = &study->groups[index];
        const int64_t middle = group->members - study->groups->members + group->rows / 2;
        if (cv_has_enough_rows(group) &&
            (!team || middle * team->size / step->rows.count == team->rank))
            own[count++] = *group;
    }
    const int64_t words = cv_divide_up(step->columns.count, CV_GENES_PER_WORD);
    cv_gene_word *chosen = cv_host_scratch(backend, count * words, sizeof *chosen);
    for (int64_t index = 0; chosen && index < count; index++)
        own[index].chosen = chosen + index * words;
    cv_choose_doublet_genes(step, own, count);
    int64_t scored = 0;
    for (int64_t index = 0; index < count; index++)
        if (cv_is_scored(&own[index]))
            own[scored++] = own[index];
    cv_tally_doublet_neighbours(step, own, scored);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    const cv_groups groups =
        values[CV_DOUBLETS_BY].given
            ? cv_group_rows(step, values[CV_DOUBLETS_BY].text, options[CV_DOUBLETS_BY].name)
            : cv_one_group(step);
    const int64_t length = groups.count + CV_SEARCHED_PER_ROW * step->rows.count;
    int64_t *found = cv_host_scratch(backend, length, sizeof *found);
    const cv_doublet_study study = {values[CV_DOUBLETS_BY].given ? cv_group_axis(step, &groups)
                                                                 : cv_numbered_axis("group", 1),
                                    list_members(step, &groups, found), groups.codes,
                                    values[CV_DOUBLETS_BY].given, groups.left_out};
    if (!study.groups)
        return;
    /* Ranks share the groups, and so must not also share the passes over them. */
    const cv_pass shared = {.backend = backend, .team = backend->team};
    backend->team = NULL;
    tally_own_groups(step, &study, shared.team);
    backend->team = shared.team;
    cv_add_across(&shared, found, length);
    cv_call_doublets(step, &study, values[CV_DOUBLETS_RATE].number,
                     values[CV_DOUBLETS_THRESHOLD].given ? values[CV_DOUBLETS_THRESHOLD].number
                                                         : NAN);
}

/* The groups may all be too small to score, and then nothing is held. One group of all the rows
 * needs at least a table of its genes. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    if (values[CV_DOUBLETS_BY].given || forecast->rows < CV_FEWEST_DOUBLET_ROWS)
        return (cv_memory_need){0};
    return (cv_memory_need){cv_group_moments_bytes(1, forecast->columns) +
                                (double)forecast->rows * 2 * (sizeof(double) + sizeof(int32_t)),
                            "the choice of genes", "give --by to work on one sample at a time"};
}

static const cv_distribution score_bins = {.end = 1, .bins = 100, .upper_cutoff = 1};

static const cv_output outputs[] = {
    {.name = "score", .anndata_key = "doublet_score"},
    {.name = "predicted", .anndata_key = "predicted_doublet", .is_boolean = true},
    {.name = "threshold", .kind = CV_CUTOFFS},
    {.name = "n_cells", .kind = CV_GROUP_SIZES},
    {.name = "n_predicted", .kind = CV_FLAGGED_ROWS, .title = "Doublets"},
    {.name = "histogram",
     .kind = CV_HISTOGRAMS,
     .title = "Doublet score",
     .distribution = &score_bins},
    {.name = "simulated", .add_to_uns = cv_add_scrublet},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "Doublets were called"},
    {.text = " within each {by}", .when = "by"},
    {.text = " with an implementation of Scrublet",
     .authors = "Wolock et al., 2019",
     .reference = "Wolock SL, Lopez R, Klein AM (2019). Scrublet: computational identification of "
                  "cell doublets in single-cell transcriptomic data. Cell Systems 8, 281–291."},
    {.text = ", at an expected rate of {rate} and "},
    {.text = "a score threshold of {threshold}", .when = "threshold"},
    {.text = "an automatic threshold", .when = "!threshold"},
    {0},
};

const cv_stage cv_doublets_stage = {
    .name = "doublets",
    .summary = "score the rows that may be two cells, as Scrublet does",
    .description =
        "Adds the counts of random pairs of rows, and scores each row by how many of these\n"
        "simulated doublets are among its nearest. Give --by when the rows come from\n"
        "several samples. It drops nothing: follow it with\n"
        "subset --where 'predicted_doublet == false'.",
    .options = options,
    .methods = methods,
    .reads = cv_reads_counts,
    .expects = cv_expects_counts,
    .needs = CV_NEEDS_SEARCH | CV_NEEDS_ALGEBRA,
    .streams = true,
    .is_brief = true,
    .outputs = outputs,
    .main_output = "score",
    .describes_rows = true,
    .check = check,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
};
