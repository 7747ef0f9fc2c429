/* What an input hands on to the result: its names and, from a result file, its groups. */
#ifndef CLI_CARRY_H
#define CLI_CARRY_H

#include "cli/writer.h"

/* Queues all of it, unless a stage would write a group that the input already has. */
cv_status carry_forward(const cli_request *request, cv_input *input, result_writer *writer,
                        cv_error *error);

#endif
