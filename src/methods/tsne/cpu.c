/* A bundle's strands and a party's members are the lanes of vectors. A flat layout takes the solid
 * arithmetic too, since its zeros change no bit. */
#include "methods/tsne/operations.h"

#include "device/cpu/items.h"

CV_TSNE_ITEMS(CV_ITEM_LOOP)

enum {
    LANES = CV_PARTY,
};
_Static_assert((int)CV_BUNDLE == LANES, "bundles and parties share a type");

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

CV_VECTORISED static void pull_bundle(const cv_attraction *job, int64_t first) {
    const bool solid = job->solid;
    lane_vectors owners;
    lane_vectors sums = {0};
    for (int lane = 0; lane < LANES; lane++)
        set_lane(&owners, lane, cv_vector_at(job->positions, job->owners[first + lane], solid));
    lane_vectors others = {0};
    for (int edge = 0; edge < CV_STRAND; edge++) {
        const cv_spring *springs = job->springs + cv_spring_place(first, edge);
        if (solid)
            for (int lane = 0; lane < LANES; lane++)
                set_lane(&others, lane, cv_vector_at(job->positions, springs[lane].other, true));
        else
            for (int lane = 0; lane < LANES; lane++)
                set_lane(&others, lane, cv_vector_at(job->positions, springs[lane].other, false));
        float weights[LANES];
        for (int lane = 0; lane < LANES; lane++)
            weights[lane] = springs[lane].weight;
        for (int lane = 0; lane < LANES; lane++) {
            const cv_vector gap = cv_vector_from(in_lane(&owners, lane), in_lane(&others, lane));
            set_lane(&sums, lane, cv_feel_spring(in_lane(&sums, lane), weights[lane], gap, true));
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        cv_put_vector(job->pulls, first + lane, solid, in_lane(&sums, lane));
}

static void pull(cv_backend *backend, int64_t strands, const cv_attraction *job) {
    (void)backend;
#pragma omp parallel for if (strands >= CV_ITEMS_WORTH_THREADS)
    for (int64_t first = 0; first < strands; first += CV_BUNDLE)
        pull_bundle(job, first);
}

CV_VECTORISED static void walk_tree(const cv_layout_tree *tree, int64_t first) {
    uint32_t leaves[LANES];
    lane_vectors points;
    lane_vectors pushes = {0};
    float kernel_sums[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        leaves[lane] = cv_member_leaf(tree, first + lane);
        set_lane(&points, lane, cv_node_center(tree->nodes + leaves[lane]));
    }
    for (uint32_t at = 0; at < tree->nodes->after;) {
        const cv_tree_node node = tree->nodes[at];
        const cv_vector center = cv_node_center(&node);
        int within = 0;
        if (node.reach > 1)
            for (int lane = 0; lane < LANES; lane++)
                within |= cv_remoteness(cv_vector_from(center, in_lane(&points, lane)), true) <
                          node.reach;
        if (within) {
            at++;
            continue;
        }
        for (int lane = 0; lane < LANES; lane++) {
            const cv_vector gap = cv_vector_from(center, in_lane(&points, lane));
            const float kernel = 1 / cv_remoteness(gap, true);
            kernel_sums[lane] += cv_mass_besides(&node, at, leaves[lane]) * kernel;
            set_lane(&pushes, lane,
                     cv_feel_mass(in_lane(&pushes, lane), node.mass, kernel, gap, true));
        }
        at = node.after;
    }
    for (int lane = 0; lane < LANES; lane++)
        cv_put_repulsion(tree, first + lane, in_lane(&pushes, lane), kernel_sums[lane]);
}

static void repel(cv_backend *backend, int64_t parties, const cv_layout_tree *tree) {
    (void)backend;
#pragma omp parallel for schedule(dynamic, 4) if (tree->rows >= CV_ITEMS_WORTH_THREADS)
    for (int64_t party = 0; party < parties; party++)
        walk_tree(tree, party * CV_PARTY);
}

const cv_tsne_operations cv_tsne_cpu = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) pull, repel};
