#include "pfc_engine/procedure/conformance/conformance.h"

const struct procedure *const conformance_procedures[] = {
    &pause_duration_procedure, &pause_resume_procedure,       &pause_override_procedure,
    &enable_vector_procedure,  &priority_isolation_procedure, &lossy_priority_procedure,
    &priority_map_procedure,   &global_pause_procedure,       &pause_not_forwarded_procedure,
    &pfc_format_procedure,     &watchdog_procedure,           NULL};
