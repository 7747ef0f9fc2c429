#include "io/store/reading_mark.h"

static _Thread_local const char *volatile mark;

void cv_mark_reading(const char *path) {
    mark = path;
}

const char *cv_file_being_read(void) {
    return mark;
}
