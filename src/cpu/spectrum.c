#include "core/spectrum.h"

#include "cpu/items.h"

CV_SPECTRUM_ITEMS(CV_ITEM_LOOP)

void cv_cpu_spectrum_operations(cv_operations *operations) {
    static const cv_spectrum_operations table = {CV_SPECTRUM_ITEMS(CV_ITEM_ENTRY)};
    operations->spectrum = &table;
}
