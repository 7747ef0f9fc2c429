/* The team of all ranks of an MPI job. */
#pragma once

#include "device/team.h"

/* Starts MPI; NULL on failure. Call it once, before there are threads. */
cv_team *cv_mpi_team(cv_error *error);
