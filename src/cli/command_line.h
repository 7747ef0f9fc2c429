/* A parsed command line, and the commands that it can name besides a chain. */
#pragma once

#include "cli/words.h"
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

/* Its text points into argv, or into the request's arena. */
typedef struct {
    cv_request *request;               /* a command takes its file and settings from here too */
    const struct cli_command *command; /* NULL for a chain */
    const char *page_path;             /* -o NAME.html */
    const char *page_genes;            /* --genes of the report command */
    bool quiet;
    bool json;
    bool help;
    bool version;

    /* For a recipe, which turns into a chain once it is parsed. */
    void *recipe; /* what its own flags set */
    word_list operands;
    word_list warnings; /* these two wait until it is known whether this rank prints */
    const char *note;
    bool is_dry_run;
} command_line;

struct flag_list;

typedef struct cli_command {
    const char *name;
    const char *operand; /* as help shows it; NULL when it takes no file */
    const char *summary;
    const char *description;
    unsigned scope;
    cv_status (*run)(const command_line *line, cv_error *error);
    /* A recipe has these in place of `run`. They fail through the request's arena. `expand` gives
     * the stages with their inputs and options, but none of the flags of the whole run. */
    void (*list_flags)(command_line *line, struct flag_list *list);
    word_list (*expand)(command_line *line);
} cli_command;

/* In the order of the help, up to NULL. */
extern const cli_command *const all_commands[];

cv_status run_chain(const command_line *line, cv_error *error);

/* help.c: on the line's command or last stage, or with neither on the program. */
void print_help(const command_line *line, cv_error *error);
