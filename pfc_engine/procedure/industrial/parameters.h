/* The parameters of the industrial tests. `pfcbench list keys` explains each. */
#pragma once

#include "traffic/units.h"

struct industrial_parameters {
    int64_t cycles;
};
