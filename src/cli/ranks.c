#include "cli/ranks.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/mpi/team.h"
#include "cli/process.h"

typedef struct {
    long rank;
    long size;
} launch;

/* What mpirun, another MPI's launcher or srun says that it started. */
static launch find_launch(void) {
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = getenv(variables[i][0]);
        const char *size = getenv(variables[i][1]);
        if (rank && size)
            return (launch){strtol(rank, NULL, 10), strtol(size, NULL, 10)};
    }
    return (launch){0, 1};
}

/* The parser stops at the first mistake, which may come before the flag. */
static bool mentions_mpi(char **words) {
    while (*words && strcmp(*words, "--mpi") != 0)
        words++;
    return *words;
}

static void compare_commands(const cli_request *request, cv_error *error) {
    uint64_t own = 0;
    for (char **word = request->words + 1; *word; word++)
        own = XXH3_64bits_withSeed(*word, strlen(*word), own);
    uint64_t first = own;
    request->team->broadcast(request->team, &first, sizeof first, 0, error);
    if (own != first)
        cv_fail(error, CV_USAGE, "its command is not that of rank 0; give every rank the same one");
}

typedef struct {
    char host[HOST_NAME_MAX + 1];
    cpu_set_t cores;
} placement;

static void share_node(cli_request *request, cv_error *error) {
    cv_team *team = request->team;
    placement own = {0};
    gethostname(own.host, HOST_NAME_MAX);
    if (sched_getaffinity(0, sizeof own.cores, &own.cores) != 0)
        memset(&own.cores, 0xff, sizeof own.cores);
    int sharers = 0;
    for (int rank = 0; rank < team->size; rank++) {
        placement other = own;
        team->broadcast(team, &other, sizeof other, rank, error);
        if (strcmp(other.host, own.host) != 0)
            continue;
        request->node_ranks++;
        request->local_rank += rank < team->rank;
        CPU_AND(&other.cores, &other.cores, &own.cores);
        sharers += CPU_COUNT(&other.cores) > 0;
    }
    if (!request->threads_are_given && sharers > 1)
        request->threads = request->threads > sharers ? request->threads / sharers : 1;
}

static void leave_outputs_to_rank_0(cli_request *request) {
    request->outputs.count = 0;
    request->table = request->provenance_path = NULL;
    request->input.wants_annotations = false;
    request->quiet = true;
    silence_warnings();
    for (int i = 0; i < request->file_count; i++)
        request->files[i].options->skips_checksum = true;
}

cv_status join_ranks(cli_request *request, cv_error *error) {
    const launch started = find_launch();
    if (error->status ? started.size < 2 || !mentions_mpi(request->words)
                      : request->help || request->version || request->command)
        return error->status;
    if (!error->status && !request->wants_ranks) {
        if (started.size > 1 && started.rank == 0)
            print_warning("this is one of %ld processes that were started together, and each does "
                          "all the work and overwrites any output of the same name; add --mpi to "
                          "make them share one run",
                          started.size);
        return CV_OK;
    }
    cv_error refusal = {0};
    request->team = join_team(&refusal);
    if (request->team && request->team->size == 1 && started.size > 1)
        cv_fail(&refusal, CV_USAGE,
                "%ld processes were started, but Open MPI finds each of them alone; start them "
                "with its own mpirun, or with srun --mpi=pmix",
                started.size);
    if (refusal.status) {
        cv_fail(error, refusal.status, "%s", refusal.message);
        if (started.rank > 0)
            end_after_rank_0(error->status);
    }
    if (error->status || !request->team)
        return error->status;
    compare_commands(request, error);
    share_node(request, error);
    if (!writes_outputs(request))
        leave_outputs_to_rank_0(request);
    return error->status;
}

static void compare_input(cv_team *team, const input_record *input, cv_error *error) {
    const cv_matrix *matrix = &input->contents.matrix;
    const int64_t own[] = {input->rows, input->columns, matrix->stored, matrix->type};
    int64_t first[4];
    memcpy(first, own, sizeof first);
    team->broadcast(team, first, sizeof first, 0, error);
    if (memcmp(first, own, sizeof first) != 0)
        cv_fail(error, CV_BAD_INPUT,
                "%s is not the matrix that rank 0 read (%" PRId64 " x %" PRId64 " with %" PRId64
                " stored values here, %" PRId64 " x %" PRId64 " with %" PRId64
                " there); give every rank the same file",
                input->file->options->path, own[0], own[1], own[2], first[0], first[1], first[2]);
}

static void compare_devices(cv_team *team, const chain_record *record, cv_error *error) {
    for (int rank = 0; rank < team->size; rank++) {
        bool has_gpu = ran_on_cuda(record);
        team->broadcast(team, &has_gpu, sizeof has_gpu, rank, error);
        if (has_gpu && !ran_on_cuda(record))
            cv_fail(error, CV_NO_CUDA,
                    "rank %d has a GPU, but here %s; give every rank one, or use --device cpu",
                    rank, record->selection.report.problem);
    }
}

cv_status compare_ranks(const chain_record *record, cv_error *error) {
    cv_team *team = record->request->team;
    if (!team || error->status)
        return error->status;
    for (int i = 0; i < record->input_count; i++)
        compare_input(team, &record->inputs[i], error);
    compare_devices(team, record, error);
    return meet_ranks(record->request, error);
}

cv_status meet_ranks(const cli_request *request, cv_error *error) {
    if (request->team)
        request->team->broadcast(request->team, NULL, 0, 0, error);
    return error->status;
}
