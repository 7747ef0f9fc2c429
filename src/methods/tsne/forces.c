#include "methods/tsne/forces.h"

#include "methods/shared/graph/sums.h"

cv_attraction cv_new_attraction(cv_backend *backend, const cv_matrix *affinities,
                                const float *positions, int axes) {
    const int64_t rows = affinities->rows;
    cv_attraction job = {.graph = *affinities, .is_3d = axes == 3, .positions = positions};
    job.first_segments = cv_scratch(backend, rows + 1, sizeof *job.first_segments);
    job.degrees = cv_scratch(backend, rows, sizeof *job.degrees);
    CV_RUN_IN(backend, tsne, count_segments, rows, &job);
    CV_RUN(backend, accumulate, job.first_segments, rows);
    CV_RUN(backend, download, &job.segments, job.first_segments + rows, sizeof job.segments);
    job.segments = cv_round_up(job.segments, CV_SLICE);
    job.owners = cv_scratch(backend, job.segments, sizeof *job.owners);
    job.edges = cv_scratch(backend, job.segments * CV_SLOTS, sizeof *job.edges);
    job.pulls = cv_scratch(backend, job.segments * cv_vector_width(job.is_3d), sizeof *job.pulls);
    job.costs = cv_scratch(backend, job.segments, sizeof *job.costs);
    CV_RUN_IN(backend, tsne, fill_segments, job.segments, &job);
    job.graph = (cv_matrix){0};
    return job;
}

static void build_tree(cv_backend *backend, cv_layout_tree tree) {
    CV_RUN_IN(backend, tsne, place_on_curve, tree.rows, &tree);
    CV_RUN(backend, sort_pairs, tree.keys, tree.order, tree.rows, tree.axes * CV_CURVE_BITS);
    CV_RUN_IN(backend, tsne, set_leaves, tree.rows, &tree);
    for (tree.level = 1; tree.level <= tree.height; tree.level++)
        CV_RUN_IN(backend, tsne, join_nodes, cv_nodes_over(tree.rows, tree.level), &tree);
}

cv_layout_tree cv_new_layout_tree(cv_backend *backend, const float *positions, int64_t rows,
                                  int axes, double theta) {
    cv_layout_tree tree = {.rows = rows,
                           .axes = axes,
                           .height = (int)cv_divide_up(cv_bits_for(rows), CV_BRANCH_BITS),
                           .theta = (float)theta,
                           .positions = positions};
    const int64_t nodes = cv_nodes_before(&tree, rows);
    tree.keys = cv_scratch(backend, rows, sizeof *tree.keys);
    tree.order = cv_scratch(backend, rows, sizeof *tree.order);
    tree.nodes = cv_scratch_filled(backend, nodes, sizeof *tree.nodes, 0);
    tree.boxes = cv_scratch(backend, nodes, sizeof *tree.boxes);
    tree.pushes = cv_scratch(backend, rows * cv_vector_width(axes == 3), sizeof *tree.pushes);
    tree.kernel_sums = cv_scratch(backend, rows, sizeof *tree.kernel_sums);
    build_tree(backend, tree); /* to size the first curve */
    return tree;
}

void cv_find_repulsion(cv_backend *backend, const cv_layout_tree *tree, double *kernel_total) {
    build_tree(backend, *tree);
    CV_RUN_IN(backend, tsne, repel, cv_divide_up(tree->rows, CV_PACKET), tree);
    cv_sum_columns(backend, tree->kernel_sums, tree->rows, 1, kernel_total);
}
