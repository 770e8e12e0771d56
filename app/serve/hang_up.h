/* The last word to a client whose request has not all been read. */
#pragma once

#include <microhttpd.h>

/* Sends the answer straight over TLS, since libmicrohttpd takes none in the middle of a body or
 * after a timeout. It may take a few seconds. The caller must then have the connection closed. */
void hang_up(struct MHD_Connection *client, unsigned status, const char *json, size_t length);
