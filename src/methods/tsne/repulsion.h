/* t-SNE's repulsion by a Barnes-Hut tree (van der Maaten, 2014). The tree is not one of cubes:
 * points are sorted along a Hilbert curve, and a node is four neighbouring nodes of the level
 * below. So its shape follows from the number of points alone, however they crowd or coincide. */
#pragma once

#include "device/items.h"
#include "methods/tsne/vectors.h"

enum {
    CV_TSNE_AXES = 3,
    CV_CURVE_BITS = 16, /* for each axis */
    CV_BRANCH_BITS = 2,
    CV_PACKET = 32, /* consecutive points on the curve, which walk the tree together */
};

/* Nodes are stored depth first, so a walk needs no stack. The leaves are the points. */
typedef struct __attribute__((aligned(16))) {
    float open_below; /* from this 1 + d^2 on, the node counts as one mass */
    float mass;
    uint32_t after; /* the first node that is not under it */
    uint32_t unused;
    float center[CV_TSNE_AXES];
    float side; /* the longest side of its bounding box */
} cv_tree_node;

typedef struct {
    float low[CV_TSNE_AXES];
    float high[CV_TSNE_AXES];
} cv_tree_box;

typedef struct {
    int64_t rows;
    int axes;
    int height; /* the root's level, where the leaves' is 0 */
    int level;  /* the one being built */
    float theta;
    const float *positions;
    uint64_t *keys;
    uint64_t *order; /* the rows along the curve */
    cv_tree_node *nodes;
    cv_tree_box *boxes;
    float *pushes;       /* by row: the sum over the others of gap / (1 + d^2)^2 */
    double *kernel_sums; /* along the curve: the sum over the others of 1 / (1 + d^2) */
} cv_layout_tree;

CV_INLINE int64_t cv_nodes_over(int64_t points, int level) {
    return ((points - 1) >> CV_BRANCH_BITS * level) + 1;
}

/* The number of nodes whose first point comes before this one. */
CV_INLINE int64_t cv_nodes_before(const cv_layout_tree *tree, int64_t point) {
    int64_t nodes = 0;
    for (int level = 0; level <= tree->height; level++)
        nodes += cv_nodes_over(point, level);
    return nodes;
}

CV_INLINE int64_t cv_node_from(const cv_layout_tree *tree, int64_t point, int level) {
    return cv_nodes_before(tree, point + 1) - 1 - level;
}

CV_INLINE cv_vector cv_node_center(const cv_tree_node *node) {
    cv_vector center = {node->center[0], node->center[1], node->center[2]};
    return center;
}

/* Skilling (2004), "Programming the Hilbert curve". Overwrites `cell`. */
CV_INLINE uint64_t cv_hilbert_key(uint32_t *cell, int axes) {
    uint64_t key = 0;
    for (int bit = CV_CURVE_BITS - 1; bit >= 0; bit--) {
        const uint32_t lower = (1U << bit) - 1;
        for (int axis = 0; axis < axes; axis++) {
            const uint32_t set = cell[axis] >> bit & 1;
            const uint32_t exchanged = (cell[0] ^ cell[axis]) & lower & (set - 1);
            cell[0] ^= exchanged | (lower & (0 - set));
            cell[axis] ^= exchanged;
            key = key << 1 | set;
        }
    }
    for (int shift = 1; shift < 64; shift *= 2)
        key ^= key >> shift;
    return key;
}

/* The curve fills a cube around 0, four times as wide as the layout was in the last tree. A poor
 * order can only cost time. */
CV_INLINE void cv_place_on_curve(const cv_layout_tree *tree, int64_t row) {
    const float *position = tree->positions + row * cv_vector_width(tree->axes == 3);
    const float cells = 1 << CV_CURVE_BITS;
    const float scale = cells / (4 * tree->nodes->side + 0x1p-60F);
    uint32_t cell[CV_TSNE_AXES] = {0};
    for (int axis = 0; axis < CV_TSNE_AXES; axis++) {
        float place = axis < tree->axes ? position[axis] * scale + cells / 2 : 0;
        place = place > 0 ? place : 0;
        cell[axis] = (uint32_t)(place < cells ? place : cells - 1);
    }
    tree->keys[row] = cell[0];
    if (tree->axes > 1)
        tree->keys[row] = tree->axes == 2 ? cv_hilbert_key(cell, 2) : cv_hilbert_key(cell, 3);
    tree->order[row] = (uint64_t)row;
}

CV_INLINE void cv_set_leaves(const cv_layout_tree *tree, int64_t point) {
    const int64_t index = cv_node_from(tree, point, 0);
    const cv_vector at =
        cv_vector_at(tree->positions, (int64_t)tree->order[point], tree->axes == 3);
    const cv_tree_node leaf = {0, 1, (uint32_t)index + 1, 0, {at.x, at.y, at.z}, 0};
    tree->nodes[index] = leaf;
}

CV_INLINE void cv_join_nodes(const cv_layout_tree *tree, int64_t item) {
    const int shift = CV_BRANCH_BITS * tree->level;
    const int64_t end = cv_min((item + 1) << shift, tree->rows);
    const int64_t index = cv_node_from(tree, item << shift, tree->level);
    cv_tree_node node = {0, 0, (uint32_t)cv_nodes_before(tree, end), 0, {0}, 0};
    cv_tree_box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    double moment[CV_TSNE_AXES] = {0};
    for (int64_t at = index + 1; at < node.after; at = tree->nodes[at].after) {
        const cv_tree_node child = tree->nodes[at];
        node.mass += child.mass;
        for (int axis = 0; axis < CV_TSNE_AXES; axis++) {
            const float low = tree->level > 1 ? tree->boxes[at].low[axis] : child.center[axis];
            const float high = tree->level > 1 ? tree->boxes[at].high[axis] : child.center[axis];
            box.low[axis] = low < box.low[axis] ? low : box.low[axis];
            box.high[axis] = high > box.high[axis] ? high : box.high[axis];
            moment[axis] += (double)child.mass * child.center[axis];
        }
    }
    for (int axis = 0; axis < CV_TSNE_AXES; axis++) {
        const float side = box.high[axis] - box.low[axis];
        node.side = side > node.side ? side : node.side;
        node.center[axis] = (float)(moment[axis] / node.mass);
    }
    /* side^2 <= theta^2 (d^2 + 1/4). Unlike gravity the kernel is smooth at d = 0, so a small node
     * is one mass even to its own points. */
    const float distance = tree->theta > 0 ? node.side / tree->theta : INFINITY;
    node.open_below = distance * distance + 0.75F;
    tree->nodes[index] = node;
    tree->boxes[index] = box;
}

/* The rest serves the operation `repel`, whose item is a packet. From the root, a packet opens each
 * node that is too near to any of its points; every other node pushes them all as one mass. */

/* The last packet is padded with the last point. */
CV_INLINE uint32_t cv_leaf_of(const cv_layout_tree *tree, int64_t point) {
    return (uint32_t)cv_node_from(tree, cv_min(point, tree->rows - 1), 0);
}

/* The node's mass, less 1 if it holds `leaf`: a point must stay out of its own kernel sum (to first
 * order, it does not push itself). The test is a borrow, which vectorises without masks. */
CV_INLINE float cv_mass_besides(const cv_tree_node *node, uint32_t index, uint32_t leaf) {
    return node->mass - (float)(int32_t)(((uint64_t)(leaf - index) - (node->after - index)) >> 63);
}

CV_INLINE cv_vector cv_add_repulsion(cv_vector push, float mass, float kernel, cv_vector gap,
                                     bool is_3d) {
    return cv_add_scaled(push, mass * kernel * kernel, gap, is_3d);
}

CV_INLINE void cv_put_repulsion(const cv_layout_tree *tree, int64_t point, cv_vector push,
                                float kernel_sum) {
    if (point >= tree->rows)
        return;
    cv_put_vector(tree->pushes, (int64_t)tree->order[point], tree->axes == 3, push);
    tree->kernel_sums[point] = kernel_sum;
}
