/* Carries requests from clients to the Open Traffic Generator API, and its answers back. */
#pragma once

#include "app/otg/otg.h"
#include "app/serve/certificate.h"
#include "app/serve/password.h"
#include "app/serve/server_socket.h"

struct https_setup {
    struct server_socket listener;
    struct password password;
    struct certificate certificate;
};

struct https;

/* Takes the listener's socket over. Each connection has a thread of its own, which runs on `cpus`
 * unless that is NULL. The arguments must outlast the server. */
int https_start(struct https_setup *setup, struct otg *otg, const cpu_set_t *cpus,
                struct https **started, struct error *error);
/* Closes every connection, and waits for its thread. */
void https_stop(struct https *https);
