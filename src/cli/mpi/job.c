#include "cli/mpi/job.h"

#include "cli/mpi/watch.h"
#include "cli/signals.h"
#include "device/mpi/library.h"

static cv_team *team;

cv_team *join_job(cv_error *error) {
    cv_team *joined = cv_mpi_team(error);
    if (joined && joined->size > 1) {
        take_signals_as_rank(joined->rank);
        if (start_watch(joined, error))
            return NULL;
    }
    return team = joined;
}

void leave_job(cv_error *error) {
    if (!team)
        return;
    if (team->size > 1) {
        if (!error->status)
            team->broadcast(team, NULL, 0, 0, error);
        if (error->status)
            end_job(error);
        stop_watch();
    }
    team = NULL;
    mpi.Finalize();
}
