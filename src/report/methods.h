/* The paragraph of methods for a paper, with its references, from the stages' own phrases. */
#pragma once

#include <stdio.h>

#include "methods/stage/history.h"

/* Whether some stage is meant for counts of genes, so that the rows can be called cells. */
bool cv_is_about_cells(const cv_history *history);

static inline const cv_past_call *cv_end_of(const cv_history *history) {
    return history->calls + history->count;
}

/* Whether a call from `first` to just before `end` selects or replaces rows. */
bool cv_may_change_rows(const cv_past_call *first, const cv_past_call *end);

void cv_write_methods(FILE *page, const cv_history *history, cv_arena *arena);
