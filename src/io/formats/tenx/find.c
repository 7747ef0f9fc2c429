/* Which files of a folder make up a 10x sample. GEO puts the same text, such as GSM123_, before or
 * after the word in all three names. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/atomic/temporaries.h"
#include "io/formats/tenx/tenx.h"

enum {
    MAX_LISTED = 12,
    LIST_SIZE = 1200,
    MAX_DEPTH = 3, /* as in RUN/outs/filtered_gene_bc_matrices/hg19 */
    MAX_VISITS = 500,
};

static const char matrix_word[] = "matrix";

/* In order of preference; each may also end in .gz. */
static const struct {
    cv_10x_member member;
    const char *word;
    const char *ending;
} forms[] = {
    {CV_10X_MATRIX, matrix_word, ".mtx"},  {CV_10X_FEATURES, "features", ".tsv"},
    {CV_10X_FEATURES, "genes", ".tsv"},    {CV_10X_FEATURES, "features", ".txt"},
    {CV_10X_FEATURES, "genes", ".txt"},    {CV_10X_FEATURES, "peaks", ".bed"},
    {CV_10X_BARCODES, "barcodes", ".tsv"}, {CV_10X_BARCODES, "barcodes", ".txt"},
};

/* What stands around the word in a sample's names. */
typedef struct {
    char prefix[NAME_MAX + 1];
    char suffix[NAME_MAX + 1];
} affixes;

/* Leaves out the ._ twins that macOS adds. */
static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Appends the visible entries in order. False, with errno, if the folder cannot be read. */
static bool list_folder(const char *path, cv_name_list *list, cv_error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        cv_append_name(list, entries[i]->d_name, strlen(entries[i]->d_name), error);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
    return count >= 0;
}

/* Finds the affixes in the name of a matrix file; false for any other file. */
static bool split_matrix_name(const char *name, affixes *parts) {
    const char *ending = strstr(name, ".mtx");
    if (!ending || (strcmp(ending, ".mtx") != 0 && strcmp(ending, ".mtx.gz") != 0))
        return false;
    const char *word = NULL;
    for (const char *at = name; (at = strstr(at, matrix_word)) && at < ending; at++)
        word = at;
    if (!word)
        return false;
    const char *suffix = word + strlen(matrix_word);
    snprintf(parts->prefix, sizeof parts->prefix, "%.*s", (int)(word - name), name);
    snprintf(parts->suffix, sizeof parts->suffix, "%.*s", (int)(ending - suffix), suffix);
    return true;
}

static void join_names(const cv_names *names, char list[LIST_SIZE]) {
    int used = 0;
    int64_t listed = 0;
    for (; listed < cv_min(names->count, MAX_LISTED) && used < LIST_SIZE - 600; listed++)
        used += snprintf(list + used, LIST_SIZE - used, "%s%.500s", listed ? ", " : "",
                         cv_name_at(names, listed));
    if (listed < names->count)
        snprintf(list + used, LIST_SIZE - used, " and %" PRId64 " more", names->count - listed);
}

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX;
}

/* Collects the folders at exactly `depth` below `path` that hold a matrix file. */
static void search_below(const char *path, int depth, int *visits, cv_name_list *found,
                         cv_error *error) {
    cv_name_list entries = {0};
    if (*visits < MAX_VISITS && list_folder(path, &entries, error))
        ++*visits;
    for (int64_t i = 0; i < entries.names.count; i++) {
        const char *name = cv_name_at(&entries.names, i);
        char below[PATH_MAX];
        if (depth == 0 && split_matrix_name(name, &(affixes){0})) {
            cv_append_name(found, path, strlen(path), error);
            break;
        }
        if (depth > 0 && join_path(below, path, name))
            search_below(below, depth - 1, visits, found, error);
    }
    cv_names_free(&entries.names);
}

static void refuse_without_matrix(const cv_source *folder) {
    cv_name_list found = {0};
    int visits = 0;
    for (int depth = 1; depth <= MAX_DEPTH && !found.names.count; depth++)
        search_below(folder->options->path, depth, &visits, &found, folder->error);
    const char *prefix = folder->options->flag_prefix;
    char list[LIST_SIZE] = "";
    join_names(&found.names, list);
    if (found.names.count)
        cv_refuse(folder, "is a folder whose 10x matrix lies further down; name %s%s",
                  found.names.count > 1 ? "one of " : "", list);
    else
        cv_refuse(folder,
                  "is a folder without a matrix.mtx or matrix.mtx.gz; name a 10x folder, "
                  "or a file in this one (%srow-names and %scolumn-names add its names)",
                  prefix, prefix);
    cv_names_free(&found.names);
}

static bool is_joining_mark(char byte) {
    return byte && strchr("_.-", byte);
}

/* A sample is called by its prefix and suffix, less a joining mark; without any, by the word. */
static void list_samples(const cv_names *entries, bool suffixed, cv_name_list *matrices,
                         cv_name_list *samples, cv_error *error) {
    affixes last = {.prefix = "/"}; /* as no file has */
    for (int64_t i = 0; i < entries->count && !error->status; i++) {
        const char *name = cv_name_at(entries, i);
        affixes parts;
        if (!split_matrix_name(name, &parts) || (parts.suffix[0] && !suffixed) ||
            (!strcmp(parts.prefix, last.prefix) && !strcmp(parts.suffix, last.suffix)))
            continue;
        last = parts;
        const int length = (int)strlen(parts.prefix);
        char sample[sizeof parts];
        snprintf(sample, sizeof sample, "%.*s%s",
                 length - (length && is_joining_mark(parts.prefix[length - 1])), parts.prefix,
                 parts.suffix + (!length && is_joining_mark(parts.suffix[0])));
        const char *called = sample[0] ? sample : matrix_word;
        cv_append_name(matrices, name, strlen(name), error);
        cv_append_name(samples, called, strlen(called), error);
    }
}

/* Returns the sample's position, or -1 after a failure. */
static int64_t choose_sample(const cv_source *folder, const cv_names *matrices,
                             const cv_names *samples, affixes *parts) {
    const char *wanted = folder->options->dataset;
    for (int64_t i = 0; i < samples->count; i++)
        if (split_matrix_name(cv_name_at(matrices, i), parts) &&
            (wanted ? !strcmp(wanted, cv_name_at(samples, i)) || !strcmp(wanted, parts->prefix)
                    : samples->count == 1))
            return i;
    char list[LIST_SIZE] = "";
    join_names(samples, list);
    cv_refuse(folder, "holds %s%.200s; pick one of %s with %sdataset",
              wanted ? "no sample called " : "several samples", wanted ? wanted : "", list,
              folder->options->flag_prefix);
    return -1;
}

/* Finds the file of one member, and notes any other file that would also have fitted. */
static bool find_member(const char *folder, const affixes *parts, cv_10x_member member,
                        char path[PATH_MAX], cv_input *input) {
    path[0] = '\0';
    for (size_t i = 0; i < 2 * (sizeof forms / sizeof *forms); i++) {
        char name[PATH_MAX];
        char candidate[PATH_MAX];
        snprintf(name, sizeof name, "%s%s%s%s%s", parts->prefix, forms[i / 2].word, parts->suffix,
                 forms[i / 2].ending, i % 2 ? "" : ".gz");
        if (forms[i / 2].member != member || !join_path(candidate, folder, name) ||
            access(candidate, F_OK) != 0)
            continue;
        if (path[0])
            cv_note(input, "read %s and not %s", basename(path), name);
        else
            memcpy(path, candidate, PATH_MAX);
    }
    return path[0];
}

static void find_sample(const cv_source *folder, const cv_names *matrices, cv_10x_files *files,
                        cv_input *input) {
    static const char *const usual[CV_10X_MEMBERS][2] = {
        {matrix_word, ".mtx"}, {"features", ".tsv or genes.tsv"}, {"barcodes", ".tsv"}};
    cv_names *samples = &input->other_datasets;
    affixes parts;
    const int64_t chosen = choose_sample(folder, matrices, samples, &parts);
    if (chosen < 0)
        return;
    if (parts.prefix[0] || parts.suffix[0])
        input->dataset = cv_copy_text(cv_name_at(samples, chosen), folder->error);
    samples->count--;
    memmove(samples->offsets + chosen, samples->offsets + chosen + 1,
            (samples->count - chosen) * sizeof *samples->offsets);
    const char *flag = folder->options->flag_prefix;
    for (cv_10x_member member = 0; member < CV_10X_MEMBERS; member++)
        if (!find_member(folder->options->path, &parts, member, files->paths[member], input))
            cv_refuse(folder,
                      "has no %s%s%s%s, plain or .gz; add it, or name the matrix file itself with "
                      "%stranspose, %srow-names and %scolumn-names",
                      parts.prefix, usual[member][0], parts.suffix, usual[member][1], flag, flag,
                      flag);
}

cv_status cv_10x_find_files(const cv_source *folder, cv_10x_files *files, cv_input *input) {
    cv_name_list entries = {0};
    cv_name_list matrices = {0};
    cv_name_list samples = {0};
    if (!list_folder(folder->options->path, &entries, folder->error))
        cv_fail(folder->error, errno == ENOMEM ? CV_NO_MEMORY : CV_BAD_INPUT,
                "%s: cannot be listed (%s); check its permissions", folder->options->path,
                strerror(errno));
    /* Beside matrix.mtx, a matrix_old.mtx is no second sample. */
    for (int suffixed = 0; suffixed < 2 && !samples.names.count; suffixed++)
        list_samples(&entries.names, suffixed, &matrices, &samples, folder->error);
    input->other_datasets = samples.names;
    if (!folder->error->status && samples.names.count)
        find_sample(folder, &matrices.names, files, input);
    else if (!folder->error->status)
        refuse_without_matrix(folder);
    cv_names_free(&entries.names);
    cv_names_free(&matrices.names);
    return folder->error->status;
}

bool cv_10x_has_barcodes_beside(const char *path) {
    char folder[PATH_MAX];
    char barcodes[PATH_MAX];
    affixes parts;
    cv_folder_of(path, folder);
    return split_matrix_name(basename(path), &parts) &&
           find_member(folder, &parts, CV_10X_BARCODES, barcodes, &(cv_input){0});
}
