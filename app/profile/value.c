#include "app/profile/value.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "app/text/spelling.h"

#define LARGEST_MARGIN_PPM (10 * WHOLE_PPM)

void *value_field(const struct key *key, void *base)
{
    return (char *)base + key->offset;
}

bool value_is_list(const struct key *key)
{
    return key->type == KEY_LIST || key->type == KEY_FAULTS || key->type == KEY_MIX ||
           (key->type == KEY_CUSTOM && key->custom->is_list);
}

int value_refuse_long_list(int most, struct error *error)
{
    return error_set(error, -E2BIG, "the list can have at most %d items. Shorten it", most);
}

int value_parse_in_range(enum quantity quantity, struct count_range range, const char *text,
                         int64_t *value, struct error *error)
{
    *value = 0;
    const int status = quantity_parse(quantity, text, value, error);
    if (status != 0 || (*value >= range.low && *value <= range.high))
        return status;
    return error_set(error, -ERANGE, "%.80s is out of range. Give %s to %s", text,
                     quantity_text(quantity, range.low).text,
                     quantity_text(quantity, range.high).text);
}

int value_parse_pair(const char **text, struct count_range range, int64_t *first,
                     struct error *error)
{
    char number[64] = "";
    const size_t length = strcspn(*text, ":");
    if ((*text)[length] != ':')
        return error_set(error, -EINVAL, "\"%.80s\" has no colon", *text);
    text_append(number, sizeof(number), "%.*s", (int)length, *text);
    *text += length + 1 + strspn(*text + length + 1, " ");
    return value_parse_in_range(QUANTITY_COUNT, range, number, first, error);
}

int value_parse_names(const char *text,
                      int (*add)(const char *name, void *field, struct error *error), void *field,
                      struct error *error)
{
    const char *brace = strchr(text, '{');
    if (!brace)
        return add(text, field, error);
    long numbers[3] = {-1, -1, 1};
    char *end = NULL;
    const char *at = brace + 1;
    for (size_t i = 0; i < COUNT_OF(numbers) && (i == 0 || strncmp(end, "..", 2) == 0);
         i++, at = end + 2) {
        numbers[i] = strtol(at, &end, 10);
        numbers[i] = end == at || numbers[i] > INT32_MAX ? -1 : numbers[i];
    }
    if (*end != '}' || numbers[0] < 0 || numbers[1] < numbers[0] || numbers[2] < 1)
        return error_set(error, -EINVAL,
                         "\"%.80s\" is no range. Write one such as \"Ethernet{0..124..4}\"", text);
    if (strchr(end, '{'))
        return error_set(error, -EINVAL,
                         "\"%.80s\" has two ranges. Write an item for each number of the first",
                         text);
    int status = 0;
    for (long number = numbers[0]; status == 0 && number <= numbers[1]; number += numbers[2]) {
        char name[TEXT_BYTES] = "";
        text_append(name, sizeof(name), "%.*s%ld%s", (int)(brace - text), text, number, end + 1);
        status = add(name, field, error);
    }
    return status;
}

static int parse_number(const struct key *key, const char *text, int64_t *value,
                        struct error *error)
{
    return value_parse_in_range(key->quantity, (struct count_range){key->least, key->most}, text,
                                value, error);
}

static int add_to_list(const struct key *key, const char *text, struct number_list *list,
                       struct error *error)
{
    int64_t value = 0;
    const int status = parse_number(key, text, &value, error);
    if (status != 0 || number_list_insert(list, value))
        return status;
    return value_refuse_long_list(MOST_LIST_ITEMS, error);
}

/* "SIZE", "SIZE:WEIGHT" or "imix". */
static int add_to_mix(const struct key *key, const char *text, struct size_mix *mix,
                      struct error *error)
{
    static const struct size_mix imix = {{64, 594, 1518}, {7, 4, 1}, 3};
    char size[64] = "";
    const char *weight = strchr(text, ':');
    if (mix->count == 0 && strcasecmp(text, "imix") == 0) {
        *mix = imix;
        return 0;
    }
    if (mix->count == MOST_MIX_SIZES)
        return error_set(error, -E2BIG, "a mix can have at most %d sizes. Use more streams",
                         MOST_MIX_SIZES);
    text_append(size, sizeof(size), "%.*s", (int)strcspn(text, ":"), text);
    int status = parse_number(key, size, &mix->sizes[mix->count], error);
    if (status == 0)
        status =
            value_parse_in_range(QUANTITY_COUNT, (struct count_range){1, MOST_MIX_WEIGHT},
                                 weight ? weight + 1 : "1", &mix->weights[mix->count++], error);
    int64_t total = 0;
    for (size_t i = 0; i < mix->count; i++)
        total += mix->weights[i];
    if (status == 0 && total > MOST_MIX_WEIGHT)
        return error_set(error, -E2BIG, "the weights come to over %d. Scale them down",
                         MOST_MIX_WEIGHT);
    return status;
}

static int parse_text(const char *text, char *field, struct error *error)
{
    if (strlen(text) >= TEXT_BYTES)
        return error_set(error, -E2BIG, "the text is too long. Keep it under %d bytes", TEXT_BYTES);
    memcpy(field, text, strlen(text) + 1);
    return 0;
}

static int parse_choice(const struct key *key, const char *text, int64_t *choice,
                        struct error *error)
{
    struct spelling spelling = spelling_of(text);
    for (*choice = 0; key->choices[*choice]; (*choice)++) {
        if (strcasecmp(key->choices[*choice], text) == 0)
            return 0;
        spelling_consider(&spelling, key->choices[*choice]);
    }
    return error_set(error, -EINVAL, "\"%.80s\" is not a choice. Use one of: %s", text,
                     spelling.all);
}

static int add_fault(const char *text, struct fault_set *faults, struct error *error)
{
    struct spelling spelling = spelling_of(text);
    for (int fault = 0; fault < MODEL_FAULTS; fault++) {
        if (strcasecmp(model_faults[fault].name, text) == 0) {
            faults->planted[fault] = true;
            return 0;
        }
        spelling_consider(&spelling, model_faults[fault].name);
    }
    error_set(error, 0, "there is no fault \"%.80s\"", text);
    return spelling_hint(&spelling, "`pfcbench list faults` shows them all", error);
}

static int parse_rate(const char *text, struct rate *rate, struct error *error)
{
    static const struct {
        enum rate_kind kind;
        enum quantity quantity;
        struct count_range range;
    } forms[] = {
        {RATE_SHARE, QUANTITY_SHARE, {1, WHOLE_PPM}},
        {RATE_FRAMES, QUANTITY_FRAME_RATE, {1, 10000000000}},
        {RATE_BITS, QUANTITY_SPEED, {1000, 1600 * GIGABIT}},
    };
    *rate = (struct rate){RATE_MAX, 0};
    if (strcasecmp(text, "max") == 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        rate->kind = forms[i].kind;
        if (quantity_has_unit(forms[i].quantity, text))
            return value_parse_in_range(forms[i].quantity, forms[i].range, text, &rate->value,
                                        error);
    }
    return error_set(error, -EINVAL,
                     "\"%.80s\" is not a rate. Give one such as \"50%%\", \"25G\", \"1.5Mpps\" or "
                     "\"max\"",
                     text);
}

static int parse_margin(const char *text, struct margin *margin, struct error *error)
{
    *margin = (struct margin){0, 0};
    if (quantity_has_unit(QUANTITY_SIZE, text))
        return value_parse_in_range(QUANTITY_SIZE, (struct count_range){0, 1024 * MIB}, text,
                                    &margin->bytes, error);
    return value_parse_in_range(QUANTITY_SHARE, (struct count_range){0, LARGEST_MARGIN_PPM}, text,
                                &margin->ppm, error);
}

/* "1.5us" and "1,5 us" are times, good or bad; "100g-nic.json" and "2026/result.json" are not. */
static bool looks_like_time(const char *text)
{
    const char *rest = text + strspn(text, "0123456789+-., ");
    return rest != text && !strpbrk(rest, "/.");
}

static int parse_peer(const struct key *key, const char *text, struct peer_response *peer,
                      struct error *error)
{
    *peer = (struct peer_response){.kind = PEER_STANDARD};
    if (strcasecmp(text, "standard") == 0)
        return 0;
    if (strcasecmp(text, "measured") == 0) {
        peer->kind = PEER_MEASURED;
        return 0;
    }
    if (!looks_like_time(text)) {
        peer->kind = PEER_FROM_FILE;
        return parse_text(text, peer->file, error);
    }
    peer->kind = PEER_GIVEN;
    const int status = parse_number(key, text, &peer->slowest.low, error);
    peer->slowest.high = peer->slowest.low;
    return status;
}

static int store_item(const struct key *key, void *field, const char *text, struct error *error)
{
    switch (key->type) {
    case KEY_NUMBER:
        return parse_number(key, text, field, error);
    case KEY_LIST:
        return add_to_list(key, text, field, error);
    case KEY_TEXT:
        return parse_text(text, field, error);
    case KEY_CHOICE:
        return parse_choice(key, text, field, error);
    case KEY_FAULTS:
        return add_fault(text, field, error);
    case KEY_RATE:
        return parse_rate(text, field, error);
    case KEY_MIX:
        return add_to_mix(key, text, field, error);
    case KEY_MARGIN:
        return parse_margin(text, field, error);
    case KEY_PEER:
        return parse_peer(key, text, field, error);
    case KEY_CUSTOM:
        return key->custom->parse(text, field, error);
    }
    return -EINVAL;
}

void value_reset(const struct key *key, void *base)
{
    void *field = value_field(key, base);
    struct error error;
    if (key->type == KEY_NUMBER)
        *(int64_t *)field = UNSET;
    else if (key->type == KEY_LIST)
        ((struct number_list *)field)->count = 0;
    else if (key->type == KEY_MIX)
        ((struct size_mix *)field)->count = 0;
    else if (key->type == KEY_RATE)
        *(struct rate *)field = (struct rate){RATE_SHARE, 0};
    else if (key->type == KEY_FAULTS)
        *(struct fault_set *)field = (struct fault_set){0};
    else if (key->type == KEY_CUSTOM)
        memset(field, 0, key->custom->size);
    else if (key->type == KEY_TEXT)
        *(char *)field = '\0';
    /* A default that doesn't parse is a fault in the table. */
    if (key->default_text && store_item(key, field, key->default_text, &error) != 0)
        abort();
}

bool value_is_given(const struct key *key, void *base)
{
    const void *field = value_field(key, base);
    int64_t preset = key->type == KEY_CHOICE ? 0 : UNSET;
    struct error error;
    switch (key->type) {
    case KEY_TEXT:
        return *(const char *)field != '\0';
    case KEY_LIST:
        return ((const struct number_list *)field)->count > 0;
    case KEY_MIX:
        return ((const struct size_mix *)field)->count > 0;
    case KEY_RATE:
        return rate_is_given(*(const struct rate *)field);
    case KEY_CUSTOM:
        for (size_t i = 0; i < key->custom->size; i++)
            if (((const char *)field)[i] != 0)
                return true;
        return false;
    default:
        if ((key->type == KEY_NUMBER || key->type == KEY_CHOICE) && key->default_text)
            store_item(key, &preset, key->default_text, &error);
        return *(const int64_t *)field != preset;
    }
}

int value_store(const struct key *key, void *base, const char *const *items, size_t count,
                struct error *error)
{
    if (!value_is_list(key) && count != 1)
        return error_set(error, -EINVAL,
                         "this key takes one value, not a list. Remove the brackets");
    value_reset(key, base);
    if (count == 1 && key->type != KEY_TEXT && strcasecmp(items[0], "default") == 0)
        return 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = store_item(key, value_field(key, base), items[i], error);
    return status;
}

void value_describe(const struct key *key, char *text, size_t size)
{
    static const char *const fixed[] = {
        [KEY_TEXT] = "text",
        [KEY_FAULTS] = "a list of names from `list faults`",
        [KEY_RATE] = "a share, a bit rate, a frame rate or \"max\"",
        [KEY_MIX] = "a size, a list such as [\"64:7\", \"1518:1\"], or \"imix\"",
        [KEY_MARGIN] = "a percentage or a size",
        [KEY_PEER] = "a time, \"standard\", \"measured\" or a result file",
    };
    text[0] = '\0';
    if (key->type == KEY_NUMBER || key->type == KEY_LIST)
        text_append(text, size, "%s%s to %s", key->type == KEY_LIST ? "a list, each " : "",
                    quantity_text(key->quantity, key->least).text,
                    quantity_text(key->quantity, key->most).text);
    else if (key->type == KEY_CHOICE)
        for (size_t i = 0; key->choices[i]; i++)
            text_append(text, size, "%s\"%s\"", i == 0 ? "" : " or ", key->choices[i]);
    else
        text_append(text, size, "%s",
                    key->type == KEY_CUSTOM ? key->custom->accepts : fixed[key->type]);
}
