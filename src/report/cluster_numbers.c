/* Where the clusters' numbers go on a plot. */
#include <stdlib.h>

#include "report/clustering.h"

enum {
    GRID = 32, /* cells along each side of the plot, in which points are counted */
    REACH = 3, /* a cell's density also counts the points this many cells away */
};

/* The room that a number takes, in shares of the side. */
static const double digit_width = 0.02;
static const double line_height = 0.036;

/* A number would hide a cluster with less spread or fewer points than this, so it goes above. */
static const double least_spread = 0.011;
static const double least_count = 4;

/* Sums over points. */
typedef struct {
    double count;
    double x;
    double y;
    double squares;
} moments;

typedef moments cell_grid[GRID * GRID];

static moments sum_around(const moments *cells, int centre) {
    moments sum = {0};
    const int x = centre % GRID;
    const int y = centre / GRID;
    for (int64_t v = cv_max(y - REACH, 0); v <= cv_min(y + REACH, GRID - 1); v++) {
        for (int64_t u = cv_max(x - REACH, 0); u <= cv_min(x + REACH, GRID - 1); u++) {
            const moments *cell = &cells[v * GRID + u];
            const double weight = 2 / (double)(2 + (u - x) * (u - x) + (v - y) * (v - y));
            sum.count += weight * cell->count;
            sum.x += weight * cell->x;
            sum.y += weight * cell->y;
            sum.squares += weight * cell->squares;
        }
    }
    return sum;
}

static cv_number_place find_densest(const moments *cells) {
    moments best = {0};
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const moments sum = cells[cell].count > 0 ? sum_around(cells, cell) : (moments){0};
        if (sum.count > best.count)
            best = sum;
    }
    cv_number_place densest = {.x = best.x / best.count, .y = best.y / best.count};
    const double variance =
        best.squares / best.count - densest.x * densest.x - densest.y * densest.y;
    if (variance < least_spread * least_spread || best.count < least_count)
        densest.y += densest.y > 2 * line_height ? -0.9 * line_height : 0.9 * line_height;
    return densest;
}

static double width_of(const cv_listed_cluster *cluster) {
    return digit_width * (1.4 + floor(log10(fmax(cluster->label, 1))));
}

static bool has_room(const cv_clustering *clusters, const cv_number_place *numbers,
                     cv_number_place wanted, double width) {
    for (int i = 0; i < clusters->listed_count; i++)
        if (numbers[i].is_placed && fabs(numbers[i].y - wanted.y) < line_height &&
            fabs(numbers[i].x - wanted.x) < (width + width_of(&clusters->listed[i])) / 2)
            return false;
    return true;
}

static cv_number_place find_room(const cv_clustering *clusters, const cv_number_place *numbers,
                                 cv_number_place wanted, double width) {
    static const double moves[][2] = {{0, 0},  {0, -0.5}, {0, 0.5}, {0.5, 0}, {-0.5, 0},
                                      {0, -1}, {0, 1},    {1, 0},   {-1, 0}};
    for (size_t i = 0; i < sizeof moves / sizeof *moves; i++) {
        const cv_number_place moved = {
            fmin(fmax(wanted.x + 1.05 * moves[i][0] * width, width / 2), 1 - width / 2),
            fmin(fmax(wanted.y + 1.05 * moves[i][1] * line_height, line_height / 2),
                 1 - line_height / 2),
            true};
        if (has_room(clusters, numbers, moved, width))
            return moved;
    }
    return (cv_number_place){0};
}

void cv_place_numbers(const cv_plot_point *points, int64_t rows, const cv_clustering *clusters,
                      cv_number_place numbers[CV_HUES], cv_error *error) {
    cell_grid *grids = cv_host_zeroed(CV_HUES, sizeof *grids, error);
    if (!grids)
        return;
    for (int64_t row = 0; row < rows; row++) {
        if (clusters->colours[row] >= CV_FIRST_TINT)
            continue;
        const double x = (double)points[row].x / CV_PLOT_UNITS;
        const double y = (double)points[row].y / CV_PLOT_UNITS;
        moments *cell =
            &grids[clusters->colours[row] - CV_FIRST_HUE][(int)(y * GRID) * GRID + (int)(x * GRID)];
        *cell = (moments){cell->count + 1, cell->x + x, cell->y + y, cell->squares + x * x + y * y};
    }
    memset(numbers, 0, CV_HUES * sizeof *numbers);
    bool is_tried[CV_HUES] = {false};
    const cv_listed_cluster *listed = clusters->listed;
    for (int turn = 0; turn < clusters->listed_count; turn++) {
        int largest = -1;
        for (int i = 0; i < clusters->listed_count; i++)
            if (!is_tried[i] && (largest < 0 || listed[i].size > listed[largest].size))
                largest = i;
        is_tried[largest] = true;
        numbers[largest] =
            find_room(clusters, numbers, find_densest(grids[listed[largest].colour - CV_FIRST_HUE]),
                      width_of(&listed[largest]));
    }
    free(grids);
}
