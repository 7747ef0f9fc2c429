#include "items.cuh"

#include "core/spectrum.h"

namespace {

CV_SPECTRUM_ITEMS(CV_ITEM_KERNEL)

} // namespace

void spectrum_operations(cv_operations *operations) {
    static const cv_spectrum_operations table = {CV_SPECTRUM_ITEMS(CV_ITEM_ENTRY)};
    operations->spectrum = &table;
}
