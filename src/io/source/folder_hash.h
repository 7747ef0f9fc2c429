/* The checksum of a Zarr store: the XXH3-64 of a list that has, for each file in the order of
 * folder.h, its path, a zero byte and its own XXH3-64 in little-endian bytes. */
#pragma once

#include "io/source/file_hash.h"

/* As cv_hash_file. */
uint64_t cv_hash_folder(const cv_source *source, int threads, const atomic_bool *abandoned);
