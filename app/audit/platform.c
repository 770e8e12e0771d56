#include "app/audit/platform.h"

#include <fnmatch.h>
#include <stddef.h>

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
    {"tomahawk-6", "*@(ixr7220?h6|@(NH|nexthop)?4210)*"},
    {"tofino-2", "*@(accton?as9516)*"},
    {"silicon-one", "*@(x86_64|Cisco)-@(810[12]|8111|88?lc0?36fh)*"},
    {"jericho-2", "*@(arista?7800r3|arista?7280[cd]r3|ixr7250)*"},
};

const struct chip *platform_chip(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (fnmatch(models[i].pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return chip_find(models[i].chip);
    return NULL;
}
