#include "app/serve/hang_up.h"

#include <gnutls/gnutls.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>

#include "app/text/text.h"
#include "traffic/base/units.h"

enum {
    LINGER_SECONDS = 2
};

/* Closing a socket with bytes unread resets it, and a client that is still sending would then
 * never see the answer. */
static void discard_input(int socket)
{
    char bytes[16 * KIB];
    const time_t end = time(NULL) + LINGER_SECONDS;
    while (time(NULL) <= end &&
           poll(&(struct pollfd){socket, .events = POLLIN}, 1, LINGER_SECONDS * 1000) > 0 &&
           recv(socket, bytes, sizeof(bytes), 0) > 0)
        continue;
}

void hang_up(struct MHD_Connection *client, unsigned status, const char *json, size_t length)
{
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    fprintf(stream, "HTTP/1.1 %u %s\r\n", status, MHD_get_reason_phrase_for(status));
    if (status == MHD_HTTP_UNAUTHORIZED)
        fputs("WWW-Authenticate: Basic realm=\"pfcbench\"\r\n", stream);
    fprintf(
        stream,
        "Connection: close\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%.*s",
        length, (int)length, json);
    char *message = text_buffer_close(&buffer);

    const int socket =
        MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    gnutls_session_t session =
        MHD_get_connection_info(client, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    gnutls_record_send(session, message, buffer.length);
    free(message);
    gnutls_bye(session, GNUTLS_SHUT_WR);
    shutdown(socket, SHUT_WR);
    discard_input(socket);
}
