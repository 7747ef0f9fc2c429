/* The memory limit of a Slurm job, on a mock of /proc and /sys in the scratch folder. */
#include "support/io/fixtures.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static FILE *open_in_mock(const char *path, const char *mode) {
    return fopen(path + 1, mode);
}

#define fopen open_in_mock
#include "base/host_memory.c" // NOLINT(bugprone-suspicious-include)

static void put(const char *path, const char *text) {
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    write_file(path, text, strlen(text));
}

static void assert_limit(const char *groups, int64_t bytes) {
    put("proc/self/cgroup", groups);
    const cv_ceiling ceiling = cv_memory_ceiling();
    assert_int_equal((int64_t)ceiling.bytes, bytes);
    assert_string_equal(ceiling.origin, "this job or container may use");
}

#define JOB_V2 "/system.slice/slurmstepd.scope/job_7"
#define JOB_V1 "/slurm/uid_1000/job_7"

static void version_2_takes_the_lowest_ancestor(void **state) {
    (void)state;
    const char *groups = "0::" JOB_V2 "/step_0/user/task_0\n";
    put("sys/fs/cgroup" JOB_V2 "/step_0/user/task_0/memory.max", "max\n");
    put("sys/fs/cgroup" JOB_V2 "/memory.max", "5000000\n");
    put("sys/fs/cgroup/system.slice/memory.max", "9000000\n");
    assert_limit(groups, 5000000);
    put("sys/fs/cgroup" JOB_V2 "/step_0/user/memory.max", "3000000\n");
    assert_limit(groups, 3000000);
}

static void version_1_has_a_tree_for_memory(void **state) {
    (void)state;
    put("sys/fs/cgroup/memory" JOB_V1 "/step_0/task_0/memory.limit_in_bytes",
        "9223372036854771712\n");
    put("sys/fs/cgroup/memory" JOB_V1 "/memory.limit_in_bytes", "4000000\n");
    assert_limit("9:cpuset:/other\n4:memory:" JOB_V1 "/step_0/task_0\n0::/\n", 4000000);
}

static void a_container_sees_its_group_as_the_root(void **state) {
    (void)state;
    put("sys/fs/cgroup/memory.max", "8000000\n");
    assert_limit("0::/\n", 8000000);
    assert_limit("0::/docker/unseen\n", 8000000);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_lowest_ancestor),
        cmocka_unit_test(version_1_has_a_tree_for_memory),
        cmocka_unit_test(a_container_sees_its_group_as_the_root),
    };
    return RUN_TESTS(tests);
}
