/* The report command: a result as one page of plots. */
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/page.h"
#include "engine/plan/output_paths.h"
#include "methods/stage/lineage.h"
#include "methods/stage/summary.h"

static cv_status check_page_path(const command_line *line, cv_error *error) {
    const char *path = line->page_path;
    if (!path)
        return cv_fail(error, CV_USAGE, "the report has nowhere to go; add -o report.html");
    if (cv_check_outside_store(path, line->request->input.path, error))
        return error->status;
    if (cv_reads_file(&line->request->input, path))
        return cv_fail(error, CV_USAGE, "%s is both an input and an output; write to another file",
                       path);
    if (!names_page(path))
        return cv_fail(error, CV_USAGE, "-o is '%s'; use a name that ends in .html", path);
    return CV_OK;
}

/* Runs a chain that selects the columns, since a chain knows the way back to a result's inputs. */
static cv_status read_expression(const void *context, const char *columns, cv_block_visitor *visit,
                                 void *visitor, cv_error *error) {
    const cv_request *own = context;
    cv_request request;
    cv_run *run = NULL;
    PRINT_NOTE("reading the expression behind %s for --genes; given to markers or study, they are "
               "kept in the result",
               own->input.path);
    cv_request_init(&request, error);
    request.input.path = own->input.path;
    request.inputs_folder = own->inputs_folder;
    request.parse = own->parse;
    request.threads = own->threads;
    request.device.kind = CV_DEVICE_CPU;
    request.returns_dataset = true;
    cv_add_stage(&request, cv_find_stage("subset"), error);
    cv_set_use(&request, CV_EXPRESSION_KEY, error);
    if (!cv_set_option(&request, "--columns", columns, error) &&
        !cv_run_request(&request, &run, error)) {
        const cv_labelled_matrix *found = &cv_run_dataset(run)->current;
        const cv_matrix_part all = cv_all_of(&found->matrix, found->source);
        cv_visit_blocks(&all, visit, visitor, error);
    }
    cv_run_free(run);
    cv_request_free(&request);
    return error->status;
}

static cv_status run_report(const command_line *line, cv_error *error) {
    cv_staged_file file = {0};
    const cv_report_options options = {
        .genes = line->page_genes, .read_expression = read_expression, .context = line->request};
    if (!check_page_path(line, error) && !cv_check_gene_list(options.genes, error) &&
        !cv_staged_create(line->page_path, &file, error))
        publish_page(line->request->input.path, options, &file, error);
    cv_staged_discard(&file);
    return error->status;
}

const cli_command report_command = {
    .name = "report",
    .operand = "RESULT",
    .summary = "draw a result as one page of HTML",
    .description =
        "Draws RESULT, a .h5, .h5ad or .zarr that cudaverse wrote, as one page that needs\n"
        "no network and no other file: each sample's quality, how the samples mix, the\n"
        "clusters with their markers and make-up, and the methods. Parts with no data are\n"
        "left out, and the page stays under 10 MB. For --genes that markers did not keep,\n"
        "it reads the expression again. It needs -o, and no GPU.",
    .scope = FOR_REPORT,
    .run = run_report,
};
