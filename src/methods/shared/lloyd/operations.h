/* Cluster sums in integers, without rounding (a long accumulator, after Kulisch).
 *
 * A float64 is a 53-bit integer at some bit position, so it spreads over three limbs of 32 bits.
 * Integer additions commute: rows can join and leave a cluster in any order, on any device, and
 * the sum depends only on who is in it. */
#pragma once

#include "methods/shared/ranking/points.h"

enum {
    CV_LIMBS_PER_VALUE = 3
};

typedef struct {
    int64_t clusters;
    int64_t columns;
    int first_limb; /* only the limbs that the data reaches are stored */
    int limb_count;
    int copies;     /* a row may add to any of them, so that threads need not queue for one */
    int64_t *limbs; /* copies x limb_count x clusters x columns */
    int64_t *sizes;
    int32_t *members; /* the cluster that holds each row now; -1 for none */
} cv_cluster_sums;

typedef struct {
    int limb;
    int64_t parts[CV_LIMBS_PER_VALUE];
} cv_split_value;

/* Infinity counts as 2^1024, which makes any sum that holds it overflow. */
CV_INLINE cv_split_value cv_split(double value) {
    uint64_t bits = cv_bits(value);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t digits = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent > 0) << 52;
    int position = exponent > 0 ? exponent - 1 : 0;
    int shift = position % 32;
    uint64_t upper = digits >> (32 - shift);
    int64_t sign = bits >> 63 ? -1 : 1;
    cv_split_value split = {position / 32,
                            {sign * (int64_t)(uint32_t)(digits << shift),
                             sign * (int64_t)(uint32_t)upper, sign * (int64_t)(upper >> 32)}};
    return split;
}

CV_INLINE int64_t *cv_limb(const cv_cluster_sums *sums, int copy, int limb, int64_t cluster,
                           int64_t column) {
    int64_t plane = copy * sums->limb_count + limb - sums->first_limb;
    return sums->limbs + (plane * sums->clusters + cluster) * sums->columns + column;
}

/* The sum, or the mean, rounded to float64. */
CV_INLINE double cv_cluster_value(const cv_cluster_sums *sums, int64_t cluster, int64_t column,
                                  bool mean) {
    int end = sums->first_limb + sums->limb_count;
    int headroom = mean && end > 62 ? 64 : 0; /* a mean can be finite when its sum is not */
    double sum = 0;
    for (int limb = sums->first_limb; limb < end; limb++) {
        uint64_t total = 0; /* a copy alone may have wrapped round */
        for (int copy = 0; copy < sums->copies; copy++)
            total += (uint64_t)*cv_limb(sums, copy, limb, cluster, column);
        sum += ldexp((double)(int64_t)total, 32 * limb - 1074 - headroom);
    }
    return mean ? ldexp(sum / (double)sums->sizes[cluster], headroom) : sum;
}

/* Updates one entry of `out` and returns how far it moved. An empty cluster keeps its mean. */
CV_INLINE double cv_update_cluster(const cv_cluster_sums *sums, int64_t entry, bool mean,
                                   double *out) {
    int64_t cluster = entry / sums->columns;
    if (mean && sums->sizes[cluster] == 0)
        return 0;
    double value = cv_cluster_value(sums, cluster, entry % sums->columns, mean);
    double change = mean ? fabs(value - out[entry]) : 0;
    out[entry] = value;
    return change;
}

typedef struct {
    /* Copies the rows that the low 32 bits of `ids` name. */
    void (*gather_rows)(cv_backend *backend, const cv_points *points, const uint64_t *ids,
                        int64_t count, double *rows);
    /* Moves each row whose label is not the cluster that holds it. */
    void (*move_rows)(cv_backend *backend, const cv_matrix *matrix, const int32_t *labels,
                      const cv_cluster_sums *sums);
    /* cv_update_cluster on every entry; raises *change to the largest move. */
    void (*update_clusters)(cv_backend *backend, const cv_cluster_sums *sums, bool mean,
                            double *out, double *change);
} cv_lloyd_operations;
CV_DECLARE_TABLES(lloyd);
