/* The first byte chooses the flags; 'H' chooses none. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    const int64_t id_columns[] = {CV_ID_COLUMN_UNSTATED, CV_ID_COLUMN_NONE, 1, 3};
    const cv_column_ranges skipped[] = {{0}, {1, {{0, 1}}}, {2, {{1, 3}, {4, 5}}}};
    read_both_ways(
        "", data + 1, size - 1,
        (cv_read_options){.header = (cv_header)(data[0] % 3),
                          .id_column = id_columns[data[0] / 3 % 4],
                          .skipped_columns = skipped[data[0] / 36 % 2 * (1 + data[0] / 128)],
                          .decimal_mark = "\0.,"[data[0] / 12 % 3]});
    return 0;
}
