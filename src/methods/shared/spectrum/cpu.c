/* The CPU form of the graph eigensolver's operations. */
#include "device/cpu/items.h"
#include "methods/shared/spectrum/operations.h"

CV_SPECTRUM_ITEMS(CV_ITEM_LOOP)
CV_PRODUCT_ITEMS(CV_ITEM_LOOP)

const cv_spectrum_operations cv_spectrum_cpu = {CV_SPECTRUM_ITEMS(CV_ITEM_ENTRY)
                                                    CV_PRODUCT_ITEMS(CV_ITEM_ENTRY)};
