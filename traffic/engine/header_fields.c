#include "traffic/engine/header_fields.h"

struct field_value field_value_at(const struct field *field, uint32_t index)
{
    if (field->list)
        return field->list[index % field->value_count];
    const struct field_range *range = field->ranges;
    for (index %= field->value_count; index >= range->count; range++)
        index -= range->count;
    struct field_value value = range->first;
    for (size_t at = field->value_bytes; at-- > 0; index >>= 8) {
        index += value.bytes[at];
        value.bytes[at] = (uint8_t)index;
    }
    return value;
}

bool field_has(const struct field *field, const uint8_t *bytes)
{
    uint32_t end = 0;
    for (uint32_t i = 0; field->list && i < field->value_count; i++)
        if (memcmp(bytes, field->list[i].bytes, field->value_bytes) == 0)
            return true;
    for (uint32_t i = 0; i < field->range_count; i++) {
        end += field->ranges[i].count;
        if (memcmp(bytes, field->ranges[i].first.bytes, field->value_bytes) >= 0 &&
            memcmp(bytes, field_value_at(field, end - 1).bytes, field->value_bytes) <= 0)
            return true;
    }
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int64_t fields_combinations(const struct fields *fields, int64_t others, int64_t most)
{
    int64_t total = others;
    for (size_t name = 0; name < FIELDS && total <= most; name++) {
        const int64_t count = max_i64(1, fields->of[name].value_count);
        total *= fields->crossed ? count : count / common_divisor(total, count);
    }
    return total;
}

static void put_value(enum field_name name, struct field_value value, struct roce_spec *inner,
                      struct vxlan_spec *outer)
{
    const bool is_outer = name >= FIELD_OUTER && name < FIELD_DESTINATION_PORT;
    struct udp_spec *udp = is_outer ? &outer->udp : &inner->udp;
    const uint32_t number = get_be32(value.bytes);
    switch (is_outer ? name - FIELD_OUTER : name) {
    case FIELD_SOURCE_MAC:
        memcpy(&udp->ethernet.source, value.bytes, MAC_BYTES);
        break;
    case FIELD_DESTINATION_MAC:
        memcpy(&udp->ethernet.destination, value.bytes, MAC_BYTES);
        break;
    case FIELD_SOURCE_IP:
        memcpy(&udp->source, value.bytes, sizeof(udp->source));
        break;
    case FIELD_DESTINATION_IP:
        memcpy(&udp->destination, value.bytes, sizeof(udp->destination));
        break;
    case FIELD_SOURCE_PORT:
        udp->source_port = (uint16_t)number;
        break;
    case FIELD_TRAFFIC_CLASS:
        udp->dscp = (uint8_t)(number >> ECN_BITS);
        udp->ecn = (enum ecn)(number & ECN_CE);
        break;
    case FIELD_VLAN_TAG:
        inner->udp.ethernet.priority = outer->udp.ethernet.priority =
            (uint8_t)(number >> TAG_PRIORITY_SHIFT);
        inner->udp.ethernet.vlan = outer->udp.ethernet.vlan =
            (uint16_t)(number % (1U << TAG_PRIORITY_SHIFT));
        break;
    case FIELD_DESTINATION_PORT:
        inner->has_port = true;
        inner->destination_port = (uint16_t)number;
        break;
    case FIELD_QUEUE_PAIR:
        inner->stream = inner->queue_pair;
        inner->queue_pair = number;
        inner->udp.mark = SIGNED_MARK;
        break;
    default:
        outer->vni = number;
    }
}

void fields_apply(const struct fields *fields, uint32_t index, struct roce_spec *inner,
                  struct vxlan_spec *outer)
{
    for (enum field_name name = 0; name < FIELDS; name++) {
        if (!field_is_given(fields, name))
            continue;
        put_value(name, field_value_at(&fields->of[name], index), inner, outer);
        if (fields->crossed)
            index /= fields->of[name].value_count;
    }
}
