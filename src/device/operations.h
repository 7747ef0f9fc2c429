/* The table of whole-array operations that the CPU and CUDA both fill.
 *
 * Pointers are back-end memory unless named `host`. Arrays are row-major and contiguous, and
 * float64 unless a type comes with them. Operations may return before they are done; `download`
 * and `finish` wait. For given arguments, an operation gives the same bits every time. */
#pragma once

#include "base/random.h"
#include "device/algebra.h"
#include "device/arithmetic.h"
#include "device/backend.h"
#include "device/moments.h"
#include "device/selection.h"
#include "device/value_summary.h"
#include "methods/normalize/operations.h"
#include "methods/shared/lloyd/exact_sum.h"
#include "methods/shared/search/filter.h"

typedef struct cv_operations {
    bool shares_host_memory;
    void (*close)(cv_backend *backend);
    void *(*allocate)(cv_backend *backend, size_t bytes);
    void (*release)(cv_backend *backend, void *memory);
    int64_t (*free_bytes)(cv_backend *backend);
    void (*upload)(cv_backend *backend, void *to, const void *host, size_t bytes);
    /* An upload that need not wait for the work since the previous call of `turn_aside`. Work after
     * the next call waits for it. So blocks that take turns in two buffers arrive during work. */
    void (*upload_aside)(cv_backend *backend, void *to, const void *host, size_t bytes);
    void (*turn_aside)(cv_backend *backend);
    void (*download)(cv_backend *backend, void *host, const void *from, size_t bytes);
    void (*copy)(cv_backend *backend, void *to, const void *from, size_t bytes);
    void (*fill)(cv_backend *backend, void *to, int byte, size_t bytes);
    void (*finish)(cv_backend *backend);

    /* Matrices of either layout. */

    /* Adds the digest terms of `count` words of 4 or 8 bytes, counted from `first`, to *digest. */
    void (*digest)(cv_backend *backend, const void *words, int64_t first, int64_t count,
                   size_t size, uint64_t *digest);
    /* Merges the stored values into *survey. */
    void (*survey)(cv_backend *backend, const cv_matrix *matrix, cv_survey *survey);
    /* Lowers *position to that of the first stored value that is NaN or infinite. */
    void (*find_non_finite)(cv_backend *backend, const cv_matrix *matrix, uint64_t *position);
    void (*row_sums)(cv_backend *backend, const cv_matrix *matrix, double *sums);
    /* With `merges`, they are merged into those that are there. */
    void (*column_moments)(cv_backend *backend, const cv_matrix *matrix, cv_measure measure,
                           bool merges, cv_moments *moments);
    /* Writes one value for each stored one. */
    void (*normalize)(cv_backend *backend, const cv_matrix *matrix, cv_normalization how,
                      double *values);
    /* Fills dense `block` from the columns that start at `first_column`, standardizing the
     * implicit zeros too. */
    void (*expand)(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
                   cv_standardization how, const cv_matrix *block);
    /* Allocates the result. A sparse matrix must be a view of fewer than 2^31 entries. */
    void (*transpose)(cv_backend *backend, const cv_matrix *matrix, cv_matrix *transposed);
    /* out = (the standardized stored values) * basis - offset, where `basis` has `width` columns
     * and `offset`, if any, is one row. Equal rows give equal bits wherever they stand. */
    void (*project)(cv_backend *backend, const cv_matrix *matrix, cv_standardization how,
                    const double *basis, int64_t width, const double *offset, double *out);

    /* Writes one value for each stored one. */
    void (*operate)(cv_backend *backend, const cv_matrix *matrix, cv_operator kind,
                    const cv_matrix *operand, double *values);

    /* Choosing entries. A sparse result takes two calls: without `values`, the operation sets its
     * row offsets; with them and the column indices, it fills those. */

    void (*tally_rows)(cv_backend *backend, const cv_matrix *matrix, cv_row_tally tally);
    /* Adds to each column's count its values above 0 in the selection's rows. */
    void (*count_detected)(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                           int32_t *counts);
    void (*select)(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                   const cv_matrix *selected);
    /* cv_unite_row on every row. */
    void (*unite)(cv_backend *backend, const cv_matrix *first, const cv_matrix *second,
                  const cv_matrix *united);

    /* Dense algebra. A set of vectors has one in each row. */

    void (*multiply)(cv_backend *backend, const cv_product *product);
    /* The same where all three arrays really hold float32. */
    void (*multiply_single)(cv_backend *backend, const cv_product *product);
    /* Products of the columns, or of the rows, in the block's precision. Only the lower triangle
     * is meaningful; the rest is finite. */
    void (*gram)(cv_backend *backend, const cv_matrix *block, bool of_rows, double *gram);
    /* Copies the lower triangle over the upper. */
    void (*mirror)(cv_backend *backend, double *matrix, int64_t size);
    void (*add)(cv_backend *backend, double *total, const double *part, int64_t count);
    /* Adds uniform draws from (-amplitude, amplitude). */
    void (*add_noise)(cv_backend *backend, double *values, int64_t count, double amplitude,
                      uint64_t key);
    /* The `wanted` largest eigenpairs, descending, from a lower triangle, which it overwrites. */
    void (*eigen)(cv_backend *backend, double *matrix, int64_t size, int64_t wanted,
                  double *host_values, double *vectors);
    /* Householder QR: orthonormal even where the vectors were dependent. */
    void (*orthonormalize)(cv_backend *backend, double *vectors, int64_t count, int64_t length);
    /* `signs`, if set, gets the factor that each vector was multiplied by. */
    void (*fix_signs)(cv_backend *backend, double *vectors, int64_t count, int64_t length,
                      double *signs);
    /* A backward stable SVD of a float64 matrix with no more rows than columns, which it
     * overwrites. Both sets of vectors, one for each row, may be NULL together. */
    void (*decompose)(cv_backend *backend, const cv_matrix *wide, double *host_values,
                      double *short_vectors, double *long_vectors);

    /* Searching dense rows; see filter.h. */

    size_t packed_size;
    double packed_unit;
    int64_t (*packed_width)(int64_t columns);
    /* `fractions` is 0 for a zero row. */
    void (*unit_rows)(cv_backend *backend, const cv_matrix *matrix, double *unit,
                      double *fractions);
    /* Sets the centre to the sampled medians, and the exponent. */
    void (*fit_frame)(cv_backend *backend, const cv_matrix *matrix, cv_frame frame);
    /* Packs as queries or references, by which of `roundings` and `extent` is set. */
    void (*pack)(cv_backend *backend, const cv_matrix *matrix, cv_frame frame,
                 const cv_packed *packed);
    /* The same as packing `chosen`, by copying from queries that hold every row in order. */
    void (*copy_queries)(cv_backend *backend, const cv_packed *all, const cv_packed *chosen);
    /* Marks rows that have at least `keep` earlier copies. It may miss some. */
    void (*mark_surplus)(cv_backend *backend, const cv_matrix *matrix, int64_t keep,
                         uint8_t *surplus);
    /* Sorts rows stably by cv_group_key; `starts` has levels * cells + 1 entries. */
    void (*group_rows)(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *surplus, int levels, int cells, int32_t *order,
                       int32_t *starts);
    /* Each query's best score and whose it is. Queries without a clear winner join `doubtful`,
     * if that is set. */
    void (*nearest)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                    int32_t *labels, float *scores, cv_row_set doubtful);
    /* Lowers each pair of cells' least margin, from what `nearest` gave for the rows. */
    void (*cell_margins)(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                         const int32_t *labels, const float *scores, uint32_t *margins);
    /* The gaps from each cell's queries to each cell's references. */
    void (*cell_gaps)(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
                      const uint32_t *reference_margins, float *gaps);
    /* Empties the lists. Radii are the widest, or just hold `scores`, indexed by matrix row. */
    void (*open_lists)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                       const float *scores, cv_lists lists);
    /* Appends every reference in the cells' runs that scores within the query's limit. It may
     * skip cells beyond a query's reach. */
    void (*scan)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                 cv_cells cells, cv_lists lists);
    /* Shrinks each radius to hold the `rank` best scores and drops the entries beyond it. */
    void (*tighten)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                    int64_t rank, cv_lists lists);
    /* Ranks each list in float64 and reports it if certain; other queries join `failed`. */
    void (*refine)(cv_backend *backend, const cv_search *search, cv_frame frame,
                   const cv_packed *queries, const cv_packed *references, cv_lists lists,
                   cv_row_set failed);
    /* Answers queries in float64 alone: those in `ids`, or the first `count` if that is NULL. */
    void (*search_directly)(cv_backend *backend, const cv_search *search, const int32_t *ids,
                            int64_t count);
    /* cv_merge_found for each query. */
    void (*merge_found)(cv_backend *backend, const cv_search *found, cv_standings standings);
    /* Fills search->distance with the distance from every query to every reference. */
    void (*all_distances)(cv_backend *backend, const cv_search *search);
    /* cv_vote for each query of a finished search, with the winner's share of the votes. */
    void (*vote)(cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares);

    /* Clustering dense rows. A ticket names a row in its low 32 bits. */

    void (*gather_rows)(cv_backend *backend, const cv_matrix *matrix, const uint64_t *tickets,
                        int64_t count, double *rows);
    /* Takes the one reference as a new centre and lowers *ticket to the least cv_seeding_ticket of
     * the queries, which are the rows from `first` on. */
    void (*draw_center)(cv_backend *backend, const cv_search *search, int64_t first, uint64_t key,
                        float *log_squares, uint64_t *ticket);
    /* Moves each row whose label is not the cluster that holds it. */
    void (*move_rows)(cv_backend *backend, const cv_matrix *matrix, const int32_t *labels,
                      const cv_cluster_sums *sums);
    /* cv_update_cluster on every entry; raises *change to the largest move. */
    void (*update_clusters)(cv_backend *backend, const cv_cluster_sums *sums, bool mean,
                            double *out, double *change);
    /* The squared distance from each query to the reference in `index`, where k is 1. */
    void (*assigned_squares)(cv_backend *backend, const cv_search *search, double *squares);

    /* Sorting and prefix sums. */

    /* A stable sort in place, by keys that are all under 2^bits. */
    void (*sort_pairs)(cv_backend *backend, uint64_t *keys, uint64_t *values, int64_t count,
                       int bits);
    /* Turns `count` sizes, each of which stands after its offset, into count + 1 offsets. */
    void (*accumulate)(cv_backend *backend, int64_t *offsets, int64_t count);
} cv_operations;

#define CV_RUN(backend, operation, ...)                                                            \
    (cv_ok(backend) ? (backend)->operations->operation(backend, __VA_ARGS__) : (void)0)
