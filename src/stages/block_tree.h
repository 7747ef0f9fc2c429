/* Sums one array per block in a binary tree over the block index, so that the bits of the total
 * do not depend on where or when a block was worked on. */
#ifndef CUDAVERSE_STAGES_BLOCK_TREE_H
#define CUDAVERSE_STAGES_BLOCK_TREE_H

#include "core/backend.h"

typedef struct {
    int64_t length;
    int64_t blocks;
    int depth;
    double *stack[64]; /* totals of finished subtrees, largest first */
} cv_block_tree;

/* Takes scratch for up to `most_blocks`. */
cv_block_tree cv_new_block_tree(cv_backend *backend, int64_t length, int64_t most_blocks);

/* Write the next block's array to the leaf, then push it. */
double *cv_tree_leaf(const cv_block_tree *tree);
void cv_tree_push(cv_backend *backend, cv_block_tree *tree);

/* The total, which stays valid until the next leaf is written; the tree starts again. */
double *cv_tree_total(cv_backend *backend, cv_block_tree *tree);

/* How many lines of this length make a block. It follows from the shape alone. */
int64_t cv_block_lines(int64_t lines, int64_t length);

#endif
