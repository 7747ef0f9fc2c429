#include "methods/stage/summary.h"

#include <omp.h>

#include "base/spelling.h"

enum {
    ALL_TOP_MARKERS = CV_MAX_PREVIEW_GROUPS, /* so that each group has at least one */
    ROWS_WORTH_A_THREAD = 1 << 15,
};

static int bin_of(const cv_distribution *form, double value) {
    const double place = (form->is_log10 ? log10(value) : value) * (form->bins / form->end);
    return place > 0 ? (int)fmin(place, form->bins - 1) : 0;
}

void cv_output_histograms(cv_step *step, const char *name, cv_axis groups, const int32_t *codes,
                          const void *values, cv_type type) {
    if (groups.count > CV_MAX_HISTOGRAMS)
        return;
    const cv_distribution *form = cv_find_output(step->stage, name)->distribution;
    int32_t *counts = cv_host_output(
        step, name, cv_as_counts(cv_table_of(groups, cv_numbered_axis("bin", form->bins))));
    const int64_t rows = step->rows.count;
    const int64_t length = groups.count * form->bins;
    /* Each part of the rows has its own counts, which its rows must outnumber. */
    const int64_t parts = cv_min(1 + rows / (ROWS_WORTH_A_THREAD + length), omp_get_max_threads());
    CV_SCRATCH_SCOPE(step->backend);
    int32_t *partial = cv_host_scratch(step->backend, parts * length, sizeof *partial);
    if (!counts || !partial)
        return;
#pragma omp parallel for if (parts > 1)
    for (int64_t part = 0; part < parts; part++)
        for (int64_t row = rows * part / parts, end = rows * (part + 1) / parts; row < end; row++) {
            const int64_t group = codes ? codes[row] : 0;
            const double value =
                type == CV_INT32 ? ((const int32_t *)values)[row] : ((const double *)values)[row];
            if (group >= 0 && !isnan(value))
                partial[part * length + group * form->bins + bin_of(form, value)]++;
        }
    memcpy(counts, partial, length * sizeof *counts);
    for (int64_t part = 1; part < parts; part++)
        for (int64_t at = 0; at < length; at++)
            counts[at] += partial[part * length + at];
}

void cv_output_flagged(cv_step *step, const char *name, cv_axis groups, const int32_t *codes,
                       const int32_t *flags) {
    int32_t *counts = cv_host_output(step, name, cv_as_counts(cv_list_of(groups)));
    if (!counts)
        return;
    memset(counts, 0, groups.count * sizeof *counts);
    for (int64_t row = 0; row < step->rows.count; row++)
        if (flags[row])
            counts[codes ? codes[row] : 0]++;
}

int cv_top_markers(const double *scores, int64_t columns, int64_t groups,
                   int32_t top[CV_MAX_TOP_MARKERS]) {
    const int most = (int)cv_min(CV_MAX_TOP_MARKERS, cv_max(ALL_TOP_MARKERS / groups, 1));
    int count = 0;
    for (int32_t column = 0; column < columns; column++) {
        if (!(scores[column] > (count == most ? scores[top[most - 1]] : 0)))
            continue;
        count += count < most;
        int place = count - 1;
        for (; place > 0 && scores[top[place - 1]] < scores[column]; place--)
            top[place] = top[place - 1];
        top[place] = column;
    }
    return count;
}

/* Steps past the list's next name, and returns where that starts; NULL at the end. A list that
 * comes from a file has line ends for commas. */
static const char *next_name(const char **list) {
    const char *name = *list + strspn(*list, ", \t\r\n");
    *list = name + strcspn(name, ",\t\r\n");
    while (*list > name && (*list)[-1] == ' ')
        --*list;
    return *name ? name : NULL;
}

cv_status cv_check_gene_list(const char *list, cv_error *error) {
    int count = 0;
    while (list && next_name(&list))
        count++;
    if (count > CV_MAX_NAMED_GENES)
        return cv_fail(error, CV_USAGE, "--genes has %d names; give %d or fewer", count,
                       CV_MAX_NAMED_GENES);
    return CV_OK;
}

static int32_t find_gene(const cv_axis *genes, const char *name) {
    const char *(*const sources[])(const cv_axis *, int64_t) = {cv_axis_symbol, cv_axis_name,
                                                                cv_axis_id};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        for (int32_t gene = 0; gene < genes->count; gene++)
            if (sources[i](genes, gene) && strcmp(sources[i](genes, gene), name) == 0)
                return gene;
    return -1;
}

static const char *describe_missing(const cv_axis *genes, const char *name, cv_arena *arena) {
    cv_spelling_guess guess = {.typed = name};
    for (int64_t gene = 0; gene < genes->count && cv_axis_symbol(genes, gene); gene++)
        cv_consider_spelling(&guess, cv_axis_symbol(genes, gene));
    return guess.best ? cv_arena_format(arena, "'%.60s' (the nearest is '%.60s')", name, guess.best)
                      : cv_arena_format(arena, "'%.60s'", name);
}

cv_named_genes cv_find_genes(const cv_axis *genes, const char *list, cv_arena *arena) {
    cv_named_genes found = {0};
    for (const char *start;
         list && (start = next_name(&list)) && found.count < CV_MAX_NAMED_GENES;) {
        const char *name = cv_arena_format(arena, "%.*s", (int)(list - start), start);
        const int32_t place = find_gene(genes, name);
        bool is_new = place >= 0;
        for (int i = 0; i < found.count; i++)
            is_new &= found.places[i] != place;
        if (is_new)
            found.places[found.count++] = place;
        if (place < 0)
            found.missing =
                cv_arena_format(arena, "%s%s%s", found.missing ? found.missing : "",
                                found.missing ? ", " : "", describe_missing(genes, name, arena));
    }
    return found;
}
