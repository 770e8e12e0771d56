/* The socket on which clients connect. */
#pragma once

#include <netdb.h>

#include "traffic/base/error.h"

struct server_socket {
    int socket;
    /* As bound, in numbers. */
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
};

/* Takes HOST:PORT, or [HOST]:PORT for IPv6. Port 0 is any that is free. Returns -EINVAL if the
 * text is at fault. */
int server_socket_open(const char *address, struct server_socket *listener, struct error *error);
void server_socket_close(struct server_socket *listener);
