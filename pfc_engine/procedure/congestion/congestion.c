#include "pfc_engine/procedure/procedure.h"

const struct procedure *const congestion_procedures[] = {NULL};
