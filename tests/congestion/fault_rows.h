/* For each fault of the model that a congestion test claims to catch: the settings under which the
 * good device passes and the faulty one fails, and a part of the reason. */
#pragma once

struct fault_row {
    const char *test;
    const char *fault;
    const char *settings;
    const char *reason;
};

/* Ends with a NULL test. */
extern const struct fault_row congestion_fault_rows[];
