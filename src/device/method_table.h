/* How a method has operations of its own, without src/device knowing of them.
 *
 * The method NAME defines a struct of function pointers, cv_NAME_operations, whose functions take
 * the back end first, and follows it with CV_DECLARE_TABLES(NAME). Its cpu.c defines the constant
 * cv_NAME_cpu, and its file under kernels/ defines cv_NAME_cuda. */
#pragma once

#include "device/memory.h"

#ifdef __cplusplus
#define CV_DECLARE_TABLES(name)                                                                    \
    extern "C" const cv_##name##_operations cv_##name##_cpu, cv_##name##_cuda
#else
#define CV_DECLARE_TABLES(name)                                                                    \
    extern const cv_##name##_operations cv_##name##_cpu, cv_##name##_cuda
#endif

/* The method's table for this back end. A build without CUDA never refers to cv_NAME_cuda. */
#if CV_HAVE_CUDA
#define CV_TABLE(backend, name) ((backend)->is_cuda ? &cv_##name##_cuda : &cv_##name##_cpu)
#else
#define CV_TABLE(backend, name) ((void)(backend), &cv_##name##_cpu)
#endif

/* Runs one of the method's operations, unless the back end has already failed. */
#define CV_RUN_IN(backend, name, operation, ...)                                                   \
    (cv_ok(backend) ? CV_TABLE(backend, name)->operation(backend, __VA_ARGS__) : (void)0)
