/* t-SNE's repulsion by a Barnes-Hut tree (van der Maaten, 2014). The tree is not one of cubes:
 * points are sorted along a Hilbert curve, and a node is four neighbouring nodes of the level
 * below. So its shape follows from the number of points alone, however they crowd or coincide. */
#pragma once

#include "device/items.h"

enum {
    CV_TSNE_AXES = 3,
    CV_CURVE_BITS = 16, /* for each axis */
    CV_BRANCH_BITS = 2,
    CV_PARTY = 32, /* consecutive points on the curve, which walk the tree together */
};

/* Axes that the layout lacks hold 0. */
typedef struct {
    float x;
    float y;
    float z;
} cv_vector;

/* Vectors are stored as 2 floats, or as 4 in a solid layout, so that each takes one load. */
CV_INLINE int cv_vector_width(bool solid) {
    return solid ? 4 : 2;
}

CV_INLINE cv_vector cv_vector_at(const float *vectors, int64_t index, bool solid) {
    const float *at = (const float *)(solid ? __builtin_assume_aligned(vectors + 4 * index, 16)
                                            : __builtin_assume_aligned(vectors + 2 * index, 8));
    cv_vector vector = {at[0], at[1], solid ? at[2] : 0};
    return vector;
}

CV_INLINE void cv_put_vector(float *vectors, int64_t index, bool solid, cv_vector vector) {
    float *at = vectors + index * cv_vector_width(solid);
    at[0] = vector.x;
    at[1] = vector.y;
    if (solid)
        at[2] = vector.z;
}

CV_INLINE cv_vector cv_vector_from(cv_vector from, cv_vector to) {
    cv_vector gap = {to.x - from.x, to.y - from.y, to.z - from.z};
    return gap;
}

/* 1 + d^2, the inverse of Student's kernel. */
CV_INLINE float cv_remoteness(cv_vector gap, bool solid) {
    float flat = 1 + gap.x * gap.x + gap.y * gap.y;
    return solid ? flat + gap.z * gap.z : flat;
}

CV_INLINE cv_vector cv_add_scaled(cv_vector sum, float factor, cv_vector gap, bool solid) {
    cv_vector total = {sum.x + factor * gap.x, sum.y + factor * gap.y,
                       solid ? sum.z + factor * gap.z : 0};
    return total;
}

/* Nodes are stored depth first, so a walk needs no stack. The leaves are the points. */
typedef struct __attribute__((aligned(16))) {
    float reach; /* the least remoteness from which it counts as one mass */
    float mass;
    uint32_t after; /* the first node that is not under it */
    uint32_t unused;
    float center[CV_TSNE_AXES];
    float side; /* the longest of its box */
} cv_tree_node;

typedef struct {
    float low[CV_TSNE_AXES];
    float high[CV_TSNE_AXES];
} cv_tree_box;

typedef struct {
    int64_t rows;
    int axes;
    int height; /* the root's level, where the leaves' is 0 */
    int level;  /* being built */
    float theta;
    const float *positions;
    uint64_t *keys;
    uint64_t *order; /* the rows along the curve */
    cv_tree_node *nodes;
    cv_tree_box *boxes;
    float *pushes;       /* by row: the sum over the others of gap / remoteness^2 */
    double *kernel_sums; /* along the curve: the sum over the others of 1 / remoteness */
} cv_layout_tree;

CV_INLINE int64_t cv_nodes_over(int64_t points, int level) {
    return ((points - 1) >> CV_BRANCH_BITS * level) + 1;
}

/* The nodes whose first point is before this one. */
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
    node.reach = distance * distance + 0.75F;
    tree->nodes[index] = node;
    tree->boxes[index] = box;
}

/* The rest is for the operation `repel`, whose item is a party. From the root, it enters each node
 * that any member is within reach of, and every member feels each node that it passes by. */

/* The last party is filled up with its last point. */
CV_INLINE uint32_t cv_member_leaf(const cv_layout_tree *tree, int64_t point) {
    return (uint32_t)cv_node_from(tree, cv_min(point, tree->rows - 1), 0);
}

/* A point's own mass must stay out of its kernel sum. To first order, it does not push.
 * The comparison is a borrow, which compilers vectorise without mask registers. */
CV_INLINE float cv_mass_besides(const cv_tree_node *node, uint32_t index, uint32_t leaf) {
    return node->mass - (float)(int32_t)(((uint64_t)(leaf - index) - (node->after - index)) >> 63);
}

CV_INLINE cv_vector cv_feel_mass(cv_vector push, float mass, float kernel, cv_vector gap,
                                 bool solid) {
    return cv_add_scaled(push, mass * kernel * kernel, gap, solid);
}

CV_INLINE void cv_put_repulsion(const cv_layout_tree *tree, int64_t point, cv_vector push,
                                float kernel_sum) {
    if (point >= tree->rows)
        return;
    cv_put_vector(tree->pushes, (int64_t)tree->order[point], tree->axes == 3, push);
    tree->kernel_sums[point] = kernel_sum;
}
