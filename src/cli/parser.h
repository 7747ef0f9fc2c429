/* The grammar: COMMAND [FILE], or STAGE INPUT [then STAGE]..., with flags in between. */
#pragma once

#include "cli/command_line.h"

/* Fills the line and its initialised request from argv, and plans a chain. Looks at no file. With
 * --help or --version, it stops there and checks nothing further. */
cv_status parse_command_line(char **words, command_line *line, cv_error *error);
