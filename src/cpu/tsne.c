#include "core/tsne.h"

#include "cpu/items.h"

CV_TSNE_ITEMS(CV_ITEM_LOOP)

/* One array for each field, so that the members are the lanes of a vector. */
typedef struct {
    float x[CV_PARTY];
    float y[CV_PARTY];
    float z[CV_PARTY];
} party_vectors;

static inline cv_vector member_of(const party_vectors *vectors, int member) {
    return (cv_vector){vectors->x[member], vectors->y[member], vectors->z[member]};
}

static inline void set_member(party_vectors *vectors, int member, cv_vector vector) {
    vectors->x[member] = vector.x;
    vectors->y[member] = vector.y;
    vectors->z[member] = vector.z;
}

/* A flat layout's zeros change no bit, so it takes the solid path too. */
CV_VECTORISED static void walk_tree(const cv_layout_tree *tree, int64_t first) {
    uint32_t leaves[CV_PARTY];
    party_vectors points;
    party_vectors pushes = {0};
    float kernel_sums[CV_PARTY] = {0};
    for (int member = 0; member < CV_PARTY; member++) {
        leaves[member] = cv_member_leaf(tree, first + member);
        set_member(&points, member, cv_node_center(tree->nodes + leaves[member]));
    }
    for (uint32_t at = 0; at < tree->nodes->after;) {
        const cv_tree_node node = tree->nodes[at];
        const cv_vector center = cv_node_center(&node);
        int within = 0;
        if (node.reach > 1)
            for (int member = 0; member < CV_PARTY; member++)
                within |= cv_remoteness(cv_vector_from(member_of(&points, member), center), true) <
                          node.reach;
        if (within) {
            at++;
            continue;
        }
        for (int member = 0; member < CV_PARTY; member++) {
            const cv_repulsion sum =
                cv_feel_mass((cv_repulsion){member_of(&pushes, member), kernel_sums[member]},
                             node.mass, cv_vector_from(center, member_of(&points, member)),
                             leaves[member] - at < node.after - at, true);
            set_member(&pushes, member, sum.push);
            kernel_sums[member] = sum.kernel_sum;
        }
        at = node.after;
    }
    for (int member = 0; member < CV_PARTY; member++)
        cv_put_repulsion(tree, first + member,
                         (cv_repulsion){member_of(&pushes, member), kernel_sums[member]});
}

static void repel(cv_backend *backend, int64_t parties, const cv_layout_tree *tree) {
    (void)backend;
#pragma omp parallel for schedule(dynamic, 4) if (tree->rows >= CV_ITEMS_WORTH_THREADS)
    for (int64_t party = 0; party < parties; party++)
        walk_tree(tree, party * CV_PARTY);
}

void cv_cpu_tsne_operations(cv_operations *operations) {
    static const cv_tsne_operations table = {CV_TSNE_ITEMS(CV_ITEM_ENTRY) repel};
    operations->tsne = &table;
}
