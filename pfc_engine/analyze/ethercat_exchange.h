/* One EtherCAT frame of process data, cycle after cycle: whether it came back from the devices,
 * and whether they all worked on it. */
#pragma once

#include "pfc_engine/analyze/decoded_frame.h"
#include "traffic/frame/ethercat.h"

/* How long a device may take to leave a state. */
#define ETHERCAT_STATE_CHANGE SECOND

enum {
    /* As many as fit in the 2,047 bytes that a frame's header can state. */
    MOST_PROCESS_DATAGRAMS = 170
};

/* The datagrams of one frame that have a logical address. */
struct process_data {
    struct ethercat_datagram datagrams[MOST_PROCESS_DATAGRAMS];
    size_t count;
    bool worked_on;      /* some working counter is above zero */
    bool counters_cut;   /* some are not in the capture */
    int requested_state; /* by any datagram; or 0 */
    int addressed;       /* the devices that it asks, one by one */
    bool broadcast;      /* it asks them all */
};

enum leg {
    LEG_OUT,
    LEG_BACK,
    LEGS
};

/* All zeros at first. */
struct ethercat_exchange {
    bool has_master;
    struct mac master;
    /* Each leg is counted where it was first seen, since two taps would show it twice. */
    struct leg_record {
        uint8_t point;
        int64_t frames;
        struct span timestamps; /* the first and the last */
    } legs[LEGS];
    int64_t epoch;
    picos longest_wait; /* from one return to the next */
    picos halted;       /* since the last return, the time for which the master had halted */
    struct usual_counter {
        uint32_t address;
        uint8_t command;
        uint16_t counter; /* the highest since the master last changed a device's state */
        int64_t excused;  /* how far it has fallen in this change of state */
        /* What it was before a fall that was excused, and the returns since. Both are 0 again
         * once the master asks for a higher state. */
        uint16_t before;
        int64_t low_frames;
    } usual[MOST_PROCESS_DATAGRAMS];
    size_t usual_count;
    bool answered;        /* some device has worked on it */
    int64_t short_frames; /* that came back with a lower working counter */
    uint16_t fell_from;
    uint16_t fell_to;
    int64_t unread_frames; /* that came back, with a working counter cut off */
    bool changing_state;
    picos changed_at;
    int requested_state;
    int64_t addressed[LEGS]; /* devices that were asked in this change of state */
    bool all_left;           /* every device was asked to leave OP, and none to return to it */
    bool idle;               /* no device worked on the last return */
};

/* False unless it is a frame of datagrams. */
bool process_data_of(const struct ethernet_frame *frame, bool cut, struct process_data *data);
enum leg ethercat_exchange_add(struct ethercat_exchange *exchange,
                               const struct decoded_frame *decoded,
                               const struct process_data *data);
/* The master has asked for a state. Devices that leave the highest stop counting. */
void ethercat_exchange_note_state(struct ethercat_exchange *exchange,
                                  const struct process_data *request, picos timestamp);

/* Both are 0 unless both legs were captured. */
int64_t ethercat_exchange_unreturned(const struct ethercat_exchange *exchange);
/* The longest time in which the master sent and nothing came back. */
picos ethercat_exchange_longest_wait(const struct ethercat_exchange *exchange,
                                     const struct capture_point *points);
