/* Warnings about command lines that are valid but probably not what was meant. */
#ifndef CLI_SLIPS_H
#define CLI_SLIPS_H

#include "cli/request.h"

void warn_of_slips(const cli_request *request);

#endif
