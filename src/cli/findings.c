/* The rules go by the stages' names and options alone, so a provenance tells what an earlier
 * command would have held, and a split chain works on the same findings as the whole. */
#include "cli/findings.h"

#include <stdlib.h>

#include "cli/calls.h"
#include "cli/commands.h"
#include "device/operations.h"
#include "device/transfer.h"
#include "methods/stage/history.h"

enum {
    BOTH_FINDINGS = CV_USES_NEIGHBOURS | CV_USES_GRAPH
};

/* The findings that a stage replaces or puts an end to. */
static unsigned outdated_by(const cv_stage *stage, bool has_reference) {
    if (!stage || alters_matrix(stage) || (stage == &cv_knn_stage && !has_reference))
        return BOTH_FINDINGS;
    return stage == &cv_graph_stage ? CV_USES_GRAPH : 0;
}

/* A stage that wants a graph makes its own from the neighbours, but only for lack of one. */
static unsigned used_by(const cv_stage *stage, bool has_graph) {
    if (stage->uses & CV_USES_GRAPH)
        return has_graph ? CV_USES_GRAPH : CV_USES_NEIGHBOURS;
    return stage->uses;
}

/* Those of the present findings that the stages from `first` on will use. */
static unsigned still_wanted(const cli_request *request, int first, bool has_graph) {
    unsigned wanted = 0;
    unsigned current = BOTH_FINDINGS;
    for (int i = first; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        wanted |= current & used_by(call->stage, has_graph);
        current &= ~outdated_by(call->stage, is_given(call, "--reference"));
        has_graph = has_graph || call->stage == &cv_graph_stage;
    }
    return wanted;
}

/* Entries of a provenance's stages; NULL for none. */
typedef struct {
    const json_t *search;
    const json_t *graph;
} finders;

static finders find_latest(const json_t *stages) {
    finders latest = {0};
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const json_t *entry = json_array_get(stages, i);
        const cv_stage *stage = find_stage(cv_text_at(entry, "stage"));
        const unsigned outdated =
            outdated_by(stage, *cv_text_at(json_object_get(entry, "parameters"), "reference"));
        if (outdated & CV_USES_NEIGHBOURS)
            latest.search = stage == &cv_knn_stage ? entry : NULL;
        if (outdated & CV_USES_GRAPH)
            latest.graph = stage == &cv_graph_stage ? entry : NULL;
    }
    return latest;
}

cv_status take_carried_findings(running_chain *chain, cv_error *error) {
    const cli_request *request = chain->record.request;
    const cv_input *input = &chain->record.inputs[0].contents;
    if (!input->carried)
        return CV_OK;
    const char *path = display_name(request->input.path);
    json_t *run = json_loads(input->carried->provenance, 0, NULL);
    json_t *stages = json_array();
    cv_gather_stages(run, stages);
    const finders latest = find_latest(stages);
    const unsigned wanted = still_wanted(request, 0, latest.graph);
    cv_neighbour_cache *taken = &chain->carried_findings;
    if (!latest.search && (wanted & CV_USES_NEIGHBOURS) && lacks_matrix(input))
        cv_fail(error, CV_BAD_INPUT,
                "%s: is a result that holds no current matrix, nor a search of its rows among "
                "themselves; add 'convert' to the chain that wrote it",
                path);
    if (latest.search && (wanted & CV_USES_NEIGHBOURS)) {
        const char *metric = cv_text_at(json_object_get(latest.search, "parameters"), "metric");
        taken->neighbours.cosine = strcmp(metric, "cosine") == 0;
        copy_carried_search(path, input, cv_text_at(latest.search, "group"), &taken->neighbours,
                            error);
    }
    if (latest.graph && (wanted & CV_USES_GRAPH) && !error->status)
        copy_carried_graph(path, input, cv_text_at(latest.graph, "group"), &taken->graph, error);
    json_decref(stages);
    json_decref(run);
    return error->status;
}

static void *upload_lists(cv_backend *backend, const cv_neighbours *lists, cv_type type,
                          void *values) {
    cv_matrix host = {lists->rows, lists->k, lists->rows * lists->k, type, .values = values};
    cv_matrix resident = {0};
    cv_matrix_upload(backend, &host, &resident);
    return resident.values;
}

static bool holds_graph(const running_chain *chain) {
    return chain->found.graph.rows > 0 || chain->carried_findings.graph.rows > 0;
}

void supply_findings(running_chain *chain, int position) {
    const unsigned used = used_by(chain->record.request->calls[position].stage, holds_graph(chain));
    cv_neighbour_cache *waiting = &chain->carried_findings;
    if ((used & CV_USES_GRAPH) && waiting->graph.rows > 0)
        cv_matrix_upload(chain->backend, &waiting->graph, &chain->found.graph);
    if (!(used & CV_USES_NEIGHBOURS) || waiting->neighbours.k == 0)
        return;
    cv_neighbours *lists = &chain->found.neighbours;
    *lists = waiting->neighbours;
    waiting->neighbours = (cv_neighbours){0};
    lists->index = upload_lists(chain->backend, lists, CV_INT32, lists->index);
    lists->distance = upload_lists(chain->backend, lists, CV_FLOAT64, lists->distance);
}

static void *copy_values(cv_backend *backend, const cv_array *array) {
    const int64_t length = cv_array_length(array);
    void *copy = cv_host_alloc(length, cv_type_size(array->type), &backend->error);
    if (copy)
        cv_parallel_copy(copy, array->data, length * cv_type_size(array->type));
    return copy;
}

static bool is_cosine(const stage_call *call) {
    int metric = 0;
    while (strcmp(call->stage->options[metric].name, "--metric") != 0)
        metric++;
    return call->values[metric].choice == 1;
}

/* A search in blocks leaves its lists on the host, where they wait like carried ones. */
static void keep_host_search(running_chain *chain, const stage_record *record) {
    const cv_array *index = &record->step.outputs[0];
    cv_neighbours *waiting = &chain->carried_findings.neighbours;
    free_carried_findings(chain);
    *waiting =
        (cv_neighbours){index->shape[0], index->shape[1], is_cosine(record->call),
                        copy_values(chain->backend, index), copy_values(chain->backend, index + 1)};
}

void retire_findings(running_chain *chain, int position) {
    const stage_record *record = &chain->record.stages[position];
    const unsigned wanted = still_wanted(chain->record.request, position + 1, holds_graph(chain));
    cv_trim_cache(chain->backend, &chain->found, wanted);
    if (record->call->stage == &cv_knn_stage && !is_given(record->call, "--reference") &&
        !record->step.resident[0] && (wanted & CV_USES_NEIGHBOURS))
        keep_host_search(chain, record);
}

void free_carried_findings(running_chain *chain) {
    free(chain->carried_findings.neighbours.index);
    free(chain->carried_findings.neighbours.distance);
    chain->carried_findings.neighbours = (cv_neighbours){0};
    cv_matrix_free(&chain->carried_findings.graph);
}
