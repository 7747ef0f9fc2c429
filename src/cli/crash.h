/* HDF5 trusts parts of a file that cannot be checked first, and crashes on some damaged ones. This
 * turns such a crash into one error line that names the file, and exit status 1. */
#pragma once

/* Other crashes go on to the handlers that were there before. */
void catch_reading_crashes(void);
