/* Repeats a chain in one process, without start-up or file I/O. It takes cudaverse's command line,
 * writes no file, and prints a line of JSON for each run: the seconds on resident data, the
 * seconds of another run with transfers, and the last stage's checksum as the provenance would give
 * it. */
#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "cli/parser.h"
#include "cli/process.h"
#include "cli/signals.h"
#include "device/digest.h"
#include "device/operations.h"
#include "device/transfer.h"
#include "engine/chain/inputs.h"

enum {
    RUNS = 16 /* one cold, 5 warm-ups, 10 timed */
};

/* `made` is the stage's matrix if none of its arrays stands for that, and else NULL. */
static uint64_t checksum_outputs(const cv_step *step, const cv_matrix *made) {
    XXH3_state_t *state = require_memory(XXH3_createState());
    XXH3_64bits_reset(state);
    const cv_arrays *outputs = &step->outputs;
    for (const cv_array *array = outputs->items; array < outputs->items + outputs->count; array++)
        XXH3_64bits_update(state, array->data, cv_array_length(array) * cv_type_size(array->type));
    if (made) {
        const uint64_t digest = cv_matrix_digest(step->backend, made);
        XXH3_64bits_update(state, &digest, sizeof digest);
    }
    uint64_t checksum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return checksum;
}

/* Runs every stage on `matrix`, which becomes the last one's, and leaves that stage in `step`.
 * With `operands` resident, nothing is copied. */
static void run_stages(const cv_request *request, const cv_matrix *operands, cv_matrix *matrix,
                       cv_step *step) {
    cv_backend *backend = step->backend;
    for (int i = 0; i < request->call_count && cv_ok(backend); i++) {
        const cv_call *call = &request->calls[i];
        cv_step_free_outputs(step);
        cv_arena_free(&step->arena);
        *step = (cv_step){.stage = call->stage,
                          .backend = backend,
                          .values = call->values,
                          .matrix = matrix,
                          .seed = (uint64_t)request->seed};
        if (operands)
            step->operand = cv_share_matrix(backend, &operands[i]);
        cv_step_run(step);
        if (!operands)
            cv_step_fetch(step, request->index_base);
        if (step->next.values) {
            cv_matrix_release(backend, matrix);
            *matrix = step->next;
        }
    }
}

static void end_run(cv_matrix *matrix, cv_step *step) {
    cv_step_free_outputs(step);
    cv_arena_free(&step->arena);
    cv_matrix_release(step->backend, matrix);
}

/* The runs follow each other directly, as a peer's do on its resident tensors. */
static void time_resident(const cv_request *request, cv_backend *backend, const cv_matrix *input,
                          double seconds[RUNS]) {
    cv_matrix resident = {0};
    cv_matrix *operands = require_memory(calloc(request->call_count, sizeof *operands));
    cv_matrix_copy_in(backend, input, &resident);
    for (int i = 0; i < request->call_count; i++) {
        cv_step step = {.stage = request->calls[i].stage,
                        .backend = backend,
                        .values = request->calls[i].values,
                        .matrix = &resident};
        cv_step_prepare(&step);
        operands[i] = step.operand;
    }
    for (int run = 0; run < RUNS; run++) {
        cv_matrix matrix = cv_share_matrix(backend, &resident);
        cv_step step = {.backend = backend};
        double start = cv_seconds();
        run_stages(request, operands, &matrix, &step);
        seconds[run] = cv_seconds() - start;
        end_run(&matrix, &step);
    }
    for (int i = 0; i < request->call_count; i++)
        cv_matrix_release(backend, &operands[i]);
    cv_matrix_release(backend, &resident);
    free(operands);
}

static void time_with_transfers(const cv_request *request, cv_backend *backend,
                                const cv_matrix *input, double resident_seconds) {
    cv_matrix matrix = {0};
    cv_matrix fetched = {0};
    cv_step step = {.backend = backend};
    const cv_stage *last = request->calls[request->call_count - 1].stage;
    const cv_matrix *made =
        last->effect != CV_KEEPS_MATRIX && last->effect != CV_MAKES_SCORES ? &matrix : NULL;
    double start = cv_seconds();
    cv_matrix_copy_in(backend, input, &matrix);
    run_stages(request, NULL, &matrix, &step);
    if (made && cv_ok(backend))
        cv_matrix_download(backend, made, &fetched);
    double seconds = cv_seconds() - start;
    if (cv_ok(backend))
        printf("{\"resident\": %.6f, \"with_transfers\": %.6f, \"checksum\": \"%016" PRIx64 "\"}\n",
               resident_seconds, seconds, checksum_outputs(&step, made));
    cv_matrix_free(&fetched);
    end_run(&matrix, &step);
}

static void repeat_chain(const cv_request *request, const cv_matrix *input, cv_error *error) {
    cv_startup startup;
    cv_begin_startup(request, &startup, error);
    sem_post(&startup.may_report);
    cv_backend *backend = cv_finish_startup(&startup, error);
    if (!backend)
        return;
    double resident_seconds[RUNS];
    time_resident(request, backend, input, resident_seconds);
    for (int run = 0; run < RUNS; run++)
        time_with_transfers(request, backend, input, resident_seconds[run]);
    *error = backend->error;
    cv_backend_close(backend);
}

/* INPUT comes first. */
static void read_and_repeat(cv_request *request, cv_error *error) {
    cv_input *inputs = require_memory(calloc(request->file_count, sizeof *inputs));
    for (int i = 0; i < request->file_count && error->status == CV_OK; i++) {
        const cv_named_file *file = &request->files[i];
        if (cv_read_named_file(file, &inputs[i], error) == CV_OK && file->call >= 0)
            request->calls[file->call].values[file->option].file = &inputs[i];
    }
    if (error->status == CV_OK)
        repeat_chain(request, &inputs[0].matrix, error);
    for (int i = 0; i < request->file_count; i++)
        cv_input_free(&inputs[i]);
    free(inputs);
}

int main(int argc, char **argv) {
    (void)argc;
    cv_request request;
    cv_error error = {0};
    if (!cv_request_init(&request, &error) &&
        !parse_command_line(argv, &(command_line){.request = &request}, &error)) {
        omp_set_num_threads(request.threads);
        if (request.is_planned)
            read_and_repeat(&request, &error);
        else
            cv_fail(&error, CV_USAGE, "the warm timer takes only a chain of stages");
    }
    cv_request_free(&request);
    return report_outcome(&error);
}
