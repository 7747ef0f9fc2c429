#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_both_ways("%%MatrixMarket matrix ", data, size, (cv_read_options){0});
    return 0;
}
