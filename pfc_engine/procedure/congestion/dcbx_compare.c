#include "pfc_engine/procedure/congestion/dcbx_compare.h"

#include <math.h>

#include "pfc_engine/analyze/dcbx_facts.h"
#include "pfc_engine/formula/ets.h"
#include "traffic/frame/roce.h"

/* A table holds whole percents. */
#define PERCENT_SLACK 1.0

uint8_t dcbx_expected_pfc(const struct setup *setup)
{
    unsigned enabled = 0;
    for (size_t i = 0; i < setup->declared.lossless.count; i++)
        enabled |= 1U << setup->declared.lossless.items[i];
    return setup->flow_control == PAUSE_WHOLE_LINK ? 0 : (uint8_t)enabled;
}

bool dcbx_expects_ets(const struct setup *setup)
{
    return setup->declared.ets.strict != 0 ||
           ets_shares(setup->declared.ets.share_ppm, 0).active_weight > 0;
}

static bool is_in_force(struct dcbx_feature feature)
{
    return feature.present && !feature.disabled;
}

bool dcbx_may_repeat_peer(const struct setup *setup, const struct dcbx *dcbx)
{
    return dcbx->pfc.feature.willing || (dcbx_expects_ets(setup) && dcbx->ets.feature.willing);
}

static bool pfc_agrees(const struct setup *setup, const struct dcbx_pfc *pfc,
                       struct error *difference)
{
    const uint8_t enabled = is_in_force(pfc->feature) ? pfc->enabled : 0;
    error_set(difference, 0,
              "PFC on priorities %s%s, and the profile has %s. Change the port's PFC priorities, "
              "or device.lossless",
              priorities_text(enabled).text, pfc->feature.present ? "" : " (it has no PFC table)",
              priorities_text(dcbx_expected_pfc(setup)).text);
    return enabled == dcbx_expected_pfc(setup);
}

static bool is_strict(const struct dcbx_ets *ets, int priority)
{
    const uint8_t class = ets->class_of[priority];
    return class == DCBX_CEE_STRICT_GROUP ||
           (class < DCBX_CLASSES && ets->algorithm[class] == DCBX_STRICT);
}

/* Priorities that the device keeps in one class have their shares together. */
static bool class_agrees(const struct ets_table *declared, const struct dcbx_ets *ets, int priority,
                         struct error *difference)
{
    const struct ets_shares shares = ets_shares(declared->share_ppm, 0);
    const uint8_t class = ets->class_of[priority];
    const bool strict = is_strict(ets, priority);
    const int percent = class < DCBX_CLASSES ? ets->percent[class] : 0;
    const bool wants_strict = declared->strict >> priority & 1;
    double wanted = 0;
    for (int other = 0; other < PRIORITIES; other++)
        wanted += ets->class_of[other] == class ? shares.percent[other] : 0;

    error_set(difference, 0, "priority %d in class %d", priority, class);
    text_append(difference->text, sizeof(difference->text), strict ? ", strict" : " with %d%%",
                percent);
    text_append(difference->text, sizeof(difference->text),
                wants_strict ? ", and the profile has it strict" : ", and the profile has %.3g%%",
                wanted);
    text_append(difference->text, sizeof(difference->text),
                ". Change the port's scheduler, or device.ets");
    if (wants_strict)
        return strict;
    return declared->share_ppm[priority] == 0 ||
           (class < DCBX_CLASSES && ets->algorithm[class] == DCBX_ETS &&
            fabs(percent - wanted) <= PERCENT_SLACK);
}

/* What a switch recommends is what a willing NIC will use, so that must agree too. */
static bool ets_agrees(const struct setup *setup, const struct dcbx *dcbx, struct error *difference)
{
    const struct dcbx_ets *tables[] = {&dcbx->ets, &dcbx->recommended};
    bool has_one = false;
    for (size_t i = 0; dcbx_expects_ets(setup) && i < COUNT_OF(tables); i++) {
        has_one |= is_in_force(tables[i]->feature);
        for (int priority = 0; is_in_force(tables[i]->feature) && priority < PRIORITIES;
             priority++) {
            if (class_agrees(&setup->declared.ets, tables[i], priority, difference))
                continue;
            error_set(difference, 0, "%s%s", i > 0 ? "a recommendation of " : "", difference->text);
            return false;
        }
    }
    error_set(difference, 0, "no ETS table, and the profile has device.ets. Turn on the ETS TLV");
    return has_one || !dcbx_expects_ets(setup);
}

/* The priority that the profile gives the entry's traffic; -1 if it says nothing of it. */
static int expected_priority(const struct traffic_setup *traffic,
                             const struct dcbx_application *entry)
{
    const int protocol = entry->protocol;
    if (entry->selector == DCBX_UDP_PORT || entry->selector == DCBX_ANY_PORT)
        return protocol == UDP_PORT_ROCE ? (int)traffic->priority : -1;
    const bool stated = entry->selector == DCBX_DSCP && protocol < DSCPS &&
                        (protocol == traffic->dscp || (traffic->map.mapped >> protocol & 1) != 0);
    return stated ? traffic_priority_of(traffic, protocol) : -1;
}

/* Several entries may name one protocol, with a priority each. */
static bool applications_agree(const struct setup *setup, const struct dcbx_applications *table,
                               struct error *difference)
{
    const size_t count = is_in_force(table->feature) ? table->count : 0;
    for (const struct dcbx_application *entry = table->entries; entry < table->entries + count;
         entry++) {
        const int expected = expected_priority(&setup->traffic, entry);
        uint8_t priorities = 0;
        for (const struct dcbx_application *other = table->entries; other < table->entries + count;
             other++)
            if (other->selector == entry->selector && other->protocol == entry->protocol)
                priorities |= other->priorities;
        if (expected < 0 || (priorities >> expected & 1) != 0)
            continue;
        error_set(difference, 0,
                  "%s %d on priority %s, and the profile has it on %d. Change the port's "
                  "application table, or the profile's priority or DSCP map",
                  entry->selector == DCBX_DSCP ? "DSCP" : "RoCEv2's UDP port", entry->protocol,
                  priorities_text(priorities).text, expected);
        return false;
    }
    return true;
}

const char *dcbx_compare(const struct setup *setup, const struct dcbx *dcbx,
                         struct error *difference)
{
    if (dcbx->malformed) {
        error_set(difference, 0, "a table that is cut short. Report that to its vendor");
        return "dcbx-malformed";
    }
    if (dcbx->pfc.feature.error || dcbx->ets.feature.error || dcbx->applications.feature.error) {
        error_set(difference, 0, "its error flag on a table. Read the port's DCBX log");
        return "dcbx-error-flag";
    }
    if (!pfc_agrees(setup, &dcbx->pfc, difference))
        return "dcbx-wrong-pfc";
    if (!ets_agrees(setup, dcbx, difference))
        return "dcbx-wrong-ets";
    return applications_agree(setup, &dcbx->applications, difference) ? NULL
                                                                      : "dcbx-wrong-application";
}
