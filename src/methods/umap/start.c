/* The spectral start. Each piece of the graph is laid out by its own eigenvectors, in a disc of its
 * own, and the discs lie in the order of their pieces' means along those means' principal axes. */
#include "methods/umap/start.h"

#include <stdlib.h>

#include "methods/shared/lloyd/lloyd.h"
#include "methods/shared/matrix/dense.h"
#include "methods/shared/spectrum/spectrum.h"

enum {
    MOST_SPECTRAL_COMPONENTS = 50, /* later ones start from noise */
    MOST_PRODUCTS = 1000,
    POWER_STEPS = 30,
    MOST_RIVALS = 1024,
};

static const double half_extent = 6;
static const double largest_radius = 7;

/* On the host, centred, and scaled to at most 2. */
static double *piece_means(cv_step *step, const cv_pieces *pieces) {
    cv_backend *backend = step->backend;
    const int64_t columns = step->columns.count;
    const int64_t count = pieces->count * columns;
    double *means = cv_host_scratch(backend, count, sizeof *means);
    cv_span span = cv_span_begin(backend);
    const cv_matrix rows = cv_densify(backend, step->matrix);
    const cv_cluster_sums sums = cv_new_cluster_sums(backend, &rows, pieces->count);
    double *resident = cv_scratch_filled(backend, count + 1, sizeof *resident, 0);
    CV_RUN(backend, move_rows, &rows, pieces->of_row, &sums);
    CV_RUN(backend, update_clusters, &sums, true, resident, resident + count);
    CV_RUN(backend, download, means, resident, count * sizeof *means);
    cv_span_end(backend, span);
    if (!cv_ok(backend))
        return NULL;
    double largest = 0x1p-1000;
    for (int64_t at = 0; at < count; at++)
        largest = fmax(largest, fabs(means[at]));
    for (int64_t column = 0; column < columns; column++) {
        double center = 0;
        for (int64_t at = column; at < count; at += columns)
            center += means[at] / largest / (double)pieces->count;
        for (int64_t at = column; at < count; at += columns)
            means[at] = means[at] / largest - center;
    }
    return means;
}

typedef struct {
    double score;
    int64_t piece;
} scored_piece;

static int by_score(const void *first, const void *second) {
    const scored_piece *a = first;
    const scored_piece *b = second;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return a->piece < b->piece ? -1 : 1;
}

/* Scores the rows on their first principal axis, by power iteration, and takes that axis out. */
static void peel_axis(const cv_matrix *means, uint64_t key, double *axis, scored_piece *scores) {
    const int64_t columns = means->columns;
    double *values = means->values;
    for (int64_t row = 0; row < means->rows; row++)
        scores[row] = (scored_piece){cv_uniform(key, (uint64_t)row), row};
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

/* Ranks rather than scores, so that one distant piece cannot crowd all the others together. */
static void place_centers(cv_step *step, const cv_pieces *pieces, int64_t components,
                          cv_seat *seats) {
    cv_backend *backend = step->backend;
    const cv_matrix means = cv_dense(piece_means(step, pieces), pieces->count, step->columns.count);
    if (!means.values)
        return;
    double *axis = cv_host_scratch(backend, means.columns, sizeof *axis);
    scored_piece *scores = cv_host_scratch(backend, means.rows, sizeof *scores);
    for (int c = 0; c < cv_min(components, CV_PLACED_COMPONENTS) && cv_ok(backend); c++) {
        peel_axis(&means, (uint64_t)c, axis, scores);
        qsort(scores, (size_t)means.rows, sizeof *scores, by_score);
        for (int64_t rank = 0; rank < means.rows; rank++)
            seats[scores[rank].piece].center[c] =
                half_extent * ((double)(2 * rank + 1) / (double)means.rows - 1);
    }
}

/* Two pieces share the way between their centres by the roots of their sizes. */
static double free_radius(const cv_seat *seats, int64_t count, int64_t piece, int64_t rows) {
    const cv_seat *own = seats + piece;
    double radius = largest_radius * sqrt(own->size / (double)rows);
    for (int64_t rival = 0; rival < count; rival += cv_divide_up(count, MOST_RIVALS)) {
        double square = 0;
        for (int c = 0; c < CV_PLACED_COMPONENTS; c++)
            square += cv_squared_difference(own->center[c], seats[rival].center[c]);
        if (rival != piece)
            radius = fmin(radius, sqrt(square) / (1 + sqrt(seats[rival].size / own->size)));
    }
    return radius;
}

static const cv_seat *seat_pieces(cv_step *step, const cv_pieces *pieces, int64_t components) {
    cv_backend *backend = step->backend;
    cv_seat *seats = cv_host_scratch(backend, pieces->count, sizeof *seats);
    if (pieces->count > 1)
        place_centers(step, pieces, components, seats);
    if (!cv_ok(backend))
        return NULL;
    for (int64_t piece = 0; piece < pieces->count; piece++)
        seats[piece].size = (double)cv_piece_size(pieces, piece);
#pragma omp parallel for if (pieces->count > MOST_RIVALS)
    for (int64_t piece = 0; piece < pieces->count; piece++)
        seats[piece].radius = free_radius(seats, pieces->count, piece, pieces->rows);
    return cv_scratch_from(backend, seats, pieces->count, sizeof *seats);
}

void cv_start_layout(cv_step *step, const cv_layout *layout) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    const cv_pieces pieces = cv_graph_pieces(backend, &layout->graph);
    const cv_seat *seats = seat_pieces(step, &pieces, layout->components);
    const cv_spectrum_goal goal = {.wanted = cv_min(layout->components, MOST_SPECTRAL_COMPONENTS),
                                   .spare = 1,
                                   .tolerance = 2e-5,
                                   .gap_share = 0.02,
                                   .most_products = MOST_PRODUCTS,
                                   .key = cv_random(layout->key, 0)};
    const cv_spectrum spectrum = cv_find_spectrum(backend, &layout->graph, &pieces, goal);
    const cv_seating job = {pieces.of_row,      seats,
                            spectrum.block,     spectrum.width,
                            layout->components, cv_random(layout->key, 1),
                            layout->positions};
    CV_RUN_IN(backend, umap, seat_rows, pieces.rows * layout->components, &job);
    cv_add_count(step, "connected_components", (double)pieces.count);
    cv_add_count(step, "start_products", (double)spectrum.products);
    cv_span_end(backend, span);
}
