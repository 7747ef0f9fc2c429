/* The provenance of a run; docs/provenance.md describes each key. */
#include "cli/record.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/json.h"
#include "cli/process.h"
#include "cli/values.h"

static json_t *describe_value(const cv_option *option, const cv_value *value) {
    int length = 0;
    switch (option->kind) {
    case CV_OPTION_FLAG:
        return json_boolean(value->given);
    case CV_OPTION_COUNT:
    case CV_OPTION_WHOLE:
        return json_integer(value->count);
    case CV_OPTION_POSITIVE:
    case CV_OPTION_NUMBER:
        return number_value(value->number);
    case CV_OPTION_CHOICE: {
        const char *choice = find_choice(option->argument, value->choice, &length);
        return json_stringn(choice, length);
    }
    case CV_OPTION_MATRIX:
    case CV_OPTION_RESULT:
        return text_value(value->path);
    case CV_OPTION_OPERAND:
        return value->path ? text_value(value->path) : number_value(value->number);
    case CV_OPTION_TEXT:
    case CV_OPTION_ENTRIES:
        return text_value(value->text);
    }
    return json_null();
}

json_t *describe_parameters(const stage_record *stage) {
    const stage_call *call = stage->call;
    json_t *parameters = json_object();
    for (int i = 0; call->stage->options[i].name; i++) {
        const cv_option *option = &call->stage->options[i];
        const cv_value *settled = &stage->step.resolved[i];
        const cv_value *value = settled->given ? settled : &call->values[i];
        char *key = format_text("%s", option->name + strspn(option->name, "-"));
        for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-'))
            *dash = '_';
        bool is_set = value->given || option->preset || option->kind == CV_OPTION_FLAG;
        put(parameters, key, is_set ? describe_value(option, value) : json_null());
        free(key);
    }
    return parameters;
}

static json_t *describe_details(const cv_step *step) {
    json_t *details = json_object();
    for (const cv_detail *detail = step->details; detail < step->details + step->detail_count;
         detail++)
        put(details, detail->key,
            detail->text ? text_value(detail->text) : number_value(detail->number));
    return details;
}

uint64_t stage_checksum(const stage_record *stage) {
    XXH3_state_t *state = require_memory(XXH3_createState());
    XXH3_copyState(state, stage->checksum);
    if (stage->has_digest)
        XXH3_64bits_update(state, &stage->digest, sizeof stage->digest);
    const uint64_t checksum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return checksum;
}

static json_t *describe_stage(const chain_record *record, const stage_record *stage) {
    static const char *const requested[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CUDA] = "cuda", [DEVICE_CPU] = "cpu"};
    const stage_call *call = stage->call;
    const cv_backend *backend = record->selection.backend;
    const cv_cuda_report *report = &record->selection.report;
    device_choice choice = record->request->device;
    json_t *entry = json_object();
    put(entry, "stage", json_string(call->stage->name));
    put(entry, "group", text_value(call->group));
    put(entry, "parameters", describe_parameters(stage));
    put(entry, "requested_device", json_string(requested[choice.kind]));
    put(entry, "device", json_string(backend->device));
    put(entry, "backend", json_string(backend->name));
    put(entry, "selection_reason", json_string(selection_reason(choice, report)));
    put(entry, "fallback", json_boolean(report->reason));
    put(entry, "output_device",
        json_string(call->stage->replaces_matrix ? backend->device : "cpu"));
    put(entry, "seconds", seconds_value(stage->seconds));
    put(entry, "transfer_seconds", seconds_value(stage->transfer_seconds));
    put(entry, "bytes_to_device", json_integer(stage->traffic.to_device));
    put(entry, "bytes_to_host", json_integer(stage->traffic.to_host));
    put(entry, "passes", json_integer(stage->traffic.passes));
    put(entry, "bytes_from_disk", json_integer(stage->traffic.from_disk));
    put(entry, "ranks", json_integer(stage->ranks));
    put(entry, "bytes_to_ranks", json_integer(stage->traffic.to_ranks));
    put(entry, "checksum", checksum_value(stage_checksum(stage)));
    put(entry, "details", describe_details(&stage->step));
    put(entry, "warning", text_value(*stage->step.warning ? stage->step.warning : NULL));
    return entry;
}

static json_t *describe_input(const input_record *input) {
    const cv_input *contents = &input->contents;
    json_t *entry = json_object();
    put(entry, "role", json_string(input->file->role));
    put(entry, "path", text_value(input->file->options->path));
    put(entry, "format", json_string(contents->format));
    put(entry, "dataset", text_value(contents->dataset));
    put(entry, "transpose",
        json_boolean(input->file->options->orientation == CV_ORIENTATION_TRANSPOSED));
    put(entry, "shape",
        input->rows ? json_pack("[I, I]", (json_int_t)input->rows, (json_int_t)input->columns)
                    : json_null());
    put(entry, "bytes", json_integer(contents->bytes));
    put(entry, "checksum", checksum_value(contents->checksum));
    if (contents->carried && contents->carried->provenance) {
        json_t *earlier = json_loads(contents->carried->provenance, 0, NULL);
        put(entry, "provenance", earlier ? earlier : text_value(contents->carried->provenance));
    }
    return entry;
}

static void add_names_files(json_t *inputs, const input_record *input) {
    const cv_read_options *options = input->file->options;
    const char *const paths[] = {options->row_names, options->column_names};
    for (int side = 0; side < 2; side++) {
        if (!paths[side])
            continue;
        char role[2 * MAX_FLAG_LENGTH];
        snprintf(role, sizeof role, "%s%s-names", options->flag_prefix, side ? "column" : "row");
        const input_record names = {
            .file = &(named_file){.role = role, .options = &(cv_read_options){.path = paths[side]}},
            .contents = {.format = "names",
                         .bytes = input->contents.names_files[side].bytes,
                         .checksum = input->contents.names_files[side].checksum}};
        json_array_append_new(inputs, describe_input(&names));
    }
}

static json_t *describe_gpu(const chain_record *record) {
    if (!ran_on_cuda(record))
        return json_null();
    const cv_cuda_report *report = &record->selection.report;
    int ordinal = record->request->device.ordinal;
    json_t *gpu = gpu_value(&report->gpus[ordinal], ordinal);
    put(gpu, "driver_version", cuda_version_value(report->driver_version));
    put(gpu, "runtime_version", cuda_version_value(report->runtime_version));
    return gpu;
}

char *describe_chain(const chain_record *record, json_t *contents) {
    const cli_request *request = record->request;
    const cv_backend *backend = record->selection.backend;
    json_t *command = json_array();
    for (char **word = request->words; *word; word++)
        json_array_append_new(command, text_value(*word));
    json_t *inputs = json_array();
    for (int i = 0; i < record->input_count; i++)
        json_array_append_new(inputs, describe_input(&record->inputs[i]));
    for (int i = 0; i < record->input_count; i++)
        add_names_files(inputs, &record->inputs[i]);
    json_t *stages = json_array();
    for (int i = 0; i < request->call_count; i++)
        json_array_append_new(stages, describe_stage(record, &record->stages[i]));
    char folder[PATH_MAX];
    char started[32];
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&record->started));
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);

    json_t *root = json_object();
    put(root, "schema", json_string(CV_PROVENANCE_SCHEMA));
    put(root, "version", json_string(CV_VERSION));
    put(root, "command", command);
    put(root, "working_directory", text_value(getcwd(folder, sizeof folder)));
    put(root, "started", json_string(started));
    put(root, "seconds", seconds_value(cv_seconds() - record->start_seconds));
    put(root, "host", text_value(host));
    put(root, "gpu", describe_gpu(record));
    put(root, "threads", json_integer(request->threads));
    put(root, "seed", json_integer(request->seed));
    put(root, "index_base", json_integer(request->index_base));
    put(root, "inputs", inputs);
    put(root, "startup_seconds", seconds_value(record->selection.startup_seconds));
    put(root, "read_seconds", seconds_value(record->read_seconds));
    put(root, "write_seconds", seconds_value(record->write_seconds));
    put(root, "peak_host_bytes", json_integer(peak_host_bytes()));
    put(root, "peak_device_bytes", json_integer(ran_on_cuda(record) ? backend->peak_bytes : 0));
    put(root, "compute_device", json_string(backend->device));
    put(root, "stages", stages);
    json_object_update(root, contents);
    char *text = dump_json(root);
    json_decref(root);
    return text;
}
