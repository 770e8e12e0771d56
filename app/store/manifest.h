/* Checks a stored result against the manifest.sha256 that its run wrote. */
#pragma once

#include "traffic/base/error.h"

/* For a result.json or result.N.json that has its manifest beside it; any other file passes. It is
 * an error if the result has changed. Other files that have are named on standard error. */
int manifest_check(const char *result_path, struct error *error);
