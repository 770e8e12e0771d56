/* A device's response over many stops, at its connector. */
#pragma once

#include "pfc_engine/measure/distribution.h"
#include "pfc_engine/measure/stop.h"

struct response {
    double slots;     /* the sum of the stops' */
    struct span path; /* between the place of measurement and the connector, both ways */
    struct distribution delays;
    struct distribution in_flight_frames;
    struct distribution in_flight_bytes;
    struct count_range most_wire_bytes;
    struct span slowest;
    struct stop_trace trace;
};

void response_reset(struct response *response, struct span path);
/* For the typical figure and the distributions: a steady stop with a further frame waiting. */
void response_add(struct response *response, const struct stop *stop);
/* After response_add(): keeps the frames of the stop whose last frame began latest. */
void response_add_trace(struct response *response, const struct stop_watch *watch);
/* For every stop, also one that is no good for the typical figure: it took at least its lower
 * bound and, if a further frame was waiting, at most its upper. */
void response_add_to_slowest(struct response *response, struct span loop_delay, bool frame_waited);

/* These need one response_add(). A negative bound means that the path is shorter than declared. */
struct span response_typical(const struct response *response);
/* Adds the metrics and distributions. Leave `with_slowest` out where the spread of the trials may
 * be the tester's own. */
void response_describe(const struct response *response, bool with_slowest, struct result *result);
