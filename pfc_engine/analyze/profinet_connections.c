#include "pfc_engine/analyze/profinet_connections.h"

#include <stdlib.h>

#include "traffic/base/memory.h"

/* A provider may send on after a release until its own watchdog ends, which is within 1.92 s. */
#define LONGEST_RUN_OUT (2 * SECOND)

void profinet_connections_init(struct profinet_connections *connections)
{
    connections->items = memory_zeroed(MOST_PROFINET_CONNECTIONS, sizeof(*connections->items));
    key_table_init(&connections->table, MOST_PROFINET_CONNECTIONS);
}

void profinet_connections_release(struct profinet_connections *connections)
{
    key_table_release(&connections->table);
    free(connections->items);
}

static struct table_key key_of(const struct ethernet_header *header)
{
    const int64_t a = (int64_t)key_word(&header->source);
    const int64_t b = (int64_t)key_word(&header->destination);
    return (struct table_key){{(uint64_t)min_i64(a, b), (uint64_t)max_i64(a, b)}};
}

static void reopen(struct profinet_connection *connection)
{
    connection->generation += connection->released;
    connection->released = false;
}

static void settle_frame_ids(struct profinet_message *set_up, const struct profinet_message *answer)
{
    for (size_t i = 0; i < answer->relation_count; i++)
        for (size_t each = 0; each < set_up->relation_count; each++)
            if (set_up->relations[each].reference == answer->relations[i].reference &&
                set_up->relations[each].from_device == answer->relations[i].from_device)
                set_up->relations[each].frame_id = answer->relations[i].frame_id;
}

bool profinet_connections_add(struct profinet_connections *connections,
                              const struct ethernet_header *header,
                              const struct profinet_message *message, picos timestamp)
{
    const struct table_key key = key_of(header);
    const int number = key_table_number(&connections->table, &key);
    if (number == TABLE_FULL)
        return false;
    struct profinet_connection *connection = &connections->items[number];
    struct profinet_message *set_up = &connection->set_up;
    /* A supervisor's connection has no cyclic data. */
    if (message->event == PROFINET_CONNECT && message->relation_count > 0) {
        reopen(connection);
        connection->controller = header->source;
        *set_up = *message;
        return true;
    }
    if (message->has_uuid && set_up->has_uuid &&
        memcmp(message->uuid, set_up->uuid, sizeof(set_up->uuid)) != 0)
        return false;
    if (message->event == PROFINET_CONNECTED)
        settle_frame_ids(set_up, message);
    if (message->event == PROFINET_RELEASE && !connection->released) {
        connection->released = true;
        connection->released_at = timestamp;
    }
    return true;
}

const struct profinet_connection *profinet_connection_of(struct profinet_connections *connections,
                                                         const struct ethernet_header *header,
                                                         picos timestamp)
{
    const struct table_key key = key_of(header);
    const int number = key_table_find(&connections->table, &key);
    if (number < 0)
        return NULL;
    struct profinet_connection *connection = &connections->items[number];
    if (connection->released && timestamp - connection->released_at > LONGEST_RUN_OUT) {
        reopen(connection);
        connection->set_up = (struct profinet_message){0};
    }
    return connection;
}

/* The device chooses the ID of its outputs, and its answer may not have been captured. */
const struct profinet_relation *profinet_relation_of(const struct profinet_connection *connection,
                                                     const struct mac *provider, uint16_t frame_id)
{
    const struct profinet_relation *unsettled = NULL;
    for (size_t i = 0; connection && i < connection->set_up.relation_count; i++) {
        const struct profinet_relation *relation = &connection->set_up.relations[i];
        if (relation->from_device == mac_equal(provider, &connection->controller) ||
            relation->watchdog_factor == 0)
            continue;
        if (relation->frame_id == frame_id)
            return relation;
        if (!profinet_id_is_cyclic(relation->frame_id))
            unsettled = relation;
    }
    return unsettled;
}
