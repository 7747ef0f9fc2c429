/* The CPU form of the operations on graphs. */
#include "device/cpu/items.h"
#include "methods/shared/graph/operations.h"

CV_GRAPH_ITEMS(CV_ITEM_LOOP)

static void count_digits(CV_UNUSED cv_backend *backend, int64_t count, const cv_digit_count *job) {
#pragma omp parallel if (cv_worth_threads(count))
    {
        int64_t counts[CV_DIGITS] = {0};
#pragma omp for nowait
        for (int64_t item = 0; item < count; item++) {
            int digit = cv_digit_of(job, item);
            if (digit >= 0)
                counts[digit]++;
        }
        for (int digit = 0; digit < CV_DIGITS; digit++)
            if (counts[digit])
                cv_atomic_add(job->counts + digit, counts[digit]);
    }
}

const cv_graph_operations cv_graph_cpu = {CV_GRAPH_ITEMS(CV_ITEM_ENTRY) count_digits};
