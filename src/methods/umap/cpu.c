/* The CPU form of UMAP's operations. */
#include "methods/umap/operations.h"

#include "device/cpu/items.h"

CV_UMAP_ITEMS(CV_ITEM_LOOP)

const cv_umap_operations cv_umap_cpu = {CV_UMAP_ITEMS(CV_ITEM_ENTRY)};
