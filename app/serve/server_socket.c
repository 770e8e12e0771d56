#include "app/serve/server_socket.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* getaddrinfo() would take 65536 as 0. */
static bool is_port(const char *text)
{
    return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0' &&
           strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Returns the port, or NULL if the address lacks either part. */
static const char *split(const char *address, char host[NI_MAXHOST])
{
    const bool in_brackets = address[0] == '[';
    const char *start = address + in_brackets;
    const char *separator = in_brackets ? "]:" : ":";
    const char *end = strstr(start, separator);
    if (!end || end == start || !is_port(end + strlen(separator)))
        return NULL;
    snprintf(host, NI_MAXHOST, "%.*s", (int)(end - start), start);
    return end + strlen(separator);
}

static bool listen_at(const struct addrinfo *place, struct server_socket *listener)
{
    const int yes = 1;
    struct sockaddr_storage bound;
    socklen_t length = sizeof(bound);
    listener->socket = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return listener->socket >= 0 &&
           setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
           bind(listener->socket, place->ai_addr, place->ai_addrlen) == 0 &&
           listen(listener->socket, SOMAXCONN) == 0 &&
           getsockname(listener->socket, (struct sockaddr *)&bound, &length) == 0 &&
           getnameinfo((struct sockaddr *)&bound, length, listener->host, NI_MAXHOST,
                       listener->port, NI_MAXSERV, NI_NUMERICHOST | NI_NUMERICSERV) == 0;
}

int server_socket_open(const char *address, struct server_socket *listener, struct error *error)
{
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *places = NULL;
    char host[NI_MAXHOST];
    *listener = (struct server_socket){.socket = -1};
    const char *port = split(address, host);
    if (!port)
        return error_set(error, -EINVAL,
                         "--listen: \"%.80s\" is not HOST:PORT. Give one such as 127.0.0.1:8443 "
                         "or [::1]:8443",
                         address);
    int status = getaddrinfo(host, port, &wanted, &places);
    if (status != 0)
        return error_set(error, -EINVAL, "--listen: %.80s: %s. Give an address of this host", host,
                         gai_strerror(status));
    if (!listen_at(places, listener))
        status = error_set(error, -EIO,
                           "--listen: cannot listen on %.80s: %s. Give an address of this host, "
                           "and a port that is free",
                           address, strerror(errno));
    freeaddrinfo(places);
    return status;
}

void server_socket_close(struct server_socket *listener)
{
    if (listener->socket >= 0)
        close(listener->socket);
    listener->socket = -1;
}
