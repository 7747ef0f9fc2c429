#include "io/atomic/folder_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/labels.h"
#include "io/atomic/destination.h"
#include "io/atomic/temporaries.h"

static bool join(const char *folder, const char *key, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, key) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Makes the folder that holds `path`, unless that lies within its first `fixed` bytes. */
static bool make_parent(char *path, size_t fixed) {
    char *slash = strrchr(path, '/');
    if (slash <= path + fixed)
        return false;
    *slash = '\0';
    const bool is_made = mkdir(path, 0777) == 0 ||
                         (errno == ENOENT && make_parent(path, fixed) && mkdir(path, 0777) == 0);
    *slash = '/';
    return is_made;
}

/* A signal's handler must not remove the folder while something is being added to it. */
int cv_create_below(const char *folder, const char *key) {
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    char path[PATH_MAX];
    if (!join(folder, key, path))
        return -1;
    cv_hold_exit();
    int descriptor = open(path, flags, 0666);
    if (descriptor < 0 && errno == ENOENT && make_parent(path, strlen(folder)))
        descriptor = open(path, flags, 0666);
    const int cause = errno;
    cv_allow_exit();
    errno = cause;
    return descriptor;
}

int cv_close_written(int descriptor, int cause) {
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close(descriptor) && !cause ? errno : cause;
}

int cv_write_below(const char *folder, const char *key, const char *text) {
    const int descriptor = cv_create_below(folder, key);
    if (descriptor < 0)
        return errno;
    return cv_close_written(descriptor, cv_write_at(descriptor, 0, (int64_t)strlen(text), text));
}

static int send_all(int from, int to) {
    for (ssize_t sent = 0; (sent = sendfile(to, from, NULL, INT32_MAX));)
        if (sent < 0 && errno != EINTR)
            return errno;
    return 0;
}

int cv_copy_below(const char *folder, const char *from, const char *to) {
    char path[PATH_MAX];
    const int original = join(folder, from, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (original < 0)
        return errno;
    const int copy = cv_create_below(folder, to);
    const int cause = copy < 0 ? errno : cv_close_written(copy, send_all(original, copy));
    close(original);
    return cause;
}

void cv_remove_below(const char *folder, const char *key) {
    char path[PATH_MAX];
    if (join(folder, key, path))
        cv_remove_path(path);
}

/* As with cv_sync_name, a file system need not be able to sync a folder. */
static int sync_path(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int cause = fsync(descriptor) && errno != EINVAL ? errno : 0;
    close(descriptor);
    return cause;
}

/* The write-back of every file has begun, and waits that overlap share a commit of the journal. */
int cv_sync_tree(const char *folder) {
    cv_error error = {0};
    cv_name_list paths = {0};
    FTS *walk =
        fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        return errno;
    int cause = 0;
    for (const FTSENT *entry = NULL; !cause && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            cause = entry->fts_errno;
        else if (entry->fts_info != FTS_DP &&
                 cv_append_name(&paths, entry->fts_path, entry->fts_pathlen, &error))
            cause = ENOMEM;
    cause = cause ? cause : errno; /* which fts_read clears at the end */
    fts_close(walk);
#pragma omp parallel for schedule(dynamic) reduction(max : cause)
    for (int64_t i = 0; i < paths.names.count; i++)
        if (cause <= 0)
            cause = sync_path(cv_name_at(&paths.names, i));
    cv_names_free(&paths.names);
    return cause;
}
