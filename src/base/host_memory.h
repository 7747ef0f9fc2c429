/* How much host memory this process may have. An allocation beyond that can succeed, and get the
 * process killed later. */
#pragma once

typedef struct {
    double bytes;
    const char *origin; /* such as "ulimit -v allows" */
} cv_ceiling;

cv_ceiling cv_memory_ceiling(void);
