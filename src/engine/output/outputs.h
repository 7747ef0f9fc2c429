/* Writes a chain's dataset in every form that the request asks for. */
#pragma once

#include "engine/chain/state.h"
#include "engine/output/publication.h"

typedef struct {
    cv_chain *chain;
    cv_publication staged;
    struct cv_h5ad **datasets; /* for each output, the file that is begun but not finished */
    json_t *contents;          /* what the provenance says that the outputs hold */
    const char *table;
    char *provenance;
} cv_outputs;

/* Creates them under temporary names, and tells the chain what they need. Call it before the chain
 * is computed, and close them even after a failure. */
void cv_open_outputs(cv_outputs *outputs, cv_chain *chain, cv_error *error);

/* Writes what the chain has not written already, adds the provenance, and publishes everything. */
cv_status cv_finish_outputs(cv_outputs *outputs, cv_error *error);

/* Removes what was not published. Accepts zeroed ones. */
void cv_close_outputs(cv_outputs *outputs);

/* provenance.c: JSON text that ends with the fields of `contents`. The caller frees it. */
char *cv_describe_chain(const cv_chain *chain, json_t *contents);

/* What a chain must keep to its end for the request's outputs. */
cv_kept_values cv_find_kept_values(const cv_request *request, cv_arena *arena);
