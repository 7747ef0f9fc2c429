#pragma once

/* Of the visible GPUs, without starting one; 0 if there is no driver. */
int cv_cuda_count(void);
