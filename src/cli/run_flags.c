/* The flags of a whole run or command. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/thread_count.h"
#include "cli/flags.h"
#include "cli/page.h"

static cv_status refuse(const cli_flag *flag, const char *text, const char *wanted,
                        cv_error *error) {
    return cv_fail(error, CV_USAGE, "%s is '%s'; use %s", flag->name, text, wanted);
}

static cv_status set_seed(const cli_flag *flag, const char *text, cv_error *error) {
    return cv_parse_whole(flag->name, text, 0, INT64_MAX, flag->target, error);
}

static cv_status set_threads(const cli_flag *flag, const char *text, cv_error *error) {
    int64_t threads = 1;
    cv_parse_whole(flag->name, text, 1, CV_MAX_THREADS, &threads, error);
    *(int *)flag->target = (int)threads;
    return error->status;
}

static cv_status set_size(const cli_flag *flag, const char *text, cv_error *error) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(text, &end);
    bool decimal = end == text + cv_decimal_length(text);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if (!decimal || (*end && strcasecmp(end, "B") != 0) || bytes < 1 || bytes >= 0x1p63)
        return refuse(flag, text, "a number of bytes, or a size such as 512M or 8G", error);
    *(int64_t *)flag->target = (int64_t)bytes;
    return CV_OK;
}

static cv_status set_device(const cli_flag *flag, const char *text, cv_error *error) {
    cv_device_choice *device = flag->target;
    int64_t ordinal = 0;
    if (strcmp(text, "auto") == 0)
        device->kind = CV_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        device->kind = CV_DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0 ||
             (strncmp(text, "cuda:", 5) == 0 && cv_parse_whole(flag->name, text + 5, 0, INT32_MAX,
                                                               &ordinal, &(cv_error){0}) == CV_OK))
        device->kind = CV_DEVICE_CUDA;
    else
        return refuse(flag, text, "auto, cpu, cuda, or cuda:N with N counted from 0", error);
    device->ordinal = (int)ordinal;
    device->has_ordinal = strchr(text, ':');
    return CV_OK;
}

static cv_status set_index_base(const cli_flag *flag, const char *text, cv_error *error) {
    *(int *)flag->target = parse_as(CV_OPTION_CHOICE, flag, text, error).choice;
    return error->status;
}

static cv_status set_matrices(const cli_flag *flag, const char *text, cv_error *error) {
    *(cv_matrices *)flag->target = parse_as(CV_OPTION_CHOICE, flag, text, error).choice;
    return error->status;
}

static cv_status add_output(const cli_flag *flag, const char *text, cv_error *error) {
    command_line *line = flag->target;
    if (!names_page(text))
        return cv_add_output(line->request, text, error);
    if (line->page_path)
        return cv_fail(error, CV_USAGE, "-o names two pages, '%s' and '%s'; keep one",
                       line->page_path, text);
    line->page_path = text;
    return CV_OK;
}

void list_run_flags(command_line *line, flag_list *list) {
    cv_request *request = line->request;
    const cli_flag flags[] = {
        {"-o", "OUTPUT", NULL, "NAME.h5, .h5ad, .zarr, .npy, .csv, .tsv, .mtx, .html, - or DIR/",
         add_output, line, .scope = FOR_CHAIN, .repeats = true},
        {"-o", "FILE.html", NULL, "the page to write", set_text, &line->page_path,
         .scope = FOR_REPORT},
        {"--genes", "A[,B]", NULL, "genes to draw beside the top markers", set_text,
         &line->page_genes, .scope = FOR_REPORT},
        {"--table", "PATH", NULL, "what a text or .npy output holds, such as obs or pca/x",
         set_text, &request->table, .scope = FOR_CHAIN},
        {"--format", "tsv|10x", "tsv", "what DIR/ holds: every table, or the counts", set_text,
         &request->folder_format, .scope = FOR_CHAIN},
        {"--provenance", "FILE", NULL, "default: the first OUTPUT.provenance.json", set_text,
         &request->provenance_path, .scope = FOR_CHAIN},
        {"--index-base", "0|1", "1", "of written indices and labels", set_index_base,
         &request->index_base, .scope = FOR_CHAIN},
        {"--keep-matrix", .help = "also write the matrix that went into pca",
         .given = &request->keep_matrix, .scope = FOR_CHAIN},
        {"--matrices", "counts,expression|counts|expression|none", NULL,
         "those that AnnData holds (default: both), or that a result file adds", set_matrices,
         &request->matrices, .scope = FOR_CHAIN, .given = &request->matrices_are_given},
        {"--compress", .help = "gzip the arrays in .h5 and .h5ad outputs",
         .given = &request->compresses, .scope = FOR_CHAIN},
        {"--replace", .help = "a stage may take the name of a group that INPUT has",
         .given = &request->replaces_groups, .scope = FOR_CHAIN},
        {"--inputs-from", "DIR", NULL, "where the inputs behind a result lie now", set_text,
         &request->inputs_folder, .scope = FOR_CHAIN | FOR_VERIFY | FOR_REPORT},
        {"--device", "auto|cuda|cuda:N|cpu", "auto", "cuda never falls back to the CPU", set_device,
         &request->device, .scope = FOR_CHAIN | FOR_DIAGNOSTICS | FOR_VERIFY,
         .given = &request->device.is_given},
        {"--memory-limit", "SIZE", NULL, "cap on the device's working memory, such as 8G", set_size,
         &request->memory_limit, .scope = FOR_CHAIN | FOR_VERIFY},
        {"--seed", "N", "0", "of all random numbers", set_seed, &request->seed, .scope = FOR_CHAIN},
        {"--threads", "N", NULL, "default: OMP_NUM_THREADS, or every usable CPU", set_threads,
         &request->threads,
         .scope = FOR_CHAIN | FOR_DIAGNOSTICS | FOR_INFO | FOR_VERIFY | FOR_REPORT,
         .given = &request->threads_are_given},
        {"--mpi", .help = "the ranks of this MPI job share the work",
         .given = &request->wants_ranks, .scope = FOR_CHAIN},
        {"--json", .help = "print JSON", .given = &line->json,
         .scope = FOR_ALL & ~(FOR_CHAIN | FOR_REPORT)},
        {"--quiet", .help = "only warnings and errors on stderr", .given = &line->quiet,
         .scope = FOR_ALL},
        {"--help", .help = "show help; also -h", .given = &line->help, .scope = FOR_ALL},
        {"--version", .help = "show the version", .given = &line->version, .scope = FOR_ALL},
    };
    list->count = 0;
    add_reading_flags(list, &request->input);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        add_flag(list, "", flags[i].name, flags[i]);
}
