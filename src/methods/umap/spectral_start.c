/* Each connected component is laid out by its own eigenvectors, in a disc of its own. The discs lie
 * in the order of the components' means along those means' principal axes. */
#include "methods/umap/spectral_start.h"

#include <stdlib.h>

#include "methods/shared/lloyd/lloyd.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/spectrum/spectrum.h"
#include "methods/umap/edges.h"

enum {
    MOST_SPECTRAL_DIMENSIONS = 50, /* later ones start from noise */
    MOST_PRODUCTS = 1000,
    POWER_STEPS = 30,
    MOST_COMPARED = 1024,
};

static const double half_extent = 6;
static const double largest_radius = 7;

/* The mean row of each component, on the host, centred and scaled to magnitudes of at most 2. */
static double *component_means(cv_step *step, const cv_components *components) {
    cv_backend *backend = step->backend;
    const int64_t columns = step->columns.count;
    const int64_t count = components->count * columns;
    double *means = cv_host_scratch(backend, count, sizeof *means);
    CV_SCRATCH_SCOPE(backend);
    cv_team *team = backend->team; /* other ranks may not run this stage, so they get no share */
    backend->team = NULL;
    const cv_cluster_sums sums = cv_new_cluster_sums(backend, step->matrix, components->count);
    backend->team = team;
    double *resident = cv_scratch_filled(backend, count + 1, sizeof *resident, 0);
    const cv_pass_plan plan = {.row_bytes = columns * (int64_t)sizeof(double)};
    cv_pass pass = cv_plan_pass(backend, step->matrix, plan);
    while (cv_next_block(&pass)) {
        const cv_matrix rows = cv_densify(backend, &pass.block);
        cv_cluster_sums part = sums;
        part.members += pass.first;
        CV_RUN_IN(backend, lloyd, move_rows, &rows, components->of_row + pass.first, &part);
    }
    CV_RUN_IN(backend, lloyd, update_clusters, &sums, true, resident, resident + count);
    CV_RUN(backend, download, means, resident, count * sizeof *means);
    if (!cv_ok(backend))
        return NULL;
    double largest = 0x1p-1000;
    for (int64_t at = 0; at < count; at++)
        largest = fmax(largest, fabs(means[at]));
    for (int64_t column = 0; column < columns; column++) {
        double center = 0;
        for (int64_t at = column; at < count; at += columns)
            center += means[at] / largest / (double)components->count;
        for (int64_t at = column; at < count; at += columns)
            means[at] = means[at] / largest - center;
    }
    return means;
}

typedef struct {
    double score;
    int64_t component;
} axis_score;

static int by_score(const void *first, const void *second) {
    const axis_score *a = first;
    const axis_score *b = second;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return a->component < b->component ? -1 : 1;
}

/* Scores the rows on their first principal axis, by power iteration, and takes that axis out. */
static void remove_first_axis(const cv_matrix *means, uint64_t key, double *axis,
                              axis_score *scores) {
    const int64_t columns = means->columns;
    double *values = means->values;
    for (int64_t row = 0; row < means->rows; row++)
        scores[row] = (axis_score){cv_uniform(key, (uint64_t)row), row};
    for (int step = 0; step < POWER_STEPS; step++) {
        double square = 0x1p-1000;
        memset(axis, 0, columns * sizeof *axis);
        for (int64_t row = 0; row < means->rows; row++)
            for (int64_t column = 0; column < columns; column++)
                axis[column] += scores[row].score * values[row * columns + column];
        for (int64_t column = 0; column < columns; column++)
            square += axis[column] * axis[column];
        for (int64_t column = 0; column < columns; column++)
            axis[column] /= sqrt(square);
        for (int64_t row = 0; row < means->rows; row++) {
            scores[row].score = 0;
            for (int64_t column = 0; column < columns; column++)
                scores[row].score += axis[column] * values[row * columns + column];
        }
    }
    for (int64_t at = 0; at < means->stored; at++)
        values[at] -= scores[at / columns].score * axis[at % columns];
}

/* Places the centres by rank, not score, so that a distant one cannot crowd the others together. */
static void place_centers(cv_step *step, const cv_components *components, int64_t dimensions,
                          cv_disc *discs) {
    cv_backend *backend = step->backend;
    const cv_matrix means =
        cv_dense(component_means(step, components), components->count, step->columns.count);
    if (!means.values)
        return;
    double *axis = cv_host_scratch(backend, means.columns, sizeof *axis);
    axis_score *scores = cv_host_scratch(backend, means.rows, sizeof *scores);
    for (int c = 0; c < cv_min(dimensions, CV_PLACED_DIMENSIONS) && cv_ok(backend); c++) {
        remove_first_axis(&means, (uint64_t)c, axis, scores);
        qsort(scores, (size_t)means.rows, sizeof *scores, by_score);
        for (int64_t rank = 0; rank < means.rows; rank++)
            discs[scores[rank].component].center[c] =
                half_extent * ((double)(2 * rank + 1) / (double)means.rows - 1);
    }
}

/* Two discs divide the distance between their centres in the ratio of their sizes' square roots. */
static double free_radius(const cv_disc *discs, int64_t count, int64_t component, int64_t rows) {
    const cv_disc *own = discs + component;
    double radius = largest_radius * sqrt(own->size / (double)rows);
    for (int64_t other = 0; other < count; other += cv_divide_up(count, MOST_COMPARED)) {
        double square = 0;
        for (int c = 0; c < CV_PLACED_DIMENSIONS; c++)
            square += cv_squared_difference(own->center[c], discs[other].center[c]);
        if (other != component)
            radius = fmin(radius, sqrt(square) / (1 + sqrt(discs[other].size / own->size)));
    }
    return radius;
}

static const cv_disc *make_discs(cv_step *step, const cv_components *components,
                                 int64_t dimensions) {
    cv_backend *backend = step->backend;
    const int64_t count = components->count;
    cv_disc *discs = cv_host_scratch(backend, count, sizeof *discs);
    if (count > 1)
        place_centers(step, components, dimensions, discs);
    if (!cv_ok(backend))
        return NULL;
    for (int64_t component = 0; component < count; component++)
        discs[component].size = (double)cv_component_size(components, component);
#pragma omp parallel for if (count > MOST_COMPARED)
    for (int64_t component = 0; component < count; component++)
        discs[component].radius = free_radius(discs, count, component, components->rows);
    return cv_scratch_from(backend, discs, count, sizeof *discs);
}

static cv_spectrum_options solver_options(int64_t dimensions, uint64_t key) {
    return (cv_spectrum_options){.wanted = cv_min(dimensions, MOST_SPECTRAL_DIMENSIONS),
                                 .spare = 1,
                                 .tolerance = 2e-5,
                                 .gap_share = 0.02,
                                 .most_products = MOST_PRODUCTS,
                                 .key = key};
}

double cv_spectral_start_bytes(int64_t rows, double entries, int64_t dimensions) {
    return cv_spectrum_bytes(rows, entries, solver_options(dimensions, 0)) +
           entries * sizeof(cv_umap_edge) + (double)rows * (double)dimensions * sizeof(float);
}

void cv_spectral_start(cv_step *step, cv_umap_layout *layout) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    const cv_components components = cv_connected_components(backend, &layout->graph);
    cv_umap_start job = {components.of_row, .dimensions = layout->dimensions,
                         .key = cv_random(layout->key, 1), .positions = layout->positions};
    job.discs = make_discs(step, &components, job.dimensions);
    const cv_normalised_graph graph = cv_normalise_graph(backend, &layout->graph, &components);
    cv_schedule_in_place(step, layout);
    const cv_spectrum spectrum = cv_find_spectrum(
        backend, &graph, solver_options(job.dimensions, cv_random(layout->key, 0)));
    job.block = spectrum.block;
    job.width = spectrum.width;
    CV_RUN_IN(backend, umap, place_rows, components.rows * layout->dimensions, &job);
    cv_add_count(step, "connected_components", (double)components.count);
    cv_add_count(step, "start_products", (double)spectrum.products);
}
