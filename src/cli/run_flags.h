/* The flags that hold for a whole run or command, anywhere on the line. */
#pragma once

#include "cli/flags.h"

void list_run_flags(command_line *line, flag_list *list);
