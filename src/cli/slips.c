#include "cli/slips.h"

#include "cli/calls.h"
#include "cli/messages.h"

static bool compares_rows(const cv_stage *stage) {
    return stage == &cv_knn_stage || stage == &cv_kmeans_stage || stage->uses;
}

void warn_of_slips(const cli_request *request) {
    const stage_call *pca = NULL;
    bool has_warned = false;
    for (int i = 0; i < request->call_count; i++) {
        const cv_stage *stage = request->calls[i].stage;
        if (stage == &cv_pca_stage)
            pca = &request->calls[i];
        if (compares_rows(stage) && pca && !is_given(pca, "--components") && !has_warned) {
            has_warned = true;
            print_warning("%s runs on pca's default of 2 components; give pca --components, "
                          "commonly 20 to 50",
                          stage->name);
        }
        if (stage == &cv_knn_stage && pca && is_given(&request->calls[i], "--reference"))
            print_warning("knn compares scores from a new pca with the reference, whose "
                          "components are others; use predict --model in place of pca");
    }
    if (request->keep_matrix && !pca)
        print_warning("--keep-matrix keeps nothing new, since this chain has no pca");
}
