/* Which chip each of SONiC's platforms has. */
#include <fnmatch.h>

#include "app/audit/audit.h"

/* The first match counts. SN5640's Spectrum-5 has the figures of Spectrum-4. */
static const struct {
    const char *chip;
    const char *pattern;
} models[] = {
    {"spectrum-1", "*@(mlnx_[lm]sn|nvidia_sn|ACS-?([LM])SN|Mellanox-SN)2[0-9][0-9][0-9]*"},
    {"spectrum-2", "*@(mlnx_msn|nvidia_sn|ACS-?(M)SN|Mellanox-SN)3[0-9][0-9][0-9]*"},
    {"spectrum-3", "*@(mlnx_msn|nvidia_sn|ACS-?(M)SN|Mellanox-SN)4[0-9][0-9][0-9]*"},
    {"spectrum-4", "*@(mlnx_msn|nvidia_sn|ACS-?(M)SN|Mellanox-SN)5[0-9][0-9][0-9]*"},
    {"spectrum-6", "*@(mlnx_msn|nvidia_sn|ACS-?(M)SN|Mellanox-SN)6[0-9][0-9][0-9]*"},
    {"trident-2",
     "*@(arista?7050?(?)qx|@(dell|Force10|ACS)?s6000|Nexus-31[36][24]|accton?as[56]712)*"},
    {"trident-3", "*@(arista?7050[cs]x3|accton?as7[37]26|dellemc?s52[0-9][0-9]f)*"},
    {"trident-4", "*@(arista?7050[dp]x4|accton?as9726|ixr7220?d4)*"},
    {"tomahawk-2", "*@(arista?7260cx3|accton?as7816|dellemc?z9264)*"},
    {"tomahawk-1", "*@(arista?7060?(?)cx[-_3]|@(dell|Force10)?@(s6100|z9100)|accton?as7712|"
                   "@(Celestica|Seastone)-DX010|cel_seastone-)*"},
    {"tomahawk-3", "*@(arista?7060[dp]x4|dellemc?z9332|accton?as9716|ixr7220?h3)*"},
    {"tomahawk-4", "*@(arista?7060[dp]x5|accton?as9736|ixr7220?h4)*"},
    {"tomahawk-5",
     "*@(arista?7060x6|accton?as9817|dell?(emc)?z9864|ixr7220?h5|@(NH|nexthop)?4010)*"},
    {"tomahawk-6", "*@(ixr7220?h6|@(NH|nexthop)?42[12]0)*"},
    {"tofino-2", "*@(accton?as9516)*"},
    {"silicon-one", "*@(x86_64|Cisco)-@(810[12]|8111|88?lc0?36fh)*"},
    {"jericho-2", "*@(arista?7800r3|arista?7280[cd]r3|ixr7250)*"},
    /* These platforms have the chip's name in that of the SDK's configuration file. */
    {"trident-2", "*@(accton_as5812|ingrasys_s8810|inventec_d6254)*"},
    {"trident-3", "*@(cel_@(ds[23]000|questone_2|seastone_2)|delta_ag9032v2a|inventec_d63@(32|56)|"
                  "quanta_ix[78]|-[wb]6510-|_b6510-|ufispace_s@(6301|7801|8901|9110))*"},
    {"trident-4", "*@(dellemc_@(s5448f|z9432f)|m2-w6520-|tcs8400|ufispace_s930@(0_32d|1_32db)-)*"},
    {"tomahawk-1", "*@(accton_as7@(312|716)|snh60a0|delta_ag@(5648|9032v1)|facebook_wedge100-|"
                   "ingrasys_s@(8900|9100)|inventec_d70@(32|54)|qfx5200|ly1200|quanta_ix1b)*"},
    {"tomahawk-2", "*@(snh60b0|delta_ag9064|ingrasys_s9200|inventec_d7264|qfx5210|ra-b6910-)*"},
    {"tomahawk-3", "*@(snj60d0|cel_silverstone?(_v2)-r|delta_agc032|-[wb]6920-|quanta_ix9|"
                   "ufispace_s9301_32d-)*"},
    {"tomahawk-4", "*@(dell_z9664f|m2-w6930-|tcs9400|ufispace_s9311)*"},
    {"tomahawk-5", "*@(m2-w6940-|sse_t81@(64|96)|ufispace_s9321)*"},
    {"tomahawk-6", "*m2-w695[01]-*"},
};

const struct chip *platform_chip(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (fnmatch(models[i].pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return chip_find(models[i].chip);
    return NULL;
}
