/* Element-wise logic that both back ends compile. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/matrix.h"

#ifdef __CUDACC__
#define CV_INLINE static __host__ __device__ __forceinline__
#else
#define CV_INLINE static inline
#endif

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

CV_INLINE double cv_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* An integer that sorts as the float does, so that integer atomics can take a minimum. */
CV_INLINE uint32_t cv_sortable(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

CV_INLINE float cv_from_sortable(uint32_t key) {
    uint32_t bits = key >> 31 ? key & 0x7fffffffU : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

CV_INLINE double cv_value_at(const cv_matrix *matrix, int64_t position) {
    return matrix->type == CV_FLOAT64 ? ((const double *)matrix->values)[position]
                                      : ((const float *)matrix->values)[position];
}

CV_INLINE double cv_dense_at(const cv_matrix *matrix, int64_t row, int64_t column) {
    return cv_value_at(matrix, row * matrix->columns + column);
}

CV_INLINE void cv_store(void *values, cv_type type, int64_t position, double value) {
    if (type == CV_FLOAT64)
        ((double *)values)[position] = value;
    else
        ((float *)values)[position] = (float)value;
}

/* Row r of either layout is the positions from cv_row_start(r) to cv_row_start(r + 1). */
CV_INLINE int64_t cv_row_start(const cv_matrix *matrix, int64_t row) {
    return matrix->row_offsets ? matrix->row_offsets[row] : row * matrix->columns;
}

CV_INLINE int64_t cv_column_at(const cv_matrix *matrix, int64_t row_start, int64_t position) {
    return matrix->row_offsets ? matrix->column_indices[position] : position - row_start;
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

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
CV_INLINE uint64_t cv_mix(uint64_t word) {
    word += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
    return word ^ (word >> 31);
}

/* Counter-based: a draw depends on its key and index alone, on any device and in any order.
 * A draw also serves as the key of a further stream. */
CV_INLINE uint64_t cv_random(uint64_t key, uint64_t index) {
    return cv_mix(cv_mix(key) ^ cv_mix(~index));
}

/* In the open interval (0, 1). */
CV_INLINE double cv_uniform(uint64_t key, uint64_t index) {
    return ((double)(cv_random(key, index) >> 12) + 0.5) * 0x1p-52;
}

/* One term of a digest; terms add modulo 2^64, so their order does not matter. */
CV_INLINE uint64_t cv_digest_term(uint64_t word, int64_t position) {
    return cv_mix(word ^ cv_mix((uint64_t)position));
}
