/* Warnings about command lines that are valid but probably not what was meant. */
#pragma once

#include "cli/request.h"

void warn_of_slips(const cli_request *request);
