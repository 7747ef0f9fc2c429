// Passes over a dense or sparse matrix.
#include "context.cuh"

namespace {

// Threads stride over the words; integer addition makes the order irrelevant.
template <typename Word>
__global__ void digest_kernel(const Word *words, int64_t count, uint64_t *total) {
    uint64_t sum = 0;
    EACH_THREAD (position, count)
        sum += cv_digest_term(words[position], position);
    sum = warp_sum(sum);
    if (lane_index() == 0)
        atomicAdd(atomic_word(total), sum);
}

void digest(cv_backend *backend, const void *words, int64_t count, size_t size, uint64_t *total) {
    launch_shape shape = thread_each(backend, count);
    if (size == sizeof(uint64_t))
        launch(backend, digest_kernel<uint64_t>, shape, static_cast<const uint64_t *>(words), count,
               total);
    else
        launch(backend, digest_kernel<uint32_t>, shape, static_cast<const uint32_t *>(words), count,
               total);
}

// Threads stride over the values; a warp reports only the findings that improve on the total.
__global__ void survey_kernel(cv_matrix matrix, cv_survey *total) {
    cv_survey part = cv_empty_survey();
#pragma unroll 4
    EACH_THREAD (position, matrix.stored)
        cv_survey_value(&part, position, cv_value_at(&matrix, position));
    for (int finding = 0; finding < CV_FINDINGS; finding++) {
        uint64_t least = warp_min(part.found[finding]);
        if (lane_index() == 0 && least < __ldcg(&total->found[finding]))
            atomicMin(atomic_word(&total->found[finding]), least);
    }
}

void survey(cv_backend *backend, const cv_matrix *matrix, cv_survey *total) {
    launch(backend, survey_kernel, thread_each(backend, matrix->stored), *matrix, total);
}

// A warp owns a row.
__global__ void row_sums_kernel(cv_matrix matrix, double *sums) {
    EACH_WARP (row, matrix.rows) {
        double sum = 0;
        int64_t end = cv_row_start(&matrix, row + 1);
        for (int64_t at = cv_row_start(&matrix, row) + lane_index(); at < end; at += WARP)
            sum += cv_value_at(&matrix, at);
        sum = warp_sum(sum);
        if (lane_index() == 0)
            sums[row] = sum;
    }
}

void row_sums(cv_backend *backend, const cv_matrix *matrix, double *sums) {
    launch(backend, row_sums_kernel, warp_each(backend, matrix->rows), *matrix, sums);
}

// A warp owns a row.
__global__ void normalize_kernel(cv_matrix matrix, cv_normalization how, double *values) {
    EACH_WARP (row, matrix.rows) {
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
        for (int64_t at = start + lane_index(); at < end; at += WARP)
            values[at] =
                cv_normalize(how, row, cv_column_at(&matrix, start, at), cv_value_at(&matrix, at));
    }
}

void normalize(cv_backend *backend, const cv_matrix *matrix, cv_normalization how, double *values) {
    launch(backend, normalize_kernel, warp_each(backend, matrix->rows), *matrix, how, values);
}

// A thread owns one column of one part of the rows.
__global__ void dense_moments_kernel(cv_matrix matrix, cv_standardization how, int64_t parts,
                                     cv_moments *partial) {
    EACH_THREAD (item, parts * matrix.columns) {
        int64_t column = item % matrix.columns;
        cv_moments moments = cv_no_moments();
#pragma unroll 4
        for (int64_t row = item / matrix.columns; row < matrix.rows; row += parts)
            cv_add_moment(&moments,
                          cv_standardize(how, row, column, cv_dense_at(&matrix, row, column)));
        partial[item] = moments;
    }
}

constexpr int MOMENT_ROWS = 8;

// A block owns one part of the rows and takes them in turn, fetching the start of several at once.
// A row's columns are distinct, so its threads never meet; a barrier keeps the next row's from
// overtaking them. The moments stay in shared memory if they fit.
__global__ void __launch_bounds__(1024)
    sparse_moments_kernel(cv_matrix matrix, cv_standardization how, bool fits,
                          cv_moments *partial) {
    extern __shared__ cv_moments shared_moments[];
    cv_moments *out = partial + blockIdx.x * matrix.columns;
    cv_moments *moments = fits ? shared_moments : out;
    auto add = [&](int32_t column, double value) {
        cv_moments updated = moments[column];
        cv_add_moment(&updated, value);
        moments[column] = updated;
    };
    auto value_at = [&](int64_t row, int32_t column, int64_t at) {
        return cv_standardize(how, row, column, cv_value_at(&matrix, at));
    };
    for (int64_t column = threadIdx.x; column < matrix.columns; column += blockDim.x)
        moments[column] = cv_no_moments();
    int64_t end_row = matrix.rows * (blockIdx.x + 1) / gridDim.x;
    for (int64_t row = matrix.rows * blockIdx.x / gridDim.x; row < end_row; row += MOMENT_ROWS) {
        int64_t starts[MOMENT_ROWS + 1];
        int32_t columns[MOMENT_ROWS];
        double values[MOMENT_ROWS];
#pragma unroll
        for (int line = 0; line <= MOMENT_ROWS; line++)
            starts[line] = matrix.row_offsets[cv_min(row + line, end_row)];
        if (starts[0] == starts[MOMENT_ROWS])
            continue;
        auto own_place = [&](int line) {
            return cv_min(starts[line] + threadIdx.x, starts[MOMENT_ROWS] - 1);
        };
#pragma unroll
        for (int line = 0; line < MOMENT_ROWS; line++)
            columns[line] = matrix.column_indices[own_place(line)];
#pragma unroll
        for (int line = 0; line < MOMENT_ROWS; line++)
            values[line] =
                value_at(cv_min(row + line, end_row - 1), columns[line], own_place(line));
#pragma unroll
        for (int line = 0; line < MOMENT_ROWS; line++) {
            int64_t at = starts[line] + threadIdx.x;
            __syncthreads();
            if (at < starts[line + 1])
                add(columns[line], values[line]);
            for (at += blockDim.x; at < starts[line + 1]; at += blockDim.x)
                add(matrix.column_indices[at], value_at(row + line, matrix.column_indices[at], at));
        }
    }
    __syncthreads();
    for (int64_t column = threadIdx.x; fits && column < matrix.columns; column += blockDim.x)
        out[column] = moments[column];
}

// A warp owns a column and merges its parts.
__global__ void merge_moments_kernel(const cv_moments *partial, int64_t parts, int64_t columns,
                                     cv_moments *moments) {
    EACH_WARP (column, columns) {
        cv_moments own = cv_no_moments();
        for (int64_t part = lane_index(); part < parts; part += WARP)
            cv_merge_moments(&own, partial[part * columns + column]);
        own = {warp_sum(own.count), warp_sum(own.sum), warp_sum(own.squares), warp_min(own.low),
               warp_max(own.high)};
        if (lane_index() == 0)
            moments[column] = own;
    }
}

void column_moments(cv_backend *backend, const cv_matrix *matrix, cv_standardization how,
                    cv_moments *moments) {
    int64_t columns = matrix->columns;
    int64_t entries = matrix->row_offsets ? 1 << 20 : 1 << 18;
    int64_t fewest = matrix->row_offsets && columns <= 1 << 16 ? 128 : 1;
    int64_t parts = cv_min(cv_max(cv_min(entries / columns, 2048), fewest), matrix->rows);
    scratch_span scratch(backend);
    auto *partial = scratch.take<cv_moments>(parts * columns);
    size_t bytes = columns * sizeof(cv_moments);
    bool fits = bytes <= gpu_of(backend)->most_shared_bytes;
    int threads = columns > 2500 ? 1024 : columns > 500 ? 384 : 128;
    if (matrix->row_offsets)
        launch(backend, sparse_moments_kernel,
               {dim3(static_cast<unsigned>(parts)), threads, fits ? bytes : 0}, *matrix, how, fits,
               partial);
    else
        launch(backend, dense_moments_kernel, thread_each(backend, parts * columns), *matrix, how,
               parts, partial);
    launch(backend, merge_moments_kernel, warp_each(backend, columns), partial, parts, columns,
           moments);
}

__global__ void expand_dense_kernel(cv_matrix matrix, int64_t first_column, cv_standardization how,
                                    cv_matrix block) {
    EACH_THREAD (at, block.rows * block.columns) {
        int64_t row = at / block.columns;
        int64_t column = first_column + at % block.columns;
        cv_store(block.values, block.type, at,
                 cv_standardize(how, row, column, cv_dense_at(&matrix, row, column)));
    }
}

// A block owns a row: it writes the zeros and, after the barrier, the stored values over them
// while the row is still in cache.
__global__ void expand_sparse_kernel(cv_matrix matrix, int64_t first_column, cv_standardization how,
                                     cv_matrix block) {
    int64_t row = blockIdx.x;
    int64_t out = row * block.columns - first_column;
    int64_t end_column = first_column + block.columns;
    const int32_t *columns = matrix.column_indices;
    int64_t start = matrix.row_offsets[row];
    int64_t end = matrix.row_offsets[row + 1];
    for (int64_t column = first_column + threadIdx.x; column < end_column; column += blockDim.x)
        cv_store(block.values, block.type, out + column, cv_standardize(how, row, column, 0));
    if (first_column > 0)
        start = cv_lower_bound(columns, start, end, first_column);
    __syncthreads();
    for (int64_t at = start + threadIdx.x; at < end && columns[at] < end_column; at += blockDim.x)
        cv_store(block.values, block.type, out + columns[at],
                 cv_standardize(how, row, columns[at], cv_value_at(&matrix, at)));
}

void expand(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
            cv_standardization how, const cv_matrix *block) {
    int threads = static_cast<int>(cv_min(cv_round_up(block->columns / 4 + 1, WARP), BLOCK));
    if (matrix->row_offsets)
        launch(backend, expand_sparse_kernel, {dim3(static_cast<unsigned>(matrix->rows)), threads},
               *matrix, first_column, how, *block);
    else
        launch(backend, expand_dense_kernel, thread_each(backend, block->rows * block->columns),
               *matrix, first_column, how, *block);
}

} // namespace

void matrix_operations(cv_operations *operations) {
    operations->digest = digest;
    operations->survey = survey;
    operations->row_sums = row_sums;
    operations->normalize = normalize;
    operations->column_moments = column_moments;
    operations->expand = expand;
}
