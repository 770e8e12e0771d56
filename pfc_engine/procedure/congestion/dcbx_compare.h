/* Compares a port's DCBX tables with the profile. */
#pragma once

#include "pfc_engine/config/setup.h"
#include "traffic/base/error.h"
#include "traffic/frame/dcbx.h"

/* A bit for each priority. */
uint8_t dcbx_expected_pfc(const struct setup *setup);
bool dcbx_expects_ets(const struct setup *setup);
/* Whether a table that the profile has a say in is willing, so that it may be the peer's. */
bool dcbx_may_repeat_peer(const struct setup *setup, const struct dcbx *dcbx);
/* NULL if the tables agree with the profile. Else the code of the first difference, which
 * `difference` describes with its remedy. */
const char *dcbx_compare(const struct setup *setup, const struct dcbx *dcbx,
                         struct error *difference);
