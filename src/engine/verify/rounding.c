#include "engine/verify/rounding.h"

#include "methods/stage/rerun.h"

static const double least_tolerance = 1e-10;

/* The first stage whose rounding can reach this one. After a substitution, that is itself. */
static const cv_stage_record *first_cause(const cv_chain *chain, const cv_stage_record *stage) {
    const bool has_stored_matrix =
        chain->has_substituted && stage > &chain->stages[chain->last_change];
    return has_stored_matrix ? stage : chain->stages;
}

bool cv_has_new_matrix(const cv_chain *chain, const cv_stage_record *stage) {
    for (const cv_stage_record *cause = first_cause(chain, stage); cause <= stage; cause++)
        if ((cause < stage && cv_alters_matrix(cause->call.stage)) || cv_key_used_by(&cause->call))
            return true;
    return false;
}

double cv_relative_tolerance(const cv_chain *chain, const cv_stage_record *stage) {
    if (!stage)
        return least_tolerance;
    if (stage->call.stage->has_portable_bits && !cv_has_new_matrix(chain, stage))
        return 0;
    double share = least_tolerance;
    for (const cv_stage_record *cause = first_cause(chain, stage); cause <= stage; cause++)
        share = fmax(fmax(share, cause->step.tolerance),
                     cause->call.stage->needs ? CV_FLOAT64_TOLERANCE : 0);
    return share;
}

/* NULL unless a stage of this command made the matrix. */
static const cv_stage_record *stage_behind(const cv_chain *chain, cv_matrix_ref matrix) {
    return matrix.after >= chain->past_count ? &chain->stages[matrix.after - chain->past_count]
                                             : NULL;
}

/* A sparse matrix or array is a group of datasets. */
static const cv_stage_record *find_maker(const cv_chain *chain, const char *path) {
    const cv_stage_record *last = &chain->stages[chain->last_change];
    if (cv_is_in_group(path, "matrix"))
        return last->has_digest ? last
                                : stage_behind(chain, cv_link_of(chain, chain->last_change)->input);
    const cv_dataset *stored = chain->inputs[0].contents.stored;
    const bool is_pre_pca =
        cv_is_in_group(path, "pre_pca") && !(stored && stored->layers[CV_PRE_PCA].axes[0].count);
    const cv_stage_record *maker = NULL; /* the latest, since a group can be replaced */
    for (const cv_stage_record *stage = chain->stages;
         stage < chain->stages + chain->request->call_count; stage++) {
        if (is_pre_pca && cv_saves_layer(stage->call.stage, CV_PRE_PCA))
            return stage;
        for (int i = stage->first_array; i < stage->end_array; i++)
            if (cv_is_in_group(path, chain->dataset.results.items[i].path))
                maker = stage;
    }
    return maker;
}

const cv_stage_record *cv_maker_of(const cv_chain *chain, const cv_compared *dataset) {
    return dataset->layer < 0 ? find_maker(chain, dataset->holds)
                              : stage_behind(chain, chain->output_layers[dataset->layer]);
}
