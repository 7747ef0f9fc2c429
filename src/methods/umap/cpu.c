/* The CPU form of UMAP's operations. */
#include "device/cpu/items.h"
#include "methods/umap/operations.h"

CV_UMAP_ITEMS(CV_ITEM_LOOP)

const cv_umap_operations cv_umap_cpu = {CV_UMAP_ITEMS(CV_ITEM_ENTRY)};
