// The CUDA form of the graph eigensolver's operations.
#include "kernels/device/items.cuh"
#include "methods/shared/spectrum/operations.h"

CV_SPECTRUM_ITEMS(CV_ITEM_KERNEL)

const cv_spectrum_operations cv_spectrum_cuda = {CV_SPECTRUM_ITEMS(CV_ITEM_ENTRY)};
