// The CUDA form of UMAP's operations.
#include "kernels/device/items.cuh"
#include "methods/umap/operations.h"

CV_UMAP_ITEMS(CV_ITEM_KERNEL)

const cv_umap_operations cv_umap_cuda = {CV_UMAP_ITEMS(CV_ITEM_ENTRY)};
