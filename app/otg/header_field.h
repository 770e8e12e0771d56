/* OTG's patterns, which give a header field one value, a list or a counter. */
#pragma once

#include "app/otg/node.h"
#include "traffic/engine/header_fields.h"

struct value_form {
    uint32_t bytes; /* as in struct field */
    uint32_t most;  /* of a number, with all its bits set; 0 for an address */
};

#define FORM_MAC ((struct value_form){MAC_BYTES, 0})
#define FORM_BITS(count) ((struct value_form){sizeof(uint32_t), (UINT32_C(1) << (count)) - 1})

static inline struct value_form form_of_ip(enum ip_family family)
{
    return (struct value_form){family == FAMILY_IPV6 ? IPV6_ADDRESS_BYTES : IPV4_ADDRESS_BYTES, 0};
}

/* All zeros if it is absent. */
struct field_value value_read(struct node node, struct value_form form);

/* A field's list is the caller's to free. */

/* The field is not given if the pattern is absent, or is "auto". */
struct field field_read(struct node pattern, struct value_form form);
/* The same, but it then has the one value 0. */
struct field field_read_or_zero(struct node pattern, struct value_form form);
/* Of a value that is as long as the form's. */
struct field field_of(const void *value, struct value_form form);
/* Two fields of numbers that step together, as one: `high` goes above the `low_bits` of `low`. It
 * frees both. */
struct field field_join(struct node blamed, struct field high, struct field low, int low_bits);

/* For a number that can't change from frame to frame. */
uint32_t field_read_one(struct node pattern, struct value_form form, uint32_t usual);
/* For one that can have only this value. */
void field_require(struct node pattern, uint32_t value);
/* For one that the tester fills in. */
void field_require_auto(struct node pattern, const char *because);
