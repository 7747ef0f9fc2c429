#include "engine/chain/room.h"

#include "engine/chain/cache.h"
#include "engine/chain/held.h"
#include "engine/chain/memory_check.h"

enum {
    /* A stage's estimate has to assume that all links are mutual, which halves the graph, and
     * cannot count what it would gain by more, such as room for all of Leiden's levels. */
    ROOM_PER_ESTIMATE = 3
};

static bool move_to_host(cv_chain *chain, int position) {
    return cv_move_idle_cache(chain, position) ||
           cv_make_room(chain, chain->request->calls[position].stage);
}

/* Returns whether there is then as much room as the stage is likely to take. */
static bool clears_enough(cv_chain *chain, int position) {
    cv_backend *backend = chain->backend;
    /* With no limit to keep, a move to the host gains the CPU nothing. */
    if (!chain->request->calls[position].stage->uses ||
        (backend->operations->shares_host_memory && !backend->memory_limit))
        return true;
    const double wanted = ROOM_PER_ESTIMATE * cv_least_memory(chain, position);
    while (cv_ok(backend) && (double)cv_room(backend) < wanted)
        if (!move_to_host(chain, position))
            return false;
    return true;
}

void cv_furnish_stage(cv_chain *chain, int position) {
    cv_backend *backend = chain->backend;
    const bool is_short = !clears_enough(chain, position);
    if (cv_ok(backend))
        cv_supply_cache(chain, position);
    if (cv_ok(backend) && is_short)
        cv_spare_lists(chain, position);
}

/* Without its lists a stage would search again, and might find others. */
bool cv_free_more(cv_chain *chain, int position) {
    return !chain->cache.lets_lists_go &&
           (move_to_host(chain, position) || cv_spare_lists(chain, position));
}
