#include "io/atomic/write_back.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scalars.h"
#include "io/atomic/destination.h"

enum {
    PIECE_BYTES = 8 << 20,
    WINDOW_BYTES = 64 << 20,
};

/* It goes window by window, since not even a fatal signal cuts one call short. */
static void send_all(int descriptor, const atomic_bool *stops) {
    struct stat facts;
    const int64_t size = fstat(descriptor, &facts) ? 0 : facts.st_size;
    for (int64_t start = 0; start < size && !*stops; start += WINDOW_BYTES)
        sync_file_range(descriptor, start, WINDOW_BYTES, SYNC_FILE_RANGE_WRITE);
}

static void *keep_sending(void *argument) {
    cv_write_back *file = argument;
    while (!file->stops) {
        send_all(file->descriptor, &file->stops);
        cv_wait_for(&file->wakeups);
        while (sem_trywait(&file->wakeups) == 0)
            continue;
    }
    return NULL;
}

static void wake(cv_write_back *file) {
    file->unsent = 0;
    if (file->has_thread)
        sem_post(&file->wakeups);
    else /* without a thread, the sync at the end does it all */
        file->has_thread = sem_init(&file->wakeups, 0, 0) == 0 &&
                           pthread_create(&file->thread, NULL, keep_sending, file) == 0;
}

int cv_write_and_send(cv_write_back *file, int64_t offset, int64_t size, const void *bytes) {
    int cause = 0;
    for (int64_t done = 0; done < size && !cause; done += PIECE_BYTES) {
        const int64_t length = cv_min(PIECE_BYTES, size - done);
        cause = cv_write_at(file->descriptor, offset + done, length, (const char *)bytes + done);
        if ((file->unsent += length) >= PIECE_BYTES)
            wake(file);
    }
    return cause;
}

void cv_stop_write_back(cv_write_back *file) {
    if (!file->has_thread)
        return;
    file->stops = true;
    sem_post(&file->wakeups);
    pthread_join(file->thread, NULL);
    sem_destroy(&file->wakeups);
}

int cv_sync_file(int descriptor) {
    static const atomic_bool never;
    send_all(descriptor, &never);
    return fsync(descriptor) ? errno : 0;
}
