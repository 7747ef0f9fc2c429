#include "kernels/device/items.cuh"

#include "methods/tsne/operations.h"

namespace {

CV_TSNE_ITEMS(CV_ITEM_KERNEL)

// A thread is a strand and a warp a bundle, whose springs it reads in whole lines. They are read
// once and marked so, which leaves the cache to the positions. No load moves past a division, so
// several gaps are fetched before any is used.
constexpr int GAPS_IN_FLIGHT = 8;

template <bool SOLID>
__global__ void pull_kernel(int64_t strands, cv_attraction job) {
    const int64_t strand = thread_index();
    if (strand >= strands)
        return;
    const cv_vector own = cv_vector_at(job.positions, job.owners[strand], SOLID);
    const auto *springs = reinterpret_cast<const int2 *>(job.springs + cv_spring_place(strand, 0));
    cv_vector sum = {};
    for (int first = 0; first < CV_STRAND; first += GAPS_IN_FLIGHT) {
        float weights[GAPS_IN_FLIGHT];
        cv_vector gaps[GAPS_IN_FLIGHT];
#pragma unroll
        for (int edge = 0; edge < GAPS_IN_FLIGHT; edge++) {
            const int2 spring = __ldcs(springs + (first + edge) * CV_BUNDLE);
            gaps[edge] = cv_vector_from(own, cv_vector_at(job.positions, spring.x, SOLID));
            weights[edge] = __int_as_float(spring.y);
        }
#pragma unroll
        for (int edge = 0; edge < GAPS_IN_FLIGHT; edge++)
            sum = cv_feel_spring(sum, weights[edge], gaps[edge], SOLID);
    }
    cv_put_vector(job.pulls, strand, SOLID, sum);
}

void pull(cv_backend *backend, int64_t strands, const cv_attraction *job) {
    launch(backend, job->solid ? pull_kernel<true> : pull_kernel<false>,
           {dim3(static_cast<unsigned>(cv_divide_up(strands, BLOCK)))}, strands, *job);
}

// A warp is a party and a lane one member. The vote keeps the lanes on one path through the tree,
// so each node is one broadcast load. Walks differ in length, so blocks are small and each warp
// takes one party.
constexpr int WALK_THREADS = 128;
static_assert(CV_PARTY == WARP);

template <bool SOLID>
__global__ void repel_kernel(int64_t parties, cv_layout_tree tree) {
    const int64_t point = thread_index();
    if (point / CV_PARTY >= parties)
        return;
    const uint32_t leaf = cv_member_leaf(&tree, point);
    const uint32_t end = tree.nodes->after;
    const cv_vector own = cv_node_center(tree.nodes + leaf);
    cv_vector push = {};
    float kernel_sum = 0;
    for (uint32_t at = 0; at < end;) {
        const cv_tree_node node = tree.nodes[at];
        const cv_vector gap = cv_vector_from(cv_node_center(&node), own);
        if (__any_sync(ALL_LANES, cv_remoteness(gap, SOLID) < node.reach)) {
            at++;
            continue;
        }
        const float kernel = 1 / cv_remoteness(gap, SOLID);
        kernel_sum += cv_mass_besides(&node, at, leaf) * kernel;
        push = cv_feel_mass(push, node.mass, kernel, gap, SOLID);
        at = node.after;
    }
    cv_put_repulsion(&tree, point, push, kernel_sum);
}

void repel(cv_backend *backend, int64_t parties, const cv_layout_tree *tree) {
    const auto blocks = static_cast<unsigned>(cv_divide_up(parties * CV_PARTY, WALK_THREADS));
    launch(backend, tree->axes == 3 ? repel_kernel<true> : repel_kernel<false>,
           {dim3(blocks), WALK_THREADS}, parties, *tree);
}

} // namespace

const cv_tsne_operations cv_tsne_cuda = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) pull, repel};
