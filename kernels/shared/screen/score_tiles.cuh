// Choosing the score loop for a width and a GPU.
#pragma once

#include "kernels/shared/screen/hopper_tiles.cuh"
#include "kernels/shared/screen/portable_tiles.cuh"

// A walk over every reference.
struct whole_walk {
    int end;
    int covered = 0;

    __device__ int next(int rows) {
        int first = covered;
        covered += rows;
        return first < end ? first : -1;
    }
};

constexpr int WIDEST_IN_REGISTERS = 144;

inline int64_t packed_width(int64_t columns) {
    for (int width : {32, 64, 96, WIDEST_IN_REGISTERS})
        if (columns + 2 <= width)
            return width;
    return cv_round_up(columns + 2, PANEL);
}

template <template <int> class Narrow, typename Wide, typename Use>
void with_tiles_for(int64_t width, Use use) {
    switch (width) {
    case 32:
        return use(Narrow<2>{});
    case 64:
        return use(Narrow<4>{});
    case 96:
        return use(Narrow<6>{});
    case WIDEST_IN_REGISTERS:
        return use(Narrow<9>{});
    default:
        return use(Wide{});
    }
}

// Launches kernel_for(tiles) with a block for each run of queries.
template <typename KernelFor, typename... Arguments>
void launch_tiles(cv_backend *backend, KernelFor kernel_for, const cv_packed &queries,
                  Arguments... arguments) {
    int major = gpu_of(backend)->major;
    auto use = [&](auto tiles) {
        using Tiles = decltype(tiles);
        const int64_t blocks = cv_divide_up(queries.rows, Tiles::QUERIES);
        launch(backend, kernel_for(tiles), {blocks, Tiles::THREADS, Tiles::shared_bytes(major)},
               queries, arguments...);
    };
#ifdef CV_BUILT_FOR_HOPPER
    if (major == 9)
        return with_tiles_for<narrow_hopper_tiles, wide_hopper_tiles>(queries.width, use);
#endif
    with_tiles_for<narrow_tiles, wide_tiles>(queries.width, use);
}

extern __shared__ __align__(16) __half tile_memory[];
