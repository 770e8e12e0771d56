/* Pause frames from any port: once, on a timetable, or as a storm, which is a hold with an end.
 * However it ends, a stream leaves its peer free: by an XON, or by letting its last pause run out.
 */
#pragma once

#include "traffic/engine/scheduled_flow.h"
#include "traffic/engine/sustained_xoff.h"

struct pause_stream;

struct pause_stream_spec {
    size_t port;
    struct pause pause;
    picos end; /* NEVER only if it has a count */
    bool is_storm;
    enum hold_choice choice; /* of a storm */
    picos refresh;           /* a storm's XOFFs come at least this often; 0 for the usual rate */
    struct flow_times times; /* a storm has only the start */
    struct rate rate;        /* where there is no cycle */
    picos late;              /* as in struct port_schedule */
    const uint8_t *frame;    /* its pause with other addresses than the usual; may be NULL */
};

struct pause_stream_status {
    struct departures departures; /* not of a storm */
    int64_t left;                 /* of its count */
    picos next_due;
    picos end;
    picos pause_length;
    bool can_pace_by_wire;
    struct hold_record record; /* of a storm */
    struct span began;         /* its first XOFF */
    struct span last_sent;
    bool lapsed;
    bool stuck;       /* the port took none of its frames for too long */
    bool left_paused; /* the port would not take the XON */
    bool is_over;
};

/* If it is already due, its first frame is sent before this returns. */
struct pause_stream *pause_stream_start(struct engine *engine,
                                        const struct pause_stream_spec *spec);
struct pause_stream_status pause_stream_read(struct pause_stream *stream);
/* For one on a timetable that has frames left: it goes on with these times, at this rate. */
void pause_stream_retime(struct pause_stream *stream, const struct flow_times *times,
                         struct rate rate);
/* It ends in the next passes, which send the XON. */
void pause_stream_stop(struct pause_stream *stream);
/* For any thread. */
int64_t pause_stream_sent(const struct pause_stream *stream);
/* If it is still running, sends the XON now. Returns false if the port would not take it. */
bool pause_stream_close(struct pause_stream *stream);
