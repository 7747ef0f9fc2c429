/* Turning values from the other byte order into ours. */
#pragma once

#include <stdint.h>

static inline void cv_reverse_each(char *bytes, int64_t count, int64_t size) {
    for (char *element = bytes; element < bytes + count * size; element += size)
        for (int64_t low = 0; low < size / 2; low++) {
            const char kept = element[low];
            element[low] = element[size - 1 - low];
            element[size - 1 - low] = kept;
        }
}

static inline void cv_swap_bytes(char *bytes, int64_t count, int64_t size) {
    /* With a constant size the inner loop unrolls. */
    if (size == 4)
        cv_reverse_each(bytes, count, 4);
    else if (size == 8)
        cv_reverse_each(bytes, count, 8);
    else
        cv_reverse_each(bytes, count, size);
}
