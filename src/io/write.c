#include "io/write.h"

#include <fnmatch.h>
#include <stdio.h>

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
        const bool is_zarr = (*format)->is_zarr;
        if (ending && (gzip || (is_zarr && ends_with(path, ending, "/")) ||
                       ends_with(is_stdout ? ".tsv" : path, ending, ""))) {
            *output = (cv_named_output){path, *format, (*format)->holds, gzip, is_stdout, is_zarr};
            return CV_OK;
        }
    }
    return refuse_ending(path, error);
}

cv_status cv_set_folder_format(cv_named_output *folder, const char *name, cv_error *error) {
    for (const cv_format *const *format = cv_formats; *format; format++)
        if ((*format)->folder_format && strcmp((*format)->folder_format, name) == 0) {
            folder->format = *format;
            folder->holds = (*format)->holds;
            return CV_OK;
        }
    return cv_fail(error, CV_USAGE, "--format is '%s'; use tsv or 10x", name);
}

cv_status cv_check_holds_frame(const cv_named_output *output, const char *table, cv_error *error) {
    if (!output->format->only_numbers)
        return CV_OK;
    return cv_fail(error, CV_USAGE,
                   "%s can hold only numbers, and the table %s has annotations of any type; write "
                   "it to NAME.tsv or NAME.csv, or give --table another one",
                   output->path, table + (*table == '_'));
}

cv_status cv_check_holds_sparse(const cv_named_output *output, const char *table, cv_error *error) {
    if (!output->format->only_dense)
        return CV_OK;
    return cv_fail(error, CV_USAGE,
                   "%s can hold only a dense array, and the table %s is sparse; write it to "
                   "NAME.mtx or NAME.h5, or give --table another one",
                   output->path, table);
}

static cv_status check_holds(const cv_named_output *output, const cv_output_table *table,
                             const char *name, cv_error *error) {
    const cv_matrix_part all = cv_all_of(&table->values, table->source);
    if (cv_has_typed_columns(table))
        return cv_check_holds_frame(output, name, error);
    return cv_part_is_sparse(&all) ? cv_check_holds_sparse(output, name, error) : CV_OK;
}

struct cv_h5ad *cv_begin_dataset(const cv_named_output *output, const cv_dataset *dataset,
                                 cv_destination destination, cv_error *error) {
    return output->format->begin_dataset(dataset, destination, error);
}

cv_status cv_finish_dataset(const cv_named_output *output, struct cv_h5ad *file, cv_error *error) {
    return output->format->finish_dataset(file, error);
}

cv_status cv_write_output(const cv_named_output *output, const cv_dataset *dataset,
                          const char *table, cv_destination destination, cv_error *error) {
    cv_arena arena = {.error = error};
    const cv_table_list list = cv_list_tables(dataset, &arena);
    const cv_output_table *found = cv_find_table(&list, table, destination.name, error);
    if (found && found->numbers && output->format->only_numbers)
        found = cv_find_table(&list, found->numbers, destination.name, error);
    if (found && !check_holds(output, found, table, error))
        output->format->write_table(found, &(cv_text_writer){destination, output->gzip, error});
    cv_arena_free(&arena);
    return error->status;
}

cv_status cv_write_folder(const cv_named_output *output, const cv_dataset *dataset,
                          cv_file_opener *open_file, void *folder, cv_error *error) {
    return output->format->write_folder(dataset, open_file, folder, error);
}
