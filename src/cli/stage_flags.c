/* The flags of a stage, made from its description. */
#include "cli/flags.h"

static cv_status set_option(const cli_flag *flag, const char *text, cv_error *error) {
    return cv_set_option(flag->target, flag->name, text, error);
}

static cv_status set_group(const cli_flag *flag, const char *text, cv_error *error) {
    return cv_set_group(flag->target, text, error);
}

static cv_status set_use(const cli_flag *flag, const char *text, cv_error *error) {
    return cv_set_use(flag->target, text, error);
}

cv_status add_stage_with_flags(cv_request *request, const cv_stage *stage, flag_list *list,
                               cv_error *error) {
    list->count = 0;
    if (cv_add_stage(request, stage, error))
        return error->status;
    for (int i = 0; stage->options[i].name; i++) {
        const cv_option *option = &stage->options[i];
        add_flag(list, "", option->name,
                 (cli_flag){"", option->argument, option->preset, option->help, set_option, request,
                            .scope = FOR_CHAIN, .repeats = option->kind == CV_OPTION_TEXTS});
        if (!cv_takes_matrix(option))
            continue;
        cv_read_options *file = cv_reading_options(request, i);
        const int first = list->count;
        add_reading_flags(list, file);
        for (int added = first; added < list->count; added++)
            list->flags[added].file_prefix = file->flag_prefix;
    }
    if (stage->outputs)
        add_flag(list, "", "--name",
                 (cli_flag){"", "GROUP", stage->name, "the group of its results", set_group,
                            request, .scope = FOR_CHAIN});
    add_flag(list, "", "--use",
             (cli_flag){"", "KEY", NULL, "first make counts, expression or this the matrix",
                        set_use, request, .scope = FOR_CHAIN});
    return CV_OK;
}
