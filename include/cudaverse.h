/* The engine as a library. tests/engine/test_library.c is a whole example:
 *
 *     cv_request_init(&request, &error);
 *     request.input_in_memory = &input;
 *     request.returns_dataset = true;
 *     cv_add_stage(&request, cv_find_stage("pca"), &error);
 *     cv_set_option(&request, "--components", "10", &error);
 *     if (cv_run_request(&request, &run, &error) == CV_OK)
 *         scores = cv_find_array(&cv_run_dataset(run)->results, "pca", "x");
 *
 * It is not installed, and may change between releases. Jansson leaves out a value for which it
 * gets no memory, so a program that needs every key of the provenance gives it an allocator that
 * does not fail (json_set_alloc_funcs). */
#pragma once

#include "engine/chain/ranks.h"
#include "engine/plan/plan.h"
#include "engine/run.h"
#include "engine/verify/verify.h"
