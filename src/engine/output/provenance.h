/* The provenance of a run; docs/provenance.md describes each key. */
#pragma once

#include "engine/chain/state.h"

/* As JSON text, with the fields of `contents` at its end. The caller frees it. */
char *cv_describe_chain(const cv_chain *chain, json_t *contents);
