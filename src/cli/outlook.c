#include "cli/outlook.h"

#include "cli/calls.h"
#include "cli/ranks.h"
#include "cli/residence.h"
#include "device/lazy.h"

static cv_forecast present_forecast(const running_chain *chain) {
    const cv_matrix *matrix = &chain->matrix;
    const cv_neighbour_cache *waiting = &chain->carried_findings;
    const cv_neighbours *lists = &(waiting->neighbours.k ? waiting : &chain->found)->neighbours;
    const cv_matrix *graph = &(waiting->graph.rows ? waiting : &chain->found)->graph;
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

static cv_memory_need foresee_stage(const stage_record *record, cv_forecast *forecast) {
    const cv_stage *stage = record->call->stage;
    if (stage->estimate_memory)
        return stage->estimate_memory(record->values, forecast);
    const cv_memory_need whole = {stage->streams ? 0 : forecast->bytes, "the whole matrix",
                                  "make it smaller first, as filter and hvg do"};
    if (alters_matrix(stage))
        *forecast = (cv_forecast){.rows = changes_rows(record->call) ? 0 : forecast->rows};
    return whole;
}

cv_status check_forecast(const running_chain *chain, int first, cv_error *error) {
    const cli_request *request = chain->record.request;
    cv_forecast forecast = present_forecast(chain);
    cv_memory_need greatest = {0};
    const char *name = NULL;
    for (int i = first; i < request->call_count && forecast.rows > 0; i++) {
        const cv_stage *stage = request->calls[i].stage;
        forecast.is_last = i == request->call_count - 1;
        const cv_memory_need need = foresee_stage(&chain->record.stages[i], &forecast);
        if (need.bytes > greatest.bytes && (writes_outputs(request) || !runs_on_one_rank(stage))) {
            greatest = need;
            name = stage->name;
        }
    }
    cv_backend *backend = chain->backend;
    const int64_t capacity = cv_room(backend) + backend->allocated_bytes;
    if (greatest.bytes <= (double)capacity)
        return CV_OK;
    const bool is_limited = capacity == backend->memory_limit;
    return cv_fail(
        error, CV_NO_MEMORY, "%s on %s: %s needs at least %s, but %s %s; %s, or %s", name,
        display_name(request->input.path), greatest.what, cv_amount(greatest.bytes).text,
        is_limited ? "--memory-limit allows" : "there is room for",
        cv_amount((double)capacity).text,
        is_limited ? "raise the limit" : "use a device with more memory", greatest.remedy);
}
