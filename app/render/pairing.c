#include "app/render/pairing.h"

#include <jansson.h>
#include <stdlib.h>

#include "traffic/base/memory.h"

struct pairing {
    const struct results *new;
    bool by_source;
    bool *paired; /* for each new result */
    size_t first_unpaired;
};

static bool same_parameter(const struct result *a, const struct result *b, const char *name)
{
    const double *left = result_find_parameter(a, name);
    const double *right = result_find_parameter(b, name);
    return left && right ? *left == *right : left == right;
}

static bool same_name(const struct result *a, const struct result *b, bool by_source)
{
    return strcmp(a->name, b->name) == 0 && (!by_source || strcmp(a->source, b->source) == 0);
}

bool pairing_is_same_test(const struct result *a, const struct result *b, bool by_source)
{
    return same_name(a, b, by_source) && strcmp(a->device_port, b->device_port) == 0;
}

/* Two runs of one priority each are paired even if it differs, and are then told so. */
static bool same_point(const struct result *a, const struct result *b)
{
    const bool by_priority = a->link[0] != '\0' || b->link[0] != '\0' ||
                             result_swept_priority(a) >= 0 || result_swept_priority(b) >= 0;
    const struct result_label subject = result_own_subject(a);
    return (!by_priority || same_parameter(a, b, "priority")) &&
           strcmp(subject.text, result_own_subject(b).text) == 0 &&
           (subject.text[0] != '\0' || same_parameter(a, b, "frame_size"));
}

static const struct result *take_twin(struct pairing *pairing, const struct result *old,
                                      bool by_link)
{
    const struct results *new = pairing->new;
    while (pairing->first_unpaired < new->count && pairing->paired[pairing->first_unpaired])
        pairing->first_unpaired++;
    for (size_t i = pairing->first_unpaired; i < new->count; i++) {
        const struct result *each = new->items[i];
        if (pairing->paired[i] || !same_name(old, each, pairing->by_source) ||
            (by_link ? strcmp(old->link, each->link)
                     : strcmp(old->device_port, each->device_port)) != 0 ||
            !same_point(old, each))
            continue;
        pairing->paired[i] = true;
        return each;
    }
    return NULL;
}

/* Any port stands for its kind of link, so the new run may have measured another. */
static void pair_within_links(struct pairing *pairing, struct result_pair *pairs, size_t count)
{
    json_t *ports = json_object();
    for (size_t i = 0; i < pairing->new->count; i++)
        json_object_set_new_nocheck(ports, pairing->new->items[i]->device_port, json_true());
    for (size_t i = 0; i < count; i++)
        if (pairs[i].old->link[0] != '\0' && !json_object_get(ports, pairs[i].old->device_port))
            pairs[i].new = take_twin(pairing, pairs[i].old, true);
    json_decref(ports);
}

struct result_pair *pairing_of(const struct results *old, const struct results *new, bool by_source,
                               size_t *count)
{
    struct result_pair *pairs = memory_zeroed(old->count + new->count, sizeof(*pairs));
    struct pairing pairing = {new, by_source, memory_zeroed(new->count, sizeof(bool)), 0};
    for (size_t i = 0; i < old->count; i++)
        pairs[i] =
            (struct result_pair){old->items[i], take_twin(&pairing, old->items[i], false), NULL};
    pair_within_links(&pairing, pairs, old->count);
    *count = old->count;
    for (size_t i = 0; i < new->count; i++)
        if (!pairing.paired[i])
            pairs[(*count)++].new = new->items[i];
    free(pairing.paired);
    return pairs;
}
