/* Where the dataset's matrices go in an AnnData file. */
#include "io/formats/anndata/h5ad.h"

#define COUNTS_LAYER "layers/" CV_COUNTS_KEY

static cv_matrix_part part_of(cv_h5ad *out, const cv_labelled_matrix *matrix,
                              const cv_axis *columns) {
    return cv_part_along(matrix, &out->dataset->current.axes[0], columns, &out->file.arena);
}

/* Sets X and var. Where the rows are no longer those of the expression, the current matrix is X. */
static void choose_x(cv_h5ad *out) {
    const cv_dataset *dataset = out->dataset;
    const bool has_expression = cv_includes_layer(dataset->matrices, CV_EXPRESSION);
    const cv_labelled_matrix *layer =
        cv_chosen_layer(dataset, has_expression ? CV_EXPRESSION : CV_COUNTS);
    if (layer && part_of(out, layer, &layer->axes[1]).rows) {
        out->x = layer;
        out->var = *cv_columns_kept_of(dataset, layer, &out->file.arena);
    } else if (has_expression) {
        out->x = dataset->current.matrix.rows ? &dataset->current : NULL;
        out->var = out->x ? out->x->axes[1] : dataset->features;
    } else {
        out->var = dataset->genes.count ? dataset->genes : dataset->features;
    }
}

void cv_h5ad_put_layers(cv_h5ad *out) {
    const cv_dataset *dataset = out->dataset;
    cv_anndata *file = &out->file;
    choose_x(out);
    const cv_matrix_part x = out->x ? part_of(out, out->x, &out->var) : (cv_matrix_part){0};
    const int64_t x_stored = cv_count_part(&x, file->error);
    if (x.rows)
        cv_anndata_part(file, "X", &x, x_stored, NULL);
    if (dataset->matrices != CV_BOTH_MATRICES || dataset->source.holds_counts)
        return;
    const cv_matrix_part counts = part_of(out, &dataset->layers[CV_COUNTS], &out->var);
    const int64_t stored = cv_count_part(&counts, file->error);
    if (counts.rows)
        cv_anndata_part(file, COUNTS_LAYER, &counts, stored,
                        cv_part_is_sparse(&x) && stored == x_stored ? "X" : NULL);
}

static void put_table(cv_h5ad *out, const char *path, const cv_labelled_matrix *matrix) {
    const cv_matrix_part part = part_of(out, matrix, &matrix->axes[1]);
    if (part.rows)
        cv_anndata_part(&out->file, cv_h5ad_locate_matrix(out, matrix, path), &part,
                        cv_count_part(&part, out->file.error), NULL);
}

/* The uns of merged or lost inputs is not carried, but X is still logarithms, to their base. */
static void mark_logarithms(cv_h5ad *out) {
    const double base = cv_h5ad_recorded_log_base(out);
    const bool has_base = base > 0 && base != M_E;
    if (base > 0 || cv_h5ad_took_log(out))
        cv_h5ad_uns(out, "log1p");
    if (has_base)
        cv_anndata_array(&out->file, "uns/log1p/base", H5T_NATIVE_DOUBLE, 0, NULL, &base);
}

void cv_h5ad_put_other_matrices(cv_h5ad *out) {
    const cv_dataset *dataset = out->dataset;
    const cv_labelled_matrix *x = out->x;
    if (cv_anndata_has(&out->file, "X"))
        cv_h5ad_locate_matrix(out, x, "X");
    if (cv_anndata_has(&out->file, COUNTS_LAYER))
        cv_h5ad_locate_matrix(out, &dataset->layers[CV_COUNTS], COUNTS_LAYER);
    put_table(out, "obsm/pre_pca", &dataset->layers[CV_PRE_PCA]);
    if (!(x && cv_have_same_values(x, &dataset->current)) && !cv_h5ad_holds_current(out))
        put_table(out, "obsm/matrix", &dataset->current);
    if (x && cv_h5ad_x_is_expression(out) && x->axes[1].labels)
        mark_logarithms(out);
}
