/* Item-wise operations: the work on one item is an inline function that both back ends compile,
 * so they give the same bits. A method lists its operations once, as ITEM(name, job), where the
 * function is cv_NAME(const job *, int64_t item), and each back end expands that list into loops
 * or kernels. Items run in any order, and meet only through the integer atomics below. */
#pragma once

#include "device/method_table.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a member's name and a type. */
#define CV_ITEM_MEMBER(name, job) void (*name)(cv_backend *, int64_t count, const job *);
#define CV_ITEM_ENTRY(name, job) name,

/* NOLINTBEGIN(readability-non-const-parameter): the check does not see an atomic write. */
/* Returns what the total held. */
CV_INLINE int64_t cv_atomic_add(int64_t *total, int64_t part) {
#ifdef __CUDA_ARCH__
    return (int64_t)atomicAdd((unsigned long long *)total, (unsigned long long)part);
#else
    return __atomic_fetch_add(total, part, __ATOMIC_RELAXED);
#endif
}

CV_INLINE void cv_atomic_or(uint64_t *word, uint64_t bits) {
#ifdef __CUDA_ARCH__
    atomicOr((unsigned long long *)word, bits);
#else
    __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
#endif
}

/* Adds 1 to *count, and returns what it held. */
CV_INLINE int32_t cv_atomic_count(int32_t *count) {
#ifdef __CUDA_ARCH__
    return atomicAdd(count, 1);
#else
    return __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
#endif
}

CV_INLINE void cv_atomic_min_word(uint64_t *least, uint64_t value) {
#ifdef __CUDA_ARCH__
    atomicMin((unsigned long long *)least, value);
#else
    uint64_t held = __atomic_load_n(least, __ATOMIC_RELAXED);
    while (value < held && !__atomic_compare_exchange_n(least, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
#endif
}

/* Lowers *least to `value`, and returns what it held. */
CV_INLINE int32_t cv_atomic_min(int32_t *least, int32_t value) {
#ifdef __CUDA_ARCH__
    return atomicMin(least, value);
#else
    int32_t held = __atomic_load_n(least, __ATOMIC_RELAXED);
    while (value < held && !__atomic_compare_exchange_n(least, &held, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
    return held;
#endif
}
/* NOLINTEND(readability-non-const-parameter) */
