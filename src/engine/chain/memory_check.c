#include "engine/chain/memory_check.h"

#include "engine/chain/ranks.h"

static cv_forecast present_forecast(const cv_chain *chain) {
    const cv_matrix *matrix = &chain->matrix;
    const cv_neighbour_cache *waiting = &chain->host_cache;
    const cv_neighbours *lists = &(waiting->neighbours.k ? waiting : &chain->cache)->neighbours;
    const cv_matrix *graph = &(waiting->graph.rows ? waiting : &chain->cache)->graph;
    const bool is_uncounted = matrix->lazy && matrix->lazy->stored < 0 && cv_is_sparse(matrix);
    return (cv_forecast){.rows = matrix->rows,
                         .columns = matrix->columns,
                         .type = matrix->type,
                         .is_sparse = cv_is_sparse(matrix),
                         .bytes = is_uncounted ? 0 : cv_matrix_bytes(matrix),
                         .block_bytes =
                             is_uncounted && matrix->lazy->parent ? 0 : cv_matrix_bytes(matrix),
                         .k = lists->k,
                         .cosine = lists->cosine,
                         .has_graph = graph->rows > 0,
                         .graph_entries = (double)graph->stored};
}

static cv_memory_need estimate_stage(const cv_call *call, cv_forecast *forecast) {
    const cv_stage *stage = call->stage;
    if (forecast->type == CV_FLOAT16 && !stage->reads_half) {
        forecast->type = CV_FLOAT32;
        forecast->bytes *= 2;
        forecast->block_bytes *= 2;
    }
    if (stage->estimate_memory)
        return stage->estimate_memory(call->values, forecast);
    const cv_memory_need whole = {stage->streams ? 0 : forecast->bytes, "the whole matrix",
                                  "make it smaller first, as filter and hvg do"};
    if (cv_alters_matrix(stage))
        *forecast = (cv_forecast){.rows = cv_changes_rows(call) ? 0 : forecast->rows};
    return whole;
}

double cv_least_memory(const cv_chain *chain, int position) {
    cv_forecast forecast = present_forecast(chain);
    return estimate_stage(&chain->stages[position].call, &forecast).bytes;
}

cv_status cv_check_memory(const cv_chain *chain, int first, cv_error *error) {
    const cv_request *request = chain->request;
    cv_forecast forecast = present_forecast(chain);
    cv_memory_need greatest = {0};
    const char *name = NULL;
    for (int i = first; i < request->call_count && forecast.rows > 0; i++) {
        const cv_stage *stage = request->calls[i].stage;
        if (i > first &&
            (cv_link_of(chain, i)->switches ||
             (cv_link_of(chain, i - 1)->switches && cv_borrows_matrix(&request->calls[i - 1]))))
            break;
        forecast.is_last = i == request->call_count - 1;
        const cv_memory_need need = estimate_stage(&chain->stages[i].call, &forecast);
        if (need.bytes > greatest.bytes && cv_runs_here(request, i)) {
            greatest = need;
            name = stage->name;
        }
    }
    cv_backend *backend = chain->backend;
    const int64_t capacity = cv_room(backend) + backend->allocated_bytes;
    if (greatest.bytes <= (double)capacity)
        return CV_OK;
    const bool is_limited = capacity == backend->memory_limit;
    return cv_fail(error, CV_NO_MEMORY, "%s on %s: %s needs at least %s, but %s %s; %s, or %s",
                   name, cv_subject_of(request), greatest.what, cv_amount(greatest.bytes).text,
                   is_limited ? "--memory-limit allows" : "there is room for",
                   cv_amount((double)capacity).text,
                   is_limited ? "raise the limit" : "use a device with more memory",
                   greatest.remedy);
}
