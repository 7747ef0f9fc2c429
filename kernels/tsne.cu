#include "items.cuh"

#include "core/tsne.h"

namespace {

CV_TSNE_ITEMS(CV_ITEM_KERNEL)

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
    cv_repulsion sum = {};
    for (uint32_t at = 0; at < end;) {
        const cv_tree_node node = tree.nodes[at];
        const cv_vector gap = cv_vector_from(cv_node_center(&node), own);
        if (__any_sync(ALL_LANES, cv_remoteness(gap, SOLID) < node.reach)) {
            at++;
            continue;
        }
        sum = cv_feel_mass(sum, node.mass, gap, leaf - at < node.after - at, SOLID);
        at = node.after;
    }
    cv_put_repulsion(&tree, point, sum);
}

void repel(cv_backend *backend, int64_t parties, const cv_layout_tree *tree) {
    const auto blocks = static_cast<unsigned>(cv_divide_up(parties * CV_PARTY, WALK_THREADS));
    launch(backend, tree->axes == 3 ? repel_kernel<true> : repel_kernel<false>,
           {dim3(blocks), WALK_THREADS}, parties, *tree);
}

} // namespace

void tsne_operations(cv_operations *operations) {
    static const cv_tsne_operations table = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) repel};
    operations->tsne = &table;
}
