/* Stands in for job.c in a build without MPI. */
#include "cli/mpi/job.h"

cv_team *join_job(cv_error *error) {
    cv_fail(error, CV_USAGE,
            "this cudaverse was built without MPI; install Open MPI and build it with "
            "-Dmpi=enabled, or drop --mpi");
    return NULL;
}

void leave_job(cv_error *error) {
    (void)error;
}
