/* Small inputs with known content. */
#pragma once

#include <stdint.h>

#define COORDINATE_BANNER "%%MatrixMarket matrix coordinate real general\n"
#define ARRAY_BANNER "%%MatrixMarket matrix array real general\n"

enum {
    PLANTED_GROUPS = 3
};

/* Row-major counts, partly zero and with no empty row; row i is in group i % PLANTED_GROUPS. */
double *planted_counts(int rows, int columns);

/* uneven.h5ad, with small counts whose genes differ in dispersion, and in_turns.csv, which deals
 * its rows to so many values of `sample`. */
void write_dealt_samples(int rows, int columns, int samples);

/* Returns the count of nonzeros. */
int64_t write_sparse(const char *path, const double *values, int rows, int columns);

/* Adds a dense dataset to an HDF5 file, which it creates if need be. */
void write_dense(const char *path, const char *dataset, const double *values, int rows,
                 int columns);

/* Such a dataset, x. Its first three columns are uniform between -1 and 1, and the others a
 * hundredth of that. Every 50th row repeats one that lies far before it. */
enum {
    PROBED_ROWS = 8200 /* just enough for knn --recall to probe */
};
void write_scattered(const char *path, int rows, int columns);

/* AnnData whose rows are named cell1, cell2, ... and its columns gene1, gene2, ... */
void write_anndata(const char *path, const double *values, int rows, int columns);

/* counts.mtx, with planted counts of this shape. */
enum {
    COUNTS_ROWS = 90,
    COUNTS_COLUMNS = 24
};
int64_t write_counts(void);
