/* The diagnostics command: what this machine can run. */
#include "cli/command_line.h"
#include "cli/output.h"

static cv_status run_diagnostics(const command_line *line, cv_error *error) {
    json_t *machine = cv_diagnose(line->request, error);
    if (machine)
        (line->json ? print_json : print_fields)(machine);
    json_decref(machine);
    return error->status;
}

const cli_command diagnostics_command = {
    .name = "diagnostics",
    .summary = "check the driver, the GPUs and the libraries",
    .description =
        "Starts CUDA, loads its libraries and tests the arithmetic of the GPU and the CPU.\n"
        "Prints what it found and what to do next. With --device cuda, the exit status\n"
        "is 3 unless the GPU is ready.",
    .scope = FOR_DIAGNOSTICS,
    .run = run_diagnostics,
};
