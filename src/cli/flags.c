#include "cli/flags.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/reading_flags.h"
#include "cli/values.h"

static void add_flag(flag_list *list, cli_flag flag) {
    if (flag.preset)
        flag.set(&flag, flag.preset, &(cv_error){0});
    list->flags[list->count++] = flag;
}

void add_prefixed(flag_list *list, const char *prefix, const char *name, cli_flag flag) {
    snprintf(flag.name, sizeof flag.name, "%s%s", prefix, name);
    add_flag(list, flag);
}

void list_run_flags(cli_request *request, flag_list *list) {
    const cli_flag flags[] = {
        {"-o", "OUTPUT", NULL, "NAME.h5, .h5ad, .csv, .tsv, .mtx, - or DIR/", add_output,
         &request->outputs, .scope = FOR_CHAIN, .repeats = true},
        {"-o", "FILE.html", NULL, "the page to write", set_text, &request->page_path,
         .scope = FOR_REPORT},
        {"--table", "PATH", NULL, "what a text output holds, such as pca/rotation", set_text,
         &request->table, .scope = FOR_CHAIN},
        {"--provenance", "FILE", NULL, "default: the first OUTPUT.provenance.json", set_text,
         &request->provenance_path, .scope = FOR_CHAIN},
        {"--index-base", "0|1", "1", "of written indices and labels", set_choice,
         &request->index_base, .scope = FOR_CHAIN},
        {"--keep-matrix", .help = "also write the matrix that went into pca",
         .given = &request->keep_matrix, .scope = FOR_CHAIN},
        {"--device", "auto|cuda|cuda:N|cpu", "auto", "cuda never falls back to the CPU", set_device,
         &request->device, .scope = FOR_CHAIN | FOR_DIAGNOSTICS | FOR_VERIFY,
         .given = &request->device_is_given},
        {"--memory-limit", "SIZE", NULL, "cap on the device's working memory, such as 8G", set_size,
         &request->memory_limit, .scope = FOR_CHAIN | FOR_VERIFY},
        {"--seed", "N", "0", "of all random numbers", set_seed, &request->seed, .scope = FOR_CHAIN},
        {"--threads", "N", NULL, "default: every CPU this process may use", set_threads,
         &request->threads,
         .scope = FOR_CHAIN | FOR_DIAGNOSTICS | FOR_INFO | FOR_VERIFY | FOR_REPORT,
         .given = &request->threads_are_given},
        {"--mpi", .help = "the ranks of this MPI job share the work",
         .given = &request->wants_ranks, .scope = FOR_CHAIN},
        {"--json", .help = "print JSON", .given = &request->json,
         .scope = FOR_ALL & ~(FOR_CHAIN | FOR_REPORT)},
        {"--quiet", .help = "only warnings and errors on stderr", .given = &request->quiet,
         .scope = FOR_ALL},
        {"--help", .help = "show help; also -h", .given = &request->help, .scope = FOR_ALL},
        {"--version", .help = "show the version", .given = &request->version, .scope = FOR_ALL},
    };
    request->threads = omp_get_num_procs();
    request->input.flag_prefix = "--";
    list->count = 0;
    add_reading_flags(list, &request->input);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        add_flag(list, flags[i]);
}

static void add_stage_option(flag_list *list, stage_call *call, int position) {
    const cv_option *option = &call->stage->options[position];
    cv_value *value = &call->values[position];
    const struct {
        flag_setter *set;
        void *target;
    } bindings[] = {
        [CV_OPTION_FLAG] = {NULL, NULL},
        [CV_OPTION_COUNT] = {set_count, &value->count},
        [CV_OPTION_POSITIVE] = {set_positive, &value->number},
        [CV_OPTION_CHOICE] = {set_choice, &value->choice},
        [CV_OPTION_MATRIX] = {set_text, &value->path},
        [CV_OPTION_WHOLE] = {set_whole, &value->count},
        [CV_OPTION_NUMBER] = {set_number, &value->number},
        [CV_OPTION_TEXT] = {set_text, &value->text},
        [CV_OPTION_OPERAND] = {set_operand, value},
        [CV_OPTION_ENTRIES] = {set_entries, value},
        [CV_OPTION_RESULT] = {set_text, &value->path},
    };
    add_prefixed(list, "", option->name,
                 (cli_flag){.argument = option->argument,
                            .preset = option->preset,
                            .help = option->help,
                            .set = bindings[option->kind].set,
                            .target = bindings[option->kind].target,
                            .scope = FOR_CHAIN,
                            .given = &value->given});
    if (option->kind == CV_OPTION_MATRIX || option->kind == CV_OPTION_OPERAND) {
        const char *suffix = strstr(option->name, "-file");
        int stem = (int)(suffix ? (size_t)(suffix - option->name) : strlen(option->name));
        snprintf(call->flag_prefixes[position], MAX_FLAG_LENGTH, "%.*s-", stem, option->name);
        call->files[position].flag_prefix = call->flag_prefixes[position];
        int first = list->count;
        add_reading_flags(list, &call->files[position]);
        for (int i = first; i < list->count; i++)
            list->flags[i].file_prefix = call->flag_prefixes[position];
    }
}

void list_stage_flags(stage_call *call, flag_list *list) {
    list->count = 0;
    for (int i = 0; call->stage->options[i].name; i++)
        add_stage_option(list, call, i);
    if (call->stage->outputs)
        add_flag(list, (cli_flag){"--name", "GROUP", call->stage->name, "the group of its results",
                                  set_group, &call->group, .scope = FOR_CHAIN});
}

cli_flag *find_flag(flag_list *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->flags[i].name, name) == 0)
            return &list->flags[i];
    return NULL;
}
