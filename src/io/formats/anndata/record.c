#include "io/formats/anndata/record.h"

#include "io/source/checksum.h"

const char *const cv_kinds_of_names[] = {"names", "ids", "symbols"};
const char *const cv_type_names[] = {
    [CV_FLOAT64] = "float64", [CV_FLOAT32] = "float32", [CV_INT32] = "int32", [CV_INT64] = "int64"};

int cv_side_at(const char *path) {
    if (cv_is_in_group(path, "obs") || cv_is_in_group(path, "obsm"))
        return CV_ROWS;
    return cv_is_in_group(path, "var") || cv_is_in_group(path, "varm") ? CV_COLUMNS : -1;
}

uint64_t cv_checksum_result(const cv_array *array, const int32_t *places, int64_t rows) {
    if (array->row_offsets)
        return cv_checksum_values(array->data, array->type, 0, array->stored) +
               cv_checksum_values(array->column_indices, CV_INT32, array->stored, array->stored) +
               cv_checksum_values(array->row_offsets, CV_INT64, 2 * array->stored,
                                  array->shape[0] + 1);
    if (!places)
        return cv_checksum_values(array->data, array->type, 0, cv_array_length(array));
    const int64_t width = array->rank == 2 ? array->shape[1] : 1;
    const int64_t row_bytes = width * (int64_t)cv_type_size(array->type);
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (rows > 1 << 14)
    for (int64_t row = 0; row < rows; row++)
        sum += cv_checksum_values((const char *)array->data + places[row] * row_bytes, array->type,
                                  row * width, width);
    return sum;
}

const char *cv_checksum_provenance(const char *provenance, cv_arena *arena) {
    return cv_arena_format(arena, "%016" PRIx64, XXH3_64bits(provenance, strlen(provenance)));
}

void cv_drop_own_checksums(json_t *checksums) {
    static const char *const paths[] = {CV_RECORD "/provenance", CV_RECORD "/" CV_RECORD_CHECKSUMS,
                                        CV_RECORD "/" CV_RECORD_PROVENANCE_CHECKSUM};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        json_object_del(json_object_get(checksums, "datasets"), paths[i]);
        json_object_del(json_object_get(checksums, "layouts"), paths[i]);
    }
}
