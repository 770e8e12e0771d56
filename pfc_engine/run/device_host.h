/* What can be asked of the device other than over the wire. A call may take seconds. */
#pragma once

#include <stdbool.h>

#include "traffic/base/error.h"
#include "traffic/base/units.h"

struct counter {
    char name[96];
    double value;
};

/* The reader grows `items`, and the caller frees them. */
struct counters {
    struct counter *items;
    size_t count;
    uint64_t clearing;       /* changes when they are cleared, if the device tells of that */
    picos poll_interval;     /* at which such a device usually updates them; or 0 */
    const char *device_port; /* under test in a run that goes port by port; or NULL */
};

/* The program on the host of a NIC under test that connects to us. */
struct nic_client {
    /* Has the command run there, in place of any earlier one, and returns at once. NULL only ends
     * that one. */
    void (*start)(void *context, const char *command);
    /* May be NULL. */
    bool (*has_failed)(void *context, struct error *error);
    void *context;
};

enum link_work {
    LINK_WORK_UNDER_WAY,
    LINK_WORK_DONE,
    LINK_WORK_FAILED
};

/* What the DUT itself said of the link, or else the user. */
enum link_testimony {
    LINK_NOT_ASKED,
    LINK_MENDED_BY_USER,
    LINK_CHANGED_AND_CAME_BACK,
    LINK_NEVER_CHANGED,
    LINK_DID_NOT_COME_BACK
};

/* Whoever breaks a link of a redundant ring once and mends it: a command, the user, or the model.
 * Only `open` and `close` may take long, so the others can be called while frames are sent. */
struct ring_link {
    void (*open)(void *context);
    /* The first call begins to break the link, and the second to mend it. */
    void (*change)(void *context);
    enum link_work (*work)(void *context);
    /* Mends the link if need be. False, with the reason, if any of the work failed. */
    bool (*close)(void *context, enum link_testimony *testimony, struct error *error);
    void *context;
};

/* The functions may be NULL. They return false with the reason. */
struct device_host {
    bool (*read_counters)(void *context, struct counters *counters, struct error *error);
    /* Stops a NIC's host from taking frames, or lets it go on. */
    bool (*stall)(void *context, bool stalled, struct error *error);
    void *context;
    const char *xoff_counter; /* of the XOFFs that it sends to port a; may be NULL */
    const char *drop_counter; /* of the frames that a NIC had no room for; may be NULL */
    picos counter_lag;        /* as declared */
    /* Waits on the device's clock, which is never the model's, and gives its time in milliseconds.
     * NULL if the counters are always up to date. */
    int64_t (*wait)(void *context, picos time);
    struct nic_client client;
    struct ring_link ring;
};
