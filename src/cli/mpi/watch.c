#include "cli/mpi/watch.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/threads.h"
#include "cli/signals.h"
#include "device/mpi/library.h"
#include "io/atomic/temporaries.h"

enum {
    MICROSECONDS_BETWEEN_LOOKS = 10000,
    SECONDS_FOR_RANK_0 = 20, /* after which a rank takes it for lost, and speaks for itself */
};

/* How long rank 0 waits to learn whether a failure is everyone's. */
static const double seconds_for_others = 0.5;

static struct {
    const cv_team *team;
    pthread_t thread;
    atomic_bool is_stopping;
    atomic_bool has_failed; /* this rank */
    atomic_bool is_ending;  /* a thread of rank 0 is in announce_failure */

    pthread_mutex_t lock; /* of the rest */
    MPI_Request receipt;
    cv_error incoming;
    cv_error lowest; /* the failure of the lowest rank so far */
    int lowest_rank;
    int alike; /* how many ranks failed in those words */
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void expect_message(void) {
    cv_error ignored = {0};
    CALL_MPI(&ignored, Irecv, &watch.incoming, sizeof watch.incoming, mpi.byte, MPI_ANY_SOURCE, 0,
             mpi.comm_world, &watch.receipt);
}

static void send_message(const cv_error *message, int rank) {
    cv_error ignored = {0};
    MPI_Request request = NULL;
    CALL_MPI(&ignored, Isend, message, sizeof *message, mpi.byte, rank, 0, mpi.comm_world,
             &request);
    wait_idly(&request, cv_seconds() + 1, &ignored);
}

static void count_failure(const cv_error *failure, int rank) {
    watch.alike += !watch.lowest.status || strcmp(failure->message, watch.lowest.message) == 0;
    if (!watch.lowest.status || rank < watch.lowest_rank) {
        watch.lowest = *failure;
        watch.lowest_rank = rank;
    }
}

/* Returns how many ranks are known to have failed alike. Only rank 0 survives a message. */
static int take_messages(void) {
    MPI_Status status;
    pthread_mutex_lock(&watch.lock);
    while (has_completed(&watch.receipt, &status, &(cv_error){0}) && watch.incoming.status) {
        if (watch.team->rank > 0)
            _exit((int)watch.incoming.status);
        count_failure(&watch.incoming, status.MPI_SOURCE);
        watch.incoming.status = CV_OK;
        expect_message();
    }
    const int alike = watch.alike;
    pthread_mutex_unlock(&watch.lock);
    return alike;
}

static int report_failure_of(int rank, const cv_error *failure) {
    cv_error named = {0};
    cv_fail(&named, failure->status, "rank %d of %d: %s", rank, watch.team->size, failure->message);
    return report_outcome(&named);
}

static _Noreturn void sleep_until_exit(void) {
    for (;;)
        pause();
}

static _Noreturn void announce_failure(void) {
    if (atomic_exchange(&watch.is_ending, true))
        sleep_until_exit();
    const int size = watch.team->size;
    const double deadline = cv_seconds() + seconds_for_others;
    while (take_messages() < size && cv_seconds() < deadline)
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    pthread_mutex_lock(&watch.lock);
    cv_remove_temporary_files();
    const int status = watch.alike == size ? report_outcome(&watch.lowest)
                                           : report_failure_of(watch.lowest_rank, &watch.lowest);
    /* Not every launcher ends the other ranks when one exits. */
    for (int rank = 1; rank < size; rank++)
        send_message(&watch.lowest, rank);
    _exit(status);
}

static void *keep_watch(void *unused) {
    for (; !watch.is_stopping; usleep(MICROSECONDS_BETWEEN_LOOKS))
        if (take_messages() > 0)
            announce_failure();
    return unused;
}

cv_status start_watch(const cv_team *team, cv_error *error) {
    watch.team = team;
    expect_message();
    return cv_start_thread(&watch.thread, keep_watch, NULL, error);
}

void stop_watch(void) {
    cv_error ignored = {0};
    watch.is_stopping = true;
    pthread_join(watch.thread, NULL);
    CALL_MPI(&ignored, Cancel, &watch.receipt);
    wait_idly(&watch.receipt, cv_seconds() + 1, &ignored);
}

void end_job(const cv_error *error) {
    if (atomic_exchange(&watch.has_failed, true))
        sleep_until_exit();
    alarm(2 * SECONDS_FOR_RANK_0); /* in case MPI itself is stuck */
    if (watch.team->rank == 0) {
        pthread_mutex_lock(&watch.lock);
        count_failure(error, 0);
        pthread_mutex_unlock(&watch.lock);
        announce_failure();
    }
    send_message(error, 0);
    for (const double start = cv_seconds(); cv_seconds() < start + SECONDS_FOR_RANK_0;
         usleep(MICROSECONDS_BETWEEN_LOOKS))
        take_messages();
    _exit(report_failure_of(watch.team->rank, error));
}
