/* What the formulas can use of an earlier result. */
#pragma once

#include "app/profile/profile.h"
#include "pfc_engine/result/result.h"

/* The worst of each figure, over all the results in the file. */
struct measured {
    int64_t speed_bps;
    bool modelled;
    bool has_response;
    struct span slowest_response;
    int64_t cell_bytes; /* 0 if it was not found */
    picos local_delay;  /* its upper bound; may be UNSET */
    /* The most headroom that a test asked for, or 0, and the link that it had in mind. */
    int64_t asked_bytes;
    int64_t asked_cable_mm;
    int64_t asked_terms[HEADROOM_TERMS];
    bool is_short; /* some result that asks for a headroom did not pass */
};

/* The results must be for this speed, or for any one speed if that is UNSET. With `response_only`
 * the file must have a response, and nothing else is read. */
int peer_file_load(const char *path, int64_t speed_bps, bool response_only,
                   struct measured *measured, struct error *error);
/* From the results of that kind of link alone. It is no error if there are none. */
int peer_file_load_link(const char *path, const struct profile_link *link,
                        struct measured *measured, struct error *error);
/* The same from results that are at hand. What can't be used is left out. */
struct measured measured_on_link(const struct results *results, const struct profile_link *link);
/* Reads `peer->file` and fills in the rest. */
int peer_file_read(struct peer_response *peer, int64_t speed_bps, struct error *error);
