#include "stages/lloyd.h"

enum {
    TIE_CAPACITY = 16, /* centres that may be in doubt for one row before it is searched directly */
    DOUBTFUL_BATCH = 1 << 18,
    MOST_COPIES = 8,
    UNCONTENDED_SUMS = 1 << 16,
};

cv_cluster_sums cv_new_cluster_sums(cv_backend *backend, const cv_matrix *matrix,
                                    int64_t clusters) {
    cv_survey survey = cv_survey_matrix(backend, matrix);
    int last = cv_split(cv_largest_magnitude(&survey)).limb;
    uint64_t smallest = survey.found[CV_SMALLEST_BITS];
    cv_cluster_sums sums = {.clusters = clusters, .columns = matrix->columns};
    sums.first_limb = smallest == CV_NOT_FOUND ? last : cv_split(cv_from_bits(smallest)).limb;
    sums.limb_count = last - sums.first_limb + CV_LIMBS_PER_VALUE;
    sums.copies =
        (int)cv_min(cv_divide_up(UNCONTENDED_SUMS, clusters * matrix->columns), MOST_COPIES);
    sums.limbs = cv_scratch_filled(backend, sums.copies * clusters * matrix->columns,
                                   sums.limb_count * sizeof *sums.limbs, 0);
    sums.sizes = cv_scratch_filled(backend, clusters, sizeof *sums.sizes, 0);
    sums.members = cv_scratch_filled(backend, matrix->rows, sizeof *sums.members, 0xff);
    return sums;
}

/* Floyd's sampling, which needs one draw for each row chosen. */
void cv_sample_rows(cv_backend *backend, const cv_matrix *matrix, int64_t count, uint64_t key,
                    double *rows) {
    cv_span span = cv_span_begin(backend);
    uint64_t *tickets = cv_host_scratch(backend, count, sizeof *tickets);
    uint8_t *taken = cv_host_scratch(backend, matrix->rows / 8 + 1, 1);
    for (int64_t draw = 0; draw < count && cv_ok(backend); draw++) {
        uint64_t last = (uint64_t)(matrix->rows - count + draw);
        uint64_t row = cv_random(key, (uint64_t)draw) % (last + 1);
        if (taken[row / 8] >> row % 8 & 1)
            row = last;
        taken[row / 8] |= 1 << row % 8;
        tickets[draw] = row;
    }
    const uint64_t *resident = cv_scratch_from(backend, tickets, count, sizeof *tickets);
    CV_RUN(backend, gather_rows, matrix, resident, count, rows);
    cv_span_end(backend, span);
}

static bool can_filter(const cv_lloyd *lloyd) {
    return lloyd->search.queries.columns <= CV_FILTER_COLUMNS;
}

cv_lloyd cv_lloyd_prepare(cv_backend *backend, const cv_matrix *matrix, int64_t clusters) {
    int64_t rows = matrix->rows;
    int64_t columns = matrix->columns;
    cv_lloyd lloyd = {.search = {.queries = *matrix, .k = 1}};
    lloyd.search.references =
        cv_dense(cv_scratch(backend, clusters * columns, sizeof(double)), clusters, columns);
    lloyd.search.index = cv_scratch(backend, rows, sizeof(int32_t));
    lloyd.sums = cv_new_cluster_sums(backend, matrix, clusters);
    lloyd.news = cv_scratch(backend, 1, sizeof *lloyd.news);
    if (!cv_ok(backend) || !can_filter(&lloyd))
        return lloyd;
    lloyd.frame = cv_fit_frame(backend, matrix);
    lloyd.rows = cv_query_space(backend, rows, columns);
    lloyd.centers = cv_reference_space(backend, clusters, columns);
    lloyd.scores = cv_scratch(backend, rows, sizeof *lloyd.scores);
    lloyd.doubtful =
        (cv_row_set){&lloyd.news->doubtful, cv_scratch(backend, rows, sizeof(int32_t))};
    lloyd.failed = (cv_row_set){&lloyd.news->failed, cv_scratch(backend, rows, sizeof(int32_t))};
    lloyd.batch = cv_new_batch(backend, cv_min(rows, DOUBTFUL_BATCH), columns, TIE_CAPACITY);
    CV_RUN(backend, pack, matrix, lloyd.frame, &lloyd.rows);
    return lloyd;
}

static cv_lloyd_news read_news(cv_backend *backend, const cv_lloyd *lloyd) {
    cv_lloyd_news news = {0};
    CV_RUN(backend, download, &news, lloyd->news, sizeof news);
    return news;
}

/* The filter settles most rows. For the rest it lists the centres in doubt, for float64. */
static void filter_rows(cv_backend *backend, cv_lloyd *lloyd) {
    const cv_search *search = &lloyd->search;
    CV_RUN(backend, pack, &search->references, lloyd->frame, &lloyd->centers);
    CV_RUN(backend, nearest, &lloyd->rows, &lloyd->centers, search->index, lloyd->scores,
           lloyd->doubtful);
    int64_t doubtful = read_news(backend, lloyd).doubtful;
    cv_batch *batch = &lloyd->batch;
    for (int64_t first = 0; first < doubtful; first += batch->size) {
        cv_aim_batch(batch, lloyd->doubtful.ids + first, doubtful - first);
        CV_RUN(backend, copy_queries, &lloyd->rows, &batch->queries);
        CV_RUN(backend, open_lists, &batch->queries, &lloyd->centers, lloyd->scores, batch->lists);
        CV_RUN(backend, scan, &batch->queries, &lloyd->centers, (cv_cells){.count = 1},
               batch->lists);
        CV_RUN(backend, refine, search, lloyd->frame, &batch->queries, &lloyd->centers,
               batch->lists, lloyd->failed);
    }
}

/* Returns how far the centres moved in the update before it. */
static double assign(cv_backend *backend, cv_lloyd *lloyd) {
    if (can_filter(lloyd))
        filter_rows(backend, lloyd);
    cv_lloyd_news news = read_news(backend, lloyd);
    int64_t direct = can_filter(lloyd) ? news.failed : lloyd->search.queries.rows;
    if (direct)
        CV_RUN(backend, search_directly, &lloyd->search, lloyd->failed.ids, direct);
    lloyd->refined_rows += news.doubtful - news.failed;
    lloyd->direct_rows += direct;
    return news.change;
}

void cv_lloyd_run(cv_backend *backend, cv_lloyd *lloyd, int64_t max_iterations, double tolerance) {
    const cv_search *search = &lloyd->search;
    lloyd->iterations = 0;
    lloyd->converged = false;
    CV_RUN(backend, fill, lloyd->news, 0, sizeof *lloyd->news);
    assign(backend, lloyd);
    while (lloyd->iterations < max_iterations && !lloyd->converged && cv_ok(backend)) {
        CV_RUN(backend, move_rows, &search->queries, search->index, &lloyd->sums);
        CV_RUN(backend, fill, lloyd->news, 0, sizeof *lloyd->news);
        CV_RUN(backend, update_clusters, &lloyd->sums, true, search->references.values,
               &lloyd->news->change);
        lloyd->converged = assign(backend, lloyd) <= tolerance;
        lloyd->iterations++;
        cv_progress(backend, "the iterations allowed",
                    (double)lloyd->iterations / (double)max_iterations);
    }
}
