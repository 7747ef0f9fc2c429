/* A parsed command line, and the commands that it can name besides a chain. */
#pragma once

#include "cudaverse.h"

/* Which commands a flag serves. */
enum {
    FOR_CHAIN = 1,
    FOR_DIAGNOSTICS = 2,
    FOR_INFO = 4,
    FOR_PROVENANCE = 8,
    FOR_VERIFY = 16,
    FOR_REPORT = 32,
    FOR_ALL = 63,
};

/* Its text points into argv. */
typedef struct {
    cv_request *request;               /* a command takes its file and settings from here too */
    const struct cli_command *command; /* NULL for a chain */
    const char *page_path;             /* report's -o */
    bool quiet;
    bool json;
    bool help;
    bool version;
} command_line;

typedef struct cli_command {
    const char *name;
    const char *operand; /* as help shows it; NULL when it takes no file */
    const char *summary;
    const char *description;
    unsigned scope;
    cv_status (*run)(const command_line *line, cv_error *error);
} cli_command;

/* In the order of the help, up to NULL. */
extern const cli_command *const all_commands[];

cv_status run_chain(const command_line *line, cv_error *error);

/* help.c: on the line's command or last stage, or with neither on the program. */
void print_help(const command_line *line, cv_error *error);
