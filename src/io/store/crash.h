/* HDF5 trusts parts of a file that we cannot check first, and crashes on some damage to them. */
#pragma once

/* Until the second call, a crash of the calling thread ends the process as a bad input does, with
 * an error that names `path`. */
void cv_blame_crashes_on(const char *path);
void cv_stop_blaming_crashes(void);
