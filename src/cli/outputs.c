#include "cli/outputs.h"

#include <string.h>
#include <strings.h>

#include "cli/process.h"

static const named_output endings[] = {
    {".h5", .form = FORM_RESULT},
    {".h5ad", .form = FORM_ANNDATA},
    {".tsv", FORM_TEXT, CV_TSV, false},
    {".tsv.gz", FORM_TEXT, CV_TSV, true},
    {".csv", FORM_TEXT, CV_CSV, false},
    {".csv.gz", FORM_TEXT, CV_CSV, true},
    {".mtx", FORM_TEXT, CV_MATRIX_MARKET, false},
    {".mtx.gz", FORM_TEXT, CV_MATRIX_MARKET, true},
    {"/", .form = FORM_FOLDER},
};

static const named_output *find_form(const char *path) {
    static const named_output standard_output = {"-", FORM_STDOUT, CV_TSV, false};
    const size_t length = strlen(path);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        const size_t ending = strlen(endings[i].path);
        if (length >= ending && strcasecmp(path + length - ending, endings[i].path) == 0)
            return &endings[i];
    }
    return strcmp(path, "-") == 0 ? &standard_output : NULL;
}

cv_status add_output(const cli_flag *flag, const char *text, cv_error *error) {
    const named_output *form = find_form(text);
    const char *ending = strrchr(text, '.');
    if (ending && strcasecmp(ending, ".html") == 0)
        return cv_fail(error, CV_USAGE,
                       "%s is '%s', but a page is made from a result; write -o NAME.h5, and then "
                       "run 'cudaverse report NAME.h5 -o FILE.html'",
                       flag->name, text);
    if (!form)
        return cv_fail(error, CV_USAGE,
                       "%s is '%s'; use a name that ends in .h5, .h5ad, .csv, .tsv or .mtx (the "
                       "last three also with .gz), in / for a folder, or - for standard output",
                       flag->name, text);
    output_list *outputs = flag->target;
    outputs->items[outputs->count] = *form;
    outputs->items[outputs->count++].path = text;
    return CV_OK;
}

bool has_output(const cli_request *request, output_form form) {
    for (int i = 0; i < request->outputs.count; i++)
        if (request->outputs.items[i].form == form)
            return true;
    return false;
}

char *provenance_beside(const char *output) {
    return format_text("%s.provenance.json", output);
}

/* A folder holds its own provenance, and standard output has no place for one. */
static void place_provenance(cli_request *request) {
    const named_output *first = request->outputs.items;
    const named_output *end = first + request->outputs.count;
    while (first < end && first->form == FORM_STDOUT)
        first++;
    if (first < end && first->form != FORM_FOLDER)
        request->provenance_path = request->default_provenance = provenance_beside(first->path);
}

cv_status settle_outputs(cli_request *request, cv_error *error) {
    if (request->outputs.count == 0)
        return cv_fail(error, CV_USAGE, "the results have nowhere to go; add -o NAME.h5");
    /* Open MPI 5's mpirun can move the start of a line from standard output to standard error. */
    if (request->wants_ranks && has_output(request, FORM_STDOUT))
        return cv_fail(error, CV_USAGE,
                       "with --mpi the launcher relays standard output and can damage a table; "
                       "replace -o - with -o NAME.tsv");
    if (request->table && !has_text_output(request))
        return cv_fail(error, CV_USAGE,
                       "--table chooses what a text output holds, and there is none; add -o "
                       "NAME.tsv or drop it");
    if (request->table)
        request->table += strspn(request->table, "/");
    if (!request->provenance_path)
        place_provenance(request);
    else if (strcmp(request->provenance_path, "-") == 0)
        return cv_fail(error, CV_USAGE,
                       "--provenance is '-'; name a file, which 'cudaverse provenance' can print");
    request->input.wants_annotations = has_output(request, FORM_ANNDATA);
    return CV_OK;
}
