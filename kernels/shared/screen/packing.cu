// Packing rows for the screen, which works in float16 on the GPU.
#include "kernels/shared/screen/launchers.cuh"
#include "kernels/shared/screen/score_tiles.cuh"

namespace screen {

// Each thread of the block brings one sample and learns its place in their order. The barrier
// waits until all are in shared memory.
template <typename T>
__device__ int rank_among_samples(T own) {
    __shared__ T samples[CV_SCALING_SAMPLES + 1]; // the compiler reads 16 bytes at a time
    int self = static_cast<int>(threadIdx.x);
    samples[self] = own;
    __syncthreads();
    int rank = 0;
    for (int other = 0; other < CV_SCALING_SAMPLES; other++)
        rank += samples[other] < own || (samples[other] == own && other < self);
    return rank;
}

// A block owns a column.
__global__ void median_kernel(cv_points points, double *center) {
    double own = cv_coordinate(&points, cv_sampled_row(&points, threadIdx.x), blockIdx.x);
    if (rank_among_samples(own) == CV_SCALING_SAMPLES / 2)
        center[blockIdx.x] = own;
}

// One block. The barrier hands the longest sample's order to the thread at the quantile.
__global__ void exponent_kernel(cv_points points, cv_scaling scaling) {
    __shared__ int32_t longest;
    int32_t own = cv_sample_order(&points, threadIdx.x, scaling.center);
    int rank = rank_among_samples(own);
    if (rank == CV_SCALING_SAMPLES - 1)
        longest = own;
    __syncthreads();
    if (rank == CV_SCALING_QUANTILE)
        *scaling.exponent = cv_scaling_exponent(&points, own, longest);
}

void fit_scaling(cv_backend *backend, const cv_points *points, cv_scaling scaling) {
    launch(backend, median_kernel, {points->columns, CV_SCALING_SAMPLES}, *points, scaling.center);
    launch(backend, exponent_kernel, {1, CV_SCALING_SAMPLES}, *points, scaling);
}

constexpr int ROW_LANES = 8;

__device__ double sum_over_row(double value) {
    for (int distance = ROW_LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// Eight lanes own a packed row; a lane revisits only the columns that it wrote. The padding rows
// are packed as left out, so a tile that runs past the end finds nothing there.
__global__ void pack_kernel(cv_points points, cv_scaling scaling, cv_packed packed) {
    bool as_query = !packed.extent;
    int columns = static_cast<int>(points.columns);
    int part = lane_index() % ROW_LANES;
    double scale = ldexp(1.0, *scaling.exponent);
    auto place = [&](int column) {
        return as_query && packed.width <= WIDEST_IN_REGISTERS ? register_order(column) : column;
    };
    cv_rounding largest = {};
    int64_t padded = packed.rows + CV_PACKED_PADDING;
    EACH_WARP (group, cv_divide_up(padded, WARP / ROW_LANES)) {
        int64_t position = group * (WARP / ROW_LANES) + lane_index() / ROW_LANES;
        __half *out = static_cast<__half *>(packed.values) + position * packed.width;
        bool real = position < packed.rows;
        double square = real ? 0 : INFINITY;
        double error_square = 0;
        double exact_square = 0;
        int64_t row = real ? cv_row_id(&packed, position) : 0;
        auto put = [&](int column, double coordinate) {
            double value = cv_scaled_value(coordinate, __ldg(scaling.center + column), scale);
            __half narrow = __double2half(value);
            double rounded = __half2float(narrow);
            square += rounded * rounded;
            error_square += (value - rounded) * (value - rounded);
            exact_square += value * value;
            out[place(column)] = as_query ? __hneg(narrow) : narrow;
        };
        for (int next = part; real && next < columns; next += CV_COORDINATE_RUN * ROW_LANES) {
            double run[CV_COORDINATE_RUN];
            cv_read_to_end(&points, row, next, ROW_LANES, run);
#pragma unroll
            for (int at = 0; at < CV_COORDINATE_RUN; at++)
                if (next + at * ROW_LANES < columns)
                    put(next + at * ROW_LANES, run[at]);
        }
        cv_rounding rounding = cv_rounding_of(sum_over_row(square), sum_over_row(error_square),
                                              sum_over_row(exact_square));
        bool left_out = isinf(rounding.square);
        double norm = rounding.square / (2 * CV_NORM_FACTOR);
        __half high = __double2half(as_query ? double{CV_NORM_FACTOR} : norm);
        __half low = as_query ? high : __double2half(left_out ? 0 : norm - __half2float(high));
        int first =
            left_out ? part : part + (columns - part + ROW_LANES - 1) / ROW_LANES * ROW_LANES;
        for (int column = first; position < padded && column < packed.width; column += ROW_LANES)
            out[place(column)] = column == columns       ? high
                                 : column == columns + 1 ? low
                                                         : __float2half(0);
        if (packed.roundings && real && part == 0)
            packed.roundings[position] = rounding;
        if (!left_out)
            largest = {fmax(largest.square, rounding.square), fmax(largest.error, rounding.error),
                       0};
    }
    if (as_query)
        return;
    uint64_t square = cv_bits(warp_max(largest.square));
    uint64_t error = cv_bits(warp_max(largest.error));
    if (lane_index() == 0 && square > __ldcg(&packed.extent->square))
        atomicMax(atomic_word(&packed.extent->square), square);
    if (lane_index() == 0 && error > __ldcg(&packed.extent->error))
        atomicMax(atomic_word(&packed.extent->error), error);
}

void pack(cv_backend *backend, const cv_points *points, cv_scaling scaling,
          const cv_packed *packed) {
    if (packed->extent)
        CV_RUN(backend, fill, packed->extent, 0, sizeof *packed->extent);
    launch(backend, pack_kernel, thread_each((packed->rows + CV_PACKED_PADDING) * ROW_LANES),
           *points, scaling, *packed);
}

// A thread owns 16 bytes of a row.
__global__ void copy_queries_kernel(cv_packed all, cv_packed chosen) {
    int64_t chunks = all.width * sizeof(__half) / sizeof(uint4);
    EACH_THREAD (at, chosen.rows * chunks) {
        int64_t row = chosen.ids[at / chunks];
        static_cast<uint4 *>(chosen.values)[at] =
            static_cast<const uint4 *>(all.values)[row * chunks + at % chunks];
        if (at % chunks == 0)
            chosen.roundings[at / chunks] = all.roundings[row];
    }
}

void copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen) {
    launch(backend, copy_queries_kernel, thread_each(chosen->rows * all->width / 8), *all, *chosen);
}

} // namespace screen
