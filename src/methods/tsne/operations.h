/* t-SNE's affinities, attraction and descent. Weights are rows * p, so a row's add up to about 1.
 */
#pragma once

#include "device/elementary.h"
#include "methods/stage/neighbour_cache.h"
#include "methods/tsne/repulsion.h"

/* Each row's chances of picking its neighbours: a Gaussian whose width gives the perplexity. */
typedef struct {
    cv_neighbours lists;
    double perplexity;
    double *chances;
} cv_calibration;

/* Squared distances less the nearest's, in units of the first that is past the perplexity's rank
 * and above the nearest. The precision is then near 1, whatever the input's scale. */
CV_INLINE void cv_relative_squares(const double *distances, int64_t k, double perplexity,
                                   double *squares) {
    const double nearest = distances[0];
    int64_t rank = cv_min((int64_t)perplexity, k - 1);
    while (rank < k - 1 && distances[rank] == nearest)
        rank++;
    const double unit = distances[rank];
    for (int64_t at = 0; at < k; at++) {
        double square = 0;
        if (distances[at] > nearest)
            square = (distances[at] - nearest) / (unit - nearest) *
                     ((distances[at] / unit + nearest / unit) / (1 + nearest / unit));
        squares[at] = square < 1e100 ? square : 1e100;
    }
}

/* Bisection. Where ties put the perplexity out of reach, the nearest share alike. */
CV_INLINE void cv_match_perplexity(const cv_calibration *job, int64_t row) {
    const int64_t k = job->lists.k;
    double *squares = job->chances + row * k;
    cv_relative_squares(job->lists.distance + row * k, k, job->perplexity, squares);
    const double wanted_entropy = cv_log(job->perplexity);
    double precision = 1;
    double low = 0;
    double high = 0;
    double total = 0;
    for (int trial = 0;; trial++) {
        double moment = total = 0;
        for (int64_t at = 0; at < k && precision * squares[at] < 700; at++) {
            const double chance = cv_exp(-precision * squares[at]);
            total += chance;
            moment += chance * squares[at];
        }
        const double excess = cv_log(total) + precision * moment / total - wanted_entropy;
        if (fabs(excess) < 1e-6 || moment == 0 || trial == 200)
            break;
        if (excess > 0)
            low = precision;
        else
            high = precision;
        precision = high > 0 ? (low + high) / 2 : 4 * precision;
    }
    for (int64_t at = 0; at < k; at++)
        squares[at] = cv_exp(-precision * squares[at]) / total;
}

/* A row's edges are cut into strands of one length, so that a hub is many items. The strands of a
 * bundle are interleaved, which lets a warp read them together. */
enum {
    CV_STRAND = 32,
    CV_BUNDLE = 32,
};

typedef struct __attribute__((aligned(8))) {
    int32_t other;
    float weight; /* 0 where it only fills a strand */
} cv_spring;

typedef struct {
    cv_matrix graph; /* the sums of both rows' chances; read only to fill the strands */
    bool solid;
    int64_t strands;        /* in whole bundles, the last filled up with empty ones */
    int64_t *first_strands; /* rows + 1 */
    int32_t *owners;        /* each strand's row */
    float *degrees;         /* each row's total weight */
    cv_spring *springs;
    const float *positions;
    float *pulls;  /* by strand: the sum of weight * gap / remoteness */
    double *costs; /* by strand: the sum of weight * log(weight * remoteness) */
} cv_attraction;

CV_INLINE int64_t cv_spring_place(int64_t strand, int64_t edge) {
    return (strand / CV_BUNDLE * CV_STRAND + edge) * CV_BUNDLE + strand % CV_BUNDLE;
}

CV_INLINE void cv_count_strands(const cv_attraction *job, int64_t row) {
    const int64_t *offsets = job->graph.row_offsets + row;
    double sum = 0;
    for (int64_t at = offsets[0]; at < offsets[1]; at++)
        sum += cv_value_at(&job->graph, at);
    job->degrees[row] = (float)(sum / 2);
    job->first_strands[row + 1] = cv_divide_up(offsets[1] - offsets[0], CV_STRAND);
}

/* Weights that could make subnormal products, which are slow on a CPU, become 0. */
CV_INLINE void cv_fill_strands(const cv_attraction *job, int64_t strand) {
    int64_t row = 0;
    for (int64_t step = INT64_C(1) << 30; step > 0; step /= 2)
        if (row + step < job->graph.rows && job->first_strands[row + step] <= strand)
            row += step;
    job->owners[strand] = (int32_t)row;
    int64_t at = job->graph.row_offsets[row] + (strand - job->first_strands[row]) * CV_STRAND;
    for (int edge = 0; edge < CV_STRAND; edge++, at++) {
        cv_spring spring = {(int32_t)row, 0};
        if (at < job->graph.row_offsets[row + 1] && cv_value_at(&job->graph, at) > 1e-15) {
            spring.other = job->graph.column_indices[at];
            spring.weight = (float)(cv_value_at(&job->graph, at) / 2);
        }
        job->springs[cv_spring_place(strand, edge)] = spring;
    }
}

/* The operation `pull` adds a strand's springs in order. Its item is a strand. */
CV_INLINE cv_vector cv_feel_spring(cv_vector pull, float weight, cv_vector gap, bool solid) {
    return cv_add_scaled(pull, weight * (1 / cv_remoteness(gap, solid)), gap, solid);
}

CV_INLINE void cv_cost_strands(const cv_attraction *job, int64_t strand) {
    const cv_vector own = cv_vector_at(job->positions, job->owners[strand], job->solid);
    double cost = 0;
    for (int edge = 0; edge < CV_STRAND; edge++) {
        const cv_spring spring = job->springs[cv_spring_place(strand, edge)];
        const cv_vector gap =
            cv_vector_from(own, cv_vector_at(job->positions, spring.other, job->solid));
        if (spring.weight > 0)
            cost += spring.weight * cv_log((double)spring.weight * cv_remoteness(gap, job->solid));
    }
    job->costs[strand] = cost;
}

/* An item is one coordinate of one row. */
typedef struct {
    cv_attraction attraction;
    cv_layout_tree tree;
    double *kernel_total; /* over all ordered pairs */
    float *positions;
    float *velocities;
    float *gains;
    float rate; /* divided by the rows */
    float exaggeration;
    float momentum;
    uint64_t key;
    double *coordinates;
} cv_descent;

#define CV_START_WIDTH 0x1p-12F

CV_INLINE int64_t cv_coordinate_place(const cv_descent *job, int64_t item) {
    return job->tree.axes == 2 ? item
                               : item / job->tree.axes * cv_vector_width(job->attraction.solid) +
                                     item % job->tree.axes;
}

/* Uniform, with a deviation near Rtsne's 1e-4. */
CV_INLINE void cv_scatter_points(const cv_descent *job, int64_t item) {
    const int64_t at = cv_coordinate_place(job, item);
    job->positions[at] = (float)(cv_uniform(job->key, (uint64_t)item) - 0.5) * CV_START_WIDTH;
    job->gains[at] = 1;
}

/* Exaggeration can press a group into one float32 point, which no force would part again. */
CV_INLINE void cv_loosen_points(const cv_descent *job, int64_t item) {
    job->positions[cv_coordinate_place(job, item)] *=
        (float)(1 + (cv_uniform(job->key, (uint64_t)item) - 0.5) * 0x1p-14);
}

/* Gradient descent with momentum and Jacobs's (1988) gains, which also centres the layout. */
CV_INLINE void cv_move_points(const cv_descent *job, int64_t item) {
    const int width = cv_vector_width(job->attraction.solid);
    const int64_t at = cv_coordinate_place(job, item);
    const int64_t row = at >> (width / 2);
    const int64_t axis = at & (width - 1);
    const int64_t *strands = job->attraction.first_strands + row;
    float pull = 0;
    for (int64_t strand = strands[0]; strand < strands[1]; strand++)
        pull += job->attraction.pulls[strand * width + axis];
    const float push = job->tree.pushes[at] * (float)((double)job->tree.rows / *job->kernel_total);
    const float force = job->exaggeration * pull + push;

    float gain = job->gains[at];
    gain = (force > 0) == (job->velocities[at] > 0) ? gain + 0.2F : gain * 0.8F;
    job->gains[at] = gain = gain > 0.01F ? gain : 0.01F;
    /* A higher rate would only fling the row past its neighbours, as with hubs and few rows. */
    const float limit = 4 / (job->exaggeration * job->attraction.degrees[row]);
    const float rate = job->rate < limit ? job->rate : limit;
    const float velocity = job->momentum * job->velocities[at] + rate * gain * force;

    /* Forces are linear in a tiny layout, so enlarging it only keeps it from underflowing. */
    const cv_tree_node *root = job->tree.nodes;
    const float zoom = root->side < CV_START_WIDTH / 4 ? 2 : 1;
    job->velocities[at] = velocity * zoom;
    job->positions[at] = (job->positions[at] - root->center[axis] + velocity) * zoom;
}

CV_INLINE void cv_report_points(const cv_descent *job, int64_t item) {
    job->coordinates[item] = (double)job->positions[cv_coordinate_place(job, item)] -
                             job->tree.nodes->center[item % job->tree.axes];
}

#define CV_TSNE_ITEMS(ITEM)                                                                        \
    ITEM(match_perplexity, cv_calibration)                                                         \
    ITEM(count_strands, cv_attraction)                                                             \
    ITEM(fill_strands, cv_attraction)                                                              \
    ITEM(cost_strands, cv_attraction)                                                              \
    ITEM(place_on_curve, cv_layout_tree)                                                           \
    ITEM(set_leaves, cv_layout_tree)                                                               \
    ITEM(join_nodes, cv_layout_tree)                                                               \
    ITEM(scatter_points, cv_descent)                                                               \
    ITEM(loosen_points, cv_descent)                                                                \
    ITEM(move_points, cv_descent)                                                                  \
    ITEM(report_points, cv_descent)

typedef struct {
    CV_TSNE_ITEMS(CV_ITEM_MEMBER)
    CV_ITEM_MEMBER(pull, cv_attraction)
    CV_ITEM_MEMBER(repel, cv_layout_tree)
} cv_tsne_operations;
CV_DECLARE_TABLES(tsne);
