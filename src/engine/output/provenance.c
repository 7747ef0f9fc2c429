/* The provenance of a run; man/cudaverse-result.5 describes each key. */
#include "engine/output/outputs.h"

#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/chain/chain.h"
#include "engine/chain/exact_paths.h"
#include "io/atomic/staged_folder.h"
#include "methods/stage/lineage.h"

static json_t *describe_seconds(double seconds) {
    return json_real(round(seconds * 1e6) / 1e6);
}

static json_t *describe_details(const cv_step *step) {
    json_t *details = json_object();
    for (int i = 0; i < step->detail_count; i++) {
        const cv_detail *detail = &step->details[i];
        cv_json_put(details, detail->key,
                    detail->text ? cv_json_text(detail->text) : cv_json_number(detail->number));
    }
    return details;
}

static json_t *describe_stage(const cv_chain *chain, const cv_stage_record *record) {
    static const char *const requested[] = {
        [CV_DEVICE_AUTO] = "auto", [CV_DEVICE_CUDA] = "cuda", [CV_DEVICE_CPU] = "cpu"};
    const cv_stage *stage = record->call.stage;
    const cv_backend *backend = chain->backend;
    const cv_cuda_report *report = &chain->startup.report;
    const cv_device_choice choice = chain->request->device;
    json_t *entry = json_object();
    cv_json_put(entry, "stage", json_string(stage->name));
    cv_json_put(entry, "group", cv_json_text(record->call.group));
    cv_json_put(entry, "use", cv_json_text(record->call.use));
    cv_json_put(entry, "parameters", cv_stage_parameters(record));
    cv_json_put(entry, "requested_device", json_string(requested[choice.kind]));
    cv_json_put(entry, "device", json_string(backend->device));
    cv_json_put(entry, "backend", json_string(backend->name));
    cv_json_put(entry, "selection_reason", json_string(cv_selection_reason(choice, report)));
    cv_json_put(entry, "fallback", json_boolean(report->reason));
    cv_json_put(entry, "output_device",
                json_string(stage->effect == CV_KEEPS_MATRIX ? "cpu" : backend->device));
    cv_json_put(entry, "seconds", describe_seconds(record->seconds));
    cv_json_put(entry, "transfer_seconds", describe_seconds(record->transfer_seconds));
    cv_json_put(entry, "bytes_to_device", json_integer(record->traffic.to_device));
    cv_json_put(entry, "bytes_to_host", json_integer(record->traffic.to_host));
    cv_json_put(entry, "passes", json_integer(record->traffic.passes));
    cv_json_put(entry, "bytes_from_disk", json_integer(record->traffic.from_disk));
    cv_json_put(entry, "ranks", json_integer(record->ranks));
    cv_json_put(entry, "bytes_to_ranks", json_integer(record->traffic.to_ranks));
    cv_json_put(entry, "checksum", cv_json_checksum(XXH3_64bits_digest(record->checksum)));
    cv_json_put(
        entry, "kept_columns",
        cv_json_text(
            record->call.group
                ? NULL
                : chain->history.calls[chain->past_count + (record - chain->stages)].kept_columns));
    cv_json_put(entry, "details", describe_details(&record->step));
    cv_json_put(entry, "warning",
                *record->step.warning ? cv_json_text(record->step.warning) : json_null());
    return entry;
}

/* Takes `role` over. */
static json_t *describe_input(json_t *role, const cv_read_options *options,
                              const cv_input_record *input) {
    const cv_input *contents = &input->contents;
    json_t *entry = json_object();
    cv_json_put(entry, "role", role);
    cv_put_exact_text(entry, "path", options->path);
    cv_json_put(entry, "format", json_string(contents->format));
    cv_json_put(entry, "dataset", cv_json_text(contents->dataset));
    cv_json_put(entry, "transpose",
                json_boolean(options->orientation == CV_ORIENTATION_TRANSPOSED));
    cv_json_put(entry, "shape",
                input->rows
                    ? json_pack("[I, I]", (json_int_t)input->rows, (json_int_t)input->columns)
                    : json_null());
    cv_json_put(entry, "bytes", json_integer(contents->bytes));
    cv_json_put(entry, "checksum", cv_json_checksum(contents->checksum));
    json_t *matrices = json_array();
    for (int64_t i = 0; i < contents->other_datasets.count; i++)
        if (cv_key_for_path(cv_name_at(&contents->other_datasets, i)))
            json_array_append_new(matrices, cv_json_text(cv_name_at(&contents->other_datasets, i)));
    cv_json_put(entry, "matrices", matrices);
    if (contents->log_base > 0)
        cv_json_put(entry, "log_base", cv_json_number(contents->log_base));
    if (contents->part_count) /* the stack's columns are named as this sample's are */
        cv_json_put(entry, "first_format", json_string(contents->parts[0].format));
    const char *text = contents->stored ? contents->stored->provenance : NULL;
    if (text) {
        json_t *earlier = json_loads(text, 0, NULL);
        cv_json_put(entry, "provenance", earlier ? earlier : cv_json_text(text));
    }
    return entry;
}

static void add_names_files(json_t *inputs, const cv_read_options *options, const cv_input *input) {
    for (int side = 0; side < 2; side++) {
        const cv_read_options file = {.path = side ? options->column_names : options->row_names};
        if (!file.path)
            continue;
        const cv_input_record names = {.contents = {.format = "names",
                                                    .bytes = input->names_files[side].bytes,
                                                    .checksum = input->names_files[side].checksum}};
        json_t *role = json_sprintf("%s%s-names", options->flag_prefix, side ? "column" : "row");
        json_array_append_new(inputs, describe_input(role, &file, &names));
    }
}

static void add_samples(json_t *inputs, const cv_read_options *options, const cv_input *stack) {
    for (const cv_input_part *part = stack->parts; part < stack->parts + stack->part_count;
         part++) {
        const cv_read_options file = {.path = part->path, .orientation = options->orientation};
        const cv_input_record sample = {
            .contents = {.format = part->format, .bytes = part->bytes, .checksum = part->checksum},
            .rows = part->rows,
            .columns = part->columns};
        json_t *entry = describe_input(json_string("sample"), &file, &sample);
        cv_json_put(entry, "sample", cv_json_text(part->sample));
        json_array_append_new(inputs, entry);
    }
}

static json_t *describe_inputs(const cv_chain *chain) {
    const cv_named_file *files = chain->request->files;
    json_t *inputs = json_array();
    for (int i = 0; i < chain->request->file_count; i++)
        json_array_append_new(inputs, describe_input(json_string(files[i].role), files[i].options,
                                                     &chain->inputs[i]));
    for (int i = 0; i < chain->request->file_count; i++)
        add_names_files(inputs, files[i].options, &chain->inputs[i].contents);
    if (chain->inputs[0].contents.parts)
        add_samples(inputs, files[0].options, &chain->inputs[0].contents);
    return inputs;
}

static json_t *describe_gpu(const cv_chain *chain) {
    if (!chain->backend->is_cuda)
        return json_null();
    const cv_startup *startup = &chain->startup;
    json_t *gpu = cv_json_gpu(&startup->report.gpus[startup->ordinal], startup->ordinal);
    cv_put_cuda_versions(gpu, &startup->report);
    return gpu;
}

char *cv_describe_chain(const cv_chain *chain, json_t *contents) {
    const cv_request *request = chain->request;
    const cv_backend *backend = chain->backend;
    json_t *stages = json_array();
    for (int i = 0; i < request->call_count; i++)
        json_array_append_new(stages, describe_stage(chain, &chain->stages[i]));
    char folder[PATH_MAX];
    char started[32];
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&chain->started));
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);

    json_t *root = json_object();
    cv_json_put(root, "schema", json_string(CV_PROVENANCE_SCHEMA));
    cv_json_put(root, "version", json_string(CV_VERSION));
    cv_put_exact_words(root, "command", request->command);
    if (request->expansion)
        cv_put_exact_words(root, "expansion", request->expansion);
    cv_put_exact_text(root, "working_directory", getcwd(folder, sizeof folder));
    cv_json_put(root, "started", json_string(started));
    cv_json_put(root, "seconds", describe_seconds(cv_seconds() - chain->start_seconds));
    cv_json_put(root, "host", cv_json_text(host));
    cv_json_put(root, "gpu", describe_gpu(chain));
    cv_json_put(root, "threads", json_integer(request->threads));
    cv_json_put(root, "seed", json_integer(request->seed));
    cv_json_put(root, "index_base", json_integer(request->index_base));
    cv_json_put(root, "inputs", describe_inputs(chain));
    cv_json_put(root, "startup_seconds", describe_seconds(chain->startup.seconds));
    cv_json_put(root, "read_seconds", describe_seconds(chain->read_seconds));
    cv_json_put(root, "write_seconds", describe_seconds(chain->write_seconds));
    cv_json_put(root, "peak_host_bytes", json_integer(cv_peak_host_bytes()));
    cv_json_put(root, "peak_device_bytes",
                json_integer(backend->is_cuda ? backend->peak_bytes : 0));
    cv_json_put(root, "compute_device", json_string(backend->device));
    cv_json_put(root, "stages", stages);
    if (chain->lacks_sources)
        cv_json_put(root, "lacks_earlier_matrices", json_true());
    json_object_update(root, contents);
    char *text = cv_json_dump(root);
    json_decref(root);
    return text;
}
