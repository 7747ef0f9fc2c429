#include "cli/commands.h"

const cv_stage *const all_stages[] = {
    &cv_normalize_stage, &cv_pca_stage, &cv_knn_stage, &cv_kmeans_stage, &cv_convert_stage, NULL,
};
