#include "cli/commands.h"

#include <string.h>

const cli_command *const all_commands[] = {
    &diagnostics_command, &info_command,   &provenance_command,
    &verify_command,      &report_command, NULL,
};

const cv_stage *find_stage(const char *name) {
    const cv_stage *const *stage = all_stages;
    while (*stage && strcmp((*stage)->name, name) != 0)
        stage++;
    return *stage;
}

const cli_command *find_command(const char *name) {
    const cli_command *const *command = all_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
