/* The engine's commands, on two ports with a cable between them, in a time that only waits move. */
#include <pthread.h>
#include <sched.h>

#include "tests/support/check.h"
#include "traffic/base/random.h"
#include "traffic/engine/hold_commands.h"
#include "traffic/engine/pause_stream.h"
#include "traffic/port/port_private.h"

#define PASS_TIME (100 * NANOSECOND)
enum {
    CORES = 2,
    RING_FRAMES = 256,
    FLOWS = 5
};

/* One queue's end of the cable. */
struct end {
    struct port port;
    struct end *peer;
    uint8_t ring[RING_FRAMES][MIN_FRAME_BYTES];
    uint8_t given[PORT_BURST][MIN_FRAME_BYTES];
    _Atomic size_t written, read;
};

static struct {
    struct end ends[2][CORES];
    _Atomic picos now;
    struct pattern pattern;
    struct engine *engine;
    struct flow *flows[FLOWS];
} lab;

static size_t send_to_peer(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    struct end *peer = ((struct end *)port)->peer;
    size_t sent = 0;
    (void)queue;
    for (const struct frame_run *run = burst->runs; sent < burst->count; run++) {
        for (uint32_t i = 0; i < run->count; i++, sent++) {
            if (peer->written - peer->read == RING_FRAMES)
                return sent;
            uint8_t *bytes = memset(peer->ring[peer->written % RING_FRAMES], 0, MIN_FRAME_BYTES);
            template_write(run->template, run->first_sequence + i, burst->send_time, bytes,
                           &(struct buffer_label){0});
            peer->written++;
        }
    }
    return sent;
}

static size_t take_from_ring(struct port *port, struct port_frame *frames)
{
    struct end *end = (struct end *)port;
    size_t count = 0;
    for (; count < PORT_BURST && end->read < end->written; count++, end->read++) {
        memcpy(end->given[count], end->ring[end->read % RING_FRAMES], MIN_FRAME_BYTES);
        frames[count] =
            (struct port_frame){.bytes = end->given[count], .length = MIN_FRAME_BYTES - FCS_BYTES};
    }
    return count;
}

static picos read_time(struct clock *clock)
{
    (void)clock;
    return lab.now;
}

static picos let_time_pass(struct clock *clock, picos deadline)
{
    (void)clock;
    (void)deadline;
    lab.now += PASS_TIME;
    return 0;
}

struct job {
    void (*work)(void *argument, size_t core);
    void *argument;
};

static void *second_core(void *job)
{
    ((struct job *)job)->work(((struct job *)job)->argument, 1);
    return NULL;
}

static void run_on_two_threads(void *context, void (*work)(void *argument, size_t core),
                               void *argument)
{
    struct job job = {work, argument};
    pthread_t thread;
    (void)context;
    assert_int_equal(pthread_create(&thread, NULL, second_core, &job), 0);
    work(argument, 0);
    pthread_join(thread, NULL);
}

static void open_lab(size_t cores, size_t queues)
{
    static const struct port_operations operations = {.send = send_to_peer,
                                                      .receive = take_from_ring};
    static const struct port_setup ports[] = {{.speed_bps = GIGABIT}, {.speed_bps = GIGABIT}};
    static struct clock clock = {read_time, let_time_pass};
    static const volatile sig_atomic_t never;
    struct engine_config config = {.ports = ports,
                                   .port_count = 2,
                                   .receiver = 1,
                                   .flow_control = PAUSE_PER_PRIORITY,
                                   .mtu = 1500,
                                   .traffic = {.priority = 3, .vlan = UNSET},
                                   .hold_limit = MILLISECOND,
                                   .cores = {cores, .queue_counts = {queues, queues},
                                             .run = cores > 1 ? run_on_two_threads : NULL},
                                   .clock = &clock,
                                   .stop = &never};
    memset(&lab, 0, sizeof(lab));
    for (size_t port = 0; port < 2; port++) {
        for (size_t queue = 0; queue < queues; queue++) {
            struct end *end = &lab.ends[port][queue];
            end->port =
                (struct port){&operations, .abilities = {.mac = {{2, 0, 0, 0, 0, (uint8_t)port}},
                                                         .max_ip_bytes = 1500}};
            end->peer = &lab.ends[1 - port][queue];
            config.cores.queues[port][queue] = &end->port;
        }
    }
    lab.engine = engine_create(&config);
    pattern_build(&lab.pattern, &(struct stream_spec){.udp.destination_host = 1,
                                                      .mix = {{MIN_FRAME_BYTES}, {1}, 1}});
}

static struct rate per_millisecond(int64_t frames)
{
    return (struct rate){RATE_FRAMES, 1000 * frames};
}

/* Flow i sends 10 x (i + 1) frames a millisecond. */
static void start_flows(enum flow_policy policy, picos cycle)
{
    const size_t queues = engine_queue_count(lab.engine, 0);
    schedule_reserve(lab.engine, FLOWS, FLOWS);
    schedule_port(lab.engine, 0, &(struct port_schedule){.due = {0, NEVER}, .give_up_at = NEVER});
    for (size_t i = 0; i < FLOWS; i++) {
        lab.flows[i] = schedule_add(
            lab.engine, &(struct flow_spec){.pattern = &lab.pattern,
                                            .to = 1,
                                            .queue = i % queues,
                                            .queue_pairs = 1,
                                            .policy = policy,
                                            .rate = per_millisecond(10 * ((int64_t)i + 1)),
                                            .shares = 1});
        flow_start(lab.flows[i], &(struct flow_times){lab.now, 1, cycle, INT64_MAX});
    }
}

static const struct flow_counters *counters_of(size_t flow)
{
    static struct flow_counters counters;
    flow_read(lab.flows[flow], &counters);
    return &counters;
}

TEST(one_flow_is_stopped_or_changed_and_the_others_keep_their_rates)
{
    open_lab(1, 1);
    start_flows(FLOW_CATCHES_UP, 0);
    engine_wait(lab.engine, MILLISECOND - MICROSECOND);
    flow_stop(lab.flows[2]);
    flow_set_rate(lab.flows[0], per_millisecond(100), 1);
    engine_wait(lab.engine, MILLISECOND);
    const int64_t expected[FLOWS] = {10 + 100, 40, 30, 80, 100};
    for (size_t i = 0; i < FLOWS; i++) {
        assert_int_equal(counters_of(i)->departures.frames, expected[i]);
        assert_int_equal(counters_of(i)->received, expected[i]);
        assert_true(counters_of(i)->departures.latest <= PASS_TIME);
    }
    engine_destroy(lab.engine);
}

/* Most of the flows have one rate. One that was sent out of its turn would be late. */
TEST(each_of_many_flows_is_sent_on_time_while_others_stop)
{
    struct flow *flows[200];
    int64_t rates[COUNT_OF(flows)];
    struct flow_counters counters;
    struct random random = random_seeded(1, 0);
    open_lab(1, 1);
    schedule_reserve(lab.engine, COUNT_OF(flows), COUNT_OF(flows));
    schedule_port(lab.engine, 0, &(struct port_schedule){.due = {0, NEVER}, .give_up_at = NEVER});
    for (size_t i = 0; i < COUNT_OF(flows); i++) {
        rates[i] = i % 4 > 0 ? 20 : 20 + random_below(&random, 20);
        flows[i] = schedule_add(lab.engine, &(struct flow_spec){.pattern = &lab.pattern,
                                                                .to = 1,
                                                                .priority = i % 7 == 0,
                                                                .queue_pairs = 1,
                                                                .policy = FLOW_CATCHES_UP,
                                                                .rate = per_millisecond(rates[i]),
                                                                .shares = 1});
        flow_start(flows[i], &(struct flow_times){random_below(&random, 20 * MICROSECOND), 1, 0,
                                                  i % 5 == 1 ? 5 : 2 * rates[i]});
    }
    engine_wait(lab.engine, MILLISECOND - MICROSECOND);
    for (size_t i = 0; i < COUNT_OF(flows); i += 5)
        flow_stop(flows[i]);
    engine_wait(lab.engine, 2 * MILLISECOND);
    for (size_t i = 0; i < COUNT_OF(flows); i++) {
        flow_read(flows[i], &counters);
        assert_int_equal(counters.received, i % 5 == 1 ? 5 : rates[i] * (i % 5 == 0 ? 1 : 2));
        assert_true(counters.departures.latest <= PASS_TIME);
    }
    engine_destroy(lab.engine);
}

TEST(after_a_stall_a_flow_catches_up_skips_or_slips)
{
    const picos cycle = 100 * MICROSECOND;
    for (enum flow_policy policy = FLOW_CATCHES_UP; policy <= FLOW_SKIPS; policy++) {
        open_lab(1, 1);
        struct flow *slipping = flow_open(lab.engine, 0, 1, 3, MIN_FRAME_BYTES);
        flow_set_interval(slipping, cycle);
        flow_set_limit(slipping, INT32_MAX);
        start_flows(policy, cycle);
        engine_wait(lab.engine, cycle / 2);
        lab.now += 5 * cycle;
        engine_wait(lab.engine, 4 * cycle + cycle / 4);
        assert_int_equal(counters_of(0)->received, policy == FLOW_SKIPS ? 6 : 10);
        assert_int_equal(flow_received(slipping), 6);
        assert_between((double)flow_pacer(slipping)->idle, 4.4 * (double)cycle,
                       4.6 * (double)cycle);
        engine_destroy(lab.engine);
    }
}

/* All of the first queue's frames are received before any of the second's, and `lost` is the place
 * of one that the second queue loses. */
static struct sink spread_100_frames(int64_t lost)
{
    open_lab(CORES, CORES);
    struct flow *flow = flow_open(lab.engine, 0, 1, 3, MIN_FRAME_BYTES);
    flow_set_lead(flow, SECOND);
    flow_spread(flow, CORES);
    flow_set_limit(flow, 100);
    engine_step(lab.engine, 0);
    assert_int_equal(lab.ends[1][0].written, 50);
    assert_int_equal(lab.ends[1][1].written, 50);
    if (lost >= 0)
        memset(lab.ends[1][1].ring[lost], 0, MIN_FRAME_BYTES);
    engine_wait(lab.engine, MICROSECOND);
    const struct sink sink = *flow_sink(flow);
    engine_destroy(lab.engine);
    return sink;
}

TEST(a_spread_flow_tells_loss_at_its_end_from_loss_in_its_middle)
{
    const struct sink whole = spread_100_frames(-1);
    assert_int_equal(whole.unbroken, 100);
    assert_int_equal(whole.reordered + whole.strays, 0);
    const struct sink cut = spread_100_frames(49);
    assert_int_equal(cut.received, 99);
    assert_int_equal(cut.unbroken, 99);
    const struct sink holed = spread_100_frames(10);
    assert_int_equal(holed.received, 99);
    assert_int_equal(holed.unbroken, 60);
}

TEST(a_hold_ends_at_its_limit_unless_a_longer_one_is_allowed)
{
    open_lab(1, 1);
    engine_allow_hold(lab.engine, 3 * MILLISECOND);
    assert_true(engine_xoff(lab.engine, HOLD_PLAIN));
    engine_wait(lab.engine, 2 * MILLISECOND);
    assert_true(engine_hold(lab.engine)->active);
    engine_restore_hold(lab.engine);
    engine_wait(lab.engine, MICROSECOND);
    assert_false(engine_hold(lab.engine)->active);
    assert_true(engine_hold_was_cut_short(lab.engine));
    engine_destroy(lab.engine);
}

TEST(a_storm_that_is_closed_early_sends_its_xon)
{
    open_lab(1, 1);
    schedule_port(lab.engine, 0, &(struct port_schedule){.obeys_pfc = true});
    struct pause_stream *storm = pause_stream_start(
        lab.engine, &(struct pause_stream_spec){1, pause_for_priority(3, PAUSE_MAX_QUANTA), SECOND,
                                                .is_storm = true});
    engine_wait(lab.engine, MICROSECOND);
    assert_true(engine_paused_until(lab.engine, 0, 3) > lab.now);
    assert_true(pause_stream_close(storm));
    engine_wait(lab.engine, MICROSECOND);
    assert_true(engine_paused_until(lab.engine, 0, 3) <= lab.now);
    engine_destroy(lab.engine);
}

static void run_until_received(size_t flow, int64_t frames)
{
    while (counters_of(flow)->received < frames) {
        engine_wait(lab.engine, 100 * MICROSECOND);
        sched_yield();
    }
}

/* It gives the flows that did not arrive whole, since cmocka can't fail across threads. */
static void command_running_cores(void *wrong)
{
    for (int round = 0; round < 2; round++) {
        start_flows(FLOW_CATCHES_UP, 0);
        for (size_t i = 0; i < FLOWS; i++)
            run_until_received(i, 10);
        flow_set_rate(lab.flows[1], per_millisecond(200), 1);
        run_until_received(1, 400);
        for (size_t i = 0; i < FLOWS; i++)
            flow_stop(lab.flows[i]);
        while (!schedule_is_over(lab.engine))
            engine_step(lab.engine, NEVER);
        engine_empty_rings(lab.engine);
        for (size_t i = 0; i < FLOWS; i++) {
            const struct flow_counters *counters = counters_of(i);
            *(int *)wrong += counters->received == 0 || counters->reordered > 0 ||
                             counters->received != counters->departures.frames;
        }
    }
}

/* With one queue for each port, one core sends and the other receives. */
TEST(flows_are_added_changed_stopped_and_read_while_two_cores_run)
{
    for (size_t queues = 1; queues <= CORES; queues++) {
        int wrong = 0;
        open_lab(CORES, queues);
        for (size_t i = 0; i < queues; i++)
            lab.ends[1][i].port.abilities.rx_ring_frames = RING_FRAMES;
        engine_on_cores(lab.engine, command_running_cores, &wrong);
        assert_int_equal(wrong, 0);
        engine_destroy(lab.engine);
    }
}

RUN_TESTS(CASE(one_flow_is_stopped_or_changed_and_the_others_keep_their_rates),
          CASE(each_of_many_flows_is_sent_on_time_while_others_stop),
          CASE(after_a_stall_a_flow_catches_up_skips_or_slips),
          CASE(a_spread_flow_tells_loss_at_its_end_from_loss_in_its_middle),
          CASE(a_hold_ends_at_its_limit_unless_a_longer_one_is_allowed),
          CASE(a_storm_that_is_closed_early_sends_its_xon),
          CASE(flows_are_added_changed_stopped_and_read_while_two_cores_run))
