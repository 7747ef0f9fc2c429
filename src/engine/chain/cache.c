#include "engine/chain/cache.h"

#include <stdlib.h>

#include "device/transfer.h"

enum {
    BOTH_PARTS = CV_CACHED_NEIGHBOURS | CV_CACHED_GRAPH
};

/* The parts that a call replaces or puts an end to. A stage that is not known might do either. */
static unsigned outdated_by(const cv_call *call) {
    if (!call->stage || cv_alters_matrix(call->stage) ||
        cv_fills_cache(call) == CV_CACHED_NEIGHBOURS)
        return BOTH_PARTS;
    return cv_fills_cache(call);
}

/* A stage that wants a graph makes its own from the neighbours, but only for lack of one. */
static unsigned used_by(const cv_stage *stage, bool has_graph) {
    if (stage->uses & CV_CACHED_GRAPH)
        return has_graph ? CV_CACHED_GRAPH : CV_CACHED_NEIGHBOURS;
    return stage->uses;
}

static bool ends_matrix(const cv_chain *chain, int call) {
    return chain->lineage.links[call].switches &&
           !cv_borrows_matrix(&chain->history.calls[call].call);
}

/* Those of the present parts that the stages from `first` on will use. */
static unsigned still_wanted(const cv_chain *chain, int first, bool has_graph) {
    const cv_request *request = chain->request;
    unsigned wanted = 0;
    unsigned current = BOTH_PARTS;
    for (int i = first; i < request->call_count && !ends_matrix(chain, chain->past_count + i);
         i++) {
        const cv_call *call = &request->calls[i];
        wanted |= current & used_by(call->stage, has_graph);
        current &= ~outdated_by(call);
        has_graph = has_graph || cv_fills_cache(call) == CV_CACHED_GRAPH;
    }
    return wanted;
}

/* The past call that made this part, or NULL if there is none or it is outdated. */
static const cv_call *find_maker(const cv_chain *chain, unsigned part) {
    const cv_history *history = &chain->history;
    for (int i = chain->past_count - 1; i >= 0; i--) {
        const cv_call *call = &history->calls[i].call;
        if (outdated_by(call) & part)
            return call->stage && cv_fills_cache(call) == part ? call : NULL;
        if (ends_matrix(chain, i))
            break;
    }
    return NULL;
}

cv_status cv_load_cache(cv_chain *chain, cv_error *error) {
    const cv_input *input = &chain->inputs[0].contents;
    const char *path = cv_input_name(chain->request->input.path);
    const cv_call *search = find_maker(chain, CV_CACHED_NEIGHBOURS);
    const cv_call *graph = find_maker(chain, CV_CACHED_GRAPH);
    const unsigned wanted = still_wanted(chain, 0, graph);
    if (!search && (wanted & CV_CACHED_NEIGHBOURS) && cv_lacks_matrix(input) &&
        !cv_chooses_matrix(chain->request->calls) &&
        !cv_passes_matrix_on(chain->request->calls->stage))
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: is a result that holds no current matrix, nor a search of its rows "
                       "among themselves; add 'convert' to the chain that wrote it",
                       path);
    if (search && (wanted & CV_CACHED_NEIGHBOURS))
        cv_copy_stored_search(path, input, search, &chain->host_cache.neighbours, error);
    if (graph && (wanted & CV_CACHED_GRAPH) && !error->status)
        cv_copy_stored_graph(path, input, graph, &chain->host_cache.graph, error);
    return error->status;
}

static void *upload_lists(cv_backend *backend, const cv_neighbours *lists, cv_type type,
                          void *values) {
    cv_matrix host = {lists->rows, lists->k, lists->rows * lists->k, type, .values = values};
    cv_matrix resident = {0};
    cv_matrix_upload(backend, &host, &resident);
    return resident.values;
}

static bool holds_graph(const cv_chain *chain) {
    return chain->cache.graph.rows > 0 || chain->host_cache.graph.rows > 0;
}

void cv_supply_cache(cv_chain *chain, int position) {
    const unsigned used = used_by(chain->request->calls[position].stage, holds_graph(chain));
    cv_neighbour_cache *waiting = &chain->host_cache;
    if ((used & CV_CACHED_GRAPH) && waiting->graph.rows > 0)
        cv_matrix_upload(chain->backend, &waiting->graph, &chain->cache.graph);
    if (!(used & CV_CACHED_NEIGHBOURS) || waiting->neighbours.k == 0)
        return;
    cv_neighbours *lists = &chain->cache.neighbours;
    *lists = waiting->neighbours;
    waiting->neighbours = (cv_neighbours){0};
    lists->index = upload_lists(chain->backend, lists, CV_INT32, lists->index);
    lists->distance = upload_lists(chain->backend, lists, CV_FLOAT64, lists->distance);
}

static void *download_lists(cv_backend *backend, const cv_neighbours *lists, cv_type type,
                            void *values) {
    const cv_matrix resident = {lists->rows, lists->k, lists->rows * lists->k, type,
                                .values = values};
    cv_matrix host = {0};
    cv_matrix_download(backend, &resident, &host);
    return host.values;
}

static void copy_lists_to_host(cv_chain *chain) {
    cv_neighbours *lists = &chain->host_cache.neighbours;
    *lists = chain->cache.neighbours;
    lists->index = download_lists(chain->backend, lists, CV_INT32, lists->index);
    lists->distance = download_lists(chain->backend, lists, CV_FLOAT64, lists->distance);
}

bool cv_move_idle_cache(cv_chain *chain, int position) {
    const cv_call *call = &chain->request->calls[position];
    cv_neighbour_cache *cache = &chain->cache;
    const unsigned present = (cache->neighbours.k ? CV_CACHED_NEIGHBOURS : 0) |
                             (cache->graph.rows ? CV_CACHED_GRAPH : 0);
    const unsigned idle = present & ~used_by(call->stage, holds_graph(chain)) & ~outdated_by(call);
    if (idle & CV_CACHED_NEIGHBOURS)
        copy_lists_to_host(chain);
    if (idle & CV_CACHED_GRAPH)
        cv_matrix_download(chain->backend, &cache->graph, &chain->host_cache.graph);
    cv_trim_cache(chain->backend, cache, ~idle);
    return idle;
}

bool cv_spare_lists(cv_chain *chain, int position) {
    const cv_call *call = &chain->request->calls[position];
    const bool has_graph = holds_graph(chain);
    if (!chain->cache.neighbours.k || !(used_by(call->stage, has_graph) & CV_CACHED_NEIGHBOURS))
        return false;
    if (still_wanted(chain, position + 1, has_graph || cv_fills_cache(call) == CV_CACHED_GRAPH) &
        CV_CACHED_NEIGHBOURS)
        copy_lists_to_host(chain);
    chain->cache.lets_lists_go = true;
    return true;
}

void cv_retire_cache(cv_chain *chain, int position) {
    const cv_stage_record *record = &chain->stages[position];
    const unsigned wanted = still_wanted(chain, position + 1, holds_graph(chain));
    cv_trim_cache(chain->backend, &chain->cache,
                  chain->cache.lets_lists_go ? wanted & CV_CACHED_GRAPH : wanted);
    chain->cache.lets_lists_go = false;
    if (!(wanted & cv_fills_cache(&record->call) & CV_CACHED_NEIGHBOURS))
        return;
    /* A search of a lazy matrix leaves its lists on the host, where they wait like stored ones. */
    const cv_arrays *outputs = &record->step.outputs;
    const cv_array *index = cv_find_kind(outputs, record->call.group, CV_NEIGHBOURS);
    if (index->is_resident)
        return;
    cv_free_host_cache(chain);
    chain->host_cache.neighbours = cv_copy_search(
        &record->call, index, cv_distances_of(outputs, index), &chain->backend->error);
}

void cv_free_host_cache(cv_chain *chain) {
    free(chain->host_cache.neighbours.index);
    free(chain->host_cache.neighbours.distance);
    chain->host_cache.neighbours = (cv_neighbours){0};
    cv_matrix_free(&chain->host_cache.graph);
}
