#ifndef CUDAVERSE_CORE_CUDA_COUNT_H
#define CUDAVERSE_CORE_CUDA_COUNT_H

/* Of the visible GPUs, without starting one; 0 if there is no driver. */
int cv_cuda_count(void);

#endif
