#include "report/marks.h"

#include <stdlib.h>

#include "cli/process.h"

enum {
    GRID = 32,
    REACH = 3, /* in cells */
};

/* The room that a number takes. */
static const double digit_width = 0.02;
static const double line_height = 0.036;

/* A number would hide a tighter or a thinner cluster, and goes above it. */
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

static mark find_densest(const moments *cells) {
    moments best = {0};
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const moments sum = cells[cell].count > 0 ? sum_around(cells, cell) : (moments){0};
        if (sum.count > best.count)
            best = sum;
    }
    mark densest = {.x = best.x / best.count, .y = best.y / best.count};
    const double variance =
        best.squares / best.count - densest.x * densest.x - densest.y * densest.y;
    if (variance < least_spread * least_spread || best.count < least_count)
        densest.y += densest.y > 2 * line_height ? -0.9 * line_height : 0.9 * line_height;
    return densest;
}

static double width_of(const named_cluster *cluster) {
    return digit_width * (1.4 + floor(log10(fmax(cluster->label, 1))));
}

static bool has_room(const clustering *clusters, const mark *marks, mark wanted, double width) {
    for (int i = 0; i < clusters->named_count; i++)
        if (marks[i].is_placed && fabs(marks[i].y - wanted.y) < line_height &&
            fabs(marks[i].x - wanted.x) < (width + width_of(&clusters->named[i])) / 2)
            return false;
    return true;
}

static mark find_room(const clustering *clusters, const mark *marks, mark wanted, double width) {
    static const double moves[][2] = {{0, 0},  {0, -0.5}, {0, 0.5}, {0.5, 0}, {-0.5, 0},
                                      {0, -1}, {0, 1},    {1, 0},   {-1, 0}};
    for (size_t i = 0; i < sizeof moves / sizeof *moves; i++) {
        const mark moved = {
            fmin(fmax(wanted.x + 1.05 * moves[i][0] * width, width / 2), 1 - width / 2),
            fmin(fmax(wanted.y + 1.05 * moves[i][1] * line_height, line_height / 2),
                 1 - line_height / 2),
            true};
        if (has_room(clusters, marks, moved, width))
            return moved;
    }
    return (mark){0};
}

void place_marks(const spot *spots, int64_t rows, const clustering *clusters, mark marks[HUES]) {
    cell_grid *grids = allocate_zeroed(HUES * sizeof *grids);
    for (int64_t row = 0; row < rows; row++) {
        if (clusters->colours[row] >= FIRST_TINT)
            continue;
        const double x = (double)spots[row].x / FRAME_UNITS;
        const double y = (double)spots[row].y / FRAME_UNITS;
        moments *cell =
            &grids[clusters->colours[row] - FIRST_HUE][(int)(y * GRID) * GRID + (int)(x * GRID)];
        *cell = (moments){cell->count + 1, cell->x + x, cell->y + y, cell->squares + x * x + y * y};
    }
    memset(marks, 0, HUES * sizeof *marks);
    bool is_tried[HUES] = {false};
    const named_cluster *named = clusters->named;
    for (int turn = 0; turn < clusters->named_count; turn++) {
        int largest = -1;
        for (int i = 0; i < clusters->named_count; i++)
            if (!is_tried[i] && (largest < 0 || named[i].size > named[largest].size))
                largest = i;
        is_tried[largest] = true;
        marks[largest] =
            find_room(clusters, marks, find_densest(grids[named[largest].colour - FIRST_HUE]),
                      width_of(&named[largest]));
    }
    free(grids);
}
