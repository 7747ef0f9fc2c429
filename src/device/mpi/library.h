/* Open MPI, opened at run time so that only --mpi needs it. Any thread with the lock may call. */
#pragma once

#include <mpi.h>
#include <pthread.h>

#include "device/backend.h"

#define MPI_FUNCTIONS(FUNCTION)                                                                    \
    FUNCTION(Init_thread)                                                                          \
    FUNCTION(Finalize)                                                                             \
    FUNCTION(Comm_rank)                                                                            \
    FUNCTION(Comm_size)                                                                            \
    FUNCTION(Comm_set_errhandler)                                                                  \
    FUNCTION(Error_string)                                                                         \
    FUNCTION(Iallreduce)                                                                           \
    FUNCTION(Ibcast)                                                                               \
    FUNCTION(Isend)                                                                                \
    FUNCTION(Irecv)                                                                                \
    FUNCTION(Cancel)                                                                               \
    FUNCTION(Test)

/* The constants of mpi.h that are addresses in the library. */
#define MPI_HANDLES(HANDLE)                                                                        \
    HANDLE(MPI_Comm, comm_world)                                                                   \
    HANDLE(MPI_Datatype, byte)                                                                     \
    HANDLE(MPI_Datatype, int64_t)                                                                  \
    HANDLE(MPI_Op, op_max)                                                                         \
    HANDLE(MPI_Errhandler, errors_return)

#define DECLARE_FUNCTION(name) __typeof__(MPI_##name) *(name);
#define DECLARE_HANDLE(type, name) type name;
typedef struct {
    MPI_FUNCTIONS(DECLARE_FUNCTION)
    MPI_HANDLES(DECLARE_HANDLE)
    pthread_mutex_t lock;
} mpi_library;
#undef DECLARE_FUNCTION
#undef DECLARE_HANDLE

extern mpi_library mpi;

/* Opens and initialises it. Call it before there are threads. */
cv_status start_mpi(cv_error *error);

/* Makes the call under the lock, unless `error` holds a failure. */
#define CALL_MPI(error, name, ...)                                                                 \
    do {                                                                                           \
        pthread_mutex_lock(&mpi.lock);                                                             \
        if (!(error)->status)                                                                      \
            check_mpi(mpi.name(__VA_ARGS__), error);                                               \
        pthread_mutex_unlock(&mpi.lock);                                                           \
    } while (0)

void check_mpi(int code, cv_error *error);

/* Whether the request is complete. `status` may be MPI_STATUS_IGNORE. */
bool has_completed(MPI_Request *request, MPI_Status *status, cv_error *error);

/* Waits until the request is complete, a call fails or cv_seconds() passes the deadline. MPI's own
 * waits spin; this one sleeps for a small share of the time that it has waited. */
void wait_idly(MPI_Request *request, double deadline, cv_error *error);

/* Starts MPI for the team of all ranks; NULL on failure. Call it once, before any thread. */
cv_team *cv_mpi_team(cv_error *error);
