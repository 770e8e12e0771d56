#include "traffic/frame/dcbx.h"

#include "traffic/frame/bytes.h"
#include "traffic/frame/dcbx_layout.h"
#include "traffic/frame/lldp.h"

static void read_shares(const uint8_t *at, struct dcbx_ets *ets)
{
    for (size_t priority = 0; priority < PRIORITIES; priority++)
        ets->class_of[priority] = at[priority / 2] >> (priority % 2 == 0 ? 4 : 0) & 0x0f;
    memcpy(ets->percent, at + CLASS_MAP_BYTES, DCBX_CLASSES);
}

static void add_application(struct dcbx *dcbx, struct dcbx_application entry)
{
    struct dcbx_applications *table = &dcbx->applications;
    if (table->count < DCBX_MOST_APPLICATIONS)
        table->entries[table->count++] = entry;
    else
        dcbx->malformed = true;
}

static void read_ieee_ets(const uint8_t *value, struct dcbx_ets *ets)
{
    ets->feature.present = true;
    read_shares(value + 1, ets);
    memcpy(ets->algorithm, value + 1 + SHARES_BYTES, DCBX_CLASSES);
}

static void read_ieee_applications(const uint8_t *value, size_t length, struct dcbx *dcbx)
{
    dcbx->applications.feature.present = true;
    dcbx->malformed |= (length - 1) % IEEE_ENTRY_BYTES != 0;
    for (size_t at = 1; at + IEEE_ENTRY_BYTES <= length; at += IEEE_ENTRY_BYTES)
        add_application(dcbx, (struct dcbx_application){get_be16(value + at + 1), value[at] & 7,
                                                        (uint8_t)(1U << (value[at] >> 5))});
}

static void read_ieee(const struct lldp_item *item, struct dcbx *dcbx)
{
    static const size_t least[] = {[IEEE_ETS] = 1 + SHARES_BYTES + DCBX_CLASSES,
                                   [IEEE_RECOMMENDATION] = 1 + SHARES_BYTES + DCBX_CLASSES,
                                   [IEEE_PFC] = 2,
                                   [IEEE_APPLICATIONS] = 1};
    const uint8_t *value = item->value;
    if (item->length < least[item->type]) {
        dcbx->malformed = true;
    } else if (item->type == IEEE_ETS) {
        read_ieee_ets(value, &dcbx->ets);
        dcbx->ets.feature.willing = value[0] & IEEE_WILLING;
        dcbx->ets.credit_shaper = value[0] & IEEE_SECOND_FLAG;
        dcbx->ets.classes = value[0] & 7 ? value[0] & 7 : DCBX_CLASSES;
    } else if (item->type == IEEE_RECOMMENDATION) {
        read_ieee_ets(value, &dcbx->recommended);
    } else if (item->type == IEEE_PFC) {
        dcbx->pfc = (struct dcbx_pfc){{.present = true, .willing = value[0] & IEEE_WILLING},
                                      .enabled = value[1],
                                      .capacity = value[0] & 0x0f,
                                      .macsec_bypass = value[0] & IEEE_SECOND_FLAG};
    } else {
        read_ieee_applications(value, item->length, dcbx);
    }
}

static struct dcbx_feature cee_feature(const struct lldp_item *item)
{
    const uint8_t flags = item->value[2];
    return (struct dcbx_feature){.present = true,
                                 .disabled = !(flags & CEE_ENABLED),
                                 .willing = flags & CEE_WILLING,
                                 .error = flags & CEE_ERROR};
}

static void read_cee_applications(const struct lldp_item *item, struct dcbx *dcbx)
{
    static const uint8_t selectors[] = {DCBX_ETHERTYPE, DCBX_ANY_PORT, 0, 0};
    dcbx->applications.feature = cee_feature(item);
    dcbx->malformed |= (item->length - CEE_PREFIX_BYTES) % CEE_ENTRY_BYTES != 0;
    for (size_t at = CEE_PREFIX_BYTES; at + CEE_ENTRY_BYTES <= item->length;
         at += CEE_ENTRY_BYTES) {
        const uint8_t *entry = item->value + at;
        add_application(
            dcbx, (struct dcbx_application){get_be16(entry), selectors[entry[2] & 3], entry[5]});
    }
}

static void read_cee_item(const struct lldp_item *item, struct dcbx *dcbx)
{
    static const size_t least[] = {[CEE_CONTROL] = 10,
                                   [CEE_GROUPS] = CEE_PREFIX_BYTES + SHARES_BYTES + 1,
                                   [CEE_PFC] = CEE_PREFIX_BYTES + 2,
                                   [CEE_APPLICATIONS] = CEE_PREFIX_BYTES};
    const uint8_t *value = item->value;
    if (item->length < least[item->type]) {
        dcbx->malformed = true;
    } else if (item->type == CEE_CONTROL) {
        dcbx->sequence = get_be32(value + 2);
        dcbx->acknowledged = get_be32(value + 6);
    } else if (item->type == CEE_GROUPS) {
        dcbx->ets.feature = cee_feature(item);
        dcbx->ets.classes = value[CEE_PREFIX_BYTES + SHARES_BYTES];
        read_shares(value + CEE_PREFIX_BYTES, &dcbx->ets);
        memset(dcbx->ets.algorithm, DCBX_ETS, DCBX_CLASSES);
    } else if (item->type == CEE_PFC) {
        dcbx->pfc = (struct dcbx_pfc){cee_feature(item), .enabled = value[CEE_PREFIX_BYTES],
                                      .capacity = value[CEE_PREFIX_BYTES + 1]};
    } else {
        read_cee_applications(item, dcbx);
    }
}

static void read_cee(const struct lldp_item *outer, struct dcbx *dcbx)
{
    struct lldp_items items = {.at = outer->value, .left = outer->length};
    struct lldp_item item;
    while (lldp_next(&items, &item))
        if (item.type <= CEE_APPLICATIONS)
            read_cee_item(&item, dcbx);
    dcbx->malformed |= items.overrun;
}

/* Gives the item its subtype for a type, and takes that and the OUI off its value. */
static bool unwrap(struct lldp_item *item, enum dcbx_dialect dialect)
{
    if (item->type != LLDP_ITEM_ORGANISATION || item->length < OUI_AND_SUBTYPE_BYTES)
        return false;
    const uint32_t oui = get_be32(item->value) >> 8;
    *item = (struct lldp_item){item->value[3], item->value + OUI_AND_SUBTYPE_BYTES,
                               item->length - OUI_AND_SUBTYPE_BYTES};
    if (dialect == DCBX_CEE)
        return oui == CEE_OUI && item->type == CEE_SUBTYPE;
    return oui == IEEE_OUI && item->type >= IEEE_ETS && item->type <= IEEE_APPLICATIONS;
}

bool dcbx_parse(const struct ethernet_frame *frame, enum dcbx_dialect dialect, struct dcbx *dcbx)
{
    if (frame->header.ethertype != ETHERTYPE_LLDP)
        return false;
    memset(dcbx, 0, sizeof(*dcbx));
    dcbx->dialect = dialect;
    struct lldp_items items = {.at = frame->payload, .left = frame->payload_length};
    struct lldp_item item;
    bool found = false;
    while (lldp_next(&items, &item)) {
        if (unwrap(&item, dialect)) {
            found = true;
            (dialect == DCBX_CEE ? read_cee : read_ieee)(&item, dcbx);
        }
    }
    dcbx->malformed |= items.overrun;
    return found;
}

/* None of the tables has padding. */
bool dcbx_same_tables(const struct dcbx *a, const struct dcbx *b)
{
    return a->dialect == b->dialect && a->malformed == b->malformed &&
           memcmp(&a->pfc, &b->pfc, sizeof(a->pfc)) == 0 &&
           memcmp(&a->ets, &b->ets, sizeof(a->ets)) == 0 &&
           memcmp(&a->recommended, &b->recommended, sizeof(a->recommended)) == 0 &&
           memcmp(&a->applications, &b->applications, sizeof(a->applications)) == 0;
}

const char *dcbx_dialect_name(enum dcbx_dialect dialect)
{
    return dialect == DCBX_CEE ? "CEE" : "IEEE";
}
