/* Random numbers and hashes that are the same on the CPU and the GPU. */
#pragma once

#include "base/scalars.h"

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
