#include "base/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_LENGTH = 48,
    NAMES_LISTED = 5,
};

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void cv_consider_spelling(cv_spelling_guess *guess, const char *candidate) {
    const char *typed = guess->typed + strspn(guess->typed, "-");
    const char *meant = candidate + strspn(candidate, "-");
    int typed_length = (int)strnlen(typed, MAX_LENGTH);
    int meant_length = (int)strnlen(meant, MAX_LENGTH);
    int distance = edit_distance(typed, typed_length, meant, meant_length);
    int abbreviates = typed_length >= 3 && strncasecmp(typed, meant, typed_length) == 0;
    if ((abbreviates || distance <= MAX(typed_length, meant_length) / 3) &&
        (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}

/* A name that contains the typed text, or is contained in it, counts as one slip. */
static int distance_to(const char *typed, const char *name) {
    const int distance =
        edit_distance(typed, (int)strnlen(typed, MAX_LENGTH), name, (int)strnlen(name, MAX_LENGTH));
    const size_t shorter = MIN(strlen(typed), strlen(name));
    return shorter >= 3 && (strcasestr(name, typed) || strcasestr(typed, name)) ? MIN(distance, 1)
                                                                                : distance;
}

const char *cv_nearest_names(const char *typed, const char *const *names, int64_t count,
                             cv_arena *arena) {
    struct {
        const char *name;
        int distance;
    } nearest[NAMES_LISTED + 1];
    int found = 0;
    for (int64_t i = 0; names && i < count; i++) {
        const int distance = distance_to(typed, names[i]);
        int at = found;
        for (; at > 0 && nearest[at - 1].distance > distance; at--)
            nearest[at] = nearest[at - 1];
        nearest[at].name = names[i];
        nearest[at].distance = distance;
        found = MIN(found + 1, NAMES_LISTED);
    }
    const char *list = "";
    for (int i = 0; i < found; i++)
        list = cv_arena_format(arena, "%s%s'%.100s'", list, i ? ", " : "", nearest[i].name);
    return list;
}
