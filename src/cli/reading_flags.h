/* The flags that say how to read one file, under that file's prefix. */
#pragma once

#include "cli/flags.h"

void add_reading_flags(flag_list *list, cv_read_options *file);
