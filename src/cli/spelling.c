#include "cli/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_LENGTH = 48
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

void consider_spelling(spelling_guess *guess, const char *candidate) {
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
