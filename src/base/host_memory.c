#include "base/host_memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

static void lower(cv_ceiling *lowest, double bytes, const char *origin) {
    if (bytes > 0 && bytes < lowest->bytes)
        *lowest = (cv_ceiling){bytes, origin};
}

/* A batch system sets the limit on a group above the process's own, so all of them count. */
static void lower_to_groups(cv_ceiling *lowest, const char *root, char *group, const char *name) {
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char text[PATH_MAX + 64];
        snprintf(text, sizeof text, "%s%s/%s", root, group, name);
        FILE *file = fopen(text, "re");
        if (!file)
            continue;
        if (fgets(text, sizeof text, file))
            lower(lowest, strtod(text, NULL), "this job or container may use");
        fclose(file);
    }
}

cv_ceiling cv_memory_ceiling(void) {
    cv_ceiling lowest = {INFINITY, ""};
    struct sysinfo machine;
    if (sysinfo(&machine) == 0)
        lower(&lowest, ((double)machine.totalram + (double)machine.totalswap) * machine.mem_unit,
              "this machine has");
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        lower(&lowest, (double)limit.rlim_cur, "ulimit -v allows");
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return lowest;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *version_one = strstr(line, ":memory:");
        if (strncmp(line, "0::", 3) == 0)
            lower_to_groups(&lowest, "/sys/fs/cgroup", line + 3, "memory.max");
        else if (version_one)
            lower_to_groups(&lowest, "/sys/fs/cgroup/memory", version_one + strlen(":memory:"),
                            "memory.limit_in_bytes");
    }
    fclose(groups);
    return lowest;
}
