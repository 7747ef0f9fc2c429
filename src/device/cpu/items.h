/* Expands an item-wise operation (device/items.h) into a parallel loop. */
#pragma once

#include "device/cpu/cpu.h"
#include "device/items.h"

enum {
    CV_ITEMS_WORTH_THREADS = 2048,
    CV_RUNS_OF_ITEMS = 512, /* so that threads even out items of unequal cost */
};

/* The job is copied so that the compiler knows that no item changes it. */
/* clang-format off */
#define CV_ITEM_LOOP(name, job)                                                                    \
    static void name(cv_backend *backend, int64_t count, const job *arguments) {                   \
        (void)backend;                                                                             \
        const int64_t run = cv_divide_up(count, CV_RUNS_OF_ITEMS);                                 \
        _Pragma("omp parallel for schedule(dynamic) if (count >= CV_ITEMS_WORTH_THREADS)")         \
        for (int64_t part = 0; part < CV_RUNS_OF_ITEMS; part++) {                                  \
            const job own = *arguments;                                                            \
            for (int64_t item = part * run; item < cv_min((part + 1) * run, count); item++)        \
                cv_##name(&own, item);                                                             \
        }                                                                                          \
    }
/* clang-format on */
