#include "support/methods/direct_search.h"

const char *metric_name(cv_metric metric) {
    return metric == CV_DOT ? "dot" : metric == CV_COSINE ? "cosine" : "euclidean";
}

static cv_matrix as_compared(cv_metric metric, const cv_matrix *matrix) {
    cv_matrix rows = recast(matrix, CV_FLOAT64, false);
    double *origin = allocate(rows.columns, sizeof *origin);
    for (int64_t row = 0; metric == CV_COSINE && row < rows.rows; row++) {
        int exponent = 0;
        long double square = direct_square(entry(&rows, row, 0), origin, rows.columns);
        frexpl(sqrtl(square), &exponent);
        double length = sqrt((double)ldexpl(square, -2 * exponent));
        for (int64_t column = 0; column < rows.columns; column++)
            *entry(&rows, row, column) = ldexp(*entry(&rows, row, column), -exponent) / length;
    }
    free(origin);
    return rows;
}

direct_search new_direct_search(cv_metric metric, const cv_matrix *queries,
                                const cv_matrix *references) {
    return (direct_search){metric, as_compared(metric, queries),
                           as_compared(metric, references ? references : queries), !references};
}

void free_direct_search(direct_search *search) {
    cv_matrix_free(&search->queries);
    cv_matrix_free(&search->references);
}

/* What ranks a pair. */
static long double direct_sum(const direct_search *search, int64_t query, int64_t row) {
    const double *a = entry(&search->queries, query, 0);
    const double *b = entry(&search->references, row, 0);
    if (search->metric != CV_DOT)
        return direct_square(a, b, search->queries.columns);
    double sum = 0;
    for (int64_t column = 0; column < search->queries.columns; column++)
        sum -= a[column] * b[column];
    return sum;
}

long double direct_root(long double square) {
    if (square > 0x1p-900 && square < 0x1p900)
        return sqrt((double)square);
    const int half = square > 0 ? ilogbl(square) / 2 : 0;
    return ldexpl(sqrt((double)ldexpl(square, -2 * half)), half);
}

double reported_distance(const direct_search *search, int64_t query, int64_t row) {
    const long double sum = direct_sum(search, query, row);
    if (search->metric == CV_EUCLIDEAN)
        return (double)direct_root(sum);
    return search->metric == CV_COSINE ? fmin((double)sum / 2, 2) : (double)sum;
}

typedef struct {
    long double sum;
    int64_t row;
} ranked;

static int by_rank(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    return a->sum != b->sum ? (a->sum > b->sum) * 2 - 1 : (a->row > b->row) - (a->row < b->row);
}

/* Only the references up to the last one listed are sorted. */
bool lists_nearest(const direct_search *search, int64_t query, const bool *allowed, int64_t k,
                   const int32_t *index, const double *distance) {
    const int64_t rows = search->references.rows;
    ranked last = {INFINITY, index[k - 1]};
    if (last.row >= 0 && last.row < rows)
        last.sum = direct_sum(search, query, last.row);
    ranked *near = allocate(rows, sizeof *near);
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        if ((search->skip_self && row == query) || (allowed && !allowed[row]))
            continue;
        near[count] = (ranked){direct_sum(search, query, row), row};
        count += by_rank(&near[count], &last) <= 0;
    }
    qsort(near, (size_t)count, sizeof *near, by_rank);
    bool is_right = count <= k;
    for (int64_t rank = 0; is_right && rank < k; rank++)
        is_right = rank < count
                       ? index[rank] == near[rank].row &&
                             distance[rank] == reported_distance(search, query, index[rank])
                       : index[rank] == CV_NO_ROW;
    free(near);
    return is_right;
}

void assert_nearest(const direct_search *search, int64_t k, const outcome *result, int64_t stride) {
    const int32_t *index = output(result, "index");
    const double *distance = output(result, "distance");
    int64_t wrong = -1;
#pragma omp parallel for reduction(max : wrong)
    for (int64_t query = 0; query < search->queries.rows; query += stride)
        if (!lists_nearest(search, query, NULL, k, index + query * k, distance + query * k))
            wrong = query;
    if (wrong >= 0)
        fail_msg("row %d of %d x %d is wrong with -k %d --metric %s", (int)wrong,
                 (int)search->queries.rows, (int)search->queries.columns, (int)k,
                 metric_name(search->metric));
}
