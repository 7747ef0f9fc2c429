#include "cli/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_THREADS = 1024
};

static cv_status refuse(const cli_flag *flag, const char *text, const char *wanted,
                        cv_error *error) {
    return cv_fail(error, CV_USAGE, "%s is '%s'; use %s", flag->name, text, wanted);
}

/* strtod alone would also take blanks, hexadecimal, "inf" and "nan". */
static size_t decimal_length(const char *text) {
    return strspn(text, "0123456789.eE+-");
}

/* R passes 100000 as 1e+05. A long double holds every 64-bit integer. */
static cv_status read_whole(const cli_flag *flag, const char *text, int64_t least, int64_t most,
                            int64_t *whole, cv_error *error) {
    char *end = NULL;
    long double number = strtold(text, &end);
    if (end == text || *end || text[decimal_length(text)] || number != floorl(number) ||
        number < least || number > most)
        return cv_fail(error, CV_USAGE,
                       "%s is '%s'; use a whole number from %" PRId64 " to %" PRId64, flag->name,
                       text, least, most);
    *whole = (int64_t)number;
    return CV_OK;
}

cv_status set_count(const cli_flag *flag, const char *text, cv_error *error) {
    return read_whole(flag, text, 1, CV_MAX_DIMENSION, flag->target, error);
}

cv_status set_whole(const cli_flag *flag, const char *text, cv_error *error) {
    return read_whole(flag, text, 0, CV_MAX_DIMENSION, flag->target, error);
}

cv_status set_seed(const cli_flag *flag, const char *text, cv_error *error) {
    return read_whole(flag, text, 0, INT64_MAX, flag->target, error);
}

cv_status set_threads(const cli_flag *flag, const char *text, cv_error *error) {
    int64_t threads = 1;
    read_whole(flag, text, 1, MAX_THREADS, &threads, error);
    *(int *)flag->target = (int)threads;
    return error->status;
}

/* NaN unless the whole text is a decimal number. */
static double read_number(const char *text) {
    char *end = NULL;
    double number = strtod(text, &end);
    return end == text || *end || text[decimal_length(text)] ? NAN : number;
}

cv_status set_number(const cli_flag *flag, const char *text, cv_error *error) {
    double number = read_number(text);
    if (!isfinite(number))
        return refuse(flag, text, "a finite number", error);
    *(double *)flag->target = number;
    return CV_OK;
}

cv_status set_positive(const cli_flag *flag, const char *text, cv_error *error) {
    double number = read_number(text);
    if (!isfinite(number) || number <= 0)
        return refuse(flag, text, "a finite number above 0", error);
    *(double *)flag->target = number;
    return CV_OK;
}

cv_status set_size(const cli_flag *flag, const char *text, cv_error *error) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(text, &end);
    bool decimal = end == text + decimal_length(text);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if (!decimal || (*end && strcasecmp(end, "B") != 0) || bytes < 1 || bytes >= 0x1p63)
        return refuse(flag, text, "a number of bytes, or a size such as 512M or 8G", error);
    *(int64_t *)flag->target = (int64_t)bytes;
    return CV_OK;
}

const char *find_choice(const char *choices, int position, int *length) {
    for (; position > 0; position--) {
        choices = strchr(choices, '|');
        if (!choices++)
            return NULL;
    }
    *length = (int)strcspn(choices, "|");
    return choices;
}

cv_status set_choice(const cli_flag *flag, const char *text, cv_error *error) {
    const char *choice = NULL;
    int length = 0;
    for (int i = 0; (choice = find_choice(flag->argument, i, &length)); i++) {
        if (strncmp(text, choice, length) == 0 && !text[length]) {
            *(int *)flag->target = i;
            return CV_OK;
        }
    }
    return cv_fail(error, CV_USAGE, "%s is '%s'; use one of %s", flag->name, text, flag->argument);
}

cv_status set_device(const cli_flag *flag, const char *text, cv_error *error) {
    device_choice *device = flag->target;
    int64_t ordinal = 0;
    if (strcmp(text, "auto") == 0)
        device->kind = DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        device->kind = DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0 ||
             (strncmp(text, "cuda:", 5) == 0 &&
              read_whole(flag, text + 5, 0, INT32_MAX, &ordinal, &(cv_error){0}) == CV_OK))
        device->kind = DEVICE_CUDA;
    else
        return refuse(flag, text, "auto, cpu, cuda, or cuda:N with N counted from 0", error);
    device->ordinal = (int)ordinal;
    device->has_ordinal = strchr(text, ':');
    return CV_OK;
}

cv_status set_text(const cli_flag *flag, const char *text, cv_error *error) {
    if (!*text)
        return cv_fail(error, CV_USAGE, "%s is empty; give it a %s", flag->name, flag->argument);
    *(const char **)flag->target = text;
    return CV_OK;
}

cv_status set_operand(const cli_flag *flag, const char *text, cv_error *error) {
    cv_value *value = flag->target;
    cli_flag part = *flag;
    /* R passes these for a number that went wrong. */
    bool is_lost = strcasecmp(text, "nan") == 0 || strcmp(text, "NA") == 0 ||
                   strcasecmp(text + (*text == '-'), "inf") == 0;
    bool is_number = is_lost || !isnan(read_number(text));
    part.target = is_number ? (void *)&value->number : (void *)&value->path;
    return is_number ? set_number(&part, text, error) : set_text(&part, text, error);
}

cv_status set_entries(const cli_flag *flag, const char *text, cv_error *error) {
    cv_value *value = flag->target;
    if (!text[*text == '@'])
        return refuse(flag, text, "ranges such as 1-100,205, or @FILE for a file of names", error);
    value->text = text;
    value->path = *text == '@' ? text + 1 : NULL;
    return CV_OK;
}

cv_status set_group(const cli_flag *flag, const char *text, cv_error *error) {
    bool plain = isalnum((unsigned char)*text);
    for (const char *c = text; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("_-.", *c));
    if (!plain)
        return refuse(flag, text, "a letter or digit, then letters, digits, '_', '-' or '.'",
                      error);
    if (cv_result_reserves(text))
        return refuse(flag, text, "a name that result files do not reserve", error);
    return set_text(flag, text, error);
}
