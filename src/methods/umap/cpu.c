#include "methods/umap/operations.h"

#include "device/cpu/items.h"

CV_UMAP_ITEMS(CV_ITEM_LOOP)

void cv_cpu_umap_operations(cv_operations *operations) {
    static const cv_umap_operations table = {CV_UMAP_ITEMS(CV_ITEM_ENTRY)};
    operations->umap = &table;
}
