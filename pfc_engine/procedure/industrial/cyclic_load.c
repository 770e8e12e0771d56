/* What the load did to all IO devices together: the queue that it built, the round trip beside it,
 * and the largest burst that leaves every cycle on time. */
#include <stdlib.h>

#include "pfc_engine/procedure/industrial/cyclic.h"
#include "pfc_engine/procedure/industrial/cyclic_buffer.h"
#include "traffic/base/memory.h"

#define LARGEST_BURST_BYTES (16 * MIB)
enum {
    STEP_CYCLES = 100,
    STEP_BURSTS = 10,
    STEP_TELLING_ONE_IN = 4,
    GROWTH = 4,
    MOST_UNCLEAR_STEPS = 4,
    RESOLUTION_ONE_IN = 50
};

struct burst_search {
    struct fieldbus *bus;
    struct cycle_totals *totals;
    int64_t on_time; /* in frames: the largest burst seen to leave every cycle on time */
    int64_t missing; /* the smallest seen not to; 0 for none */
    int repeats;     /* of the largest burst, for more exposed frames */
    struct background_record harmless; /* the overflows and exposed frames of the steps on time */
    bool outage;                       /* the path went down in a step, which ended the search */
    bool unclear; /* a step was too close to call, or the tester saw too little of it */
};

static int64_t total_missed(const struct fieldbus *bus, const struct cycle_totals *totals)
{
    int64_t missed = 0;
    for (size_t i = 0; i < bus->device_count; i++)
        missed += totals[i].cycles.missed;
    return missed;
}

static void take_step(struct burst_search *search, int64_t frames,
                      const struct cycle_totals *totals, const struct background_record *load)
{
    if (total_missed(search->bus, totals) > 0) {
        search->missing = frames;
        search->on_time = frames == search->on_time ? 0 : search->on_time;
        return;
    }
    for (size_t i = 0; i < search->bus->device_count; i++)
        search->unclear |= totals[i].doubtful > 0 || !cycle_totals_suffice(&totals[i]);
    search->unclear |= load->bursts == 0;
    if (search->unclear)
        return;
    search->repeats += frames == search->on_time;
    search->on_time = frames;
    search->harmless.overflows += load->queued ? load->overflows : 0;
    search->harmless.exposed += load->queued ? load->exposed : 0;
}

static bool shows_own_buffer(const struct burst_search *search)
{
    return search->harmless.exposed >= FEWEST_EXPOSED_FRAMES;
}

/* 0 once there is nothing more to learn. */
static int64_t next_burst(const struct burst_search *search)
{
    const int64_t largest = LARGEST_BURST_BYTES / search->bus->load.frame_bytes;
    const int64_t open = search->missing - search->on_time;
    if (search->unclear)
        return 0;
    if (search->missing == 0 && background_overflow_is_untried(&search->harmless) &&
        search->repeats < STEP_TELLING_ONE_IN)
        return min_i64(largest, GROWTH * search->on_time);
    if (search->missing == 0)
        return shows_own_buffer(search) || search->on_time >= largest
                   ? 0
                   : min_i64(largest, GROWTH * search->on_time);
    return open <= max_i64(1, search->on_time / RESOLUTION_ONE_IN) ? 0 : search->on_time + open / 2;
}

/* Short bursts get many tries at the worst moment of a cycle, and long ones cover it anyway. */
static picos step_duration(const struct fieldbus *bus, int64_t frames)
{
    const picos period = background_period(&bus->load, frames, bus->longest_cycle);
    const picos wanted = max_i64(STEP_CYCLES * bus->longest_cycle, STEP_BURSTS * period);
    const int64_t telling = background_telling_bursts(&bus->load, frames, bus->longest_cycle);
    return max_i64(min_i64(wanted, SECOND), max_i64(2, telling / STEP_TELLING_ONE_IN) * period);
}

static bool search_bursts(struct burst_search *search)
{
    struct fieldbus *bus = search->bus;
    int unclear_steps = 0;
    for (int64_t frames = next_burst(search); frames > 0; frames = next_burst(search)) {
        run_progress(bus->run, 0, 0, "bursts of %ld frames", (long)frames);
        if (!fieldbus_run(bus, (struct fieldbus_trial){step_duration(bus, frames), frames, false,
                                                       .totals = search->totals}))
            return false;
        search->outage = fieldbus_saw_outage(bus);
        if (search->outage)
            return true;
        take_step(search, frames, search->totals, &bus->load.record);
        if (search->unclear && ++unclear_steps < MOST_UNCLEAR_STEPS)
            search->unclear = false;
    }
    return true;
}

/* The slowest of any device. A frame that was not sent back is taken to need as long again. */
static bool find_round_trip(const struct cyclic_findings *findings, struct span *trip,
                            struct result *result)
{
    bool doubled = false;
    *trip = (struct span){0, 0};
    for (size_t i = 0; i < findings->bus->device_count; i++) {
        const struct latency_bounds *latency = &findings->totals[i].latency;
        const bool returns = findings->bus->devices[i].setup->reflect;
        const picos scale = (returns ? 1 : 2) * NANOSECOND;
        if (latency_bounds_are_empty(latency))
            return false;
        span_raise(trip,
                   (struct span){scale * latency->lows.most_ns, scale * latency->highs.most_ns});
        doubled |= !returns;
    }
    result_fact(result, "round_trip", "%s",
                doubled ? "twice the slowest one way; `reflect` on the streams would measure it"
                        : "measured there and back");
    return true;
}

/* The most that they send towards the loaded port in any `window`. Devices of one cycle keep
 * their phases, and those of another may fall anywhere. */
static void find_in_flight(const struct fieldbus *bus, picos window, int64_t *frames,
                           int64_t *bytes)
{
    *frames = *bytes = 0;
    for (size_t first = 0; first < bus->device_count; first++) {
        const struct io_device *opener = &bus->devices[first];
        int64_t frame_sum = 0;
        int64_t byte_sum = 0;
        for (size_t i = 0; i < bus->device_count; i++) {
            const struct io_device *device = &bus->devices[i];
            const picos cycle = device->setup->cycle;
            const picos apart = device->log.plan.first_due - opener->log.plan.first_due;
            const picos offset =
                cycle == opener->setup->cycle ? (apart % cycle + cycle) % cycle : 0;
            const int64_t count = device->setup->to == bus->load.target && offset <= window
                                      ? (window - offset) / cycle + 1
                                      : 0;
            frame_sum += count;
            byte_sum += count * device->setup->mix.sizes[0];
        }
        *frames = max_i64(*frames, frame_sum);
        *bytes = max_i64(*bytes, byte_sum);
    }
}

static void add_round_trip(const struct cyclic_findings *findings, struct result *result)
{
    struct span trip;
    struct count_range frames;
    struct count_range bytes;
    if (!find_round_trip(findings, &trip, result))
        return;
    find_in_flight(findings->bus, trip.low, &frames.low, &bytes.low);
    find_in_flight(findings->bus, trip.high, &frames.high, &bytes.high);
    result_metric(result, "round_trip_ns", estimate_of_span(trip));
    result_metric(result, "in_flight_frames", estimate_of_count(frames, 1));
    result_metric(result, "in_flight_bytes", estimate_of_count(bytes, 1));
}

static void add_parameters(const struct cyclic_findings *findings, struct result *result)
{
    const struct fieldbus *bus = findings->bus;
    struct count_range sizes = {INT64_MAX, 0};
    for (size_t i = 0; i < bus->device_count; i++)
        sizes = (struct count_range){min_i64(sizes.low, bus->devices[i].setup->mix.sizes[0]),
                                     max_i64(sizes.high, bus->devices[i].setup->mix.sizes[0])};
    result_parameter(result, "burst_bytes",
                     (double)(findings->burst_frames * bus->load.frame_bytes));
    result_parameter(result, "burst_frame_size", (double)bus->load.frame_bytes);
    result_parameter(result, "burst_priority", (double)bus->params->burst_priority);
    result_parameter(result, "burst_ports", (double)bus->load.flow_count);
    result_parameter(result, "priority", (double)bus->devices[0].setup->priority);
    result_parameter(result, "smallest_frame_size", (double)sizes.low);
    result_parameter(result, "largest_frame_size", (double)sizes.high);
    result_parameter(result, "speed_bps", (double)engine_speed(bus->engine, bus->load.target));
    result_parameter(result, "margin_ppm", (double)bus->params->margin_ppm);
}

static void add_load_figures(const struct cyclic_findings *findings, struct result *result)
{
    const struct background_record *load = &findings->load;
    result_count(result, "bursts", load->bursts);
    result_count(result, "burst_lost_frames", load->sent - load->received);
    result_metric(result, "queue_delay_ns", estimate_of_span(load->queue_delay));
    result_count(result, "cell_missed_cycles", total_missed(findings->bus, findings->totals));
    if (findings->bus->params->flow_control != CYCLIC_NO_FLOW_CONTROL)
        result_count(result, "rx_pause_frames", load->pauses_heard);
}

static const char *explain_harm(const struct burst_search *search)
{
    if (search->bus->params->flow_control == CYCLIC_PAUSE)
        return "Try it with PAUSE off, which stops real-time frames too.";
    return search->missing == 1
               ? "Try it without load, with burst = 0."
               : "Best-effort frames take the buffer or the turn of real-time ones.";
}

static void judge_search(const struct cyclic_findings *findings, const struct burst_search *search,
                         struct result *result)
{
    const long size = (long)search->bus->load.frame_bytes;
    const long on_time = (long)search->on_time * size;
    /* Without a stated burst, the DUT must withstand any. */
    const bool stated = search->bus->params->burst_bytes != UNSET;
    const bool fails =
        search->missing > 0 && (search->missing <= findings->burst_frames || !stated);
    const bool searched = search->bus->params->searches;
    if (searched)
        result_count(result, "on_time_burst_bytes", on_time);
    if (search->missing > 0 && !searched) {
        result_conclude(result, VERDICT_FAIL, "harmful-burst",
                        "Bursts of %ld B caused missed cycles. %s With search = true, the test "
                        "finds the largest harmless burst.",
                        (long)search->missing * size, explain_harm(search));
    } else if (search->missing > 0) {
        result_count(result, "missing_burst_bytes", search->missing * size);
        result_conclude(result, fails ? VERDICT_FAIL : VERDICT_PASS,
                        fails ? "harmful-burst" : "stated-burst-is-harmless",
                        "Bursts of %ld B caused missed cycles. The largest that left every cycle "
                        "on time was %ld B. %s",
                        (long)search->missing * size, on_time, explain_harm(search));
    } else if (shows_own_buffer(search)) {
        result_conclude(result, VERDICT_PASS, "reserved-buffer",
                        "Bursts of %ld B overflowed the best-effort queue and left every cycle on "
                        "time, so real-time frames have buffer of their own.",
                        on_time);
    } else if (search->unclear && !searched) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "larger-bursts-unclear",
                        "The tester could not tell whether every cycle was on time. " STALL_REMEDY);
    } else if (search->unclear) {
        result_conclude(result, stated && on_time > 0 ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                        "larger-bursts-unclear",
                        "With bursts of over %ld B, the tester could not tell whether every cycle "
                        "was on time. " STALL_REMEDY,
                        on_time);
    } else if (search->harmless.overflows > 0) {
        result_conclude(
            result, stated ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "too-few-at-full-buffer",
            "Bursts of %ld B left every cycle on time, but too few cyclic frames met the full "
            "buffer to show that they have their own. Give the test a larger `burst`.",
            on_time);
    } else {
        result_conclude(
            result, VERDICT_PASS, "no-overflow",
            "Bursts of %ld B left every cycle on time. They never overflowed the device, "
            "so they don't show whether real-time frames have buffer of their own.",
            on_time);
    }
}

static void explain_outage(struct result *result)
{
    result_conclude(result, VERDICT_INCONCLUSIVE, "outage",
                    "For a while no frame at all arrived, which no full queue explains, so the "
                    "bursts can't be judged. Look in the switches' logs for a link that went down, "
                    "a topology change or a restart.");
}

static bool all_were_tried(const struct cyclic_findings *findings)
{
    for (size_t i = 0; i < findings->bus->device_count; i++)
        if (!cyclic_device_was_tried(findings, i))
            return false;
    return true;
}

void cyclic_add_load_result(const struct cyclic_findings *findings)
{
    struct fieldbus *bus = findings->bus;
    struct result *result = results_add(run_results(bus->run), CYCLIC_LOAD_RESULT);
    struct burst_search search = {
        bus, .totals = memory_zeroed(bus->device_count, sizeof(*search.totals))};
    text_append(result->method, sizeof(result->method),
                "Line-rate bursts, each after the last has drained, and most aimed to end as a "
                "cyclic frame is due. Their own frames' growing latency proves the queue.%s",
                bus->params->searches ? " Shorter runs then search on the burst's size." : "");
    add_parameters(findings, result);
    add_load_figures(findings, result);
    trials_reset(bus->run);
    take_step(&search, findings->burst_frames, findings->totals, &findings->load);
    if (findings->outage > 0) {
        explain_outage(result);
    } else if (!findings->load.queued && search.missing == 0) {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "no-queue",
            "The bursts built no queue in the device, so they prove nothing. Add a third "
            "port, make port a the faster, or raise `burst`.");
    } else if (search.missing == 0 && !all_were_tried(findings)) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "too-few-under-load",
                        "Too few cyclic frames met the bursts' queue at its longest, so the bursts "
                        "prove nothing. Raise `burst` or `duration`.");
    } else {
        add_round_trip(findings, result);
        const bool finished = !bus->params->searches || search_bursts(&search);
        if (search.outage)
            explain_outage(result);
        else if (finished)
            judge_search(findings, &search, result);
    }
    run_end_result(bus->run, result);
    free(search.totals);
}
