/* The probed search against its definition: exact among the cells that each query probes. */
#include "methods/shared/ranking/metric.h"
#include "methods/shared/search/neighbours.h"
#include "support/methods/direct_search.h"

typedef struct {
    hard_case kind;
    cv_metric metric;
    int64_t rows;
    int64_t columns;
    int64_t k;
    int64_t cells;
    double stretch;
    int64_t references; /* if not 0, the first so many rows are searched for the others */
    bool may_end_early; /* no query takes all cells for want of rows in its own */
} probed_case;

/* Where the queries and the references lie among the centres, on the host. */
typedef struct {
    cv_matrix queries;
    cv_matrix centers;
    int32_t *query_cells;
    int32_t *reference_cells;
    int64_t *sizes;
    int64_t least_size;
} division;

static cv_matrix coordinates_of(cv_backend *backend, cv_points points, const cv_matrix *host) {
    points.stored = *host;
    if (points.placings)
        points.placings = cv_host_copy(backend, points.placings, points.rows, sizeof(cv_placing));
    cv_matrix matrix = cv_dense(allocate(points.rows * points.columns, sizeof(double)), points.rows,
                                points.columns);
    for (int64_t row = 0; row < points.rows; row++)
        for (int64_t column = 0; column < points.columns; column++)
            *entry(&matrix, row, column) = cv_coordinate(&points, row, column);
    return matrix;
}

static long double square_to(const cv_matrix *centers, int64_t cell, const double *point) {
    return direct_square(point, entry(centers, cell, 0), centers->columns);
}

static int32_t *nearest_cells(const cv_matrix *points, const cv_matrix *centers) {
    int32_t *cells = allocate(points->rows, sizeof *cells);
    for (int64_t row = 0; row < points->rows; row++) {
        long double least = INFINITY;
        for (int32_t cell = 0; cell < centers->rows; cell++) {
            const long double square = square_to(centers, cell, entry(points, row, 0));
            cells[row] = square < least ? cell : cells[row];
            least = square < least ? square : least;
        }
    }
    return cells;
}

/* The centres are references, so some rows lie on theirs, and equal centres leave empty cells. */
static division divide(const probed_case *test, cv_matrix queries, cv_matrix references) {
    division cells = {queries,
                      cv_dense(allocate(test->cells * queries.columns, sizeof(double)), test->cells,
                               queries.columns),
                      .sizes = allocate(test->cells, sizeof(int64_t)),
                      .least_size = test->may_end_early ? 0 : test->k + !test->references};
    for (int64_t cell = 0; cell < test->cells; cell++)
        memcpy(entry(&cells.centers, cell, 0),
               entry(&references, (int64_t)(cv_random(7, cell) % references.rows), 0),
               queries.columns * sizeof(double));
    cells.query_cells = nearest_cells(&queries, &cells.centers);
    cells.reference_cells = nearest_cells(&references, &cells.centers);
    for (int64_t row = 0; row < references.rows; row++)
        cells.sizes[cells.reference_cells[row]]++;
    cv_matrix_free(&references);
    return cells;
}

static void free_division(division *cells) {
    cv_matrix_free(&cells->queries);
    cv_matrix_free(&cells->centers);
    free(cells->query_cells);
    free(cells->reference_cells);
    free(cells->sizes);
}

static bool *probed_rows(const division *cells, int64_t query, double stretch, int64_t rows) {
    const double *point = entry(&cells->queries, query, 0);
    const int32_t own_cell = cells->query_cells[query];
    const long double own = direct_root(square_to(&cells->centers, own_cell, point));
    bool *probed = allocate(cells->centers.rows, sizeof *probed);
    for (int64_t cell = 0; cell < cells->centers.rows; cell++) {
        const long double other = direct_root(square_to(&cells->centers, cell, point));
        probed[cell] = cells->sizes[own_cell] < cells->least_size || other == own ||
                       (double)(other / own) <= stretch;
    }
    bool *allowed = allocate(rows, sizeof *allowed);
    for (int64_t row = 0; row < rows; row++)
        allowed[row] = probed[cells->reference_cells[row]];
    free(probed);
    return allowed;
}

static void check_answers(cv_backend *backend, const probed_case *test, const direct_search *direct,
                          const division *cells, const cv_search *search) {
    const int64_t rows = search->queries.rows;
    const int64_t k = search->k;
    const int32_t *index = cv_host_copy(backend, search->index, rows * k, sizeof *index);
    const double *distance = cv_host_copy(backend, search->distance, rows * k, sizeof *distance);
    if (!cv_ok(backend))
        fail_msg("%s", backend->error.message);
    const int64_t stride = (rows * direct->references.stored / 30000000) | 1;
    int64_t wrong = -1;
#pragma omp parallel for reduction(max : wrong)
    for (int64_t query = 0; query < rows; query += stride) {
        bool *allowed = probed_rows(cells, query, test->stretch, search->references.rows);
        if (!lists_nearest(direct, query, allowed, k, index + query * k, distance + query * k))
            wrong = query;
        free(allowed);
    }
    if (wrong >= 0)
        fail_msg("case %d by %s: row %d of %d x %d is wrong", test->kind, metric_name(test->metric),
                 (int)wrong, (int)rows, (int)test->columns);
}

static cv_matrix in_scratch(cv_backend *backend, const cv_matrix *host) {
    return cv_dense(cv_scratch_from(backend, host->values, host->stored, sizeof(double)),
                    host->rows, host->columns);
}

static cv_search_effort check_case(cv_backend *backend, probed_case test) {
    CV_SCRATCH_SCOPE(backend);
    cv_matrix all = hard_matrix(test.kind, test.rows, test.columns);
    const cv_matrix queries = cv_matrix_rows(&all, test.references, test.rows - test.references);
    const cv_matrix references = test.references ? cv_matrix_rows(&all, 0, test.references) : all;
    const cv_matrix resident = in_scratch(backend, &queries);
    cv_step step = {.backend = backend, .matrix = &resident};
    cv_search search = {.k = test.k, .skip_self = !test.references, .metric = test.metric};
    cv_prepare_search(&step, NULL, &search);
    if (test.references) {
        const cv_matrix other = in_scratch(backend, &references);
        search.references = cv_reference_points(&step, NULL, test.metric, &other, 0, &(double){0});
    }
    search.index = cv_scratch_filled(backend, queries.rows * test.k, sizeof(int32_t), 0xff);
    search.distance = cv_scratch_filled(backend, queries.rows * test.k, sizeof(double), 0xff);

    division cells = divide(&test, coordinates_of(backend, search.queries, &queries),
                            coordinates_of(backend, search.references, &references));
    const cv_probing probing = {
        cv_points_of(in_scratch(backend, &cells.centers)),
        test.stretch,
        cv_scratch_from(backend, cells.sizes, test.cells, sizeof(int64_t)),
        cells.least_size,
        cv_scratch_from(backend, cells.query_cells, queries.rows, sizeof(int32_t)),
        cv_scratch_from(backend, cells.reference_cells, references.rows, sizeof(int32_t))};
    const cv_search_effort effort = cv_find_probed_neighbours(backend, &search, &probing);
    direct_search direct =
        new_direct_search(test.metric, &queries, test.references ? &references : NULL);
    check_answers(backend, &test, &direct, &cells, &search);
    free_direct_search(&direct);
    free_division(&cells);
    cv_matrix_free(&all);
    return effort;
}

static bool overflows_products(hard_case kind) {
    return kind == HUGE_VALUES || kind == FULL_RANGE || kind == MIXED_MAGNITUDES;
}

static void hard_cases_follow_the_definition(void **state) {
    cv_backend *backend = backend_for(state);
    const int64_t rows = backend->is_cuda ? 3000 : 600;
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++)
        for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++) {
            if (metric == CV_DOT && overflows_products(kind))
                continue;
            check_case(backend, (probed_case){kind, metric, rows, 9, 7, 20, .stretch = 1.25});
            check_case(backend, (probed_case){kind, metric, rows, 5, 3, 33, 1.5,
                                              .references = rows * 2 / 3});
        }
}

/* On both sides of every width at which the kernel changes. */
static void awkward_shapes_need_no_float64_search(void **state) {
    cv_backend *backend = backend_for(state);
    const int widths[] = {1, 2, 30, 31, 62, 63, 94, 95, 128, 142, 143, 800};
    for (int at = 0; at < COUNT_OF(widths); at++) {
        const probed_case test = {
            SORTED_GROUPS, CV_EUCLIDEAN,  backend->is_cuda ? 2049 : 257, widths[at], 5,
            1 + 6 * at,    .stretch = 1.1};
        assert_int_equal(check_case(backend, test).direct_rows, 0);
    }
}

static void the_stretch_runs_from_one_cell_to_all(void **state) {
    const double stretches[] = {1, 2, 1e300, INFINITY};
    for (int at = 0; at < COUNT_OF(stretches); at++)
        check_case(backend_for(state), (probed_case){INTEGER_GRID, CV_EUCLIDEAN, 700, 4, 6, 25,
                                                     .stretch = stretches[at]});
}

static void tiny_cells_and_large_k(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{2, 1, 2}, {500, 4, 300}, {900, 150, 5}, {300, 299, 3}};
    for (int at = 0; at < 2 * COUNT_OF(shapes); at++) {
        const int *shape = shapes[at / 2];
        check_case(backend, (probed_case){PLAIN, CV_EUCLIDEAN, shape[0], 3, shape[1], shape[2], 1.2,
                                          .may_end_early = at % 2});
    }
}

static void overflowing_lists_are_retried(void **state) {
    const probed_case test = {TIGHT_GROUPS, CV_EUCLIDEAN, 1600, 6, 2, 8, .stretch = 1.3};
    assert_true(check_case(backend_for(state), test).retried_rows > 800);
}

static void little_memory_changes_nothing(void **state) {
    cv_backend *backend = backend_for(state);
    backend->memory_limit = 3 << 20;
    check_case(backend, (probed_case){HEAVY_TAILS, CV_EUCLIDEAN, 5000, 6, 10, 70, .stretch = 1.5});
    backend->memory_limit = 0;
}

static void many_rows_and_cells_follow_the_definition(void **state) {
    for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++)
        check_case(backend_for(state),
                   (probed_case){SORTED_GROUPS, metric, 20000, 20, 15, 300, .stretch = 1.2});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_follow_the_definition),
        ON_CPU_AND_CUDA(awkward_shapes_need_no_float64_search),
        ON_CPU_AND_CUDA(the_stretch_runs_from_one_cell_to_all),
        ON_CPU_AND_CUDA(tiny_cells_and_large_k),
        ON_CPU_AND_CUDA(overflowing_lists_are_retried),
        ON_CPU_AND_CUDA(little_memory_changes_nothing),
        ON_CUDA(many_rows_and_cells_follow_the_definition),
    };
    return RUN_TESTS(tests);
}
