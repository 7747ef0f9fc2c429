/* Which file a thread has the HDF5 library reading. The library crashes on some damaged files, and
 * a program's signal handler can then name the file. */
#pragma once

/* NULL clears the mark. The path must last until then. */
void cv_mark_reading(const char *path);

/* This thread's mark, or NULL. Safe in a signal handler. */
const char *cv_file_being_read(void);
