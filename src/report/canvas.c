#include "report/canvas.h"

#include <png.h>
#include <stdlib.h>

#include "base/random.h"
#include "report/palette.h"

/* Radii, as shares of the side. */
static const double largest_radius = 0.01;
static const double smallest_radius = 0.0008;
static const double pinned_radius = 0.006;

static const double least_with_rim = 4; /* pixels of radius */

static void cover(cv_pixel *pixel, uint64_t top, uint32_t depth) {
    pixel->top = top > pixel->top ? top : pixel->top;
    pixel->depth += depth;
}

static int64_t top_row(cv_pixel pixel) {
    return (uint32_t)pixel.top >> 1;
}

static void stamp_disc(const cv_canvas *stacked, int x, int y, double radius, cv_pixel point) {
    const int side = stacked->side;
    const int reach = (int)radius;
    const double inner = radius < least_with_rim ? radius : radius - 1;
    for (int64_t v = cv_max(y - reach, 0); v <= cv_min(y + reach, side - 1); v++) {
        for (int64_t u = cv_max(x - reach, 0); u <= cv_min(x + reach, side - 1); u++) {
            const double square = (double)((u - x) * (u - x) + (v - y) * (v - y));
            if (square <= radius * radius)
                cover(&stacked->pixels[v * side + u], point.top | (square > inner * inner),
                      point.depth);
        }
    }
}

/* Only the top point of each pixel gets a disc, so their cost does not grow with the rows. */
cv_canvas cv_stack_points(const cv_plot_point *points, int64_t rows, int side, cv_error *error) {
    const int64_t area = (int64_t)side * side;
    cv_pixel *centres = cv_host_zeroed(area, sizeof *centres, error);
    if (!centres)
        return (cv_canvas){0};
    for (int64_t row = 0; row < rows; row++) {
        const int x = points[row].x * side / CV_PLOT_UNITS;
        const int y = points[row].y * side / CV_PLOT_UNITS;
        cover(&centres[y * side + x], (cv_mix(row) | 1) << 32 | (uint64_t)row << 1, 1);
    }
    const cv_canvas stacked = {side, cv_host_zeroed(area, sizeof *centres, error)};
    const double radius =
        fmin(largest_radius, fmax(smallest_radius, 0.058 * pow((double)rows, -0.31)));
    for (int at = 0; at < area && stacked.pixels; at++) {
        if (!centres[at].top)
            continue;
        const bool is_far = cv_is_pinned(points[top_row(centres[at])]);
        stamp_disc(&stacked, at % side, at / side,
                   side * (is_far ? fmax(radius, pinned_radius) : radius), centres[at]);
    }
    free(centres);
    return stacked;
}

static void paint_clusters(const cv_canvas *stacked, const uint8_t *colours, uint8_t *image) {
    for (int at = 0; at < stacked->side * stacked->side; at++) {
        const cv_pixel pixel = stacked->pixels[at];
        if (!pixel.top)
            continue;
        const int colour = colours[top_row(pixel)];
        image[at] = pixel.top & 1 && colour < CV_FIRST_TINT ? colour + CV_HUES : colour;
    }
}

static void paint_density(const cv_canvas *stacked, uint8_t *image) {
    const int count = stacked->side * stacked->side;
    int64_t deepest = 2;
    for (int at = 0; at < count; at++)
        deepest = cv_max(deepest, stacked->pixels[at].depth);
    const double scale = (CV_SHADES - 1) / log((double)deepest);
    for (int at = 0; at < count; at++)
        if (stacked->pixels[at].depth)
            image[at] = CV_FIRST_SHADE + lround(scale * log(stacked->pixels[at].depth));
}

cv_status cv_paint_canvas(const cv_canvas *stacked, const uint8_t *colours, cv_png *png,
                          cv_error *error) {
    uint8_t *indices = cv_host_zeroed((int64_t)stacked->side * stacked->side, 1, error);
    if (!indices)
        return error->status;
    if (colours)
        paint_clusters(stacked, colours, indices);
    else
        paint_density(stacked, indices);
    uint8_t map[3 * CV_COLOURS];
    for (int i = 0; i < 3 * CV_COLOURS; i++)
        map[i] = cv_colour_rgb(i / 3) >> (16 - i % 3 * 8) & 0xff;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = stacked->side,
                       .height = stacked->side,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = CV_COLOURS};
    png->size = PNG_IMAGE_PNG_SIZE_MAX(image);
    free(png->bytes);
    png->bytes = cv_host_zeroed((int64_t)png->size, 1, error);
    if (png->bytes &&
        !png_image_write_to_memory(&image, png->bytes, &png->size, 0, indices, 0, map))
        cv_fail(error, CV_NO_MEMORY, "libpng made no picture (%s); use a job with more memory",
                image.message);
    free(indices);
    return error->status;
}
