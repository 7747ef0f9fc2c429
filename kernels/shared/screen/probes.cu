// Choosing the cells that each query probes, from its scores for their centres.
#include "kernels/shared/screen/launchers.cuh"
#include "kernels/shared/screen/score_tiles.cuh"

namespace screen {

template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    near_cells_kernel(const __grid_constant__ tile_sources<Tiles> sources,
                      const cv_score_range *ranges, cv_probes probes, cv_probes doubts) {
    const cv_packed &queries = sources.queries;
    const cv_packed &centers = sources.references;
    float limits[2 * Tiles::STRIPS];
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        int64_t position = sources.position(query);
        limits[query] = position < queries.rows ? ranges[position].limit : NAN;
    }
    const whole_walk walk = sources.part_of(0, static_cast<int>(centers.rows));
    auto consume = [&](auto scores, int first) {
        using patch = decltype(scores);
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
            if (!(scores.least(query) <= limits[query]))
                continue;
            int64_t position = sources.position(query);
            float clear = __ldg(&ranges[position].clear);
#pragma unroll 1
            for (uint32_t hits = scores.within(query, limits[query], walk.end - first); hits;
                 hits &= hits - 1) {
                int reference = __ffs(static_cast<int>(hits)) - 1;
                cv_mark_probe(scores.pick(query, reference) <= clear ? probes : doubts,
                              first + patch::reference_offset(reference), position);
            }
        }
    };
    score_own_queries(sources, walk, consume);
}

void mark_near_cells(cv_backend *backend, const cv_packed *queries, const cv_packed *centers,
                     const cv_score_range *ranges, cv_probes probes, cv_probes doubts) {
    launch_tiles(
        backend, [](auto tiles) { return near_cells_kernel<decltype(tiles)>; }, centers->rows,
        *queries, *centers, ranges, probes, doubts);
}

// Eight lanes hold eight consecutive queries' verdicts on one cell, which is a byte of its bits.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    reachable_cells_kernel(const __grid_constant__ tile_sources<Tiles> sources,
                           const cv_standpoint *standpoints, const cv_border *borders,
                           cv_probes probes) {
    const cv_packed &queries = sources.queries;
    const cv_packed &centers = sources.references;
    const whole_walk walk = sources.part_of(0, static_cast<int>(centers.rows));
    auto consume = [&](auto scores, int first) {
        using patch = decltype(scores);
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
            int64_t position = sources.position(query);
            const cv_standpoint from = standpoints[cv_min(position, queries.rows - 1)];
            const cv_border *line = borders + from.cell * centers.rows;
            uint32_t lanes = 0; // for the reference whose number is this lane's query's
#pragma unroll
            for (int reference = 0; reference < patch::REFERENCES; reference++) {
                int cell = min(first + patch::reference_offset(reference), walk.end - 1);
                bool needed = cv_may_reach(from, cell, scores.score(query, reference), line[cell]);
                uint32_t votes = __ballot_sync(ALL_LANES, needed && position < queries.rows);
                lanes = reference == lane_index() / 4 ? votes : lanes;
            }
            lanes = lanes >> lane_index() % 4 & 0x11111111;
            lanes = (lanes | lanes >> 3) & 0x03030303;
            lanes = (lanes | lanes >> 6) & 0x000f000f;
            int cell = first + patch::reference_offset(lane_index() / 4);
            if (lanes && cell < walk.end)
                reinterpret_cast<uint8_t *>(probes.bits + cell * probes.words)[position / 8] =
                    static_cast<uint8_t>(lanes | lanes >> 12);
        }
    };
    score_own_queries(sources, walk, consume);
}

void mark_reachable_cells(cv_backend *backend, const cv_packed *queries, const cv_packed *centers,
                          const cv_standpoint *standpoints, const cv_border *borders,
                          cv_probes probes) {
    launch_tiles(
        backend, [](auto tiles) { return reachable_cells_kernel<decltype(tiles)>; }, centers->rows,
        *queries, *centers, standpoints, borders, probes);
}

} // namespace screen
