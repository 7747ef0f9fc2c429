/* Strict readers for the values of flags. Each comment names the type of the target. */
#pragma once

#include "cli/flags.h"

flag_setter set_count;    /* int64_t */
flag_setter set_whole;    /* int64_t */
flag_setter set_number;   /* double */
flag_setter set_operand;  /* cv_value */
flag_setter set_entries;  /* cv_value */
flag_setter set_seed;     /* int64_t */
flag_setter set_threads;  /* int */
flag_setter set_positive; /* double */
flag_setter set_size;     /* int64_t */
flag_setter set_choice;   /* int */
flag_setter set_device;   /* device_choice */
flag_setter set_text;     /* const char * */
flag_setter set_group;    /* const char * */

/* Choice `position` of "a|b|c", as a start and a length; NULL past the last. */
const char *find_choice(const char *choices, int position, int *length);
