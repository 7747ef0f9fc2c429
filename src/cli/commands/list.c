/* The list of commands. */
#include "cli/command_line.h"

extern const cli_command diagnostics_command, info_command, provenance_command, verify_command,
    report_command;

const cli_command *const all_commands[] = {
    &diagnostics_command, &info_command,   &provenance_command,
    &verify_command,      &report_command, NULL,
};
