/* The stages and the other commands: the tables that drive dispatch and help. */
#pragma once

#include "cli/request.h"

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

typedef struct cli_command {
    const char *name;
    const char *operand; /* as help shows it; NULL when it takes no file */
    const char *summary;
    const char *description;
    unsigned scope;
    cv_status (*run)(const cli_request *request, cv_error *error);
} cli_command;

/* Both end with NULL. */
extern const cv_stage *const all_stages[];
extern const cli_command *const all_commands[];

extern const cli_command diagnostics_command;
extern const cli_command info_command;
extern const cli_command provenance_command;
extern const cli_command verify_command;
extern const cli_command report_command;

const cv_stage *find_stage(const char *name);
const cli_command *find_command(const char *name);

cv_status run_chain(const cli_request *request, cv_error *error);

/* Help on the request's command or last stage, or with neither on the program. */
void print_help(const cli_request *request);
