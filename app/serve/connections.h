/* The open connections. When there is no room for a new one, the one that has gone longest without
 * a request is closed. Slow clients and those with no password can then never keep others out. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_CLIENTS = 32
};

struct connection;

/* Initialise the lock, and zero the rest. Any thread may call the functions. */
struct connections {
    pthread_mutex_t lock;
    struct connection *places[MOST_CLIENTS];
    uint64_t events;
};

/* The socket must stay open until the connection is removed. */
struct connection *connections_add(struct connections *connections, int socket);
void connections_remove(struct connections *connections, struct connection *connection);
/* For a request that has the password. Its connection keeps its place until the request ends.
 * False if it has no place, since all were busy when it came. */
bool connections_begin_request(struct connections *connections, struct connection *connection);
void connections_end_request(struct connections *connections, struct connection *connection);
