#include "cli/commands.h"

const cv_stage *const all_stages[] = {
    &cv_filter_stage,   &cv_normalize_stage,
    &cv_hvg_stage,      &cv_pca_stage,
    &cv_knn_stage,      &cv_kmeans_stage,
    &cv_graph_stage,    &cv_leiden_stage,
    &cv_louvain_stage,  &cv_umap_stage,
    &cv_tsne_stage,     &cv_diffmap_stage,
    &cv_predict_stage,  &cv_svd_stage,
    &cv_distance_stage, &cv_matmul_stage,
    &cv_arith_stage,    &cv_reduce_stage,
    &cv_subset_stage,   &cv_transpose_stage,
    &cv_convert_stage,  NULL,
};
