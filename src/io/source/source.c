#include "io/source/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* A smaller allocation is attempted without first looking up the memory limit. */
static const double worth_checking = 64e6;

static _Thread_local const char *volatile reading_mark;

enum {
    PIPE_SIZE = 1 << 20
};

static cv_status open_zarr(cv_source *source) {
    cv_folder folder;
    cv_list_folder(source->options->path, &folder, source->error);
    source->is_zarr = true;
    source->files = folder.files.names;
    source->bytes = folder.bytes;
    source->modified = folder.modified;
    return source->error->status;
}

cv_status cv_source_open(const cv_read_options *options, cv_source *source, cv_error *error) {
    const int descriptor = strcmp(options->path, "-") == 0
                               ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(options->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    *source = (cv_source){.options = options, .descriptor = descriptor, .error = error};
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts))
        return cv_refuse(source, "cannot be opened (%s); check the path and its permissions",
                         strerror(errno));
    if (S_ISDIR(facts.st_mode))
        return cv_is_zarr(options->path) ? open_zarr(source)
                                         : cv_refuse(source, "is a folder; name a file");
    if (isatty(descriptor))
        return cv_refuse(source, "is a terminal; pipe the data in, or name a file");
    source->modified = facts.st_mtim;
    /* A shell may pass on a file of which it has read a part; the rest is then read as a pipe. */
    source->is_pipe = !S_ISREG(facts.st_mode) || lseek(descriptor, 0, SEEK_CUR) != 0;
    if (source->is_pipe)
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* fewer reads; a refusal does no harm */
    else if (facts.st_size == 0)
        return cv_refuse(source, "is empty; check the step that wrote it");
    else
        source->bytes = facts.st_size;
    return CV_OK;
}

static cv_status refuse_changed(const cv_source *source) {
    return cv_refuse(source, "changed while it was being read; let its writer finish, and run "
                             "the command again");
}

cv_status cv_source_open_member(const cv_source *store, const char *name, cv_source *member) {
    char path[PATH_MAX];
    struct stat facts;
    snprintf(path, sizeof path, "%s/%s", store->options->path, name);
    *member = (cv_source){.options = store->options,
                          .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
                          .error = store->error};
    if (member->descriptor < 0 || fstat(member->descriptor, &facts))
        return cv_refuse(store, "%s cannot be opened (%s); check the store and its permissions",
                         name, strerror(errno));
    member->bytes = facts.st_size;
    return cv_is_later(facts.st_mtim, store->modified) ? refuse_changed(store) : CV_OK;
}

static const char *name_of(const cv_source *source) {
    return strcmp(source->options->path, "-") == 0 ? "standard input" : source->options->path;
}

bool cv_is_same_file(const char *path, const struct stat *wanted) {
    struct stat facts;
    return path &&
           (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &facts) : stat(path, &facts)) == 0 &&
           facts.st_dev == wanted->st_dev && facts.st_ino == wanted->st_ino;
}

bool cv_stat_input(const char *path, struct stat *facts) {
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, facts) : stat(path, facts)) != 0)
        return false;
    if (!S_ISDIR(facts->st_mode) || !cv_is_zarr(path))
        return true;
    cv_folder folder;
    const bool is_listed = !cv_list_folder(path, &folder, &(cv_error){0});
    facts->st_size = folder.bytes;
    facts->st_mtim = folder.modified;
    cv_names_free(&folder.files.names);
    return is_listed;
}

bool cv_is_regular_file(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

void cv_source_close(cv_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
    cv_names_free(&source->files);
}

cv_status cv_source_read(const cv_source *source, int64_t offset, int64_t size, void *buffer) {
    for (int64_t done = 0; done < size;) {
        ssize_t got = pread(source->descriptor, (char *)buffer + done, size - done, offset + done);
        if (got > 0)
            done += got;
        else if (got == 0)
            return cv_refuse(source,
                             "is cut short: it has no byte %" PRId64 "; copy or download it again",
                             offset + done);
        else if (errno != EINTR)
            return cv_refuse(source, "cannot be read at byte %" PRId64 " (%s); check its storage",
                             offset + done, strerror(errno));
    }
    return CV_OK;
}

cv_status cv_check_unchanged(const cv_source *source) {
    struct stat facts = {0};
    if (!source->is_zarr)
        fstat(source->descriptor, &facts);
    else
        cv_stat_input(source->options->path, &facts);
    const bool is_same = facts.st_size == source->bytes &&
                         facts.st_mtim.tv_sec == source->modified.tv_sec &&
                         facts.st_mtim.tv_nsec == source->modified.tv_nsec;
    return is_same ? CV_OK : refuse_changed(source);
}

cv_status cv_refuse(const cv_source *source, const char *format, ...) {
    char sentence[sizeof source->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    return cv_fail(source->error, CV_BAD_INPUT, "%s: %s", name_of(source), sentence);
}

cv_status cv_check_flags(const cv_source *source, const char *kind, unsigned taken) {
    const cv_read_options *options = source->options;
    const struct {
        bool given;
        unsigned group;
        const char *name;
        const char *purpose;
    } flags[] = {
        {options->dataset != NULL, CV_FLAG_DATASET, "dataset", "HDF5 files and 10x folders"},
        {options->header != CV_HEADER_UNSTATED, CV_FLAGS_OF_TABLES, "header", "tables"},
        {options->id_column != CV_ID_COLUMN_UNSTATED, CV_FLAGS_OF_TABLES, "id-column", "tables"},
        {options->skipped_columns.count != 0, CV_FLAGS_OF_TABLES, "skip-columns", "tables"},
        {options->decimal_mark != 0, CV_FLAGS_OF_TABLES, "decimal", "tables"},
        {options->feature_type != NULL, CV_FLAG_FEATURE_TYPE, "feature-type",
         "10x folders and .h5 files"},
    };
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (flags[i].given && !(flags[i].group & taken))
            return cv_refuse(source, "is %s; leave out %s%s, which is for %s", kind,
                             options->flag_prefix, flags[i].name, flags[i].purpose);
    return CV_OK;
}

cv_status cv_check_shape(const cv_source *source, const char *what, int64_t rows, int64_t columns) {
    if (rows < 1 || columns < 1 || rows > CV_MAX_DIMENSION || columns > CV_MAX_DIMENSION)
        return cv_refuse(source,
                         "%s is %" PRId64 " x %" PRId64 "; give a matrix with 1 to %" PRId64
                         " rows and columns",
                         what, rows, columns, CV_MAX_DIMENSION);
    return CV_OK;
}

cv_status cv_check_given_names(const cv_source *source, int side, int64_t given, int64_t wanted) {
    const cv_read_options *options = source->options;
    const char *word = side ? "column" : "row";
    if (given == wanted)
        return CV_OK;
    return cv_refuse(source,
                     "has %" PRId64 " %ss as stored, but %s%s-names %s has %" PRId64
                     " names; give one for each, on a line of its own and without a header line",
                     wanted, word, options->flag_prefix, word,
                     side ? options->column_names : options->row_names, given);
}

cv_status cv_check_room(const cv_source *source, const char *what, double bytes) {
    if (bytes < worth_checking)
        return CV_OK;
    const cv_ceiling lowest = cv_memory_ceiling();
    if (bytes <= lowest.bytes)
        return CV_OK;
    const char *other_forms =
        source->options->most_bytes > 0
            ? ", or save it in a form that is read in blocks: .h5ad with a CSR or dense X, 10x "
              ".h5, .npy in C order, "
              "or HDF5 with observations in rows (uncompressed, or gzip or LZF in small chunks)"
            : "";
    return cv_fail(source->error, CV_NO_MEMORY,
                   "%s: %s needs %.3g GB of memory, but %s %.3g GB; check the file, or use a "
                   "machine or a job with more%s",
                   name_of(source), what, bytes / 1e9, lowest.origin, lowest.bytes / 1e9,
                   other_forms);
}

void cv_note(cv_input *input, const char *format, ...) {
    size_t used = strlen(input->note);
    if (used && used + 2 < sizeof input->note)
        used += snprintf(input->note + used, sizeof input->note - used, "; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(input->note + used, sizeof input->note - used, format, arguments);
    va_end(arguments);
}

void cv_merge_error(cv_error *shared, const cv_error *own) {
    if (own->status) {
#pragma omp critical(cv_merge_error)
        cv_fail(shared, own->status, "%s", own->message);
    }
}

char *cv_copy_text(const char *text, cv_error *error) {
    size_t size = strlen(text) + 1;
    char *copy = cv_host_alloc((int64_t)size, 1, error);
    return copy ? memcpy(copy, text, size) : NULL;
}

void cv_mark_reading(const char *path) {
    reading_mark = path;
}

const char *cv_file_being_read(void) {
    return reading_mark;
}
