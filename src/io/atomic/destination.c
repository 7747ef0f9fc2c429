#include "io/atomic/destination.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

cv_status cv_fail_writing(const char *path, int cause, cv_error *error) {
    if (cause == ENOMEM)
        return cv_fail(error, CV_NO_MEMORY, "%s: out of host memory; use a job with more", path);
    const char *remedy = "choose another place for it";
    if (cause == ENOSPC || cause == EDQUOT)
        remedy = "free some space or choose another disk";
    else if (cause == ENOENT)
        remedy = "create its folder first";
    return cv_fail(error, CV_BAD_INPUT, "%s: cannot be written (%s); %s", path, strerror(cause),
                   remedy);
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
