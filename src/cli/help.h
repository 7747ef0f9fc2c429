/* Help, written from the same tables that the parser reads. */
#pragma once

#include "cli/command_line.h"

/* On the line's command or last stage, or with neither on the program. */
void print_help(const command_line *line, cv_error *error);
