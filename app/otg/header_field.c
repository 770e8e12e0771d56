#include "app/otg/header_field.h"

#include <arpa/inet.h>
#include <netinet/ether.h>
#include <stdlib.h>

#include "app/otg/otg.h"
#include "traffic/base/memory.h"

enum pattern_choice {
    PATTERN_AUTO,
    PATTERN_VALUE,
    PATTERN_VALUES,
    PATTERN_INCREMENT,
    PATTERN_DECREMENT
};

static bool parse_mac(const char *text, struct field_value *value)
{
    struct ether_addr mac = {{0}};
    const bool valid = strlen(text) == sizeof(struct mac_text) - 1 && !strchr(text, ' ') &&
                       ether_aton_r(text, &mac);
    memcpy(value->bytes, &mac, MAC_BYTES);
    return valid;
}

struct field_value value_read(struct node node, struct value_form form)
{
    struct field_value value = {{0}};
    const bool ipv6 = form.bytes == IPV6_ADDRESS_BYTES;
    if (!node.json)
        return value;
    if (form.most > 0)
        put_be32(value.bytes, (uint32_t)node_integer(node, 0, form.most, 0));
    else if (form.bytes == MAC_BYTES && !parse_mac(node_text(node, NULL), &value))
        node_refuse(node, "give a MAC address, such as \"02:00:00:00:00:01\"");
    else if (form.bytes != MAC_BYTES &&
             inet_pton(ipv6 ? AF_INET6 : AF_INET, node_text(node, NULL), value.bytes) != 1)
        node_refuse(node, "give an address such as \"%s\"", ipv6 ? "2001:db8::1" : "192.0.2.1");
    return value;
}

static struct field field_with_room(size_t count, struct value_form form)
{
    return (struct field){form.bytes, (uint32_t)count,
                          .list = memory_zeroed(count, sizeof(struct field_value))};
}

struct field field_of(const void *value, struct value_form form)
{
    const struct field field = field_with_room(1, form);
    memcpy(field.list->bytes, value, form.bytes);
    return field;
}

/* It wraps around at the width of the field. */
static struct field_value stepped(struct field_value value, const struct field_value *step,
                                  int sign, struct value_form form)
{
    int carry = 0;
    for (size_t at = form.bytes; at-- > 0;) {
        const int sum = value.bytes[at] + sign * step->bytes[at] + carry;
        value.bytes[at] = (uint8_t)sum;
        carry = sum < 0 ? -1 : sum > UINT8_MAX;
    }
    if (form.most > 0)
        put_be32(value.bytes, get_be32(value.bytes) & form.most);
    return value;
}

static struct field read_counter(struct node counter, int sign, struct value_form form)
{
    node_expect(counter, "start step count");
    const struct node given_step = node_member(counter, "step");
    struct field_value step = value_read(given_step, form);
    step.bytes[form.bytes - 1] |= !given_step.json;
    const struct field field = field_with_room(
        (size_t)node_integer(node_member(counter, "count"), 1, OTG_MOST_COMBINATIONS, 1), form);
    field.list[0] = value_read(node_member(counter, "start"), form);
    for (uint32_t i = 1; i < field.value_count; i++)
        field.list[i] = stepped(field.list[i - 1], &step, sign, form);
    return field;
}

static struct field read_list(struct node list, struct value_form form)
{
    const size_t count = node_count(list, OTG_MOST_COMBINATIONS);
    const struct field field = field_with_room(count > 0 ? count : 1, form);
    if (count == 0)
        node_refuse(list, "give at least one value");
    for (size_t i = 0; i < count; i++)
        field.list[i] = value_read(node_item(list, i), form);
    return field;
}

struct field field_read(struct node pattern, struct value_form form)
{
    struct node member;
    const size_t choice =
        node_choose(pattern, "auto value values increment decrement", "auto", &member);
    if (choice == PATTERN_AUTO && json_is_object(member.json))
        node_refuse(member, "this is not supported. Give a value");
    if (choice == PATTERN_AUTO || (choice == PATTERN_VALUE && !member.json))
        return (struct field){0};
    if (choice == PATTERN_VALUE)
        return field_of(value_read(member, form).bytes, form);
    return choice == PATTERN_VALUES
               ? read_list(member, form)
               : read_counter(member, choice == PATTERN_INCREMENT ? 1 : -1, form);
}

struct field field_read_or_zero(struct node pattern, struct value_form form)
{
    const struct field field = field_read(pattern, form);
    return field.list ? field : field_with_room(1, form);
}

static uint32_t number_at(const struct field *field, uint32_t index)
{
    return get_be32(field_value_at(field, index).bytes);
}

struct field field_join(struct node blamed, struct field high, struct field low, int low_bits)
{
    uint32_t count = high.value_count;
    while (count % low.value_count != 0 && count <= OTG_MOST_COMBINATIONS)
        count += high.value_count;
    if (count > OTG_MOST_COMBINATIONS)
        node_refuse(blamed,
                    "its fields make over %d combinations. Give them the same number of values",
                    OTG_MOST_COMBINATIONS);
    const struct field joined =
        field_with_room(count, (struct value_form){sizeof(uint32_t), UINT32_MAX});
    for (uint32_t i = 0; i < count; i++)
        put_be32(joined.list[i].bytes, number_at(&high, i) << low_bits | number_at(&low, i));
    free(high.list);
    free(low.list);
    return joined;
}

uint32_t field_read_one(struct node pattern, struct value_form form, uint32_t usual)
{
    const struct field field = field_read(pattern, form);
    const uint32_t value = field.list ? number_at(&field, 0) : usual;
    if (field.value_count > 1)
        node_refuse(pattern,
                    "several values are not supported here. Give one, or use a flow for each");
    free(field.list);
    return value;
}

void field_require(struct node pattern, uint32_t value)
{
    if (field_read_one(pattern, (struct value_form){sizeof(uint32_t), UINT32_MAX}, value) != value)
        node_refuse(pattern, "only %u is supported here. Leave it out", value);
}

void field_require_auto(struct node pattern, const char *because)
{
    const struct field field =
        field_read(pattern, (struct value_form){sizeof(uint32_t), UINT32_MAX});
    if (field.list)
        node_refuse(pattern, "a value is not supported, since %s. Leave it out", because);
    free(field.list);
}
