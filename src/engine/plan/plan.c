#include "engine/plan/plan.h"

#include "engine/plan/series.h"

/* Takes the paths from the values of the call's options. */
static cv_status name_files(cv_request *request, int position, cv_error *error) {
    const cv_call *call = &request->calls[position];
    for (cv_named_file *file = request->files; file < request->files + request->file_count; file++)
        if (file->call == position && !(file->options->path = call->values[file->option].path) &&
            cv_has_reading_flags(file->options))
            return cv_fail(error, CV_USAGE, "%s is told how to read a file it lacks; add %s FILE",
                           call->stage->name, file->role);
    return CV_OK;
}

bool cv_is_dropped_before(const cv_request *request, const cv_stage *stage, int first,
                          int position) {
    for (int i = first; i < position && stage; i++) {
        const cv_call *call = &request->calls[i];
        if (cv_replaces_rows(call) ? stage->describes_rows
                                   : cv_changes_rows(call) && cv_relates_rows(stage))
            return true;
    }
    return false;
}

static cv_status check_order(const cv_request *request, int position, cv_error *error) {
    const cv_call *call = &request->calls[position];
    const char *name = call->stage->name;
    for (int i = 0; i < position; i++) {
        const cv_call *earlier = &request->calls[i];
        if (cv_is_dropped_before(request, earlier->stage, i + 1, position))
            continue;
        if (call->group && earlier->group && strcmp(call->group, earlier->group) == 0 &&
            !request->replaces_groups)
            return cv_fail(error, CV_USAGE,
                           "two stages would write /%s; give the later %s its own --name GROUP",
                           call->group, name);
        if (earlier->stage->describes_rows && cv_loses_results(call))
            return cv_fail(error, CV_USAGE,
                           "%s changes the rows that the results of %s describe; put %s first",
                           name, earlier->stage->name, name);
    }
    return CV_OK;
}

static cv_status check_stdin(const cv_request *request, cv_error *error) {
    int readers = 0;
    for (int i = 0; i < request->file_count; i++) {
        const cv_read_options *file = request->files[i].options;
        readers += cv_names_stdin(file->path) + cv_names_stdin(file->row_names) +
                   cv_names_stdin(file->column_names);
    }
    if (readers > 0 && request->wants_ranks)
        return cv_fail(error, CV_USAGE,
                       "with --mpi every rank reads the input, so it cannot be standard input; "
                       "save it to a file");
    if (readers > 1)
        return cv_fail(error, CV_USAGE,
                       "standard input is named %d times but can be read once; save the others to "
                       "files",
                       readers);
    return CV_OK;
}

/* A folder holds its own provenance, and standard output has no place for one. */
static void place_provenance(cv_request *request) {
    int first = 0;
    while (first < request->output_count && request->outputs[first].is_stdout)
        first++;
    if (first < request->output_count && !cv_is_folder_output(&request->outputs[first]))
        request->provenance_path =
            cv_provenance_beside(request->outputs[first].path, &request->arena);
}

static cv_status plan_folders(cv_request *request, cv_error *error) {
    if (!cv_has_output(request, CV_ALL_TABLES))
        return cv_fail(error, CV_USAGE,
                       "--format chooses what a folder holds, and there is none; add -o DIR/ or "
                       "drop it");
    for (int i = 0; i < request->output_count && !error->status; i++)
        if (cv_is_folder_output(&request->outputs[i]))
            cv_set_folder_format(&request->outputs[i], request->folder_format, error);
    return error->status;
}

static cv_status plan_outputs(cv_request *request, cv_error *error) {
    if (request->output_count == 0 && !request->returns_dataset)
        return cv_fail(error, CV_USAGE, "the results have nowhere to go; add -o NAME.h5");
    /* Open MPI 5's mpirun can move the start of a line from standard output to standard error. */
    if (request->wants_ranks && request->prints_table)
        return cv_fail(error, CV_USAGE,
                       "with --mpi the launcher relays standard output and can damage a table; "
                       "replace -o - with -o NAME.tsv");
    if (request->table && !cv_has_output(request, CV_ONE_TABLE))
        return cv_fail(
            error, CV_USAGE,
            "--table chooses what a text or .npy output holds, and there is none; add -o "
            "NAME.tsv or drop it");
    if (request->matrices_are_given && !cv_has_output(request, CV_WHOLE_DATASET) &&
        !cv_has_output(request, CV_RESULT_FILE))
        return cv_fail(error, CV_USAGE,
                       "--matrices chooses what an AnnData output or a result file holds, and "
                       "there is none; add -o NAME.h5ad or drop it");
    if (request->compresses && !cv_has_output(request, CV_WHOLE_DATASET) &&
        !cv_has_output(request, CV_RESULT_FILE))
        return cv_fail(error, CV_USAGE,
                       "--compress gzips the arrays in a .h5 or .h5ad output, and there is none; "
                       "drop it, and add .gz to the name of a text file to compress that");
    if (request->folder_format && plan_folders(request, error))
        return error->status;
    if (request->table)
        request->table += strspn(request->table, "/");
    if (!request->provenance_path)
        place_provenance(request);
    else if (strcmp(request->provenance_path, "-") == 0)
        return cv_fail(error, CV_USAGE,
                       "--provenance is '-'; name a file, which 'cudaverse provenance' can print");
    return error->status;
}

static bool omits_matrix(const cv_request *request) {
    const bool is_table = !request->table || strcmp(request->table, "matrix") == 0;
    return cv_passes_matrix_on(request->calls[request->call_count - 1].stage) &&
           !request->returns_dataset && !cv_has_output(request, CV_RESULT_FILE) &&
           !cv_has_output(request, CV_ALL_TABLES) &&
           !(is_table && cv_has_output(request, CV_ONE_TABLE));
}

static cv_status plan_samples(cv_request *request, cv_error *error) {
    for (int i = 1; i < request->call_count; i++)
        if (request->calls[i].stage->stacks_inputs)
            return cv_fail(error, CV_USAGE, "%s reads the inputs, so it must come first; move it",
                           request->calls[i].stage->name);
    const cv_call *first = request->calls;
    cv_samples *samples = &request->input.samples;
    if (request->call_count == 0 || !first->stage->stacks_inputs)
        return CV_OK;
    first->stage->stacks_inputs(first->values, samples);
    if (!samples->sheet == (samples->count == 0))
        return cv_fail(error, CV_USAGE, "%s has %s; name either the inputs or a sheet of them",
                       first->stage->name,
                       samples->sheet ? "both inputs and a sheet" : "no file to read");
    if (samples->sheet)
        request->input.path = samples->sheet;
    return CV_OK;
}

cv_status cv_plan(cv_request *request, cv_error *error) {
    if (request->is_planned || error->status)
        return error->status;
    request->arena.error = error;
    if (cv_spread_series(request, error) || plan_samples(request, error))
        return error->status;
    if (request->input_in_memory && request->input_in_memory->matrix.type == CV_FLOAT16)
        return cv_fail(error, CV_USAGE, "the matrix in memory is float16; give it as float32");
    if (request->input_in_memory)
        request->input.path = "the matrix in memory";
    if (request->call_count == 0 || !request->input.path)
        return cv_fail(error, CV_USAGE, "a run needs an input and at least one stage");
    bool skips_matrix = !cv_has_reading_flags(&request->input);
    bool has_switched = false;
    for (int i = 0; i < request->call_count; i++) {
        const cv_call *call = &request->calls[i];
        if (name_files(request, i, error) ||
            (call->stage->check && call->stage->check(call->values, error)) ||
            check_order(request, i, error))
            return error->status;
        has_switched = has_switched || cv_chooses_matrix(call) || cv_passes_matrix_on(call->stage);
        skips_matrix =
            skips_matrix && (has_switched || cv_borrows_matrix(call) || call->stage->skips_matrix);
    }
    request->files[0].may_lack_matrix = skips_matrix;
    int named = 1;
    for (int i = 1; i < request->file_count; i++)
        if (request->files[i].options->path)
            request->files[named++] = request->files[i];
    request->file_count = named;
    for (int i = 0; i < named; i++)
        request->files[i].options->wants_annotations = true;
    request->is_planned = !check_stdin(request, error) && !plan_outputs(request, error);
    request->omits_matrix = omits_matrix(request);
    return error->status;
}

bool cv_chain_saves(const cv_request *request, cv_layer layer) {
    for (int i = 0; i < request->call_count; i++)
        if (cv_saves_layer(request->calls[i].stage, layer))
            return true;
    return false;
}

void cv_warn_of_mistakes(const cv_request *request) {
    cv_arena arena = {.error = &(cv_error){0}};
    for (int i = 0; i < request->call_count; i++) {
        const cv_stage *stage = request->calls[i].stage;
        const char *advice =
            stage->advise ? stage->advise(request->calls, i, request->call_count, &arena) : NULL;
        if (advice && *advice)
            CV_NOTIFY(&request->events, warning, advice);
    }
    if (request->keep_matrix && !cv_chain_saves(request, CV_PRE_PCA))
        CV_NOTIFY(&request->events, warning,
                  "--keep-matrix keeps nothing new, since this chain has no pca");
    cv_arena_free(&arena);
}
