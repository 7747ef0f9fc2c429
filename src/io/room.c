/* How much memory this process may have, so that a header's claim is refused before it is tried. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "io/source.h"

/* Less is simply tried. */
static const double worth_checking = 64e6;

typedef struct {
    double bytes;
    const char *origin;
} ceiling;

static void lower(ceiling *lowest, double bytes, const char *origin) {
    if (bytes > 0 && bytes < lowest->bytes)
        *lowest = (ceiling){bytes, origin};
}

/* A batch system sets the limit on a group above the process's own, so all of them count. */
static void lower_to_groups(ceiling *lowest, const char *root, char *group, const char *name) {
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

static ceiling memory_ceiling(void) {
    ceiling lowest = {INFINITY, ""};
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

cv_status cv_check_room(const cv_source *source, const char *what, double bytes) {
    if (bytes < worth_checking)
        return CV_OK;
    const ceiling lowest = memory_ceiling();
    if (bytes <= lowest.bytes)
        return CV_OK;
    return cv_fail(source->error, CV_NO_MEMORY,
                   "%s: %s needs %.3g GB of memory, but %s %.3g GB; check the file, or use a "
                   "machine or a job with more",
                   cv_source_name(source), what, bytes / 1e9, lowest.origin, lowest.bytes / 1e9);
}
