#include "kernels/device/items.cuh"

#include "methods/umap/operations.h"

namespace {

CV_UMAP_ITEMS(CV_ITEM_KERNEL)

} // namespace

void umap_operations(cv_operations *operations) {
    static const cv_umap_operations table = {CV_UMAP_ITEMS(CV_ITEM_ENTRY)};
    operations->umap = &table;
}
