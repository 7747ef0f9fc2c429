#include "io/write.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/format.h"

static bool ends_with(const char *path, const char *ending, const char *suffix) {
    char pattern[32];
    snprintf(pattern, sizeof pattern, "*%s%s", ending, suffix);
    return fnmatch(pattern, path, FNM_CASEFOLD) == 0;
}

/* Lists the endings of files, with those that may be compressed last. */
static cv_status refuse_ending(const char *path, cv_error *error) {
    static const char *const numbers[] = {"three", "four", "five", "six", "seven", "eight", "nine"};
    char list[512] = "";
    const char *last = NULL;
    int compressed = 0;
    for (int gzip = 0; gzip < 2; gzip++)
        for (const cv_format *const *format = cv_formats; *format; format++) {
            if (!(*format)->ending || (*format)->holds == CV_ALL_TABLES ||
                (*format)->may_gzip != gzip)
                continue;
            if (last)
                snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                         last);
            last = (*format)->ending;
            compressed += gzip;
        }
    return cv_fail(error, CV_USAGE,
                   "-o is '%s'; use a name that ends in %s or %s (the last %s also with .gz), in / "
                   "for a folder, or - for standard output",
                   path, list, last,
                   compressed >= 3 && compressed <= 9 ? numbers[compressed - 3] : "ones");
}

cv_status cv_name_output(const char *path, cv_named_output *output, cv_error *error) {
    const bool is_stdout = strcmp(path, "-") == 0;
    for (const cv_format *const *format = cv_formats; *format; format++) {
        const char *ending = (*format)->ending;
        const bool gzip = (*format)->may_gzip && ends_with(path, ending, ".gz");
        if (ending && (gzip || ends_with(is_stdout ? ".tsv" : path, ending, ""))) {
            *output = (cv_named_output){path, *format, (*format)->holds, gzip, is_stdout};
            return CV_OK;
        }
    }
    return refuse_ending(path, error);
}

cv_status cv_write_output(const cv_named_output *output, const cv_dataset *dataset,
                          const char *table, cv_destination destination, cv_error *error) {
    if (output->holds == CV_WHOLE_DATASET)
        return output->format->write_dataset(dataset, destination, error);
    const cv_table_list list = cv_list_tables(dataset, error);
    const cv_output_table *found = cv_find_table(&list, table, destination.name, error);
    if (found)
        output->format->write_table(found, &(cv_text_writer){destination, output->gzip, error});
    free(list.tables);
    return error->status;
}

cv_status cv_write_all_tables(const cv_named_output *output, const cv_dataset *dataset,
                              cv_file_opener *open_file, void *folder, cv_error *error) {
    const cv_format *format = output->format->table_format;
    const cv_table_list list = cv_list_tables(dataset, error);
    for (int i = 0; i < list.count && !error->status; i++) {
        char name[2 * CV_MAX_TABLE_NAME];
        snprintf(name, sizeof name, "%s%s", list.tables[i].name, format->ending);
        for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
            *slash = '_';
        cv_text_writer writer = {.error = error};
        if (open_file(folder, name, &writer.destination, error) == CV_OK)
            format->write_table(&list.tables[i], &writer);
    }
    free(list.tables);
    return error->status;
}
