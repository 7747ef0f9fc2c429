// Choosing the score loop for a width and a GPU.
#pragma once

#include "kernels/shared/screen/hopper_tiles.cuh"
#include "kernels/shared/screen/portable_tiles.cuh"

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
        return with_tiles_for<narrow_hopper_tiles, wide_hopper_tiles<float>>(width, use);
#endif
    with_tiles_for<narrow_tiles, wide_tiles>(width, use);
}

// A block for each of so many tiles of queries and each part of the references. The kernel's first
// parameter is its tile_sources.
template <typename Tiles, typename Kernel, typename... Arguments>
void launch_blocks(cv_backend *backend, Kernel kernel, int64_t tiles, int parts,
                   const cv_packed &queries, const cv_packed &references, Arguments... arguments) {
    launch(backend, kernel,
           {tiles, Tiles::THREADS, Tiles::shared_bytes(gpu_of(backend)->major), parts},
           tile_sources<Tiles>{queries, references, {backend, queries, references}}, arguments...);
}

constexpr int64_t CACHED_BYTES = 8 << 20; // of references; resident queries take most of the rest

// Blocks run part by part, so a part of long rows that fits the cache is read from memory only
// once. Parts also keep the GPU busy when queries are few.
template <typename Tiles>
int parts_for(cv_backend *backend, const cv_packed &queries, int64_t references) {
    constexpr int64_t LEAST_TILES = 8; // in each part, to repay its start
    constexpr int64_t MOST_PARTS = 1024;
    const int64_t resident = gpu_of(backend)->multiprocessors * Tiles::RESIDENT_BLOCKS;
    const int64_t to_fill = cv_divide_up(2 * resident * Tiles::QUERIES, cv_max(queries.rows, 1));
    const int64_t to_cache =
        Tiles::REFERENCES == WIDE_REFERENCES
            ? cv_divide_up(references * queries.width * sizeof(__half), CACHED_BYTES)
            : 1;
    const int64_t most = cv_min(references / Tiles::REFERENCES / LEAST_TILES, MOST_PARTS);
    return static_cast<int>(cv_max(cv_min(cv_max(to_fill, to_cache), most), 1));
}

// Launches kernel_for(tiles) on all the queries, for a walk over about `walked` references.
template <typename KernelFor, typename... Arguments>
void launch_tiles(cv_backend *backend, KernelFor kernel_for, int64_t walked,
                  const cv_packed &queries, Arguments... arguments) {
    with_tiles(backend, queries.width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        launch_blocks<Tiles>(backend, kernel_for(tiles), cv_divide_up(queries.rows, Tiles::QUERIES),
                             parts_for<Tiles>(backend, queries, walked), queries, arguments...);
    });
}

constexpr int SMALL_PATCH = 32; // references; a thread has at most eight of them

template <int PATCH = SMALL_PATCH, typename Tiles, typename Walk, typename Consumer>
__device__ void score_own_queries(const tile_sources<Tiles> &sources, Walk walk, Consumer consume) {
    Tiles::template run<PATCH>(sources, own_queries<Tiles>{}, walk, consume);
}
