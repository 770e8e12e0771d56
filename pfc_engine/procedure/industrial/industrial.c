#include "pfc_engine/procedure/procedure.h"

const struct procedure *const industrial_procedures[] = {NULL};
