#include "io/store/grid.h"

#include <stdlib.h>

#include "io/store/heap.h"
#include "io/store/zarr/chunks.h"

enum {
    COMPRESSION_SLACK = 4096,
    MODEST_CHUNKS = 1 << 16, /* so many may be unwritten, however small the file */
};

/* An element's size in the file, where a string of variable length is a reference to the heap.
 * It is 0 for nested or unusual types. */
static int64_t stored_size(const cv_tree *file, hid_t type) {
    if (H5Tis_variable_str(type) > 0)
        return (int64_t)cv_heap_reference_size(file);
    const H5T_class_t class = H5Tget_class(type);
    bool is_plain =
        class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM || class == H5T_STRING;
    if (class == H5T_ARRAY) {
        hid_t item = H5Tget_super(type);
        is_plain = cv_hdf5_is_number(item);
        cv_hdf5_release(item);
    }
    return is_plain ? (int64_t)H5Tget_size(type) : 0;
}

/* Finds a record's size and the field's offset in the file. The library gives both as they are in
 * memory, with a pointer in place of each reference. */
static bool measure_record(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    const size_t offset = H5Tget_member_offset(dataset->record, dataset->field);
    grid->cell_bytes = (int64_t)H5Tget_size(dataset->record);
    grid->cell_elements = dataset->shape[1];
    grid->field_offset = (int64_t)offset;
    for (int i = 0; i < H5Tget_nmembers(dataset->record); i++) {
        hid_t member = H5Tget_member_type(dataset->record, i);
        const int64_t size = stored_size(dataset->file, member);
        const int64_t growth = size - (int64_t)H5Tget_size(member);
        cv_hdf5_release(member);
        if (size == 0)
            return false;
        grid->cell_bytes += growth;
        if (H5Tget_member_offset(dataset->record, i) < offset)
            grid->field_offset += growth;
    }
    return true;
}

static bool divide_into_chunks(cv_grid *grid) {
    const cv_tree *file = grid->dataset->file;
    const double bytes =
        (double)grid->chunk_shape[0] * (double)grid->chunk_shape[1] * (double)grid->cell_bytes;
    if (grid->chunk_shape[0] < 1 || grid->chunk_shape[1] < 1 || bytes > 0x1p50)
        return !cv_tree_refuse_damaged(file, grid->dataset->path);
    grid->pipeline.chunk_bytes = (int64_t)bytes;
    grid->chunks_across = cv_divide_up(grid->shape[1], grid->chunk_shape[1]);
    grid->chunk_count = cv_divide_up(grid->shape[0], grid->chunk_shape[0]) * grid->chunks_across;
    if (grid->chunk_count > cv_max(file->source->bytes, MODEST_CHUNKS))
        return !cv_refuse(file->source,
                          "%s declares %" PRId64 " chunks, more than the file can hold; copy or "
                          "download it again",
                          grid->dataset->path, grid->chunk_count);
    grid->chunks = cv_host_alloc(grid->chunk_count, sizeof *grid->chunks, file->source->error);
    return grid->chunks != NULL;
}

static bool plan_contiguous(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    const haddr_t address = H5Dget_offset(dataset->id);
    grid->shape[0] *= grid->shape[1];
    grid->chunk_shape[0] = cv_min(cv_divide_up(CV_READ_BYTES, grid->cell_bytes), grid->shape[0]);
    grid->shape[1] = grid->chunk_shape[1] = 1;
    if (address > (haddr_t)dataset->file->source->bytes)
        return !cv_tree_refuse_damaged(dataset->file, dataset->path);
    if (!divide_into_chunks(grid))
        return false;
    const int64_t size = grid->pipeline.chunk_bytes;
    const int64_t start =
        (int64_t)address + dataset->first_row * dataset->shape[1] * grid->cell_bytes;
    for (int64_t i = 0; i < grid->chunk_count; i++)
        grid->chunks[i] = (cv_chunk){.offset = start + i * size, .size = size};
    grid->located = grid->chunk_count;
    return true;
}

static bool plan_chunked(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    hsize_t chunk_shape[2] = {1, 1};
    if (H5Pget_chunk(dataset->creation, 2, chunk_shape) !=
        (dataset->record > 0 ? 1 : dataset->rank))
        return !cv_tree_refuse_damaged(dataset->file, dataset->path);
    grid->chunk_shape[0] = (int64_t)chunk_shape[0];
    grid->chunk_shape[1] = (int64_t)chunk_shape[1];
    return cv_pipeline_recognise(dataset->creation, &grid->pipeline) && divide_into_chunks(grid);
}

/* Only for numbers in row-major order. The chunks are located at once, on all threads. */
static bool plan_zarr(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    const cv_zarr_array *array = dataset->zarr;
    const cv_source *source = dataset->file->source;
    const int64_t height = array->chunk_shape[0];
    if (!cv_hdf5_is_number(array->type) || array->rank > 2 || array->axis_order[0] != 0 ||
        dataset->first_row % height)
        return false;
    const int64_t rows = cv_divide_up(grid->shape[0], height);
    grid->chunk_shape[0] = height;
    grid->chunk_shape[1] = array->rank == 2 ? array->chunk_shape[1] : 1;
    grid->pipeline = array->pipeline;
    grid->chunks_across = cv_zarr_chunks_across(array);
    grid->located = grid->chunk_count = rows * grid->chunks_across;
    grid->chunks = cv_zarr_locate(source, array, dataset->first_row / height, rows);
    grid->fill = cv_host_alloc(1, grid->cell_bytes, source->error);
    if (grid->fill && array->fill)
        memcpy(grid->fill, array->fill, grid->cell_bytes);
    return !source->error->status;
}

bool cv_grid_plan(const cv_tree_dataset *dataset, cv_grid *grid) {
    *grid = (cv_grid){.dataset = dataset,
                      .element_bytes = stored_size(dataset->file, dataset->type),
                      .cell_elements = 1};
    grid->cell_bytes = grid->element_bytes;
    if (dataset->count == 0 || grid->element_bytes == 0 ||
        (dataset->record > 0 && !measure_record(grid)))
        return false;
    if (grid->field_offset < 0 ||
        grid->field_offset + grid->cell_elements * grid->element_bytes > grid->cell_bytes)
        return !cv_tree_refuse_damaged(dataset->file, dataset->path);
    grid->shape[0] = dataset->shape[0];
    grid->shape[1] = dataset->shape[1] / grid->cell_elements;
    if (dataset->zarr)
        return plan_zarr(grid);
    const H5D_layout_t layout = H5Pget_layout(dataset->creation);
    return (layout == H5D_CONTIGUOUS && plan_contiguous(grid)) ||
           (layout == H5D_CHUNKED && plan_chunked(grid));
}

/* A chunk that cannot be found was never written only if the index holds fewer than all. */
static bool prepare_for_gaps(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    const int64_t all =
        cv_divide_up(dataset->stored_rows, grid->chunk_shape[0]) * grid->chunks_across;
    hsize_t written = 0;
    hid_t space = H5Dget_space(dataset->id);
    const bool has_gaps =
        H5Dget_num_chunks(dataset->id, space, &written) >= 0 && written < (hsize_t)all;
    cv_hdf5_release(space);
    grid->fill = has_gaps ? calloc(1, grid->cell_bytes) : NULL;
    if (grid->fill && dataset->record <= 0 && cv_hdf5_is_number(dataset->type))
        H5Pget_fill_value(dataset->creation, dataset->type, grid->fill);
    return grid->fill != NULL;
}

bool cv_grid_locate(cv_grid *grid) {
    const cv_tree_dataset *dataset = grid->dataset;
    if (grid->located == grid->chunk_count)
        return true;
    const size_t spare_size =
        cv_min(2 * grid->pipeline.chunk_bytes + COMPRESSION_SLACK, dataset->file->source->bytes);
    void *spare = cv_host_alloc((int64_t)spare_size, 1, dataset->file->source->error);
    for (int64_t i = 0; spare && i < grid->chunk_count; i++) {
        const hsize_t corner[2] = {dataset->first_row + cv_chunk_top(grid, i),
                                   cv_chunk_left(grid, i)};
        if (!cv_hdf5_locate_chunk(dataset->file, dataset->id, corner, spare, spare_size,
                                  &grid->chunks[i])) {
            if (!grid->fill && !prepare_for_gaps(grid))
                break;
            grid->chunks[i].size = 0;
        }
        atomic_store_explicit(&grid->located, i + 1, memory_order_release);
    }
    free(spare);
    return grid->located == grid->chunk_count;
}
