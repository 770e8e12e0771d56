/* Whether a bench's links may be sent on. Neither of these sends anything. */
#pragma once

#include "pfc_engine/bench/bench.h"

/* Waits for the port's link. False, with the cause and the cure, if it stays down or has another
 * speed than the profile's. */
bool links_await(struct bench *bench, size_t index, struct error *obstacle);
/* Returns whether anything heard so far shows that a link is in use. */
bool links_objection(const struct bench *bench, struct error *objection);
