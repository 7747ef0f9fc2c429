#include "cli/flags.h"

#include <stdio.h>

void add_flag(flag_list *list, const char *prefix, const char *name, cli_flag flag) {
    snprintf(flag.name, sizeof flag.name, "%s%s", prefix, name);
    list->flags[list->count++] = flag;
}

cli_flag *find_flag(flag_list *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->flags[i].name, name) == 0)
            return &list->flags[i];
    return NULL;
}

cv_value parse_as(cv_option_kind kind, const cli_flag *flag, const char *text, cv_error *error) {
    cv_value value = {0};
    cv_parse_value(&(cv_option){flag->name, kind, .argument = flag->argument}, text, &value, error);
    return value;
}

cv_status set_text(const cli_flag *flag, const char *text, cv_error *error) {
    *(const char **)flag->target = parse_as(CV_OPTION_TEXT, flag, text, error).text;
    return error->status;
}
