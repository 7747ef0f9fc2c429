#include <jansson.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/mpi/team.h"
#include "cli/process.h"
#include "cli/ranks.h"

static void carry_out(const cli_request *request, cv_error *error) {
    silence_notes(request->quiet);
    omp_set_num_threads(request->threads);
    if (request->version)
        puts("cudaverse " CV_VERSION);
    else if (request->help)
        print_help(request);
    else if (request->command)
        request->command->run(request, error);
    else
        run_chain(request, error);
}

int main(int argc, char **argv) {
    prepare_process();
    json_set_alloc_funcs(allocate_zeroed, free);
    cli_request request;
    cv_error error = {0};
    parse_request(argc, argv, &request, &error);
    if (join_ranks(&request, &error) == CV_OK)
        carry_out(&request, &error);
    free_request(&request);
    if (!CV_FULL_TEARDOWN)
        end_process(&error);
    leave_team(&error);
    return report_outcome(&error);
}
