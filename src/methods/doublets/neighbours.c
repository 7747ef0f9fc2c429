/* Takes each group's rows to their principal components, places the simulated rows among them, and
 * tallies the simulated ones among every row's neighbours. */
#include "methods/shared/search/neighbours.h"
#include "device/block_tree.h"
#include "methods/doublets/by_group.h"
#include "methods/doublets/eigen.h"

enum {
    BATCH_BYTES = 1536 << 20
};

/* A group's standardized shares, which are made dense a block at a time: runs of rows, or of
 * columns if there are more of those. */
typedef struct {
    cv_matrix shares;
    cv_standardization how;
    bool is_wide;
    int64_t side;
    int64_t lines;
    int64_t step;
} standardized;

static standardized standardize(cv_backend *backend, const cv_matrix *all, int64_t first,
                                const cv_doublet_group *group) {
    const int64_t genes = *group->genes;
    standardized z = {cv_matrix_rows(all, first, group->rows), .is_wide = genes > group->rows,
                      .side = cv_min(genes, group->rows), .lines = cv_max(genes, group->rows)};
    z.shares.columns = genes;
    z.step = cv_min(cv_block_lines(z.lines, z.side), z.lines);
    cv_gene_scaling job = {.rows = (double)group->rows};
    z.how.center = job.center = cv_scratch(backend, genes, sizeof(double));
    z.how.weight = job.weight = cv_scratch(backend, genes, sizeof(double));
    CV_SCRATCH_SCOPE(backend);
    cv_moments *moments = cv_scratch(backend, genes, sizeof *moments);
    job.moments = moments;
    CV_RUN(backend, column_moments, &z.shares, group->entries / group->rows, (cv_measure){0}, false,
           moments);
    CV_RUN_IN(backend, doublets, scale_gene, genes, &job);
    return z;
}

static cv_matrix expand_block(cv_backend *backend, const standardized *z, int64_t first,
                              double *values) {
    const int64_t lines = cv_min(z->step, z->lines - first);
    const cv_matrix rows = z->is_wide ? z->shares : cv_matrix_rows(&z->shares, first, lines);
    const cv_matrix block = cv_dense(values, rows.rows, z->is_wide ? lines : z->side);
    CV_RUN(backend, expand, &rows, z->is_wide ? first : 0, z->how, &block);
    return block;
}

static cv_gram_problem pose_problem(cv_backend *backend, const standardized *z) {
    const int64_t area = z->side * z->side;
    cv_gram_problem problem = {z->side, (double)z->lines, .divides_by_root = z->is_wide};
    problem.gram = cv_scratch(backend, area, sizeof(double));
    problem.vectors = cv_scratch(backend, z->side * CV_DOUBLET_COMPONENTS, sizeof(double));
    CV_SCRATCH_SCOPE(backend);
    double *values = cv_scratch(backend, z->step * z->side, sizeof *values);
    double *part = z->step < z->lines ? cv_scratch(backend, area, sizeof *part) : NULL;
    for (int64_t first = 0; first < z->lines && cv_ok(backend); first += z->step) {
        const cv_matrix block = expand_block(backend, z, first, values);
        CV_RUN(backend, gram, &block, z->is_wide, first ? part : problem.gram);
        if (first)
            CV_RUN(backend, add, problem.gram, part, area);
    }
    return problem;
}

/* The scores are not centred, since that would move every row alike. */
static void project(cv_backend *backend, const standardized *z, const double *vectors,
                    double *scores) {
    CV_SCRATCH_SCOPE(backend);
    if (z->is_wide) {
        double *loadings = cv_scratch(backend, z->lines * CV_DOUBLET_COMPONENTS, sizeof *loadings);
        double *values = cv_scratch(backend, z->step * z->side, sizeof *values);
        for (int64_t first = 0; first < z->lines && cv_ok(backend); first += z->step) {
            const int64_t genes = expand_block(backend, z, first, values).columns;
            cv_multiply(backend, cv_product_of("TN", genes, CV_DOUBLET_COMPONENTS, z->side, values,
                                               vectors, loadings + first * CV_DOUBLET_COMPONENTS));
        }
        vectors = loadings;
    }
    CV_RUN(backend, project, &z->shares, (cv_standardization){.weight = z->how.weight}, vectors,
           CV_DOUBLET_COMPONENTS, NULL, scores);
}

/* Fills `scores`, which has a row for each place. */
static void find_scores(const cv_doublet_batch *batch, cv_gene_rows summed, double *scores) {
    cv_backend *backend = batch->backend;
    CV_SCRATCH_SCOPE(backend);
    standardized *z = cv_host_scratch(backend, batch->count, sizeof *z);
    cv_gram_problem *problems = cv_host_scratch(backend, batch->count, sizeof *problems);
    cv_share_chosen_genes(batch, &summed);
    for (int64_t i = 0; i < batch->count && cv_ok(backend); i++) {
        z[i] = standardize(backend, &summed.shares, batch->starts[i], &batch->groups[i]);
        problems[i] = pose_problem(backend, &z[i]);
    }
    if (cv_ok(backend))
        cv_solve_grams(backend, problems, batch->count);
    for (int64_t i = 0; i < batch->count && cv_ok(backend); i++)
        project(backend, &z[i], problems[i].vectors,
                scores + batch->starts[i] * CV_DOUBLET_COMPONENTS);
}

static void tally_group(cv_step *step, const cv_doublet_group *group, const double *sums,
                        const double *scores) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    const int64_t real_values = group->rows * CV_DOUBLET_COMPONENTS;
    cv_matrix all = cv_dense(NULL, CV_SEARCHED_PER_ROW * group->rows, CV_DOUBLET_COMPONENTS);
    all.values = cv_scratch(backend, all.stored, sizeof(double));
    CV_RUN(backend, copy, all.values, scores, real_values * sizeof(double));
    const cv_simulation simulation = {group->rows, cv_pairing_key(step->seed), sums, all.values};
    CV_RUN_IN(backend, doublets, simulate, all.stored - real_values, &simulation);
    const cv_search search = {cv_points_of(all), cv_points_of(all),
                              cv_doublet_neighbours(group->rows),
                              .tallies = cv_scratch_filled(backend, all.rows, sizeof(int64_t), 0),
                              .first_tallied = group->rows};
    cv_find_neighbours(backend, &search);
    CV_RUN(backend, download, group->tallies, search.tallies, all.rows * sizeof(int64_t));
}

static void tally_batch(cv_step *step, const cv_doublet_group *groups, int64_t count) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_doublet_batch batch = cv_open_batch(backend, step->matrix, groups, count);
    const cv_gene_rows summed = cv_sum_chosen_genes(&batch);
    double *scores = cv_scratch(backend, batch.rows * CV_DOUBLET_COMPONENTS, sizeof *scores);
    find_scores(&batch, summed, scores);
    for (int64_t i = 0; i < count && cv_ok(backend); i++)
        tally_group(step, &groups[i], summed.sums + batch.starts[i],
                    scores + batch.starts[i] * CV_DOUBLET_COMPONENTS);
    cv_close_batch(&batch);
}

/* What a group holds while the others of its batch are worked on. */
static double held_bytes(const cv_doublet_group *group) {
    return (double)group->entries * (sizeof(double) + sizeof(int32_t)) +
           (double)group->rows * (CV_DOUBLET_COMPONENTS + 3) * sizeof(double) +
           (double)*group->genes * 2 * sizeof(double) +
           cv_gram_problem_bytes(cv_min(group->rows, *group->genes));
}

void cv_tally_doublet_neighbours(cv_step *step, const cv_doublet_group *groups, int64_t count) {
    cv_backend *backend = step->backend;
    const double budget = fmin((double)cv_room(backend) / 3, BATCH_BYTES);
    for (int64_t first = 0, end = 0; first < count && cv_ok(backend); first = end) {
        double bytes = held_bytes(&groups[end++]);
        while (end < cv_min(count, first + CV_MOST_BATCHED_GROUPS) &&
               (bytes += held_bytes(&groups[end])) <= budget)
            end++;
        tally_batch(step, groups + first, end - first);
        if (end < count)
            cv_progress(backend, "the groups", (double)end / (double)count);
    }
}
