/* Which files of a folder make up a 10x sample. GEO puts a prefix, such as GSM123_, on all three.
 */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/names.h"
#include "io/tenx/folder.h"

enum {
    MAX_LISTED = 12,
    LIST_SIZE = 1200,
    MAX_DEPTH = 3, /* as in RUN/outs/filtered_gene_bc_matrices/hg19 */
    MAX_VISITS = 500,
};

/* In order of preference. */
static const char *const member_names[CV_10X_MEMBERS][3] = {
    [CV_10X_MATRIX] = {"matrix.mtx"},
    [CV_10X_FEATURES] = {"features.tsv", "genes.tsv"},
    [CV_10X_BARCODES] = {"barcodes.tsv"},
};

/* The name of the sample without a prefix, beside others that have one. */
static const char unprefixed[] = "matrix";

/* Leaves out the ._ twins that macOS adds. */
static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Appends the visible entries in order, and returns false with errno if the folder cannot be read.
 */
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

/* The length of a matrix file's prefix, or -1 for another file. */
static int matrix_prefix(const char *name) {
    const char *base = member_names[CV_10X_MATRIX][0];
    const char *at = strstr(name, base);
    if (!at || (at[strlen(base)] && strcmp(at + strlen(base), ".gz") != 0))
        return -1;
    return (int)(at - name);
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

static bool join_path(char path[PATH_MAX], const char *folder, const char *prefix, const char *name,
                      const char *ending) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return snprintf(path, PATH_MAX, "%s%s%s%s%s", folder, slash, prefix, name, ending) < PATH_MAX;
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
        if (depth == 0 && matrix_prefix(name) >= 0) {
            cv_append_name(found, path, strlen(path), error);
            break;
        }
        if (depth > 0 && join_path(below, path, "", name, ""))
            search_below(below, depth - 1, visits, found, error);
    }
    cv_names_free(&entries.names);
}

static void refuse_without_matrix(const cv_source *folder) {
    cv_name_list found = {0};
    int visits = 0;
    for (int depth = 1; depth <= MAX_DEPTH && !found.names.count; depth++)
        search_below(folder->options->path, depth, &visits, &found, folder->error);
    char list[LIST_SIZE] = "";
    join_names(&found.names, list);
    if (found.names.count)
        cv_refuse(folder, "is a folder whose 10x matrix lies further down; name %s%s",
                  found.names.count > 1 ? "one of " : "", list);
    else
        cv_refuse(folder, "is a folder without a matrix.mtx or matrix.mtx.gz; name a 10x folder, "
                          "or a file in this one");
    cv_names_free(&found.names);
}

/* A sample's name is its prefix without the joining mark. */
static void list_samples(const cv_names *entries, cv_name_list *prefixes, cv_name_list *samples,
                         cv_error *error) {
    for (int64_t i = 0; i < entries->count && !error->status; i++) {
        const char *name = cv_name_at(entries, i);
        const int length = matrix_prefix(name);
        const char *last =
            prefixes->names.count ? cv_name_at(&prefixes->names, prefixes->names.count - 1) : NULL;
        if (length < 0 || (last && (int)strlen(last) == length && !strncmp(last, name, length)))
            continue;
        cv_append_name(prefixes, name, length, error);
        if (length)
            cv_append_name(samples, name, length - (strchr("_.-", name[length - 1]) != NULL),
                           error);
        else
            cv_append_name(samples, unprefixed, strlen(unprefixed), error);
    }
}

/* Returns the sample's position, or -1 after a failure. */
static int64_t choose_sample(const cv_source *folder, const cv_names *prefixes,
                             const cv_names *samples) {
    const char *wanted = folder->options->dataset;
    if (!wanted && samples->count == 1)
        return 0;
    for (int64_t i = 0; wanted && i < samples->count; i++)
        if (!strcmp(wanted, cv_name_at(samples, i)) || !strcmp(wanted, cv_name_at(prefixes, i)))
            return i;
    char list[LIST_SIZE] = "";
    join_names(samples, list);
    cv_refuse(folder, "holds %s%.200s; pick one of %s with %sdataset",
              wanted ? "no sample called " : "several samples", wanted ? wanted : "", list,
              folder->options->flag_prefix);
    return -1;
}

static cv_status find_member(const cv_source *folder, const char *prefix, const char *const *names,
                             char path[PATH_MAX], cv_input *input) {
    path[0] = '\0';
    for (int form = 0; names[form / 2]; form++) {
        char candidate[PATH_MAX];
        if (!join_path(candidate, folder->options->path, prefix, names[form / 2],
                       form % 2 ? "" : ".gz") ||
            access(candidate, F_OK) != 0)
            continue;
        if (path[0])
            cv_note(input, "read %s and not %s", basename(path), basename(candidate));
        else
            memcpy(path, candidate, PATH_MAX);
    }
    if (path[0])
        return CV_OK;
    return cv_refuse(folder,
                     "has no %s%s%s%s, plain or .gz; add it, or name the matrix file itself with "
                     "%stranspose",
                     prefix, names[0], names[1] ? " or " : "", names[1] ? names[1] : "",
                     folder->options->flag_prefix);
}

static void find_sample(const cv_source *folder, const cv_names *prefixes, cv_10x_files *files,
                        cv_input *input) {
    cv_names *samples = &input->other_datasets;
    const int64_t chosen = choose_sample(folder, prefixes, samples);
    if (chosen < 0)
        return;
    const char *prefix = cv_name_at(prefixes, chosen);
    if (prefix[0])
        input->dataset = cv_copy_text(cv_name_at(samples, chosen), folder->error);
    samples->count--;
    memmove(samples->offsets + chosen, samples->offsets + chosen + 1,
            (samples->count - chosen) * sizeof *samples->offsets);
    for (int member = 0; member < CV_10X_MEMBERS; member++)
        find_member(folder, prefix, member_names[member], files->paths[member], input);
}

cv_status cv_10x_find_files(const cv_source *folder, cv_10x_files *files, cv_input *input) {
    cv_name_list entries = {0};
    cv_name_list prefixes = {0};
    cv_name_list samples = {0};
    if (!list_folder(folder->options->path, &entries, folder->error))
        cv_fail(folder->error, errno == ENOMEM ? CV_NO_MEMORY : CV_BAD_INPUT,
                "%s: cannot be listed (%s); check its permissions", folder->options->path,
                strerror(errno));
    list_samples(&entries.names, &prefixes, &samples, folder->error);
    input->other_datasets = samples.names;
    if (!folder->error->status && samples.names.count)
        find_sample(folder, &prefixes.names, files, input);
    else if (!folder->error->status)
        refuse_without_matrix(folder);
    cv_names_free(&entries.names);
    cv_names_free(&prefixes.names);
    return folder->error->status;
}
