/* Refuses a chain as soon as the shapes show that one of its stages cannot fit. */
#ifndef CLI_OUTLOOK_H
#define CLI_OUTLOOK_H

#include "cli/chain.h"

/* Looks ahead from the stage at `first`, which is about to run, and names the greatest need. */
cv_status check_outlook(const running_chain *chain, int first, cv_error *error);

#endif
