/* The kernel of all pairs, which is computed afresh, tile by tile, for every product. */
#include "device/block_tree.h"
#include "methods/diffmap/diffusion.h"
#include "methods/shared/graph/components.h"
#include "methods/shared/graph/median.h"
#include "methods/shared/lanczos/lanczos.h"
#include "methods/shared/matrix/matrix.h"

enum {
    FEWEST_TILES = 8,
    /* With fewer rows for each vector of its block, Lanczos's basis is as large as the kernel. */
    ROWS_PER_VECTOR = 12,
    FEW_ROWS = 256,
    MOST_FALLBACK_ROWS = 4096, /* for eigenvalues too crowded for Lanczos */
    RESTARTS_BEFORE_FALLBACK = 12,
    MAX_RESTARTS = 200,
};

typedef struct {
    cv_backend *backend;
    cv_search search;
    int64_t rows;
    int64_t lines; /* of a tile */
    cv_kernel_tile job;
} tiled_kernel;

static cv_matrix measure_tile(tiled_kernel *kernel, int64_t first) {
    cv_search search = kernel->search;
    search.queries =
        cv_some_points(&search.references, first, cv_min(kernel->lines, kernel->rows - first));
    search.distance = kernel->job.tile;
    kernel->job.first_row = first;
    CV_RUN_IN(kernel->backend, ranking, all_distances, &search);
    return cv_dense(search.distance, search.queries.rows, kernel->rows);
}

static cv_matrix weigh_tile(tiled_kernel *kernel, int64_t first) {
    const cv_matrix tile = measure_tile(kernel, first);
    CV_RUN_IN(kernel->backend, diffmap, weigh_lines, tile.rows, &kernel->job);
    return tile;
}

/* Each pair is counted twice, which leaves the median as it is. */
static void add_distances(void *source, const cv_median_pass *pass) {
    tiled_kernel *kernel = source;
    for (int64_t first = 0; first < kernel->rows && cv_ok(kernel->backend); first += kernel->lines)
        cv_add_to_median(pass, kernel->job.tile, measure_tile(kernel, first).stored);
}

/* One pass over the kernel: returns the degrees, on the host, and finds the components. */
static double *find_degrees(tiled_kernel *kernel, cv_components *components) {
    cv_backend *backend = kernel->backend;
    const cv_forest forest = cv_new_forest(backend, kernel->rows);
    double *resident = cv_scratch(backend, kernel->rows, sizeof *resident);
    kernel->job.parents = forest.parents;
    for (int64_t first = 0; first < kernel->rows && cv_ok(backend); first += kernel->lines) {
        const cv_matrix tile = weigh_tile(kernel, first);
        CV_RUN(backend, row_sums, &tile, resident + first);
        CV_RUN_IN(backend, diffmap, unite_pairs, tile.stored, &kernel->job);
    }
    double *degrees = cv_host_copy(backend, resident, kernel->rows, sizeof *degrees);
    *components = cv_forest_components(backend, forest);
    return degrees;
}

static void normalise_kernel(cv_step *step, tiled_kernel *kernel, cv_diffusion *map) {
    cv_backend *backend = step->backend;
    const int64_t rows = kernel->rows;
    cv_components components;
    const double *degrees = find_degrees(kernel, &components);
    double *totals = cv_host_scratch(backend, components.count, sizeof *totals);
    double *host = cv_host_scratch(backend, 3 * rows, sizeof *host);
    int32_t *component_of_row =
        cv_host_copy(backend, components.of_row, rows, sizeof *component_of_row);
    for (int64_t row = 0; row < rows && cv_ok(backend); row++) {
        totals[component_of_row[row]] += degrees[row];
        if (degrees[row] == 0)
            cv_reject(backend,
                      "%s is so far from all others that its kernel is 0 at a sigma of %g; raise "
                      "--sigma, or drop the row",
                      cv_row_place(step, row).text, map->sigma);
    }
    for (int64_t row = 0; row < rows && cv_ok(backend); row++) {
        host[row] = sqrt(degrees[row]);
        host[rows + row] = 1 / host[row];
        host[2 * rows + row] = host[row] / sqrt(totals[component_of_row[row]]);
    }
    map->components = components.count;
    cv_check_components(step, map);
    map->roots = cv_scratch_from(backend, host, 3 * rows, sizeof *host);
    if (!map->roots)
        return;
    kernel->job.component_of_row = components.of_row;
    kernel->job.inverse_roots = map->roots + rows;
    kernel->job.trivial = map->roots + 2 * rows;
}

static void multiply(void *matrix, int64_t count, const double *vectors, double *images) {
    tiled_kernel *kernel = matrix;
    cv_backend *backend = kernel->backend;
    CV_SCRATCH_SCOPE(backend);
    double *transposed = cv_scratch(backend, kernel->rows * count, sizeof *transposed);
    for (int64_t first = 0; first < kernel->rows && cv_ok(backend); first += kernel->lines) {
        const cv_matrix tile = weigh_tile(kernel, first);
        cv_multiply(backend, cv_product_of("NT", tile.rows, count, tile.columns, tile.values,
                                           vectors, transposed + first * count));
    }
    cv_transpose_into(backend, cv_dense(transposed, kernel->rows, count), images);
}

static void solve_whole(tiled_kernel kernel, const cv_eigen_round *round) {
    CV_SCRATCH_SCOPE(kernel.backend);
    kernel.lines = kernel.rows;
    kernel.job.tile = cv_scratch(kernel.backend, kernel.rows * kernel.rows, sizeof(double));
    weigh_tile(&kernel, 0);
    CV_RUN(kernel.backend, eigen, kernel.job.tile, kernel.rows, round->wanted, round->values,
           round->vectors);
}

static bool is_too_small_for_lanczos(const cv_eigen_round *round) {
    return round->length <= cv_max(FEW_ROWS, ROWS_PER_VECTOR * cv_lanczos_width(round));
}

static void solve(tiled_kernel *kernel, const cv_eigen_round *round, cv_diffusion *map) {
    const bool has_fallback = kernel->rows <= MOST_FALLBACK_ROWS;
    const int restarts = has_fallback ? RESTARTS_BEFORE_FALLBACK : MAX_RESTARTS;
    cv_lanczos_effort effort = {0};
    const bool is_whole =
        is_too_small_for_lanczos(round) ||
        (!cv_lanczos(kernel->backend, multiply, kernel, round, restarts, &effort) && has_fallback);
    if (is_whole)
        solve_whole(*kernel, round);
    map->products = effort.products + 1;
    map->residual = is_whole ? 0 : effort.residual * (1 + CV_KERNEL_SHIFT);
}

static int64_t tile_lines(int64_t rows) {
    return cv_min(cv_block_lines(rows, rows), cv_divide_up(rows, FEWEST_TILES));
}

double cv_full_kernel_bytes(int64_t rows, int64_t dimensions) {
    const cv_eigen_round round = {.length = rows, .wanted = dimensions + 1};
    const double line_bytes = (double)rows * sizeof(double);
    return line_bytes * (double)(tile_lines(rows) + round.wanted) +
           (is_too_small_for_lanczos(&round) ? line_bytes * (double)rows
                                             : cv_lanczos_bytes(&round));
}

void cv_solve_full_kernel(cv_step *step, bool cosine, cv_diffusion *map) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    tiled_kernel kernel = {backend, .search.metric = cosine ? CV_COSINE : CV_EUCLIDEAN,
                           .rows = rows, .lines = tile_lines(rows),
                           .job = {.columns = rows, .shift = CV_KERNEL_SHIFT}};
    cv_prepare_search(step, NULL, &kernel.search);
    kernel.job.tile = cv_scratch(backend, kernel.lines * rows, sizeof(double));
    if (map->sigma == 0)
        map->sigma = cv_positive_median(backend, add_distances, &kernel);
    if (!isfinite(map->sigma))
        cv_reject(backend, "most distances overflow float64; scale the input down");
    kernel.job.sigma = map->sigma;
    normalise_kernel(step, &kernel, map);

    cv_eigen_round round = {.length = rows, .wanted = map->dimensions + 1};
    round.vectors = cv_scratch(backend, round.wanted * rows, sizeof(double));
    round.values = cv_host_scratch(backend, round.wanted, sizeof(double));
    if (!cv_ok(backend))
        return;
    solve(&kernel, &round, map);
    kernel.job.shift = 0;
    multiply(&kernel, map->dimensions, round.vectors, map->vectors);
    for (int64_t pair = 0; pair < map->dimensions; pair++) {
        map->values[pair] = round.values[pair] - CV_KERNEL_SHIFT;
        if (!cv_takes_image(map->values[pair]))
            CV_RUN(backend, copy, map->vectors + pair * rows, round.vectors + pair * rows,
                   rows * sizeof(double));
    }
}
