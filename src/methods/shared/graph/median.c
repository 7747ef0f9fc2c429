/* Radix selection of the two middle values, a digit of their bits in each pass. */
#include "methods/shared/graph/median.h"

#include "methods/shared/graph/operations.h"

enum {
    FIRST_SHIFT = 4 * CV_DIGIT_BITS
};

struct cv_median_pass {
    cv_backend *backend;
    int shift;
    uint64_t prefixes[2];
    int64_t *counts; /* for each distinct prefix */
};

void cv_add_to_median(const cv_median_pass *pass, const double *values, int64_t count) {
    for (int side = 0; side <= (pass->prefixes[0] != pass->prefixes[1]); side++) {
        cv_digit_count job = {values, pass->shift, pass->prefixes[side],
                              pass->counts + side * CV_DIGITS};
        CV_RUN_IN(pass->backend, graph, count_digits, count, &job);
    }
}

/* Returns the digit of the value at `rank`, which then counts among those with that digit. */
static uint64_t digit_at(const int64_t *counts, int64_t *rank) {
    uint64_t digit = 0;
    for (; digit < CV_DIGITS - 1 && *rank >= counts[digit]; digit++)
        *rank -= counts[digit];
    return digit;
}

double cv_positive_median(cv_backend *backend, cv_value_source *add_all, void *source) {
    const size_t bytes = sizeof(int64_t) * 2 * CV_DIGITS;
    CV_SCRATCH_SCOPE(backend);
    cv_median_pass pass = {backend, FIRST_SHIFT, .counts = cv_scratch(backend, 1, bytes)};
    int64_t *counts = cv_host_scratch(backend, 1, bytes);
    int64_t total = 0;
    int64_t ranks[2] = {0};
    for (; pass.shift >= 0 && cv_ok(backend); pass.shift -= CV_DIGIT_BITS) {
        const bool apart = pass.prefixes[0] != pass.prefixes[1];
        CV_RUN(backend, fill, pass.counts, 0, bytes);
        add_all(source, &pass);
        CV_RUN(backend, download, counts, pass.counts, apart ? bytes : bytes / 2);
        if (pass.shift == FIRST_SHIFT) {
            for (int digit = 0; digit < CV_DIGITS; digit++)
                total += counts[digit];
            ranks[0] = (total - 1) / 2;
            ranks[1] = total / 2;
        }
        for (int side = 0; side < 2; side++)
            pass.prefixes[side] = pass.prefixes[side] * CV_DIGITS +
                                  digit_at(counts + (apart ? side * CV_DIGITS : 0), &ranks[side]);
    }
    const double low = cv_from_bits(pass.prefixes[0]);
    return total > 0 ? low + (cv_from_bits(pass.prefixes[1]) - low) / 2 : 1;
}
