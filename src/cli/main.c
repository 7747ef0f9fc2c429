/* The cudaverse executable: turns argv into a request, and the engine's events into messages. */
#include <omp.h>
#include <stdio.h>

#include "cli/command_line.h"
#include "cli/log.h"
#include "cli/messages.h"
#include "cli/mpi/job.h"
#include "cli/parser.h"
#include "cli/process.h"
#include "cli/signals.h"

static void carry_out(const command_line *line, cv_error *error) {
    if (line->quiet && least_printed < WARNINGS)
        least_printed = WARNINGS;
    line->request->events = log_events(line->quiet);
    omp_set_num_threads(line->request->threads);
    if (line->version)
        puts("cudaverse " CV_VERSION);
    else if (line->help)
        print_help(line, error);
    else if (line->command)
        line->command->run(line, error);
    else
        run_chain(line, error);
}

int main(CV_UNUSED int argc, char **argv) {
    prepare_process();
    cv_request request;
    command_line line = {.request = &request};
    cv_error error = {0};
    if (cv_request_init(&request, &error) == CV_OK)
        parse_command_line(argv, &line, &error);
    if (join_ranks(argv, &line, &error) == CV_OK)
        carry_out(&line, &error);
    cv_request_free(&request);
    if (!CV_FULL_TEARDOWN)
        end_process(&error);
    leave_job(&error);
    return report_outcome(&error);
}
