/* t-SNE's forces on the CPU. The segments of a slice and the points of a packet are SIMD lanes. A
 * layout of one or two dimensions takes the arithmetic of three, since its zeros change no bit. */
#include "device/cpu/items.h"
#include "methods/tsne/operations.h"

CV_TSNE_ITEMS(CV_ITEM_LOOP)

enum {
    LANES = CV_PACKET,
};
_Static_assert((int)CV_SLICE == LANES, "slices and packets share a type");

typedef struct {
    float x[LANES];
    float y[LANES];
    float z[LANES];
} lane_vectors;

static inline cv_vector in_lane(const lane_vectors *vectors, int lane) {
    return (cv_vector){vectors->x[lane], vectors->y[lane], vectors->z[lane]};
}

static inline void set_lane(lane_vectors *vectors, int lane, cv_vector vector) {
    vectors->x[lane] = vector.x;
    vectors->y[lane] = vector.y;
    vectors->z[lane] = vector.z;
}

CV_VECTORISED static void pull_slice(const cv_attraction *job, int64_t first) {
    const bool is_3d = job->is_3d;
    lane_vectors owners;
    lane_vectors sums = {0};
    for (int lane = 0; lane < LANES; lane++)
        set_lane(&owners, lane, cv_vector_at(job->positions, job->owners[first + lane], is_3d));
    lane_vectors others = {0};
    for (int slot = 0; slot < CV_SLOTS; slot++) {
        const cv_tsne_edge *edges = job->edges + cv_edge_place(first, slot);
        if (is_3d)
            for (int lane = 0; lane < LANES; lane++)
                set_lane(&others, lane, cv_vector_at(job->positions, edges[lane].other, true));
        else
            for (int lane = 0; lane < LANES; lane++)
                set_lane(&others, lane, cv_vector_at(job->positions, edges[lane].other, false));
        float weights[LANES];
        for (int lane = 0; lane < LANES; lane++)
            weights[lane] = edges[lane].weight;
        for (int lane = 0; lane < LANES; lane++) {
            const cv_vector gap = cv_gap_between(in_lane(&owners, lane), in_lane(&others, lane));
            set_lane(&sums, lane,
                     cv_add_attraction(in_lane(&sums, lane), weights[lane], gap, true));
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        cv_put_vector(job->pulls, first + lane, is_3d, in_lane(&sums, lane));
}

static void pull(CV_UNUSED cv_backend *backend, int64_t segments, const cv_attraction *job) {
#pragma omp parallel for if (segments >= CV_ITEMS_WORTH_THREADS)
    for (int64_t first = 0; first < segments; first += CV_SLICE)
        pull_slice(job, first);
}

CV_VECTORISED static void walk_tree(const cv_layout_tree *tree, int64_t first) {
    uint32_t leaves[LANES];
    lane_vectors points;
    lane_vectors pushes = {0};
    float kernel_sums[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        leaves[lane] = cv_leaf_of(tree, first + lane);
        set_lane(&points, lane, cv_node_center(tree->nodes + leaves[lane]));
    }
    for (uint32_t at = 0; at < tree->nodes->after;) {
        const cv_tree_node node = tree->nodes[at];
        const cv_vector center = cv_node_center(&node);
        int within = 0;
        if (node.open_below > 1)
            for (int lane = 0; lane < LANES; lane++)
                within |= cv_inverse_kernel(cv_gap_between(center, in_lane(&points, lane)), true) <
                          node.open_below;
        if (within) {
            at++;
            continue;
        }
        for (int lane = 0; lane < LANES; lane++) {
            const cv_vector gap = cv_gap_between(center, in_lane(&points, lane));
            const float kernel = 1 / cv_inverse_kernel(gap, true);
            kernel_sums[lane] += cv_mass_besides(&node, at, leaves[lane]) * kernel;
            set_lane(&pushes, lane,
                     cv_add_repulsion(in_lane(&pushes, lane), node.mass, kernel, gap, true));
        }
        at = node.after;
    }
    for (int lane = 0; lane < LANES; lane++)
        cv_put_repulsion(tree, first + lane, in_lane(&pushes, lane), kernel_sums[lane]);
}

static void repel(CV_UNUSED cv_backend *backend, int64_t packets, const cv_layout_tree *tree) {
#pragma omp parallel for schedule(dynamic, 4) if (tree->rows >= CV_ITEMS_WORTH_THREADS)
    for (int64_t packet = 0; packet < packets; packet++)
        walk_tree(tree, packet * CV_PACKET);
}

const cv_tsne_operations cv_tsne_cpu = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) pull, repel};
