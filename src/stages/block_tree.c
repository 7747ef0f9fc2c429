#include "stages/block_tree.h"

enum {
    BLOCK_ENTRIES = 1 << 24,
    LINE_UNIT = 64,
};

cv_block_tree cv_new_block_tree(cv_backend *backend, int64_t length, int64_t most_blocks) {
    cv_block_tree tree = {.length = length};
    for (int depth = 0; most_blocks >> depth; depth++)
        tree.stack[depth] = cv_scratch(backend, length, sizeof(double));
    return tree;
}

double *cv_tree_leaf(const cv_block_tree *tree) {
    return tree->stack[tree->depth];
}

static void merge_top(cv_backend *backend, cv_block_tree *tree) {
    tree->depth--;
    CV_RUN(backend, add, tree->stack[tree->depth - 1], tree->stack[tree->depth], tree->length);
}

void cv_tree_push(cv_backend *backend, cv_block_tree *tree) {
    tree->depth++;
    for (int64_t blocks = ++tree->blocks; blocks % 2 == 0; blocks /= 2)
        merge_top(backend, tree);
}

double *cv_tree_total(cv_backend *backend, cv_block_tree *tree) {
    while (tree->depth > 1)
        merge_top(backend, tree);
    tree->depth = 0;
    tree->blocks = 0;
    return tree->stack[0];
}

int64_t cv_block_lines(int64_t lines, int64_t length) {
    return cv_min(lines, cv_max(BLOCK_ENTRIES / length / LINE_UNIT, 1) * LINE_UNIT);
}
