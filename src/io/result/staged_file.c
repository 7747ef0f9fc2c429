#include "io/result/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STAGED = 256,
    MAX_ATTEMPTS = 1000,
    NAME_KEPT = 200, /* of the output's name in the temporary one, which must fit NAME_MAX too */
};

/* Global, because a signal handler has to find them. */
static _Atomic(const char *) temporary_paths[MAX_STAGED];

void cv_remove_temporary_files(void) {
    for (int i = 0; i < MAX_STAGED; i++) {
        const char *path = temporary_paths[i];
        if (path)
            unlink(path);
    }
}

static bool replace_registered(const char *old, const char *replacement) {
    for (int i = 0; i < MAX_STAGED; i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&temporary_paths[i], &expected, replacement))
            return true;
    }
    return false;
}

static void forget_temporary(cv_staged_file *file) {
    replace_registered(file->temporary, NULL);
    file->temporary[0] = '\0';
}

cv_status cv_staged_fail(const cv_staged_file *file, int cause, cv_error *error) {
    const char *remedy = "choose another place for it";
    if (cause == ENOSPC || cause == EDQUOT)
        remedy = "free some space or choose another disk";
    else if (cause == ENOENT)
        remedy = "create its folder first";
    return cv_fail(error, CV_BAD_INPUT, "%s: cannot be written (%s); %s", file->path,
                   strerror(cause), remedy);
}

/* Including the final slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Returns 0 or errno. Unlike mkstemp, this leaves the permissions to the umask. */
static int open_temporary(cv_staged_file *file) {
    const int folder = folder_length(file->path);
    char name[PATH_MAX];
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (snprintf(name, sizeof name, "%.*s.%.*s.%d-%d.tmp", folder, file->path, NAME_KEPT,
                     file->path + folder, getpid(), attempt) >= PATH_MAX)
            return ENAMETOOLONG;
        /* Registered first, so that no signal finds a file that it does not know. */
        memcpy(file->temporary, name, sizeof name);
        bool registered = replace_registered(NULL, file->temporary);
        file->descriptor =
            registered ? open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
        file->is_open = file->descriptor >= 0;
        if (file->is_open)
            return 0;
        forget_temporary(file);
        if (!registered)
            return EMFILE;
        if (errno != EEXIST)
            break;
    }
    return errno;
}

cv_status cv_staged_create(const char *path, cv_staged_file *file, cv_error *error) {
    *file = (cv_staged_file){0};
    snprintf(file->path, sizeof file->path, "%s", path);
    struct stat existing;
    if (stat(path, &existing) != 0) {
        if (errno != ENOENT || !*path)
            return cv_staged_fail(file, errno, error);
    } else if (!S_ISREG(existing.st_mode)) {
        return cv_fail(error, CV_BAD_INPUT, "%s: is a %s; name a file to write", path,
                       S_ISDIR(existing.st_mode) ? "folder" : "device or a pipe");
    } else if (lstat(path, &existing) == 0 && S_ISLNK(existing.st_mode) &&
               !realpath(path, file->path)) { /* replace a link's target, not the link */
        return cv_staged_fail(file, errno, error);
    }
    int cause = open_temporary(file);
    return cause ? cv_staged_fail(file, cause, error) : CV_OK;
}

int cv_write_at(int descriptor, int64_t offset, int64_t size, const void *bytes) {
    for (int64_t done = 0; done < size;) {
        ssize_t put = pwrite(descriptor, (const char *)bytes + done, size - done, offset + done);
        if (put >= 0)
            done += put;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

cv_status cv_staged_finish(cv_staged_file *file, cv_error *error) {
    int cause = fsync(file->descriptor) ? errno : 0;
    if (close(file->descriptor) && !cause)
        cause = errno;
    file->is_open = false;
    return cause ? cv_staged_fail(file, cause, error) : CV_OK;
}

/* Makes a rename last through a crash, where the file system allows it. */
static void sync_folder(const char *path) {
    char name[PATH_MAX + 1];
    snprintf(name, sizeof name, "%.*s.", folder_length(path), path);
    int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

cv_status cv_staged_publish(cv_staged_file *file, cv_error *error) {
    if (rename(file->temporary, file->path))
        return cv_staged_fail(file, errno, error);
    forget_temporary(file);
    sync_folder(file->path);
    return CV_OK;
}

void cv_staged_discard(cv_staged_file *file) {
    if (file->is_open)
        close(file->descriptor);
    file->is_open = false;
    if (file->temporary[0]) {
        unlink(file->temporary);
        forget_temporary(file);
    }
}
