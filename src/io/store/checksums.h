/* Checksums of the objects in a store, as JSON: "datasets" for their values, and "layouts" for
 * their kinds, shapes and attributes. Both map paths without a leading slash to hexadecimal text.
 *
 * A dataset's checksum is a sum with one term for each element, so threads can take the elements
 * in any order. It does not depend on chunks, compression or the width of integers, all of which
 * anndata changes when it saves a file again. */
#pragma once

#include "base/json.h"
#include "io/store/objects.h"

/* The terms of `count` numbers in memory, of which the first is element `first` of its dataset. */
uint64_t cv_checksum_values(const void *values, cv_type type, int64_t first, int64_t count);

/* As a dataset of the names at these places would have it. `places` is NULL for the first ones. */
uint64_t cv_checksum_names(const cv_names *names, const int32_t *places, int64_t count);

/* The same in parts, as a dataset is written: whether its elements are numbers in this machine's
 * byte order, the terms of some such elements, and noting the sum of them all. The calling thread
 * does `work`, if that is set, before it joins the others. */
bool cv_has_terms(hid_t type);
uint64_t cv_sum_terms_during(hid_t type, const void *elements, int64_t first, int64_t count,
                             void (*work)(void *), void *argument);
static inline uint64_t cv_sum_terms(hid_t type, const void *elements, int64_t first,
                                    int64_t count) {
    return cv_sum_terms_during(type, elements, first, count, NULL, NULL);
}
void cv_put_dataset_checksum(json_t *checksums, const char *path, uint64_t sum);

/* These accept a dataset that has no checksum. */
void cv_share_dataset_checksum(json_t *checksums, const char *path, const char *target);
void cv_drop_dataset_checksum(json_t *checksums, const char *path);

/* Completes `checksums` for all that lies below `root`, which is "/" for the whole file. A dataset
 * that has a checksum already is not read, and one that cannot be read gets none. Unless `wanted`
 * is NULL, only those that have the same layout there are read. */
cv_status cv_tree_add_checksums(cv_tree *file, const char *root, const json_t *wanted,
                                json_t *checksums);

/* An empty set, which the caller releases. */
static inline json_t *cv_new_checksums(void) {
    return json_pack("{s:{}, s:{}}", "datasets", "layouts");
}

/* `kind` is "datasets" or "layouts". NULL if there is none. */
const json_t *cv_checksum_at(const json_t *checksums, const char *kind, const char *path);

/* Whether that checksum is there, and the same in both. */
static inline bool cv_same_checksum(const json_t *one, const json_t *other, const char *kind,
                                    const char *path) {
    return json_equal(cv_checksum_at(one, kind, path), cv_checksum_at(other, kind, path));
}
