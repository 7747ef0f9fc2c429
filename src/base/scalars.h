/* Small functions on numbers. CV_INLINE marks a function that both C and CUDA compile. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define CV_INLINE static __host__ __device__ __forceinline__
#else
#define CV_INLINE static inline
#endif

/* Inner loops are compiled for wide vectors too, and picked when the program loads. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define CV_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#elif defined(__x86_64__) && !defined(__clang__)
#define CV_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CV_VECTORISED
#endif

/* Marks a parameter that a table of functions requires, but that this function does not need. */
#define CV_UNUSED __attribute__((unused))

CV_INLINE int64_t cv_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

CV_INLINE int64_t cv_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

CV_INLINE int64_t cv_divide_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit;
}

CV_INLINE int64_t cv_round_up(int64_t count, int64_t unit) {
    return cv_divide_up(count, unit) * unit;
}

CV_INLINE uint64_t cv_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

CV_INLINE uint32_t cv_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

CV_INLINE double cv_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

CV_INLINE float cv_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The value of a float16, exactly. The host's version has no branch, so that loops vectorise. */
CV_INLINE float cv_half_value(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t size = bits & 0x7fffU;
    const uint32_t rebias = (127U - 15U) << 23;
    const uint32_t normal = (size << 13) + (size < 0x7c00 ? rebias : 2 * rebias);
    const uint32_t subnormal = cv_float_bits((float)(int32_t)size * 0x1p-24F);
    const uint32_t is_subnormal = 0U - (size < 0x400);
    return cv_float_from_bits((bits & 0x8000U) << 16 | (subnormal & is_subnormal) |
                              (normal & ~is_subnormal));
#endif
}

/* An integer that sorts as the float does, so that integer atomics can take a minimum. */
CV_INLINE uint32_t cv_sortable(float value) {
    const uint32_t bits = cv_float_bits(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

CV_INLINE float cv_from_sortable(uint32_t key) {
    return cv_float_from_bits(key >> 31 ? key & 0x7fffffffU : ~key);
}

/* For qsort, ascending. */
static inline int cv_compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The first position in [first, end) of ascending `values` that is not below `wanted`. */
CV_INLINE int64_t cv_lower_bound(const int32_t *values, int64_t first, int64_t end,
                                 int64_t wanted) {
    while (first < end) {
        int64_t middle = first + (end - first) / 2;
        if (values[middle] < wanted)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* An entry of a list of indices, where NULL stands for 0, 1, 2 and so on. */
CV_INLINE int64_t cv_index_at(const int32_t *indices, int64_t entry) {
    return indices ? indices[entry] : entry;
}
