/* The flags that say how to read one file. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/flags.h"

static cv_status set_orientation(const cli_flag *flag, cv_orientation wanted, cv_error *error) {
    cv_orientation *orientation = flag->target;
    if (*orientation != CV_ORIENTATION_UNSTATED && *orientation != wanted)
        return cv_fail(error, CV_USAGE, "%s follows its opposite; keep one of the two", flag->name);
    *orientation = wanted;
    return CV_OK;
}

static cv_status set_transposed(const cli_flag *flag, CV_UNUSED const char *text, cv_error *error) {
    return set_orientation(flag, CV_ORIENTATION_TRANSPOSED, error);
}

static cv_status set_as_stored(const cli_flag *flag, CV_UNUSED const char *text, cv_error *error) {
    return set_orientation(flag, CV_ORIENTATION_AS_STORED, error);
}

static bool is_first_choice(const cli_flag *flag, const char *text, cv_error *error) {
    return parse_as(CV_OPTION_CHOICE, flag, text, error).choice == 0;
}

static cv_status set_decimal(const cli_flag *flag, const char *text, cv_error *error) {
    *(char *)flag->target = is_first_choice(flag, text, error) ? '.' : ',';
    return error->status;
}

static cv_status set_header(const cli_flag *flag, const char *text, cv_error *error) {
    *(cv_header *)flag->target = is_first_choice(flag, text, error) ? CV_HEADER_YES : CV_HEADER_NO;
    return error->status;
}

static cv_status set_id_column(const cli_flag *flag, const char *text, cv_error *error) {
    if (strcmp(text, "none") == 0)
        *(int64_t *)flag->target = CV_ID_COLUMN_NONE;
    else if (cv_parse_whole(flag->name, text, 1, CV_MAX_DIMENSION, flag->target, &(cv_error){0}))
        cv_fail(error, CV_USAGE, "%s is '%s'; use a column's number, counted from 1, or none",
                flag->name, text);
    return error->status;
}

/* Returns 0 unless digits stand at `*at`. */
static int64_t take_column_number(char **at) {
    return isdigit((unsigned char)**at) ? strtoll(*at, at, 10) : 0;
}

static cv_status set_skipped_columns(const cli_flag *flag, const char *text, cv_error *error) {
    cv_column_ranges *list = flag->target;
    char *at = (char *)text;
    int64_t last = 0;
    for (list->count = 0; list->count < CV_MAX_COLUMN_RANGES; at++) {
        const int64_t before = last;
        const int64_t first = last = take_column_number(&at);
        if (*at == '-') {
            at++;
            last = take_column_number(&at);
        }
        if (first <= before || last < first || (*at && *at != ','))
            break;
        list->ranges[list->count].begin = first - 1;
        list->ranges[list->count++].end = last;
        if (!*at)
            return CV_OK;
    }
    return cv_fail(error, CV_USAGE,
                   "%s is '%s'; use up to %d ascending numbers or ranges from 1, such as 2-6,9",
                   flag->name, text, CV_MAX_COLUMN_RANGES);
}

void add_reading_flags(flag_list *list, cv_read_options *file) {
    const unsigned scope = FOR_CHAIN | FOR_INFO;
    const cli_flag flags[] = {
        {"dataset", "PATH", NULL, "which matrix of HDF5, Zarr or a 10x folder", set_text,
         &file->dataset, .scope = scope},
        {"transpose", NULL, NULL, "the file has observations in columns", set_transposed,
         &file->orientation, .scope = scope},
        {"no-transpose", NULL, NULL, "the file has observations in rows", set_as_stored,
         &file->orientation, .scope = scope},
        {"header", "yes|no", NULL, "whether a table starts with column names", set_header,
         &file->header, .scope = scope},
        {"id-column", "N|none", NULL, "the column of a table that names its rows", set_id_column,
         &file->id_column, .scope = scope},
        {"skip-columns", "LIST", NULL, "columns of a table to leave out, such as 2-6,9",
         set_skipped_columns, &file->skipped_columns, .scope = scope},
        {"decimal", "point|comma", NULL, "a table's decimal mark", set_decimal, &file->decimal_mark,
         .scope = scope},
        {"row-names", "FILE", NULL, "names for the file's rows, one a line", set_text,
         &file->row_names, .scope = scope},
        {"column-names", "FILE", NULL, "names for its columns, one a line", set_text,
         &file->column_names, .scope = scope},
        {"feature-type", "NAME|all", NULL, "of 10x input; default: Gene Expression", set_text,
         &file->feature_type, .scope = scope},
    };
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        add_flag(list, file->flag_prefix, flags[i].name, flags[i]);
}
