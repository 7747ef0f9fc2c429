// Choosing the score loop for a width and a GPU.
#pragma once

#include "kernels/shared/screen/hopper_tiles.cuh"
#include "kernels/shared/screen/portable_tiles.cuh"

// A walk over one run of references.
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

template <typename Use>
void with_tiles([[maybe_unused]] cv_backend *backend, int64_t width, Use use) {
#ifdef CV_BUILT_FOR_HOPPER
    if (gpu_of(backend)->major == 9)
        return with_tiles_for<narrow_hopper_tiles, wide_hopper_tiles>(width, use);
#endif
    with_tiles_for<narrow_tiles, wide_tiles>(width, use);
}

// The kernel's first parameter is its tile_sources.
template <typename Tiles, typename Kernel, typename... Arguments>
void launch_blocks(cv_backend *backend, Kernel kernel, int64_t blocks, const cv_packed &queries,
                   const cv_packed &references, Arguments... arguments) {
    const launch_shape shape = {blocks, Tiles::THREADS,
                                Tiles::shared_bytes(gpu_of(backend)->major)};
    launch(backend, kernel, shape,
           tile_sources<Tiles>{queries, references, {backend, queries, references}}, arguments...);
}

// Launches kernel_for(tiles) with a block for each run of queries.
template <typename KernelFor, typename... Arguments>
void launch_tiles(cv_backend *backend, KernelFor kernel_for, const cv_packed &queries,
                  Arguments... arguments) {
    with_tiles(backend, queries.width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        launch_blocks<Tiles>(backend, kernel_for(tiles), cv_divide_up(queries.rows, Tiles::QUERIES),
                             queries, arguments...);
    });
}
