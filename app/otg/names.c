#include "app/otg/names.h"

#include <string.h>

enum {
    LONGEST_LIST = 1024
};

static const char *name_at(struct names names, size_t place)
{
    return *(const char *const *)((const char *)names.first + place * names.stride);
}

static size_t place_of(struct names names, const char *name)
{
    size_t place = 0;
    while (place < names.count && strcmp(name_at(names, place), name) != 0)
        place++;
    return place;
}

size_t names_find(struct names names, struct node name)
{
    const char *text = node_text(name, NULL);
    const size_t place = place_of(names, text);
    if (place == names.count)
        node_refuse(name, "the configuration has no %s named \"%.80s\"", names.kind, text);
    return place;
}

const char *names_read_new(struct names names, struct node object)
{
    const struct node name = node_member(object, "name");
    const char *text = node_text(name, NULL);
    if (place_of(names, text) < names.count)
        node_refuse(name, "another %s is named \"%.80s\". Rename one", names.kind, text);
    return text;
}

void names_choose(struct names names, struct node list, bool *chosen)
{
    const size_t count = node_count(list, LONGEST_LIST);
    for (size_t place = 0; place < names.count; place++)
        chosen[place] = count == 0;
    for (size_t i = 0; i < count; i++) {
        const struct node name = node_item(list, i);
        for (size_t place = names_find(names, name); place < names.count; place++)
            chosen[place] |= strcmp(name_at(names, place), node_text(name, NULL)) == 0;
    }
}
