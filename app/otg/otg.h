/* The Open Traffic Generator API over the one engine, without its HTTP. */
#pragma once

#include <signal.h>

#include "app/testbed/calibration.h"

/* Pause flows end once no client has asked about the ports or flows for this long. */
#define OTG_UNATTENDED_STORM (120 * SECOND)

enum {
    OTG_MOST_FLOWS = 256,
    OTG_MOST_ADDRESSES = 256,      /* of all devices */
    OTG_MOST_COMBINATIONS = 16384, /* of header values, in all flows together */
    OTG_MOST_BODY_BYTES = 1 << 20, /* the HTTP layer refuses more before reading it */
    OTG_CAPTURE_FRAMES = 16384     /* of each port's capture */
};

struct otg;

struct otg_request {
    const char *method;
    const char *path; /* without any query */
    const char *body; /* need not end in a NUL; may be NULL if `length` is 0 */
    size_t length;
};

/* There is always a body, which the caller gives to free(). */
struct otg_answer {
    unsigned status;
    const char *content_type; /* static */
    char *body;
    size_t length;
};

/* On the thread that opened the testbed. Waits for the links and listens to them, and sends
 * nothing if one is down (-ENOLINK) or seems to be in use (-EBUSY). Its arguments must outlast it.
 * `unattended` is usually OTG_UNATTENDED_STORM. */
int otg_open(const struct profile *profile, const struct testbed *testbed,
             const struct calibration *calibration, const volatile sig_atomic_t *stop,
             picos unattended, struct otg **opened, struct error *error);
/* On that thread: runs the engine until `stop` is set, or for LONGEST_DURATION, and then stops
 * every flow and sends XON. */
void otg_run(struct otg *otg);
/* For any other thread. Requests take turns, and one may wait for gateways, for the last frames
 * of a flow, or for the model to catch up with the clock. Before otg_run() it waits; after it, the
 * answer is 503. */
struct otg_answer otg_answer(struct otg *otg, const struct otg_request *request);
/* An answer in OTG's form for errors, such as the HTTP layer's own 401 and 413. */
struct otg_answer otg_refusal(unsigned status, const char *text);
/* Once no request is being answered. */
void otg_close(struct otg *otg);
