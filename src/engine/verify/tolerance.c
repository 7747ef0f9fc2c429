#include "engine/verify/tolerance.h"

#include "methods/stage/rerun.h"

static const double least_tolerance = 1e-10;

/* The first stage whose rounding can reach this one. After a substitution, that is itself. */
static const cv_stage_record *first_cause(const cv_chain *chain, const cv_stage_record *stage) {
    const bool has_stored_matrix =
        chain->has_substituted && stage > &chain->stages[chain->last_change];
    return has_stored_matrix ? stage : chain->stages;
}

bool cv_has_new_matrix(const cv_chain *chain, const cv_stage_record *stage) {
    for (const cv_stage_record *cause = first_cause(chain, stage); cause < stage; cause++)
        if (cv_alters_matrix(cause->call.stage))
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
