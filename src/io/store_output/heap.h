/* Writes many strings of variable length at once. The library puts each into the file's global heap
 * on its own, which takes 0.15 to 0.3 s for a million barcodes. This lays out whole collections of
 * that heap, and gives the library only their bytes and the references to them. */
#pragma once

#include "io/store/driver.h"

/* Whether it is worth it, and possible. */
bool cv_heap_takes_texts(hid_t type, const void *elements, int64_t count);

/* Fills rows of a dataset that has one axis. */
bool cv_heap_write_texts(cv_tree *file, hid_t dataset, int64_t first, int64_t count,
                         const char *const *texts);
