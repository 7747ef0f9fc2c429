/* Reports of progress. */
#include "device/operations.h"

void cv_progress(cv_backend *backend, const char *work, double share) {
    if (!backend->listen)
        return;
    backend->operations->finish(backend);
    backend->listen(backend->listener, work, fmin(fmax(share, 0), 1));
}
