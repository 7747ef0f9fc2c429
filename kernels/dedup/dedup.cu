// The operations of dedup on the GPU.
#include "kernels/device/items.cuh"
#include "methods/dedup/operations.h"

CV_DEDUP_ITEMS(CV_ITEM_KERNEL)

const cv_dedup_operations cv_dedup_cuda = {CV_DEDUP_ITEMS(CV_ITEM_ENTRY)};
