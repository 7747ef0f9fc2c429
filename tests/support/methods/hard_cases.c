#include "support/methods/hard_cases.h"

static double hard_value(hard_case kind, int64_t row, int64_t column, int64_t rows,
                         int64_t columns) {
    double plain = normal_draw(1, row * columns + column);
    double shared = normal_draw(2, column);
    switch (kind) {
    case INTEGER_GRID:
        return column < 4 ? (double)(cv_random(3, (uint64_t)(row * columns + column)) % 6) : 1;
    case HALF_DUPLICATES:
        return normal_draw(1, row % (rows / 2) * columns + column);
    case ALL_EQUAL:
        return 0.1;
    case MANY_OF_ONE_ROW:
        return row % 3 == 1 ? shared / 8 : plain;
    case OFFSET:
        return 1e8 + plain;
    case SCALED_COLUMNS:
        return plain * pow(10, 16.0 * (double)column / (double)cv_max(columns - 1, 1) - 8);
    case HUGE_VALUES:
        return plain * 1e300;
    case TINY_VALUES:
        return plain * 1e-300;
    case FULL_RANGE: /* offsets from the median overflow on one side of 0.8e308 */
        return column ? plain : row % 3 ? -1e308 : 0.8e308 + 1e306 * plain;
    case MIXED_MAGNITUDES:
        return plain * pow(1e300, (double)(row % 3 - 1));
    case ONE_OUTLIER:
        return row == rows / 3 ? 1e12 : plain;
    case HEAVY_TAILS:
        return plain / pow(cv_uniform(4, (uint64_t)row), 2);
    case TIGHT_GROUPS:
        return 1e3 * normal_draw(5, row % 4 * columns + column) + 1e-4 * plain;
    case SORTED_GROUPS:
        return 6 * normal_draw(5, row * 12 / rows * columns + column) + plain;
    case NEAR_PARALLEL:
        return (shared + 1e-7 * plain) * (double)(1 + row % 7);
    default:
        return plain;
    }
}

cv_matrix hard_matrix(hard_case kind, int64_t rows, int64_t columns) {
    cv_matrix matrix = cv_dense(allocate(rows * columns, sizeof(double)), rows, columns);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            *entry(&matrix, row, column) = hard_value(kind, row, column, rows, columns);
    return matrix;
}

long double direct_square(const double *a, const double *b, int64_t columns) {
    double largest = 0;
    for (int64_t column = 0; column < columns; column++)
        if (fabs(a[column] - b[column]) > largest)
            largest = fabs(a[column] - b[column]);
    double scale = largest > 1e100 ? 0x1p-700 : largest < 1e-100 ? 0x1p700 : 1;
    double sum = 0;
    for (int64_t column = 0; column < columns; column++) {
        double difference =
            scale < 1 ? a[column] * scale - b[column] * scale : (a[column] - b[column]) * scale;
        sum += difference * difference;
    }
    return (long double)sum / scale / scale;
}
