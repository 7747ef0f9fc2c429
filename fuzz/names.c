/* A 10x folder in the working directory. A form feed separates the features from the barcodes. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "harness.h"

static void put_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size);
    require(fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char matrix[] =
        "%%MatrixMarket matrix coordinate pattern general\n9 2 2\n1 1\n9 2\n";
    const uint8_t *barcodes = memchr(data, '\f', size);
    if (!barcodes)
        return 0;
    if (mkdir("sample", 0700) == 0)
        put_file("sample/matrix.mtx", matrix, strlen(matrix));
    put_file("sample/features.tsv", data, barcodes - data);
    put_file("sample/barcodes.tsv", barcodes + 1, data + size - barcodes - 1);
    read_and_check((cv_read_options){.path = "sample",
                                     .feature_type = size % 2 ? "a" : NULL,
                                     .row_names = size % 3 ? NULL : "sample/features.tsv"});
    return 0;
}
