/* The flags that a run or a stage accepts, each bound to the field that it sets. */
#pragma once

#include "cli/request.h"

typedef struct cli_flag cli_flag;

/* Checks `text` and stores it in flag->target. */
typedef cv_status flag_setter(const cli_flag *flag, const char *text, cv_error *error);

struct cli_flag {
    char name[MAX_FLAG_LENGTH];
    const char *argument; /* NULL when it takes no value */
    const char *preset;
    const char *help;
    flag_setter *set;
    void *target;
    unsigned scope;
    bool repeats;
    const char *file_prefix; /* set on the flags that say how to read a second file */
    bool *given;             /* set when it is on the line; may be NULL */
    const char *text;        /* as typed; NULL until then */
};

enum {
    MAX_FLAGS = 128 /* a matrix option brings every reading flag */
};

typedef struct {
    cli_flag flags[MAX_FLAGS];
    int count;
} flag_list;

/* These also store each flag's default. */
void list_run_flags(cli_request *request, flag_list *list);
void list_stage_flags(stage_call *call, flag_list *list);

void add_prefixed(flag_list *list, const char *prefix, const char *name, cli_flag flag);
cli_flag *find_flag(flag_list *list, const char *name);
