#include "pfc_engine/generate/loss_verdict.h"

#include <math.h>
#include <string.h>

int64_t generator_count_xoffs(const struct generator *generator, size_t index)
{
    struct port *port = engine_port(generator->engine, index);
    const bool whole_link = generator->setup->flow_control == PAUSE_WHOLE_LINK;
    const uint64_t failed_reads = port_failed_counter_reads(port);
    int64_t xoffs = 0;
    struct pause_counts counts;
    if (port_abilities(port)->pause_view == PAUSES_AS_FRAMES)
        return 0;
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
        if ((pause_class == WHOLE_LINK) == whole_link &&
            port_read_pause_counts(port, pause_class, &counts))
            xoffs += (int64_t)counts.xoff;
    return port_failed_counter_reads(port) == failed_reads ? xoffs : UNSET;
}

static enum pause_handling read_pause_handling(const struct generator *generator, size_t index)
{
    const struct port_abilities *abilities = engine_abilities(generator->engine, index);
    if (generator->after[index].pause_frames > 0)
        return generator->job->obey_pfc ? PAUSES_OBEYED_IN_SOFTWARE : PAUSES_IGNORED;
    if (abilities->pause_view == PAUSES_AS_FRAMES)
        return PAUSES_OBEYED;
    const int64_t before = generator->xoffs_before[index];
    const int64_t after = generator_count_xoffs(generator, index);
    if (before == UNSET || after == UNSET)
        return PAUSES_UNCOUNTED;
    if (abilities->pause_counting == COUNTS_ALWAYS)
        return after == before ? PAUSES_OBEYED : PAUSES_UNSEEN;
    /* A NIC that counts PFC only while it obeys has obeyed what it counted. It may count 802.3x
     * pauses at any time. */
    return abilities->pause_counting == COUNTS_WHILE_OBEYING && after > before &&
                   generator->setup->flow_control == PAUSE_PER_PRIORITY
               ? PAUSES_OBEYED
               : PAUSES_UNSEEN;
}

/* The counters are all zeros for a replay. A stream with no rate to go by, or with long bursts, is
 * taken to fill the link. */
static double peak_pps(const struct generator *generator, const struct live_stream *live,
                       const struct stream_counters *counters)
{
    const struct stream_setup *setup = live->setup;
    const int64_t speed =
        engine_speed(generator->engine, setup->from == NO_PORT ? setup->to : setup->from);
    if (counters->unpaced)
        return counters->unpaused_pps;
    if (setup->from == NO_PORT || stream_is_unpaced(setup) || setup->burst > PORT_BURST)
        return (double)speed / (8 * stream_slot_bytes(setup, live->pattern));
    return fmax(stream_frames_per_second(setup, live->pattern, speed),
                stream_last_frames_per_second(setup, live->pattern, speed));
}

/* Returns whether any stream lost frames. */
static bool read_loads(const struct generator *generator, struct port_loads *loads)
{
    bool has_loss = false;
    *loads = (struct port_loads){0};
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct live_stream *live = &generator->streams[i];
        struct stream_counters counters = {0};
        if (live->pattern)
            stream_counters_read(generator, i, &counters);
        has_loss |= counters.lost.high > 0;
        port_loads_add(loads, live->setup,
                       (struct stream_load){peak_pps(generator, live, &counters),
                                            stream_slot_bytes(live->setup, live->pattern),
                                            counters.departures.late_frames});
    }
    return has_loss;
}

bool generator_needs_calibration(const struct generator *generator)
{
    struct port_loads loads;
    return !job_only_measures(generator->job) && read_loads(generator, &loads);
}

void loss_context_read(const struct generator *generator, const struct calibration *calibration,
                       struct loss_context *context)
{
    read_loads(generator, &context->loads);
    for (size_t port = 0; port < generator->setup->port_count; port++) {
        context->pauses[port] = read_pause_handling(generator, port);
        context->trusted[port] =
            trusted_receive_rate(calibration, generator->setup, generator->engine, port);
    }
}

static bool is_lossless(const struct setup *setup, const struct stream_setup *stream)
{
    return setup->flow_control == PAUSE_WHOLE_LINK ||
           number_list_has(&setup->declared.lossless, stream->priority);
}

/* The MAC addresses that a stream was given for the header that the DUT sees. */
static const struct field *given_macs(const struct stream_setup *stream, enum field_name name)
{
    return &stream->fields.of[stream_is_wrapped(stream) ? FIELD_OUTER + name : name];
}

/* A switch learns an address from any frame, and then sends that address's frames to that port. */
static bool is_learnt_elsewhere(const struct generator *generator, const struct mac *mac,
                                size_t port)
{
    for (size_t i = 0; i < generator->job->stream_count; i++) {
        const struct stream_setup *other = &generator->job->streams[i];
        const struct field *sources = given_macs(other, FIELD_SOURCE_MAC);
        if (other->from == port || other->from == NO_PORT)
            continue;
        if (other->capture ? address_set_has_sender(&other->capture->addresses, mac)
                           : field_has(sources, mac->bytes))
            return true;
    }
    for (size_t other = 0; other < generator->setup->port_count; other++)
        if (mac_equal(mac, &engine_abilities(generator->engine, other)->mac))
            return !mac_equal(mac, &engine_abilities(generator->engine, port)->mac);
    return false;
}

/* Whether the profile's own addresses keep a good switch from delivering some of the frames. */
static bool is_misaddressed(const struct generator *generator, const struct stream_setup *stream)
{
    const size_t port = stream_last_port(stream);
    const struct field *sources = given_macs(stream, FIELD_SOURCE_MAC);
    const struct field *destinations = given_macs(stream, FIELD_DESTINATION_MAC);
    struct mac mac = engine_abilities(generator->engine, port)->mac;
    for (uint32_t i = 0; i < sources->value_count; i++)
        if (field_value_at(sources, i).bytes[0] & 1)
            return true;
    for (uint32_t i = 0; i < max_i64(1, destinations->value_count); i++) {
        if (destinations->value_count > 0)
            memcpy(&mac, field_value_at(destinations, i).bytes, MAC_BYTES);
        if (mac_is_link_local(&mac) || is_learnt_elsewhere(generator, &mac, port))
            return true;
    }
    return false;
}

/* These return the code of what else could explain the loss, or NULL, and say it in `why`. */

/* A DUT may drop what is sent against its pause. */
static const char *doubt_pauses(const struct setup *setup, enum pause_handling pauses,
                                bool lossless, int64_t late_frames, struct error *why)
{
    if (pauses == PAUSES_IGNORED) {
        error_set(why, 0, "the tester ignored the device's pauses. Set generate.obey_pfc = true");
        return "pauses-ignored";
    }
    if (pauses == PAUSES_OBEYED_IN_SOFTWARE && late_frames > 0 && lossless) {
        error_set(why, 0,
                  "the tester fell behind, and so may have obeyed a pause late. Lower the rate, or "
                  "judge the device with `pfcbench run`");
        return "pauses-obeyed-late";
    }
    if (pauses == PAUSES_UNCOUNTED && lossless) {
        error_set(why, 0,
                  "the pause counter of its port could not be read, so the tester may have ignored "
                  "a pause. Look in the kernel's log for a fault of the NIC's driver or firmware");
        return "counter-unread";
    }
    if (pauses == PAUSES_UNSEEN && lossless) {
        error_set(why, 0,
                  "its port hides pause frames, so the tester may have ignored some. %s the "
                  "device with `pfcbench run`",
                  setup->flow_control == PAUSE_WHOLE_LINK ? "Judge"
                                                          : "Turn PFC on in the NIC, or judge");
        return "pauses-unseen";
    }
    return NULL;
}

/* `excess` is the loss beyond what is allowed, in the `seconds` for which the stream ran. No burst
 * excuses it on a lossless priority. */
static const char *doubt_port(const struct generator *generator, const struct loss_context *context,
                              size_t port, bool lossless, double excess, double seconds,
                              struct error *why)
{
    const char *name = generator->setup->ports[port].name;
    const int64_t in_bursts = port_loads_burst_frames(&context->loads, generator->engine, port);
    if (port_loads_nic_may_drop(&context->loads, generator->engine, port, &context->trusted[port],
                                excess, seconds, why)) {
        error_set(why, 0, "the NIC of port %s may have dropped them without counting: %s", name,
                  why->text);
        return "tester-may-drop";
    }
    if (!lossless && excess <= (double)in_bursts) {
        error_set(why, 0,
                  "the tester stalled, and then sent %ld in bursts that port %s can't carry. Give "
                  "the tester an isolated core",
                  (long)in_bursts, name);
        return "tester-bursts";
    }
    return NULL;
}

static const char *doubt_loss(const struct generator *generator, const struct loss_context *context,
                              const struct stream_setup *stream,
                              const struct stream_counters *counters, struct error *why)
{
    const bool lossless = is_lossless(generator->setup, stream);
    const double excess =
        (double)counters->lost.low - job_allowed_frames(generator->job, counters->expected_frames);
    const double seconds =
        counters->tx_pps > 0 ? (double)counters->expected_frames / counters->tx_pps : INFINITY;
    const char *code = NULL;
    if (is_misaddressed(generator, stream)) {
        error_set(why, 0,
                  "a good switch would drop some too: they go to a MAC address that is link-local "
                  "or is a source on another port, or they come from a multicast one. Change "
                  "src_mac or dst_mac, or filter the replayed capture");
        return "misaddressed";
    }
    if (stream->from != NO_PORT)
        code = doubt_pauses(generator->setup, context->pauses[stream->from], lossless,
                            counters->departures.late_frames, why);
    if (!code && excess <= 0) {
        error_set(why, 0,
                  "some came too far out of order to tell whether they did. Check the device for a "
                  "second path");
        return "loss";
    }
    if (!code)
        code = doubt_port(generator, context, stream->to, lossless, excess, seconds, why);
    if (!code && stream_last_port(stream) != stream->to)
        code = doubt_port(generator, context, stream->from, lossless, excess, seconds, why);
    return code;
}

void judge_loss(const struct generator *generator, const struct loss_context *context,
                const struct stream_setup *stream, const struct stream_counters *counters,
                struct result *result)
{
    struct error why;
    const char *doubt = doubt_loss(generator, context, stream, counters, &why);
    result_conclude(result, doubt ? VERDICT_INCONCLUSIVE : VERDICT_FAIL, doubt ? doubt : "loss",
                    "Stream %s lost %s%ld of %ld frames, ", result->subject,
                    counters->lost.low < counters->lost.high ? "up to " : "",
                    (long)counters->lost.high, (long)counters->expected_frames);
    if (doubt)
        text_append(result->reason, sizeof(result->reason), "but %s.", why.text);
    else
        text_append(result->reason, sizeof(result->reason),
                    "which is over generate.max_loss. Read the device's drop counters, or lower "
                    "the rate.");
}
