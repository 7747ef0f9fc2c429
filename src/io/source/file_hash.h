/* The XXH3-64 of a whole file, worked out by many threads. */
#pragma once

#include <stdatomic.h>

#include "io/source/source.h"

/* The value is meaningless after a failure, or once another thread has set `abandoned`. */
uint64_t cv_hash_file(const cv_source *source, int threads, const atomic_bool *abandoned);
