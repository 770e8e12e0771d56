#include "pfc_engine/procedure/industrial/industrial.h"

const struct procedure *const industrial_procedures[] = {&cyclic_procedure, &buffer_depth_procedure,
                                                         NULL};
