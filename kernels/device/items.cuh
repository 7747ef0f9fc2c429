// Expands an item-wise operation (device/items.h) into a kernel that strides over the items.
#pragma once

#include "kernels/device/context.cuh"

#define CV_ITEM_KERNEL(name, job)                                                                  \
    static __global__ void name##_kernel(int64_t count, job arguments) {                           \
        EACH_THREAD (item, count)                                                                  \
            cv_##name(&arguments, item);                                                           \
    }                                                                                              \
    static void name(cv_backend *backend, int64_t count, const job *arguments) {                   \
        launch(backend, name##_kernel, thread_each(count), count, *arguments);                     \
    }
