/* Which test is to catch each of the model's faults. */
#pragma once

struct fault_row {
    const char *test;
    const char *fault;
    const char *settings; /* under which the good device passes that test */
    const char *code;     /* of the reason that the faulty device gets */
    const char *also;     /* other tests of one link that the fault really does break */
};

/* Each ends with a row of NULLs. */
extern const struct fault_row link_fault_rows[];
extern const struct fault_row congestion_fault_rows[];
extern const struct fault_row forwarding_fault_rows[];
extern const struct fault_row gate_fault_rows[];
extern const struct fault_row ring_fault_rows[];
