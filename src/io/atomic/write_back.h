/* Sends a file's new pages to the disk while it is being written, so that syncing it has little
 * left to do. That blocks at the disk's pace, so it has a thread of its own: the writer goes on at
 * the pace of memory, and then to other work. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/threads.h"

/* Start it zeroed but for the descriptor. It must not move afterwards. */
typedef struct {
    int descriptor;
    int64_t unsent; /* bytes since the thread was last woken */
    bool has_thread;
    pthread_t thread;
    sem_t wakeups;
    atomic_bool stops;
} cv_write_back;

/* cv_write_at, with write-back. */
int cv_write_and_send(cv_write_back *file, int64_t offset, int64_t size, const void *bytes);

/* Ends the thread, without waiting for what it has not sent yet. */
void cv_stop_write_back(cv_write_back *file);

/* fsync; returns 0 or errno. */
int cv_sync_file(int descriptor);
