#include "io/atomic/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/random.h"
#include "io/atomic/destination.h"

enum {
    LONGEST_PAUSE = 20000 /* microseconds */
};

/* The name is hashed, so that it fits and is not one that users lock themselves. */
static bool name_lock(const char *target, char path[PATH_MAX]) {
    const char *name = cv_leaf_name(target);
    return snprintf(path, PATH_MAX, "%.*s.cudaverse-%016llx.lock", (int)(name - target), target,
                    (unsigned long long)XXH3_64bits(name, strlen(name))) < PATH_MAX;
}

/* The last holder removes the file before it lets go, so a lock on a removed file is none. */
static bool is_still_named(int descriptor, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* NFS locks only files that are open for writing. One that is there already is opened without
 * O_CREAT, which Linux refuses for another user's file in a folder such as /tmp. */
static int open_lock(const char *path, bool may_create) {
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    int descriptor = open(path, flags);
    if (descriptor >= 0 || errno != ENOENT || !may_create)
        return descriptor;
    descriptor = open(path, flags | O_CREAT | O_EXCL, 0666);
    if (descriptor >= 0)
        fchmod(descriptor, 0666); /* for another user's run in a shared folder */
    return descriptor;
}

/* Returns 0, EWOULDBLOCK if another run has the lock, or errno. A file system that has no locks
 * grants every one. */
static int try_lock(cv_name_lock *lock, bool may_create) {
    char path[PATH_MAX];
    if (!name_lock(lock->target, path))
        return ENAMETOOLONG;
    const int descriptor = open_lock(path, may_create);
    if (descriptor < 0)
        return errno == EEXIST ? EWOULDBLOCK : errno;
    if ((flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
        !is_still_named(descriptor, path)) {
        close(descriptor);
        return EWOULDBLOCK;
    }
    lock->descriptor = descriptor;
    cv_temporary_adopt(&lock->file, path);
    return 0;
}

void cv_unlock_names(cv_name_lock *locks, int count) {
    for (cv_name_lock *lock = locks; lock < locks + count; lock++) {
        if (!lock->file.path[0])
            continue;
        cv_temporary_remove(&lock->file);
        close(lock->descriptor);
    }
}

/* A run never waits while it holds a lock, so the order of the names does not matter. */
static int try_all(cv_name_lock *locks, int count, const char **stuck_at) {
    int cause = 0;
    cv_hold_exit();
    for (int i = 0; i < count && !cause; i++) {
        *stuck_at = locks[i].target;
        cause = try_lock(&locks[i], true);
    }
    if (cause)
        cv_unlock_names(locks, count);
    cv_allow_exit();
    return cause;
}

cv_status cv_lock_names(cv_name_lock *locks, int count, double seconds, cv_error *error) {
    const double start = cv_seconds();
    const char *target = NULL;
    int cause = 0;
    /* Uneven pauses keep two runs from stepping back in time with each other. */
    while ((cause = try_all(locks, count, &target)) == EWOULDBLOCK &&
           cv_seconds() - start < seconds)
        usleep(cv_mix((uint64_t)(cv_seconds() * 1e9)) % LONGEST_PAUSE);
    if (cause == EWOULDBLOCK)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: another run has been replacing it for over %.0f s, and may be "
                       "suspended; end that run, or name another output",
                       target, seconds);
    return cause ? cv_fail_writing(target, cause, error) : CV_OK;
}

void cv_sweep_lock(const char *target) {
    cv_name_lock lock = {.target = target};
    cv_hold_exit();
    try_lock(&lock, false);
    cv_unlock_names(&lock, 1);
    cv_allow_exit();
}
