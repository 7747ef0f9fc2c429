/* For predict: projects new rows on the components of an earlier pca. */
#pragma once

#include "methods/stage/model.h"

void cv_replay_pca(cv_model *model, const cv_call *call);
