/* Decides which search and graph each stage finds in the neighbour cache, and how long they stay
 * resident. The rules go by the stages' descriptions and options alone, so a history tells what an
 * earlier command would have held, and a split chain works on the same cache as the whole. */
#pragma once

#include "engine/chain/state.h"

/* Checks and copies the search and the graph of a result as INPUT, if a stage will use them. */
cv_status cv_load_cache(cv_chain *chain, cv_error *error);

/* Before a stage: uploads what it is the first to use. */
void cv_supply_cache(cv_chain *chain, int position);

/* Where memory is short for a stage. Each returns false if it has nothing to give. The first moves
 * what only later stages use to the host. The second lets the stage release the lists that it has
 * been supplied with, and copies them to the host if a later one wants them. */
bool cv_move_idle_cache(cv_chain *chain, int position);
bool cv_spare_lists(cv_chain *chain, int position);

/* After a stage: releases what no later one will use. */
void cv_retire_cache(cv_chain *chain, int position);

void cv_free_host_cache(cv_chain *chain);

/* cache_checks.c: each copies what `maker` wrote in the result at `path` to new host memory, which
 * the caller frees even after a failure, and refuses what that stage cannot have made. */
cv_status cv_copy_stored_search(const char *path, const cv_input *input, const cv_call *maker,
                                cv_neighbours *lists, cv_error *error);
cv_status cv_copy_stored_graph(const char *path, const cv_input *input, const cv_call *maker,
                               cv_matrix *graph, cv_error *error);

/* The copy of a search alone, without the check. */
cv_neighbours cv_copy_search(const cv_call *maker, const cv_array *index, const cv_array *distance,
                             cv_error *error);
