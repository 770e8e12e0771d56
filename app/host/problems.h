/* What stands between a host and a sound run. Each problem is a JSON object with a `kind`, a
 * `problem`, a `fix`, and `blocks`, which is false for one that only makes the figures worse. */
#pragma once

#include <jansson.h>

#include "app/host/nics.h"

/* `has_cards` says whether there is a PCI NIC, without which hugepages don't matter. */
json_t *problems_of_host(bool has_cards);
json_t *problems_of_nic(const struct nic *nic);
/* Adds a problem, whose text is formatted. */
void problems_add(json_t *problems, const char *kind, bool blocks, const char *fix,
                  const char *format, ...) PRINTF_LIKE(5);
/* Of every size, on one NUMA node or, if that is negative, on all. */
int64_t problems_free_hugepage_bytes(int node);

/* Two ports on one core, with jumbo frames. */
#define LEAST_HUGEPAGE_BYTES (512 * MIB)
/* The installed one if there is one, and else a checkout's. */
const char *problems_setup_script(void);
