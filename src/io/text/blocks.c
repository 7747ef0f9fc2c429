/* Parses a text's blocks on all threads and places them in file order, so that the result does not
 * depend on the threads and the error reported is the first in the file. */
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "io/text/text.h"

typedef struct worker {
    cv_lines lines;
    void *state;
    cv_error error;
    bool waiting;
    struct worker *next_waiting;
} worker;

typedef struct {
    const cv_block_steps *steps;
    void *reading;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t placed;
    cv_error *error;
    worker *waiting;
    int64_t next_sequence;
} queue;

/* Waits until this thread's block is placed. The thread whose block is next in order also places
 * the waiting blocks that follow it, so none waits for another to wake up. Returns false once the
 * reading has failed. */
static bool wait_for_place(queue *order, worker *self) {
    pthread_mutex_lock(&order->lock);
    self->waiting = true;
    self->next_waiting = order->waiting;
    order->waiting = self;
    for (worker **link = &order->waiting; *link;) {
        worker *other = *link;
        if (other->lines.sequence == order->next_sequence) {
            cv_merge_error(order->error, &other->error);
            if (!order->error->status)
                order->steps->place(order->reading, other->state, &other->lines);
            order->next_sequence++;
            other->waiting = false;
            *link = other->next_waiting;
            link = &order->waiting;
        } else {
            link = &other->next_waiting;
        }
    }
    if (!self->waiting)
        pthread_cond_broadcast(&order->placed);
    while (self->waiting)
        pthread_cond_wait(&order->placed, &order->lock);
    bool healthy = order->error->status == CV_OK;
    pthread_mutex_unlock(&order->lock);
    return healthy;
}

static bool work_on_block(queue *order, worker *self) {
    if (!self->error.status)
        order->steps->parse(order->reading, self->state, &self->lines, &self->error);
    if (!wait_for_place(order, self))
        return false;
    if (order->steps->store)
        order->steps->store(order->reading, self->state);
    return true;
}

cv_status cv_read_blocks(cv_text *text, cv_lines *first, const cv_block_steps *steps, void *reading,
                         cv_error *error) {
    queue order = {.steps = steps,
                   .reading = reading,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .placed = PTHREAD_COND_INITIALIZER,
                   .error = error,
                   .next_sequence = first->sequence};
    const int threads = cv_text_is_finished(text) ? 1 : omp_get_max_threads();
    const int64_t stride = cv_round_up((int64_t)steps->state_size, 128); /* no shared cache line */
    char *states = cv_host_alloc(threads, stride, order.error);
    if (!states)
        return CV_NO_MEMORY;
#pragma omp parallel num_threads(threads)
    {
        worker self = {.state = memset(states + omp_get_thread_num() * stride, 0, stride)};
        bool healthy = true;
#pragma omp single nowait
        {
            self.lines = *first;
            *first = (cv_lines){0};
            healthy = work_on_block(&order, &self);
        }
        while (healthy && cv_text_next(text, &self.lines, &self.error))
            healthy = work_on_block(&order, &self);
        free(self.lines.buffer);
        steps->release(self.state);
    }
    free(states);
    return order.error->status;
}
