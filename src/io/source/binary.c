#include "io/source/binary.h"

#include <string.h>

static inline void reverse_each(char *bytes, int64_t count, int64_t size) {
    for (char *element = bytes; element < bytes + count * size; element += size)
        for (int64_t low = 0; low < size / 2; low++) {
            const char kept = element[low];
            element[low] = element[size - 1 - low];
            element[size - 1 - low] = kept;
        }
}

void cv_swap_bytes(char *bytes, int64_t count, int64_t size) {
    /* With a constant size the inner loop unrolls. */
    if (size == 4)
        reverse_each(bytes, count, 4);
    else if (size == 8)
        reverse_each(bytes, count, 8);
    else
        reverse_each(bytes, count, size);
}

#define DEFINE_WIDENER(type)                                                                       \
    static void widen_##type(const void *from, int64_t count, double *to) {                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            to[i] = (double)((const type *)from)[i];                                               \
    }
DEFINE_WIDENER(int8_t)
DEFINE_WIDENER(uint8_t)
DEFINE_WIDENER(int16_t)
DEFINE_WIDENER(uint16_t)
DEFINE_WIDENER(int32_t)
DEFINE_WIDENER(uint32_t)
DEFINE_WIDENER(int64_t)
DEFINE_WIDENER(uint64_t)
DEFINE_WIDENER(float)
DEFINE_WIDENER(double)

/* Moved into the fields of a float64, the bits are the value divided by 2^(1023 - 15). */
static void widen_half(const void *from, int64_t count, double *to) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t half = ((const uint16_t *)from)[i];
        uint64_t bits = (half & 0x8000) << 48 | (half & 0x7fff) << 42;
        if ((half & 0x7c00) == 0x7c00)
            bits |= UINT64_C(0x7ff) << 52;
        memcpy(&to[i], &bits, sizeof bits);
        to[i] *= 0x1p1008;
    }
}

cv_widener *cv_find_widener(char kind, size_t size) {
    static cv_widener *const of_signed[] = {
        [1] = widen_int8_t, [2] = widen_int16_t, [4] = widen_int32_t, [8] = widen_int64_t};
    static cv_widener *const of_unsigned[] = {
        [1] = widen_uint8_t, [2] = widen_uint16_t, [4] = widen_uint32_t, [8] = widen_uint64_t};
    static cv_widener *const of_floats[] = {
        [2] = widen_half, [4] = widen_float, [8] = widen_double};
    return size > 8 ? NULL
                    : (kind == 'i'   ? of_signed
                       : kind == 'u' ? of_unsigned
                                     : of_floats)[size];
}
