#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cv_status cv_source_open(const cv_read_options *options, cv_source *source, cv_error *error) {
    *source = (cv_source){.options = options, .descriptor = -1, .error = error};
    if (strcmp(options->path, "-") == 0)
        return cv_refuse(source, "standard input cannot be read; save it to a file and name that");
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
    source->descriptor = open(options->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (source->descriptor < 0 || fstat(source->descriptor, &facts))
        return cv_refuse(source, "cannot be opened (%s); check the path and its permissions",
                         strerror(errno));
    if (S_ISDIR(facts.st_mode))
        return cv_refuse(source,
                         "is a folder; name the matrix file in it (for 10x output, "
                         "matrix.mtx.gz with %stranspose)",
                         options->flag_prefix);
    if (!S_ISREG(facts.st_mode))
        return cv_refuse(source, "is a pipe or a device; save its content to a file and name that");
    if (facts.st_size == 0)
        return cv_refuse(source, "is empty; check the step that wrote it");
    source->bytes = facts.st_size;
    return CV_OK;
}

void cv_source_close(cv_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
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

cv_status cv_refuse(const cv_source *source, const char *format, ...) {
    char sentence[sizeof source->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    return cv_fail(source->error, CV_BAD_INPUT, "%s: %s", source->options->path, sentence);
}

cv_status cv_check_shape(const cv_source *source, const char *what, int64_t rows, int64_t columns) {
    if (rows < 1 || columns < 1 || rows > CV_MAX_DIMENSION || columns > CV_MAX_DIMENSION)
        return cv_refuse(source,
                         "%s is %" PRId64 " x %" PRId64 "; give a matrix with 1 to %" PRId64
                         " rows and columns",
                         what, rows, columns, CV_MAX_DIMENSION);
    return CV_OK;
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
