/* A verification in progress. Each of its checks adds its answer to the report. */
#pragma once

#include "engine/plan/request.h"
#include "engine/verify/anndata.h"
#include "io/formats/result/result.h"

typedef struct {
    const cv_request *settings;
    cv_stored_result *result; /* one of these two is set */
    cv_stored_anndata *anndata;
    json_t *provenance;
    const json_t *checksums; /* as recorded */
    cv_request request;      /* the recorded one */
    json_t *report;
    cv_arena arena;
} cv_verification;

/* A clause for the final error line. */
static inline void cv_add_problem(cv_verification *check, const char *clause) {
    json_array_append_new(json_object_get(check->report, "problems"), cv_json_text(clause));
}

static inline bool cv_is_intact(const cv_verification *check) {
    return json_is_true(json_object_get(check->report, "intact"));
}

/* inputs.c: points the request at the files as they lie now. False unless all are the same. */
bool cv_find_inputs(cv_verification *check, cv_error *error);

/* recompute.c: runs the request, and adds a verdict on each stage to the report. */
cv_status cv_recompute(cv_verification *check, cv_error *error);
