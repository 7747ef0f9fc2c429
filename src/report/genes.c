/* The top markers and the genes that the user names: their statistics in each cluster, and their
 * expression in a sample of the rows. */
#include "base/alignment.h"
#include "methods/stage/summary.h"
#include "report/chart_data.h"
#include "report/methods.h"

enum {
    MAX_GENES = CV_MAX_PREVIEW_GROUPS + 2 * CV_MAX_NAMED_GENES,
    DRAWN_ROWS = 20000, /* unless a preview has chosen them */
    SHADES = 15,        /* above 0, so that two values share a byte */
    TAIL_SHARE = 50,    /* one positive value in this many lies beyond the darkest shade */
    STATISTICS = CV_GROUP_MEANS - CV_MARKER_SCORES + 1,
};

typedef struct {
    cv_chart_data *data;
    const cv_past_call *markers;        /* NULL if there are none */
    const cv_array *tables[STATISTICS]; /* in the order of their kinds */
    int64_t lost_rows;         /* that the markers compared, and that a later selection dropped */
    const cv_axis *axis;       /* of all genes */
    int32_t places[MAX_GENES]; /* on that axis, with the named ones first */
    int count;
    int named_count;
    cv_row_sample sample;
    float *values[MAX_GENES]; /* for the sampled rows; NULL where they are not to be had */
} gene_list;

static double statistic(const gene_list *genes, cv_output_kind kind, int64_t group, int gene) {
    const cv_array *table = genes->tables[kind - CV_MARKER_SCORES];
    return cv_number_in(table, group * table->shape[1] + genes->places[gene]);
}

/* The rows that the call's groups have lost since; -1 if there is a new group or one has grown. */
static int64_t count_lost_rows(const cv_chart_data *data, const cv_past_call *past) {
    const cv_array *then = cv_find_summary(data, past, CV_GROUP_SIZES, 1, -1);
    if (!then || past + 1 == cv_end_of(&data->contents->history))
        return 0;
    const int64_t *now =
        cv_count_groups(data->contents, cv_text_at(past->parameters, "by"), then->axes);
    int64_t lost = now && now[then->axes->count] ? -1 : 0;
    for (int64_t group = 0; now && lost >= 0 && group < then->shape[0]; group++) {
        const int64_t fewer = llround(cv_number_in(then, group)) - now[group];
        lost = fewer < 0 ? -1 : lost + fewer;
    }
    return lost;
}

/* Whether a later call has replaced the clusters or the rows that this one compared. */
static bool is_outdated(cv_contents *contents, const cv_past_call *past) {
    const char *by = cv_text_at(past->parameters, "by");
    bool outdated = false;
    for (int i = 0; i < contents->clusterings.count; i++) {
        const cv_found_array *labels = &contents->clusterings.items[i];
        const cv_past_call *writer = cv_find_writer(&contents->history, labels->group);
        outdated |=
            writer && writer > past && strcmp(cv_annotation_name(contents, labels), by) == 0;
    }
    for (past++; past < cv_end_of(&contents->history); past++)
        outdated |= past->call.stage && cv_replaces_rows(&past->call);
    return outdated;
}

static void find_markers(gene_list *genes) {
    cv_chart_data *data = genes->data;
    const cv_history *history = &data->contents->history;
    for (int i = history->count - 1; i >= 0 && !genes->markers; i--) {
        const cv_past_call *past = &history->calls[i];
        const cv_array *scores = cv_find_summary(data, past, CV_MARKER_SCORES, 2, -1);
        bool is_whole = scores && scores->type == CV_FLOAT64;
        for (int kind = 0; is_whole && kind < STATISTICS; kind++) {
            const cv_array *table = genes->tables[kind] =
                cv_find_summary(data, past, CV_MARKER_SCORES + kind, 2, scores->shape[0]);
            is_whole = table && table->shape[1] == scores->shape[1];
        }
        if (!is_whole)
            continue;
        genes->lost_rows = count_lost_rows(data, past);
        if (genes->lost_rows < 0 || is_outdated(data->contents, past))
            cv_add_warning(data,
                           "the page leaves out /%s, whose groups have been replaced since; run %s "
                           "again with --replace",
                           past->call.group, past->name);
        else if (scores->shape[0] > CV_MAX_PREVIEW_GROUPS)
            cv_add_warning(data, "the page leaves out /%s, which has over %d groups",
                           past->call.group, CV_MAX_PREVIEW_GROUPS);
        else
            genes->markers = past;
    }
    genes->axis = genes->markers ? &genes->tables[0]->axes[1] : &data->contents->dataset.genes;
}

/* Returns its position in the list. */
static int add_gene(gene_list *genes, int32_t place) {
    int gene = 0;
    while (gene < genes->count && genes->places[gene] != place)
        gene++;
    genes->places[gene] = place;
    genes->count += gene == genes->count;
    return gene;
}

/* Unless the list is new, the stage that got it has warned of its unknown names. */
static void add_named_genes(gene_list *genes, const char *list, bool is_new) {
    cv_contents *contents = genes->data->contents;
    const cv_named_genes named = cv_find_genes(genes->axis, list, &contents->arena);
    for (int i = 0; i < named.count; i++)
        add_gene(genes, named.places[i]);
    genes->named_count = genes->count;
    if (named.missing && is_new && named.count == 0)
        cv_refuse(&contents->source, "has no gene %.600s; give --genes its symbols or ids",
                  named.missing);
    else if (named.missing && is_new)
        cv_add_warning(genes->data, "the result lacks these genes of --genes: %.900s",
                       named.missing);
}

/* Lists every group's best gene before any second best, so that a cut takes the least telling. */
static json_t *list_markers(gene_list *genes) {
    const cv_array *scores = genes->tables[0];
    const int64_t groups = scores->shape[0];
    const int64_t columns = scores->shape[1];
    int32_t top[CV_MAX_PREVIEW_GROUPS][CV_MAX_TOP_MARKERS];
    int counts[CV_MAX_PREVIEW_GROUPS];
    json_t *names = json_array();
    json_t *lists = json_array();
    for (int64_t group = 0; group < groups; group++) {
        counts[group] = cv_top_markers((const double *)scores->data + group * columns, columns,
                                       groups, top[group]);
        json_array_append_new(
            names, cv_json_entry_name(scores->axes, group, genes->data->contents->index_base));
        json_array_append_new(lists, json_array());
    }
    for (int rank = 0; rank < CV_MAX_TOP_MARKERS; rank++)
        for (int64_t group = 0; group < groups; group++) {
            if (rank >= counts[group])
                continue;
            const int gene = add_gene(genes, top[group][rank]);
            json_t *row = json_pack("[i]", gene);
            for (cv_output_kind kind = CV_MARKER_SCORES; kind < CV_GROUP_MEANS; kind++)
                json_array_append_new(row, cv_json_number(statistic(genes, kind, group, gene)));
            json_array_append_new(json_array_get(lists, group), row);
        }
    const json_t *parameters = genes->markers->parameters;
    return json_pack("{s:o, s:o, s:o, s:o, s:I}", "by", cv_json_name(cv_text_at(parameters, "by")),
                     "versus", cv_json_name(cv_text_at(parameters, "versus")), "groups", names,
                     "top", lists, "lostRows", (json_int_t)genes->lost_rows);
}

/* Two bytes for each group: the share of its rows that have the gene, and its mean from the least
 * to the greatest of the groups. */
static json_t *dots_of(const gene_list *genes, int gene) {
    const int64_t groups = genes->tables[0]->shape[0];
    uint8_t dots[CV_MAX_PREVIEW_GROUPS][2];
    double low = 0;
    double high = 0;
    for (int64_t group = 0; group < groups; group++) {
        low = fmin(low, statistic(genes, CV_GROUP_MEANS, group, gene));
        high = fmax(high, statistic(genes, CV_GROUP_MEANS, group, gene));
    }
    for (int64_t group = 0; group < groups; group++) {
        const double shares[] = {statistic(genes, CV_FRACTIONS_INSIDE, group, gene),
                                 (statistic(genes, CV_GROUP_MEANS, group, gene) - low) /
                                     (high - low)};
        for (int i = 0; i < 2; i++)
            dots[group][i] = lround(100 * fmin(fmax(shares[i], 0), 1));
    }
    return cv_json_bytes(dots, 2 * groups);
}

static void take_preview(gene_list *genes) {
    cv_contents *contents = genes->data->contents;
    cv_arena *arena = &contents->arena;
    const cv_array *table = cv_find_summary(genes->data, genes->markers, CV_PREVIEW, 2, -1);
    const cv_array *origins =
        table ? cv_find_summary(genes->data, genes->markers, CV_PREVIEW_ROWS, 1, table->shape[0])
              : NULL;
    const cv_axis *rows = &contents->dataset.current.axes[0];
    if (!origins || origins->type != CV_INT32 || rows->count != contents->rows)
        return;
    int32_t *present = cv_arena_alloc(arena, rows->count, sizeof *present);
    for (int64_t row = 0; present && row < rows->count; row++)
        present[row] = (int32_t)cv_axis_origin(rows, row) + contents->index_base;
    const cv_alignment found =
        cv_align_indices(present, rows->count, origins->data, table->shape[0], arena);
    int32_t *picks = cv_arena_alloc(arena, table->shape[0], sizeof *picks);
    cv_row_sample sample = {cv_arena_alloc(arena, table->shape[0], sizeof(int32_t)), 0};
    for (int32_t pick = 0; sample.rows && pick < table->shape[0]; pick++) {
        picks[sample.count] = pick;
        sample.rows[sample.count] = (int32_t)cv_index_at(found.places, pick);
        sample.count += sample.rows[sample.count] >= 0;
    }
    genes->sample = sample;
    for (int gene = 0; gene < genes->count && sample.count; gene++)
        for (int64_t column = 0; column < table->shape[1]; column++) {
            if (cv_axis_origin(&table->axes[1], column) !=
                cv_axis_origin(genes->axis, genes->places[gene]))
                continue;
            float *values = genes->values[gene] =
                cv_arena_alloc(arena, sample.count, sizeof *values);
            for (int64_t at = 0; values && at < sample.count; at++)
                values[at] = (float)cv_number_in(table, picks[at] * table->shape[1] + column);
        }
}

typedef struct {
    const int32_t *picks; /* each row's place in the sample, or -1; NULL if they are the same */
    int64_t rows;
    int64_t seen_rows;
    float *values[MAX_GENES];
    int count;
} gathering;

static void gather_block(void *context, const cv_block *block, CV_UNUSED cv_error *error) {
    gathering *job = context;
    const cv_matrix *matrix = &block->matrix;
    job->seen_rows += matrix->rows;
    for (int64_t row = 0; row < matrix->rows && job->seen_rows <= job->rows; row++) {
        const int64_t pick = cv_index_at(job->picks, block->first_row + row);
        const int64_t start = cv_row_start(matrix, row);
        for (int64_t at = start; pick >= 0 && at < cv_row_start(matrix, row + 1); at++)
            job->values[cv_column_at(matrix, start, at)][pick] = (float)cv_stored_at(matrix, at);
    }
}

static bool holds_expression(const cv_contents *contents) {
    const char *place = cv_place_of(&contents->record, "expression");
    return place && strcmp(place, "X") == 0 && cv_is_as_written(&contents->record, place);
}

/* Goes back to the matrix for the named genes that the preview lacks. */
static void read_missing(gene_list *genes) {
    cv_contents *contents = genes->data->contents;
    const cv_report_options *options = genes->data->options;
    cv_arena *arena = &contents->arena;
    const cv_alignment in_matrix = cv_align(&contents->dataset.genes, genes->axis, arena);
    gathering job = {.rows = contents->rows};
    int wanted[MAX_GENES] = {0};
    const char *columns = "";
    for (int gene = 0; gene < genes->named_count && in_matrix.related; gene++) {
        const int64_t column = cv_index_at(in_matrix.places, genes->places[gene]);
        if (genes->values[gene] || column < 0)
            continue;
        columns = cv_arena_format(arena, "%s%s%" PRId64, columns, job.count ? "," : "", column + 1);
        job.values[job.count] = cv_arena_alloc(arena, genes->sample.count, sizeof(float));
        wanted[job.count++] = gene;
    }
    if (!job.count || !options->read_expression)
        return;
    job.picks =
        cv_align_indices(genes->sample.rows, genes->sample.count, NULL, job.rows, arena).places;
    if (arena->error->status)
        return;
    cv_error cause = {0};
    if (contents->is_anndata && !holds_expression(contents))
        cv_fail(&cause, CV_BAD_INPUT,
                "X is not the expression as cudaverse wrote it; name the .h5");
    else if (!options->read_expression(options->context, columns, gather_block, &job, &cause) &&
             job.seen_rows != job.rows)
        cv_fail(&cause, CV_BAD_INPUT, "the expression has other rows than the result");
    for (int i = 0; i < job.count && !cause.status; i++)
        genes->values[wanted[i]] = job.values[i];
    if (cause.status)
        cv_add_warning(genes->data, "the layout cannot be coloured by %d of --genes: %s", job.count,
                       cause.message);
}

/* The value at which the shades end, from a histogram, since a sort of every gene would be slow. */
static double top_of_scale(const float *values, int64_t count) {
    enum {
        BINS = 256
    };
    int64_t counts[BINS + 1] = {0};
    int64_t positive = 0;
    double largest = 0;
    for (int64_t at = 0; at < count; at++)
        largest = isfinite(values[at]) && values[at] > largest ? values[at] : largest;
    for (int64_t at = 0; at < count; at++)
        if (values[at] > 0 && values[at] <= largest) {
            counts[(int)ceil(BINS * (values[at] / largest))]++;
            positive++;
        }
    int bin = BINS;
    for (int64_t above = counts[bin]; bin > 1 && above <= positive / TAIL_SHARE;)
        above += counts[--bin];
    return largest * bin / BINS;
}

static json_t *shades_of(const gene_list *genes, int gene) {
    const float *values = genes->values[gene];
    const int64_t count = genes->sample.count;
    const double top = top_of_scale(values, count);
    uint8_t *bytes = cv_arena_alloc(&genes->data->contents->arena, (count + 1) / 2, 1);
    for (int64_t at = 0; bytes && at < count; at++)
        if (values[at] > 0)
            bytes[at / 2] |= (int)ceil(SHADES * fmin(values[at] / top, 1)) << at % 2 * 4;
    return json_pack("{s:i, s:f, s:o}", "gene", gene, "high", top, "shades",
                     cv_json_bytes(bytes, (count + 1) / 2));
}

static void add_expression(gene_list *genes) {
    cv_chart_data *data = genes->data;
    if (genes->markers)
        take_preview(genes);
    if (genes->sample.count == 0)
        genes->sample = cv_pick_drawn_rows(data->contents, DRAWN_ROWS, NULL);
    read_missing(genes);
    json_t *expression = json_array();
    for (int gene = 0; gene < genes->count; gene++)
        if (genes->values[gene])
            json_array_append_new(expression, shades_of(genes, gene));
    cv_json_put(data->root, "expression", expression);
    const cv_annotation *groups =
        cv_load_categories(data->contents, data->clusters, CV_MAX_PREVIEW_GROUPS);
    cv_json_put(data->root, "geneCells", cv_json_layouts(data, genes->sample));
    if (groups)
        cv_json_put(data->root, "geneGroups",
                    json_pack("{s:o, s:o}", "levels", cv_json_levels(groups), "codes",
                              cv_json_codes(data->contents, groups, genes->sample)));
}

void cv_add_genes(cv_chart_data *data) {
    gene_list genes = {.data = data};
    find_markers(&genes);
    if (genes.markers) {
        const char *by = cv_text_at(genes.markers->parameters, "by");
        data->clusters = strchr(by, ',') ? "" : by;
        add_named_genes(&genes, cv_text_at(genes.markers->parameters, "genes"), false);
    }
    if (genes.axis->count)
        add_named_genes(&genes, data->options->genes, true);
    else if (data->options->genes)
        cv_add_warning(data, "the page lacks --genes, since a result of cudaverse 0.1.0 does not "
                             "list its genes; run its command again");
    if (genes.markers)
        cv_json_put(data->root, "markers", list_markers(&genes));
    json_t *list = json_array();
    for (int gene = 0; gene < genes.count; gene++)
        json_array_append_new(list, json_pack("{s:o, s:b, s:o}", "name",
                                              cv_json_entry_name(genes.axis, genes.places[gene],
                                                                 data->contents->index_base),
                                              "isNamed", gene < genes.named_count, "dots",
                                              genes.markers ? dots_of(&genes, gene) : json_null()));
    cv_json_put(data->root, "genes", list);
    if (genes.count && data->layout_count && !data->contents->error->status)
        add_expression(&genes);
    else if (genes.named_count && !data->layout_count)
        cv_add_warning(data, "the result has no layout for --genes to colour");
}
