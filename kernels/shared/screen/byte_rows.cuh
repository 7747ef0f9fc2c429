// Packed rows rounded once more, to signed bytes, and a lower bound on a score from their product.
//
// A packed query p is negated, so a score is p.c plus the norm of the reference c. Write p as
// a q + e and c as b d + f, with steps a and b, bytes q and d, and remainders e and f. Then
// p.c = a b q.d + e.c + a q.f >= a b q.d - |e| |c| - (|p| + |e|) |f|.
// Each step is so large that a row is at most most_length() steps long, and the longest |f| / b
// among the references is measured. Both terms are thus b times a number of the query's alone.
#pragma once

#include "kernels/shared/screen/score_patch.cuh"

constexpr int MOST_BYTE_COLUMNS = 1 << 15; // so that the sums are exact, and ROUNDED_UP is enough
constexpr float ROUNDED_UP = 1.001F;       // covers float32's rounding in a row's sum of squares
constexpr int CHUNK = 8;                   // halves that a lane loads at once

struct reference_terms {
    float norm; // |c|^2 / 2
    float step;
};

struct query_terms {
    float step;
    float shift; // what the rounding can cost a score, in the reference's steps
    float limit; // no reference that matters has a greater bound

    // Its own rounding is far within what cv_score_error allows a score.
    __device__ float lower_bound(float product, reference_terms reference) const {
        return __fmaf_rn(__fmaf_rn(product, step, -shift), reference.step, reference.norm);
    }
};

// The length of a row whose largest byte is three times its typical one.
__device__ inline float most_length(const cv_packed &packed) {
    return INT8_MAX / 3.0F * sqrtf(static_cast<float>(packed.columns));
}

__device__ inline const __half *packed_row(const cv_packed &packed, int64_t position) {
    return static_cast<const __half *>(packed.values) + position * packed.width;
}

// Columns from `end` on read as zeros.
__device__ inline void load_chunk(float (&values)[CHUNK], const __half *row, int first, int end) {
    const uint4 bits = first < end ? __ldg(reinterpret_cast<const uint4 *>(row + first)) : uint4{};
    __half halves[CHUNK];
    memcpy(halves, &bits, sizeof bits);
#pragma unroll
    for (int at = 0; at < CHUNK; at++)
        values[at] = first + at < end ? __half2float(halves[at]) : 0;
}

// The score that the tensor cores would give, with less rounding. The whole warp calls it.
__device__ inline float packed_score(const cv_packed &queries, int64_t query,
                                     const cv_packed &references, int64_t reference) {
    const int width = static_cast<int>(queries.width);
    float sum = 0;
#pragma unroll 4
    for (int first = lane_index() * CHUNK; first < width; first += WARP * CHUNK) {
        float own[CHUNK];
        float other[CHUNK];
        load_chunk(own, packed_row(queries, query), first, first + CHUNK);
        load_chunk(other, packed_row(references, reference), first, first + CHUNK);
#pragma unroll
        for (int at = 0; at < CHUNK; at++)
            sum = __fmaf_rn(own[at], other[at], sum);
    }
    return warp_sum(sum);
}

struct byte_rounding {
    float step;
    float length; // at least the packed row's
    float error;  // at least the remainder's length
};

// Writes a packed row, without its norm's columns, as a row of `bytes`. The whole warp calls it.
__device__ inline byte_rounding round_to_bytes(const cv_packed &packed, int64_t position,
                                               const cv_packed &bytes) {
    const __half *row = packed_row(packed, position);
    const int columns = static_cast<int>(packed.columns);
    float values[CHUNK];
    float largest = 0x1p-24F; // the least half, so that a row of zeros has a step too
    float square = 0;
    for (int first = lane_index() * CHUNK; first < columns; first += WARP * CHUNK) {
        load_chunk(values, row, first, columns);
#pragma unroll
        for (float value : values) {
            largest = fmaxf(largest, fabsf(value));
            square = __fmaf_rn(value, value, square);
        }
    }
    const float length = ROUNDED_UP * sqrtf(warp_sum(square));
    const float step = fmaxf(warp_max(largest) / INT8_MAX, length / most_length(packed));
    const float per_step = 1 / step;
    auto *out =
        reinterpret_cast<uint2 *>(static_cast<__half *>(bytes.values) + position * bytes.width);
    square = 0;
    for (int first = lane_index() * CHUNK; first < 2 * bytes.width; first += WARP * CHUNK) {
        constexpr float WHOLE = 0x1.8p23F; // a sum with it has a whole number in its lowest bits
        uint32_t words[2] = {};
        load_chunk(values, row, first, columns);
#pragma unroll
        for (int at = 0; at < CHUNK; at++) {
            const float rounded = __fmaf_rn(values[at], per_step, WHOLE);
            const float remainder = __fmaf_rn(WHOLE - rounded, step, values[at]);
            square = __fmaf_rn(remainder, remainder, square);
            words[at / 4] = __funnelshift_r(words[at / 4], __float_as_uint(rounded), 8);
        }
        out[first / CHUNK] = {words[0], words[1]};
    }
    return {step, length, ROUNDED_UP * sqrtf(warp_sum(square))};
}
