#include "pfc_engine/measure/response.h"

void response_reset(struct response *response, int64_t speed_bps, int64_t frame_bytes,
                    struct span path)
{
    response->slot = slot_time(frame_bytes, speed_bps);
    response->frame_bytes = frame_bytes;
    response->path = path;
    response->slowest = (struct span){0, 0};
    distribution_reset(&response->delays);
    distribution_reset(&response->in_flight);
}

void response_add_to_slowest(struct response *response, struct span loop_delay, bool frame_waited)
{
    const struct span delay = span_between(response->path, loop_delay);
    struct span *slowest = &response->slowest;
    slowest->low = max_i64(slowest->low, delay.low);
    slowest->high = max_i64(slowest->high, frame_waited ? delay.high : delay.low);
}

void response_add(struct response *response, const struct stop *stop)
{
    distribution_add(&response->delays, span_between(response->path, stop->loop_delay));
    distribution_add(&response->in_flight,
                     (struct span){stop->in_flight.low, stop->in_flight.high});
}

struct span response_typical(const struct response *response)
{
    return distribution_typical(&response->delays, response->slot);
}

static struct estimate estimate_of_delay(picos value, struct span bounds)
{
    return estimate_of_time(max_i64(0, value),
                            (struct span){max_i64(0, bounds.low), max_i64(0, bounds.high)});
}

void response_describe_delay(const struct response *response, picos value, bool with_slowest,
                             struct result *result)
{
    const struct span typical = response_typical(response);
    result_metric(result, "response_ns", estimate_of_delay(value, typical));
    if (with_slowest) {
        /* The slowest stop is as long as the trials prove; the rest of its bracket is only what
         * they can't rule out. */
        const struct span slowest = response->slowest;
        const picos proven = slowest.low + (span_width(slowest) - response->slot) / 2;
        const picos likely = min_i64(max_i64(max_i64(proven, slowest.low), value), slowest.high);
        result_metric(result, "response_max_ns", estimate_of_delay(likely, slowest));
    }
    distribution_describe(&response->delays, in_nanoseconds(1),
                          result_distribution(result, "response_ns"));
}

void response_describe(const struct response *response, bool with_slowest, struct result *result)
{
    response_describe_delay(response, span_middle(response_typical(response)), with_slowest,
                            result);
    const struct count_range most = {response->in_flight.greatest.low,
                                     response->in_flight.greatest.high};
    result_metric(result, "in_flight_frames", estimate_of_count(most, 1));
    result_metric(result, "in_flight_bytes", estimate_of_count(most, response->frame_bytes));
    result_metric(result, "in_flight_wire_bytes",
                  estimate_of_count(most, response->frame_bytes + PREAMBLE_AND_GAP_BYTES));
    distribution_describe(&response->in_flight, 1, result_distribution(result, "in_flight_frames"));
    distribution_describe(&response->in_flight, (double)response->frame_bytes,
                          result_distribution(result, "in_flight_bytes"));
}
