/* The operations of dedup on the CPU. */
#include "device/cpu/items.h"
#include "methods/dedup/operations.h"

CV_DEDUP_ITEMS(CV_ITEM_LOOP)

const cv_dedup_operations cv_dedup_cpu = {CV_DEDUP_ITEMS(CV_ITEM_ENTRY)};
