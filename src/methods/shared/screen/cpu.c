/* The screen on the CPU. Rows are packed as float32. cpu_tiles.h has the operations on scores. */
#include <stdlib.h>

#include "device/cpu/items.h"
#include "methods/shared/ranking/cpu.h"
#include "methods/shared/screen/cpu_tiles.h"

static void fit_scaling(CV_UNUSED cv_backend *backend, const cv_points *points,
                        cv_scaling scaling) {
#pragma omp parallel for
    for (int64_t column = 0; column < points->columns; column++) {
        double values[CV_SCALING_SAMPLES];
        for (int sample = 0; sample < CV_SCALING_SAMPLES; sample++)
            values[sample] = cv_coordinate(points, cv_sampled_row(points, sample), column);
        qsort(values, CV_SCALING_SAMPLES, sizeof *values, cv_compare_doubles);
        scaling.center[column] = values[CV_SCALING_SAMPLES / 2];
    }
    double orders[CV_SCALING_SAMPLES];
    for (int sample = 0; sample < CV_SCALING_SAMPLES; sample++)
        orders[sample] = cv_sample_order(points, sample, scaling.center);
    qsort(orders, CV_SCALING_SAMPLES, sizeof *orders, cv_compare_doubles);
    *scaling.exponent = cv_scaling_exponent(points, (int32_t)orders[CV_SCALING_QUANTILE],
                                            (int32_t)orders[CV_SCALING_SAMPLES - 1]);
}

static cv_rounding pack_row(const cv_points *points, cv_scaling scaling, int64_t row, bool as_query,
                            float *out) {
    int64_t columns = points->columns;
    double scale = ldexp(1, *scaling.exponent);
    double square = 0;
    double error_square = 0;
    double exact_square = 0;
    for (int64_t column = 0; column < columns; column++) {
        double value =
            cv_scaled_value(cv_coordinate(points, row, column), scaling.center[column], scale);
        /* Subnormals would slow the products down, and the bound already allows for losing them. */
        float rounded = fabs(value) < 0x1p-40 ? 0 : (float)value;
        square += (double)rounded * rounded;
        error_square += (value - rounded) * (value - rounded);
        exact_square += value * value;
        out[column] = as_query ? -rounded : rounded;
    }
    cv_rounding rounding = cv_rounding_of(square, error_square, exact_square);
    if (isinf(rounding.square))
        memset(out, 0, columns * sizeof *out);
    out[columns] = as_query ? CV_NORM_FACTOR : (float)(rounding.square / (2 * CV_NORM_FACTOR));
    out[columns + 1] = 0; /* one float32 holds the norm well enough */
    return rounding;
}

static void pack(CV_UNUSED cv_backend *backend, const cv_points *points, cv_scaling scaling,
                 const cv_packed *packed) {
    double square = 0;
    double error = 0;
    const int64_t values = packed->rows * packed->width;
#pragma omp parallel for reduction(max : square, error) if (cv_worth_threads(values))
    for (int64_t position = 0; position < packed->rows; position++) {
        cv_rounding rounding =
            pack_row(points, scaling, cv_row_id(packed, position), !packed->extent,
                     (float *)packed->values + position * packed->width);
        if (packed->roundings)
            packed->roundings[position] = rounding;
        if (!isinf(rounding.square)) {
            square = fmax(square, rounding.square);
            error = fmax(error, rounding.error);
        }
    }
    if (packed->extent)
        *packed->extent = (cv_extent){cv_bits(square), cv_bits(error)};
}

static void copy_queries(CV_UNUSED cv_backend *backend, const cv_packed *all,
                         const cv_packed *chosen) {
    for (int64_t position = 0; position < chosen->rows; position++) {
        int64_t row = chosen->ids[position];
        memcpy((float *)chosen->values + position * all->width,
               (const float *)all->values + row * all->width, all->width * sizeof(float));
        chosen->roundings[position] = all->roundings[row];
    }
}

static void open_lists(CV_UNUSED cv_backend *backend, const cv_packed *queries,
                       const cv_packed *references, const float *scores, cv_lists lists) {
#pragma omp parallel for if (cv_worth_threads(queries->rows))
    for (int64_t query = 0; query < queries->rows; query++) {
        cv_bound bound = cv_bound_for(queries, query, references);
        lists.counts[query] = 0;
        lists.radii[query] =
            cv_opening_radius(&bound, scores ? scores + cv_row_id(queries, query) : NULL);
    }
}

/* Hoare's selection; `rank` counts from 0. */
static float score_at_rank(cv_candidate *entries, int64_t count, int64_t rank) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        float pivot = entries[rank].score;
        int64_t left = low;
        int64_t right = high;
        while (left <= right) {
            while (entries[left].score < pivot)
                left++;
            while (pivot < entries[right].score)
                right--;
            if (left <= right) {
                cv_candidate held = entries[left];
                entries[left++] = entries[right];
                entries[right--] = held;
            }
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return entries[rank].score;
}

static void tighten(CV_UNUSED cv_backend *backend, const cv_packed *queries,
                    const cv_packed *references, int64_t rank, cv_lists lists) {
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t query = 0; query < queries->rows; query++) {
        int64_t count = lists.counts[query];
        cv_candidate *entries = lists.entries + query * lists.capacity;
        if (count > lists.capacity) {
            lists.radii[query] = -1;
            lists.counts[query] = 0;
        } else if (count >= rank) {
            cv_bound bound = cv_bound_for(queries, query, references);
            double guess = cv_radius_of(&bound, score_at_rank(entries, count, rank - 1));
            lists.radii[query] = fmin(lists.radii[query], guess);
            float limit = cv_score_limit(&bound, lists.radii[query]);
            int32_t kept = 0;
            for (int64_t entry = 0; entry < count; entry++)
                if (entries[entry].score <= limit)
                    entries[kept++] = entries[entry];
            lists.counts[query] = kept;
        }
    }
}

/* The search of one query, as row 0 of `room`, where its coordinates are worked out only once. */
static cv_search search_of_one(const cv_search *search, int64_t query, double *room) {
    cv_search single = *search;
    single.queries = cv_some_points(&search->queries, query, 1);
    if (search->metric != CV_COSINE)
        return single;
    for (int64_t column = 0; column < search->queries.columns; column++)
        room[column] = cv_coordinate(&search->queries, query, column);
    single.queries = cv_points_of(cv_dense(room, 1, search->queries.columns));
    return single;
}

static void refine(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                   const cv_packed *queries, const cv_packed *references, cv_lists lists,
                   cv_row_set failed) {
    CV_SCRATCH_SCOPE(backend);
    cv_neighbour *buffers = cv_thread_scratch(backend, lists.capacity, sizeof *buffers);
    const int64_t room = search->metric == CV_COSINE ? search->queries.columns : 0;
    double *rooms = cv_thread_scratch(backend, room, sizeof *rooms);
    if (!buffers || !rooms)
        return;
#pragma omp parallel for schedule(                                                                 \
    dynamic, 64) if (cv_worth_threads(queries->rows * search->k * queries->columns))
    for (int64_t position = 0; position < queries->rows; position++) {
        cv_neighbour *pairs = buffers + cv_thread_offset(lists.capacity);
        int64_t query = cv_row_id(queries, position);
        int64_t listed = lists.counts[position] > lists.capacity ? 0 : lists.counts[position];
        const cv_search single = search_of_one(search, query, rooms + cv_thread_offset(room));
        int64_t count = 0;
        for (int64_t entry = 0; entry < listed; entry++) {
            int64_t row =
                cv_row_id(references, lists.entries[position * lists.capacity + entry].position);
            if (!search->skip_self || row != query)
                pairs[count++] = cv_measure_pair(&single, 0, row);
        }
        cv_sort_neighbours(pairs, count);
        if (count >= search->k && cv_certain(search, query, pairs[search->k - 1], *scaling.exponent,
                                             lists.radii[position]))
            cv_report_neighbours(search, query, pairs);
        else
            cv_set_aside(failed, query);
    }
}

CV_ITEM_LOOP(prune_lists, cv_pruning)

static void tally(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                  const cv_packed *queries, const cv_packed *references, cv_lists lists,
                  cv_row_set failed) {
    tighten(backend, queries, references, search->k, lists);
    refine(backend, search, scaling, queries, references, lists, failed);
}

static int64_t packed_width(int64_t columns) {
    return columns + 2;
}

static double products_per_second(CV_UNUSED cv_backend *backend) {
    return omp_get_max_threads() * 2e10;
}

const cv_screen_operations cv_screen_cpu = {products_per_second,
                                            sizeof(float),
                                            0x1p-24,
                                            packed_width,
                                            fit_scaling,
                                            pack,
                                            copy_queries,
                                            cv_cpu_nearest,
                                            cv_cpu_nearest,
                                            cv_cpu_cell_margins,
                                            cv_cpu_cell_gaps,
                                            open_lists,
                                            cv_cpu_scan,
                                            cv_cpu_mark_near_cells,
                                            cv_cpu_mark_reachable_cells,
                                            cv_cpu_scan_queues,
                                            prune_lists,
                                            tighten,
                                            refine,
                                            tally};
