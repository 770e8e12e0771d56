#include "app/serve/connections.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "traffic/base/memory.h"

struct connection {
    int socket;
    struct connection **place; /* NULL if it has none */
    uint64_t idle_since;       /* in events */
    bool is_busy;
};

/* An empty place, or else that of the longest idle connection. NULL if all are busy. */
static struct connection **best_place(struct connections *connections)
{
    struct connection **best = NULL;
    for (size_t i = 0; i < MOST_CLIENTS; i++) {
        struct connection **place = &connections->places[i];
        if (!*place)
            return place;
        if (!(*place)->is_busy && (!best || (*place)->idle_since < (*best)->idle_since))
            best = place;
    }
    return best;
}

struct connection *connections_add(struct connections *connections, int socket)
{
    struct connection *connection = memory_zeroed(1, sizeof(*connection));
    pthread_mutex_lock(&connections->lock);
    struct connection **place = best_place(connections);
    *connection = (struct connection){socket, place, .idle_since = connections->events++};
    if (place && *place) {
        shutdown((*place)->socket, SHUT_RDWR);
        (*place)->place = NULL;
    }
    if (place)
        *place = connection;
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
    pthread_mutex_lock(&connections->lock);
    if (connection->place)
        *connection->place = NULL;
    pthread_mutex_unlock(&connections->lock);
    free(connection);
}

bool connections_begin_request(struct connections *connections, struct connection *connection)
{
    pthread_mutex_lock(&connections->lock);
    const bool has_place = connection->is_busy = connection->place != NULL;
    pthread_mutex_unlock(&connections->lock);
    return has_place;
}

void connections_end_request(struct connections *connections, struct connection *connection)
{
    pthread_mutex_lock(&connections->lock);
    connection->is_busy = false;
    connection->idle_since = connections->events++;
    pthread_mutex_unlock(&connections->lock);
}
