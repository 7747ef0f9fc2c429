/* The arguments and conventions of the dense linear algebra operations. */
#pragma once

#include "base/matrix.h"

/* out = alpha * left * right + beta * out, where `out` is rows x columns. */
typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t inner;
    const double *left;
    bool left_transposed;
    const double *right;
    bool right_transposed;
    double alpha;
    double beta;
    double *out;
    cv_type type; /* of the values that all three arrays really hold */
} cv_product;

/* out = left * right. As in BLAS, `form` marks each operand N for plain or T for transposed. */
static inline cv_product cv_product_of(const char *form, int64_t rows, int64_t columns,
                                       int64_t inner, const void *left, const void *right,
                                       void *out) {
    cv_product product = {
        rows,           columns, inner, (const double *)left, form[0] == 'T', (const double *)right,
        form[1] == 'T', 1,       0,     (double *)out,        CV_FLOAT64};
    return product;
}

/* The product behind a Gram matrix, whose operands have the block's type. */
static inline cv_product cv_gram_product(const cv_matrix *block, bool of_rows, void *gram) {
    int64_t side = of_rows ? block->rows : block->columns;
    int64_t inner = of_rows ? block->columns : block->rows;
    cv_product product =
        cv_product_of(of_rows ? "NT" : "TN", side, side, inner, block->values, block->values, gram);
    product.type = block->type;
    return product;
}

/* The first entry of a loading within this fraction of its largest magnitude is positive. */
#define CV_SIGN_FRACTION (1 - 1e-6)

/* Adding zero turns -0, which tables would show, into 0. */
CV_INLINE double cv_with_sign(double value, double sign) {
    return value * sign + 0.0;
}
