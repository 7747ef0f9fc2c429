/* What an AnnData file that cudaverse wrote holds under uns/cudaverse, so that it can be read back
 * as a result. man/cudaverse-result.5 describes it. */
#pragma once

#include "base/alignment.h"
#include "io/store/checksums.h"

#define CV_RECORD "uns/cudaverse"
#define CV_RECORD_VERSION 1

/* The members that are written after the checksums are taken. */
#define CV_RECORD_CHECKSUMS "checksums"
#define CV_RECORD_PROVENANCE_CHECKSUM "provenance_checksum"

#define CV_OBS_INDEX "obs/_index"

/* Axes and sets of labels count from 1, and 0 stands for none. The first set is that of obs. */
enum {
    CV_AXIS_OF_OBS = 1,
    CV_AXIS_OF_VAR = 2,
    CV_OBS_LABELS = 1,
};

enum {
    CV_KINDS_OF_NAMES = 3
};

extern const char *const cv_kinds_of_names[CV_KINDS_OF_NAMES];
extern const char *const cv_type_names[CV_INT64 + 1];

/* The side whose entries lie along the first axis of the element at this path, or -1. */
int cv_side_at(const char *path);

/* Of a result's values, whatever form the file gives them. With `places`, of those `rows` only. */
uint64_t cv_checksum_result(const cv_array *array, const int32_t *places, int64_t rows);

/* As CV_RECORD_PROVENANCE_CHECKSUM holds it. */
const char *cv_checksum_provenance(const char *provenance, cv_arena *arena);

/* Removes those of the provenance and of the members above, which the list does not hold. */
void cv_drop_own_checksums(json_t *checksums);
