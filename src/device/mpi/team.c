/* The broadcast. A rank that has failed takes no further part in one: it goes on to leave the job,
 * which ends the ranks that wait for it. */
#include "device/mpi/library.h"

#include <math.h>
#include <sched.h>

enum {
    CHUNK_BYTES = 1 << 30 /* MPI counts in int */
};

static cv_team world;
static cv_error failure; /* the first that a broadcast saw */

/* Ranks that disagreed about a broadcast would hang, or take the wrong bytes. */
static void wait_for_all(int64_t bytes, int root, cv_error *error) {
    const int64_t own[] = {bytes, -bytes, root, -root};
    static int64_t largest[4]; /* a request that failed may yet write it */
    MPI_Request request = NULL;
    CALL_MPI(error, Iallreduce, own, largest, 4, mpi.int64_t, mpi.op_max, mpi.comm_world, &request);
    wait_idly(&request, INFINITY, error);
    if (largest[0] != -largest[1] || largest[2] != -largest[3])
        cv_fail(error, CV_BAD_INPUT,
                "the ranks have fallen out of step; check that all of them read the same files");
}

static void broadcast(cv_team *team, void *host, size_t bytes, int root, cv_error *error) {
    if (!error->status && failure.status)
        *error = failure;
    wait_for_all((int64_t)bytes, root, error);
    for (size_t done = 0; done < bytes && !error->status; done += CHUNK_BYTES) {
        const int count = bytes - done < CHUNK_BYTES ? (int)(bytes - done) : CHUNK_BYTES;
        MPI_Request request = NULL;
        CALL_MPI(error, Ibcast, (char *)host + done, count, mpi.byte, root, mpi.comm_world,
                 &request);
        /* The bytes move only while MPI is being called. */
        while (!has_completed(&request, MPI_STATUS_IGNORE, error) && !error->status)
            sched_yield();
    }
    if (error->status)
        failure = *error;
    else if (root == team->rank)
        team->bytes_sent += (int64_t)bytes;
}

cv_team *cv_mpi_team(cv_error *error) {
    if (start_mpi(error))
        return NULL;
    world.broadcast = broadcast;
    mpi.Comm_rank(mpi.comm_world, &world.rank);
    mpi.Comm_size(mpi.comm_world, &world.size);
    return &world;
}
