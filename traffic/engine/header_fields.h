/* The header fields that a stream was given values for. Each combination of values that it sends
 * is one of its queue pairs, with a frame and a numbering of its own. */
#pragma once

#include "traffic/frame/vxlan.h"

enum {
    MOST_FIELD_RANGES = 16,
    FIELD_VALUE_BYTES = IPV6_ADDRESS_BYTES,
    ECN_BITS = 2,
    TAG_PRIORITY_SHIFT = 13
};

enum field_name {
    FIELD_SOURCE_MAC,
    FIELD_DESTINATION_MAC,
    FIELD_SOURCE_IP,
    FIELD_DESTINATION_IP,
    FIELD_SOURCE_PORT,
    FIELD_TRAFFIC_CLASS, /* the DSCP and the ECN bits */
    FIELD_OUTER,         /* added to one of those above, for VXLAN's outer headers */
    FIELD_DESTINATION_PORT = 2 * FIELD_OUTER,
    FIELD_QUEUE_PAIR,
    FIELD_VNI,
    FIELD_VLAN_TAG, /* the priority and the ID, of a stream that is tagged */
    FIELDS
};

/* Big-endian, in the first bytes. All but the addresses take four. */
struct field_value {
    uint8_t bytes[FIELD_VALUE_BYTES];
};

/* All zeros was not given. */
struct field {
    uint32_t value_bytes;
    uint32_t value_count; /* of all its ranges */
    uint32_t range_count;
    struct field_range {
        struct field_value first;
        uint32_t count;
    } ranges[MOST_FIELD_RANGES];
    struct field_value *list; /* every value, in place of the ranges; or NULL */
};

struct fields {
    struct field of[FIELDS];
    /* Every combination is sent, and the first field changes fastest. Otherwise all step at once.
     */
    int64_t crossed;
};

static inline bool field_is_given(const struct fields *fields, enum field_name name)
{
    return fields && fields->of[name].value_count > 0;
}

/* Counts round and round. */
struct field_value field_value_at(const struct field *field, uint32_t index);
/* `bytes` is as long as the field's values. */
bool field_has(const struct field *field, const uint8_t *bytes);
/* How many combinations go by before they repeat, with one more field of `others` values. It stops
 * counting once it is past `most`, which must fit in 32 bits. */
int64_t fields_combinations(const struct fields *fields, int64_t others, int64_t most);
/* Puts one combination into the specs, and leaves alone what was not given. */
void fields_apply(const struct fields *fields, uint32_t index, struct roce_spec *inner,
                  struct vxlan_spec *outer);
