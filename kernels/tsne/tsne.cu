// The CUDA form of t-SNE's operations.
#include "kernels/device/items.cuh"
#include "methods/tsne/operations.h"

CV_TSNE_ITEMS(CV_ITEM_KERNEL)

// A thread owns a segment and a warp a slice, whose edges it reads in whole cache lines. They are
// loaded as streaming data, which leaves the cache to the positions. The compiler moves no load
// past a division, so several gaps are fetched before any is used.
constexpr int GAPS_IN_FLIGHT = 8;

template <bool IS_3D>
static __global__ void pull_kernel(int64_t segments, cv_attraction job) {
    const int64_t segment = thread_index();
    if (segment >= segments)
        return;
    const cv_vector own = cv_vector_at(job.positions, job.owners[segment], IS_3D);
    const auto *edges = reinterpret_cast<const int2 *>(job.edges + cv_edge_place(segment, 0));
    cv_vector sum = {};
    for (int first = 0; first < CV_SLOTS; first += GAPS_IN_FLIGHT) {
        float weights[GAPS_IN_FLIGHT];
        cv_vector gaps[GAPS_IN_FLIGHT];
#pragma unroll
        for (int slot = 0; slot < GAPS_IN_FLIGHT; slot++) {
            const int2 edge = __ldcs(edges + (first + slot) * CV_SLICE);
            gaps[slot] = cv_gap_between(own, cv_vector_at(job.positions, edge.x, IS_3D));
            weights[slot] = __int_as_float(edge.y);
        }
#pragma unroll
        for (int slot = 0; slot < GAPS_IN_FLIGHT; slot++)
            sum = cv_add_attraction(sum, weights[slot], gaps[slot], IS_3D);
    }
    cv_put_vector(job.pulls, segment, IS_3D, sum);
}

static void pull(cv_backend *backend, int64_t segments, const cv_attraction *job) {
    launch(backend, job->is_3d ? pull_kernel<true> : pull_kernel<false>,
           {cv_divide_up(segments, BLOCK)}, segments, *job);
}

// A warp owns a packet and a lane one point. The vote keeps the lanes on one path through the tree,
// so each node is one broadcast load. Walks differ in length, so blocks are small.
constexpr int WALK_THREADS = 128;
static_assert(CV_PACKET == WARP);

template <bool IS_3D>
static __global__ void repel_kernel(int64_t packets, cv_layout_tree tree) {
    const int64_t point = thread_index();
    if (point / CV_PACKET >= packets)
        return;
    const uint32_t leaf = cv_leaf_of(&tree, point);
    const uint32_t end = tree.nodes->after;
    const cv_vector own = cv_node_center(tree.nodes + leaf);
    cv_vector push = {};
    float kernel_sum = 0;
    for (uint32_t at = 0; at < end;) {
        const cv_tree_node node = tree.nodes[at];
        const cv_vector gap = cv_gap_between(cv_node_center(&node), own);
        if (__any_sync(ALL_LANES, cv_inverse_kernel(gap, IS_3D) < node.open_below)) {
            at++;
            continue;
        }
        const float kernel = 1 / cv_inverse_kernel(gap, IS_3D);
        kernel_sum += cv_mass_besides(&node, at, leaf) * kernel;
        push = cv_add_repulsion(push, node.mass, kernel, gap, IS_3D);
        at = node.after;
    }
    cv_put_repulsion(&tree, point, push, kernel_sum);
}

static void repel(cv_backend *backend, int64_t packets, const cv_layout_tree *tree) {
    const int64_t blocks = cv_divide_up(packets * CV_PACKET, WALK_THREADS);
    launch(backend, tree->axes == 3 ? repel_kernel<true> : repel_kernel<false>,
           {blocks, WALK_THREADS}, packets, *tree);
}

const cv_tsne_operations cv_tsne_cuda = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) pull, repel};
