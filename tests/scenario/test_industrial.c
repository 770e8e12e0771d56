/* cyclic, buffer-depth and their verdict, against plain switches whose truth is known. */
#include <math.h>

#include "tests/support/scenario.h"
#include "traffic/base/random.h"

#define PLAIN "model.device=plain link.speed=100M link.cable=0m link.mtu=1500 model.latency=1us "
#define CELL                                                                                       \
    PLAIN "streams.drive.type=profinet streams.drive.copies=32 streams.drive.frame_size=128 "      \
          "streams.io.type=profinet streams.io.copies=16 streams.io.frame_size=64 "                \
          "tests.cyclic.duration=300ms "
#define RESERVED CELL "model.plain.reserved=12KiB tests.cyclic.search=false "
#define AXIS PLAIN "streams.axis.type=profinet tests.cyclic.duration=200ms tests.cyclic.burst=0 "
#define TWO_PORTS "ports.a.device=one ports.b.device=two "

static const struct outcome *play_all(const char *only, const char *settings)
{
    return scenario_play((struct scenario){.only = only, .settings = settings});
}

static const struct result *first_device(const char *settings)
{
    return result_of(play_all("cyclic", settings), "cyclic");
}

TEST(depth_is_recovered_within_two_frames)
{
    static const char *const testbeds[] = {"", "link.speed=1G", "link.speed=25G",
                                           TWO_PORTS "ports.a.speed=1G",
                                           TWO_PORTS "link.speed=1G ports.a.speed=2500M"};
    static const int64_t cells[] = {1, 128, 256};
    struct random random = random_seeded(8, 0);
    for (uint64_t i = 0; i < 30; i++) {
        const int64_t size = 64 + random_below(&random, i % 2 == 0 ? 200 : 1455);
        const int64_t bytes = 6000 + random_below(&random, 200000);
        const int64_t cell = cells[i % COUNT_OF(cells)];
        char settings[512] = "";
        text_append(settings, sizeof(settings),
                    PLAIN "%s model.plain.%s=%ld model.plain.cell=%ld model.plain.hops=%ld "
                          "model.plain.forwarding=%s tests.buffer-depth.frame_sizes=%ld "
                          "tests.buffer-depth.priority=6",
                    testbeds[i % COUNT_OF(testbeds)], i % 4 == 0 ? "reserved" : "buffer",
                    (long)bytes, (long)cell, 1 + (long)random_below(&random, 3),
                    i % 7 == 0 ? "cut-through" : "store-and-forward", (long)size);
        const struct result *result =
            result_of(scenario_play((struct scenario){
                          .only = "buffer-depth", .settings = settings, .seed = i}),
                      "buffer-depth");
        const int64_t truth = divide_up(bytes, divide_up(size, cell) * cell);
        assert_code(result, VERDICT_PASS, "no-limit");
        assert_between(metric(result, "buffer_frames").value, truth - 2, truth + 2);
        assert_bounds_hold(result, "buffer_bytes", (double)(truth * size));
    }
}

/* While each sender sends a frame, one leaves. The last of them find the queue full. */
static double longest_burst_per_port(int64_t held_frames, int64_t senders)
{
    return floor((double)held_frames / (double)(senders - 1));
}

static const struct result *microburst(int64_t senders, int64_t size, const char *more)
{
    char settings[512] = "";
    text_append(settings, sizeof(settings),
                PLAIN
                "model.plain.reserved=256KiB model.plain.cell=1 tests.buffer-depth.priority=6 "
                "tests.buffer-depth.senders=%ld tests.buffer-depth.frame_sizes=%ld %s",
                (long)senders, (long)size, more);
    return play("buffer-depth", settings);
}

TEST(a_microburst_may_come_from_any_number_of_ports)
{
    static const int64_t senders[] = {2, 3, 8, MAX_PORTS - 1};
    for (size_t i = 0; i < 2 * COUNT_OF(senders); i++) {
        const int64_t size = i % 2 == 0 ? 128 : 1500;
        const int64_t held = divide_up(256 * KIB, size);
        const struct result *result = microburst(senders[i / 2], size, "link.speed=1G");
        assert_code(result, VERDICT_PASS, "no-limit");
        assert_bounds_hold(result, "buffer_frames", (double)held);
        assert_near(result, "burst_per_port_frames", longest_burst_per_port(held, senders[i / 2]),
                    2);
        assert_fact(result, "ingress_ports", "a, c");
        assert_between(metric(result, "burst_deviation_frames").value, 0, 1);
    }
    assert_code(microburst(2, 128, TWO_PORTS "ports.c.device=three ports.c.speed=1G"),
                VERDICT_UNSUPPORTED, "mixed-speeds");
    assert_code(microburst(3, 128, TWO_PORTS), VERDICT_UNSUPPORTED, "tester-lacks-ports");
}

TEST(slow_or_late_senders_neither_flatter_nor_blame)
{
    /* The NICs send at 70% of line rate, and their host sees nothing of it. */
    const struct result *slow = microburst(4, 128, "link.speed=1G model.tester.send_rate=590Kpps");
    assert_code(slow, VERDICT_UNSUPPORTED, "tester-lacks-line-rate");
    assert_bounds_hold(slow, "buffer_frames", 2048);
    assert_null(result_find_metric(slow, "burst_per_port_frames"));

    for (int64_t cost_ns = 10; cost_ns <= 320; cost_ns *= 2) {
        char more[128] = "";
        text_append(
            more, sizeof(more),
            "link.speed=10G model.tester.frame_cost=%ldns tests.buffer-depth.min_buffer=256KiB",
            (long)cost_ns);
        const struct result *result = microburst(8, 512, more);
        assert_int_not_equal(result->verdict, VERDICT_FAIL);
        if (result_find_metric(result, "burst_per_port_frames"))
            assert_bounds_hold(result, "burst_per_port_frames", longest_burst_per_port(512, 8));
    }
}

TEST(depth_says_what_it_lacks_and_judges_a_limit)
{
#define DEPTH PLAIN "tests.buffer-depth.frame_sizes=1024 "
    assert_code(play("buffer-depth", DEPTH TWO_PORTS), VERDICT_UNSUPPORTED,
                "tester-lacks-overload");
    assert_reason(play("buffer-depth", DEPTH "tests.buffer-depth.max_buffer=100KB"),
                  VERDICT_INCONCLUSIVE, "buffer-not-filled", "Raise max_buffer");
    assert_code(play("buffer-depth", DEPTH "tests.buffer-depth.min_buffer=80KiB"), VERDICT_FAIL,
                "buffer-too-small");
    assert_code(play("buffer-depth", DEPTH "tests.buffer-depth.min_buffer=64KiB"),
                VERDICT_INCONCLUSIVE, "too-close");
    assert_code(play("buffer-depth", DEPTH "model.faults=tester-drops"), VERDICT_INCONCLUSIVE,
                "tester-drops");
    assert_code(play("buffer-depth", DEPTH "model.tester.frame_cost=100us"), VERDICT_INCONCLUSIVE,
                "rate-not-reached");
}

TEST(a_reserved_buffer_carries_the_cell_through_a_download)
{
    const struct outcome *played =
        play_all("cyclic,buffer-depth", CELL "model.plain.reserved=12KiB");
    assert_int_equal(results_headline(&played->results)->verdict, VERDICT_PASS);
    assert_int_equal(played->results.count, 48 + 1 + 2 + 1);
    assert_int_equal(played->foreign[1].foreign_frames, 0);
    assert_exact(result_of(played, "cyclic"), "cycles", 300);
    assert_bounds_hold(result_of(played, "cyclic"), "cycle_ns", 1e6);
    assert_code(result_of(played, "cyclic-load"), VERDICT_PASS, "reserved-buffer");
    const struct result *verdict = result_of(played, "cyclic-buffer");
    assert_bounds_hold(verdict, "buffer_bytes", 12288);
    /* Each way, a frame is sent twice and may wait for one of 1,518 B: 290 us, or 3,625 B. */
    assert_between(metric(verdict, "round_trip_ns").value, 270e3, 320e3);
    assert_between(verdict->steps[0].value, 3500, 4100);
    assert_between(metric(verdict, "required_depth_bytes").value,
                   1.1 * (verdict->steps[0].value + verdict->steps[1].value),
                   1.1 * (verdict->steps[0].value + verdict->steps[1].value) + 256);
}

TEST(a_shared_buffer_does_not)
{
    const struct outcome *played = play_all("cyclic,buffer-depth", CELL);
    assert_code(results_headline(&played->results), VERDICT_FAIL, "lost-under-load");
    assert_true(metric(results_headline(&played->results), "watchdog_trips").low > 0);
    assert_code(result_of(played, "cyclic-buffer"), VERDICT_FAIL, "buffer-not-reserved");
    /* The cell takes 48.6% of the link, so that share of a burst stays in the 64 KiB. */
    assert_between(metric(result_of(played, "cyclic-load"), "on_time_burst_bytes").value, 120e3,
                   135e3);
}

TEST(an_outage_is_not_blamed_on_the_buffer)
{
#define DIES "listen=0 model.mishap.kind=device-dies model.mishap.at=50ms model.mishap.length=20ms "
    const struct outcome *played = play_all("cyclic,buffer-depth", RESERVED DIES);
    assert_reason(result_of(played, "cyclic"), VERDICT_FAIL, "outage", "a link that went down");
    assert_code(result_of(played, "cyclic-load"), VERDICT_INCONCLUSIVE, "outage");
    for (size_t i = 0; i < played->results.count; i++)
        assert_null(strcasestr(played->results.items[i]->reason, "reserve"));
    assert_code(first_device(AXIS DIES), VERDICT_FAIL, "outage");
}

TEST(a_search_that_is_turned_off_gives_no_figure)
{
    static const char *const settings[] = {RESERVED, CELL "tests.cyclic.search=false"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct result *load = result_of(play_all("cyclic", settings[i]), "cyclic-load");
        assert_int_equal(load->verdict, i == 0 ? VERDICT_PASS : VERDICT_FAIL);
        assert_null(result_find_metric(load, "on_time_burst_bytes"));
        assert_null(result_find_metric(load, "missing_burst_bytes"));
        assert_null(strstr(load->reason, " 0 B"));
    }
}

TEST(a_burst_that_fits_passes_only_if_it_is_the_stated_one)
{
    assert_code(play("cyclic", CELL "tests.cyclic.burst=50KB"), VERDICT_PASS, "on-time-under-load");
    assert_code(play("cyclic", CELL "model.plain.buffer=1MiB"), VERDICT_FAIL, "harmful-burst");
}

TEST(the_depth_must_cover_the_requirement_at_the_cells_priority_and_sizes)
{
#define BOTH "cyclic,buffer-depth"
    assert_code(play(BOTH, RESERVED "model.plain.reserved=4KiB"), VERDICT_FAIL, "buffer-too-small");
    assert_code(play(BOTH, RESERVED "tests.buffer-depth.priority=0"), VERDICT_INCONCLUSIVE,
                "priority-not-measured");
    assert_code(play(BOTH, RESERVED "tests.buffer-depth.frame_sizes=128"), VERDICT_INCONCLUSIVE,
                "smallest-frame-not-measured");
}

TEST(every_priority_of_the_cell_needs_its_depth)
{
/* The first stream has the shared 64 KiB, and the second has what is reserved. */
#define TWO_PRIORITIES                                                                             \
    RESERVED "streams.drive.priority=5 tests.cyclic.burst=50KB tests.cyclic.burst_ports=all "      \
             "streams.drive.copies=8 streams.io.copies=4 "
    const struct result *result = play(BOTH, TWO_PRIORITIES "model.plain.reserved=1KiB");
    assert_reason(result, VERDICT_FAIL, "buffer-too-small", "priority 6");
    assert_bounds_hold(result, "buffer_bytes", 1024);
    result =
        result_of(play_all(BOTH, TWO_PRIORITIES "model.plain.reserved=32KiB"), "cyclic-buffer");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_bounds_hold(result, "buffer_bytes", 32768);
    assert_reason(play(BOTH, TWO_PRIORITIES "tests.buffer-depth.priority=5"), VERDICT_INCONCLUSIVE,
                  "priority-not-measured", "priority 6");
}

TEST(one_queue_or_jumbo_frames_in_a_chain_make_frames_late)
{
    assert_code(play("cyclic", RESERVED "model.plain.queues=1"), VERDICT_FAIL, "late-under-load");
    assert_reason(play("cyclic", RESERVED "link.mtu=9000"), VERDICT_PASS, "on-time-under-load",
                  "9018 B");
    const struct result *result = play("cyclic", RESERVED "link.mtu=9000 model.plain.hops=3");
    assert_code(result, VERDICT_FAIL, "late-under-load");
    assert_exact(result, "lost_frames", 0);
}

TEST(a_verdict_under_load_needs_a_queue)
{
    assert_reason(play("cyclic", RESERVED TWO_PORTS), VERDICT_PASS, "on-time",
                  "needs a third port");
    assert_code(play("cyclic", RESERVED TWO_PORTS "tests.cyclic.burst=1MiB"), VERDICT_INCONCLUSIVE,
                "no-queue");
    assert_code(play("cyclic", RESERVED TWO_PORTS "tests.cyclic.burst=1MiB model.plain.hops=3"),
                VERDICT_INCONCLUSIVE, "no-queue");
    assert_code(play("cyclic", RESERVED TWO_PORTS "ports.a.speed=1G"), VERDICT_PASS,
                "on-time-under-load");
    assert_code(play("cyclic", CELL TWO_PORTS "ports.a.speed=1G"), VERDICT_FAIL, "lost-under-load");
    assert_code(play("cyclic", PLAIN "tests.cyclic.duration=200ms"), VERDICT_FAIL,
                "lost-under-load");
}

/* A burst lasts 4 ms, and overflows the buffer only in the last of them. */
TEST(a_slow_cycle_does_not_slip_between_the_bursts)
{
#define SLOW                                                                                       \
    PLAIN "link.speed=1G streams.io.type=profinet streams.io.cycle=128ms "                         \
          "model.plain.buffer=400KiB tests.cyclic.search=false "
    for (uint64_t seed = 1; seed <= 4; seed++) {
        const struct outcome *played =
            scenario_play((struct scenario){.only = "cyclic", .settings = SLOW, .seed = seed});
        assert_code(result_of(played, "cyclic"), VERDICT_FAIL, "lost-under-load");
    }
    const struct outcome *played = play_all("cyclic", SLOW "model.plain.reserved=4KiB");
    assert_code(result_of(played, "cyclic"), VERDICT_PASS, "on-time-under-load");
    assert_code(result_of(played, "cyclic-load"), VERDICT_PASS, "reserved-buffer");
    assert_code(play("cyclic", SLOW "model.plain.reserved=4KiB streams.drive.type=profinet "
                                    "streams.drive.copies=40 streams.drive.cycle=32ms"),
                VERDICT_PASS, "on-time-under-load");
    played = play_all("cyclic", SLOW "model.plain.reserved=4KiB tests.cyclic.duration=1s");
    assert_code(result_of(played, "cyclic"), VERDICT_INCONCLUSIVE, "too-few-at-full-buffer");
    assert_code(result_of(played, "cyclic-load"), VERDICT_INCONCLUSIVE, "too-few-under-load");
}

/* Its frames follow port a's bursts, and so could always arrive at the same point of the drain. */
TEST(a_lone_device_does_not_keep_step_with_the_room_in_a_full_buffer)
{
    assert_code(
        play("cyclic", PLAIN
             "model.plain.hops=2 model.plain.forwarding=cut-through model.plain.cell=256 "
             "model.latency=4386ns model.plain.buffer=32KiB streams.drive.type=profinet "
             "streams.drive.frame_size=144 streams.drive.cycle=500us tests.cyclic.duration=200ms "
             "tests.cyclic.burst=128KiB tests.cyclic.search=false"),
        VERDICT_FAIL, "lost-under-load");
}

TEST(pause_stops_the_cell_and_pfc_spares_it)
{
#define PAUSE RESERVED "model.plain.flow_control=pause tests.cyclic.flow_control=pause "
#define PFC RESERVED "model.plain.flow_control=pfc tests.cyclic.flow_control=pfc "
    const struct result *result = play("cyclic", PAUSE "tests.cyclic.burst_ports=all");
    assert_code(result, VERDICT_FAIL, "stopped-by-pause");
    assert_true(metric(result, "paused_cycles").value > 0);
    assert_code(play("cyclic", PAUSE "tests.cyclic.pause_time=5ms"), VERDICT_FAIL,
                "stopped-by-pause");
    assert_reason(play("cyclic", PFC "tests.cyclic.burst_ports=all"), VERDICT_PASS,
                  "on-time-under-load", "with PFC on");
    assert_reason(play("cyclic", PFC "tests.cyclic.pause_time=5ms"), VERDICT_PASS,
                  "on-time-under-load", "with PFC on");
    assert_code(play("cyclic", PFC "model.tester.pauses=none"), VERDICT_UNSUPPORTED,
                "tester-lacks-pause-frames");
}

/* 128 B take 10.24 us, and the 32 B that a cut-through switch reads take 2.56 us. */
TEST(latency_bounds_hold_the_truth)
{
    static const struct {
        const char *settings;
        double nanoseconds;
    } paths[] = {
        {AXIS, 2 * 10240 + 1000},
        {AXIS "model.plain.hops=5", 6 * 10240 + 5 * 1000},
        {AXIS "model.plain.hops=5 model.plain.forwarding=cut-through", 10240 + 5 * 3560},
        {AXIS "streams.axis.reflect=true streams.axis.type=ethercat", 2 * (2 * 10240 + 1000)},
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const struct result *result = first_device(paths[i].settings);
        assert_code(result, VERDICT_PASS, "on-time");
        assert_bounds_hold(result, "latency_ns", paths[i].nanoseconds);
        assert_bounds_hold(result, "latency_max_ns", paths[i].nanoseconds);
        assert_between(metric(result, "latency_ns").value, 0.97 * paths[i].nanoseconds,
                       1.1 * paths[i].nanoseconds);
        assert_bounds_hold(result, "jitter_ns", 0);
    }
}

TEST(a_limit_is_judged_only_where_the_tester_can_resolve_it)
{
#define FINE AXIS "tests.cyclic.max_jitter=1us "
    assert_code(first_device(FINE), VERDICT_PASS, "on-time");
    const struct result *result = first_device(FINE "model.tester.stamps=none");
    assert_code(result, VERDICT_INCONCLUSIVE, "too-close");
    assert_true(metric(result, "send_jitter_ns").high > 1000);
    assert_code(first_device(FINE "model.tester.stamp_step=2us"), VERDICT_INCONCLUSIVE,
                "too-close");
    assert_code(first_device(FINE "tests.cyclic.burst=100KB"), VERDICT_FAIL, "high-jitter");
    assert_code(first_device(AXIS "tests.cyclic.max_latency=21us model.tester.stall=0"),
                VERDICT_INCONCLUSIVE, "maybe-late");
    assert_code(first_device(AXIS "model.latency=2ms"), VERDICT_FAIL, "always-late");
}

/* Nearly every frame is in flight during a stall. It is surely on time, but has no useful time. */
TEST(a_jitter_limit_is_not_met_by_a_few_timed_frames)
{
#define STALLING                                                                                   \
    AXIS "streams.axis.cycle=8ms tests.cyclic.duration=1600ms tests.cyclic.max_latency=2500us "    \
         "model.latency=700us model.tester.stamps=none model.tester.stall=700us "                  \
         "model.tester.shortest_stall=640us model.tester.stall_interval=300us "
    assert_code(first_device(STALLING), VERDICT_PASS, "on-time");
    assert_code(first_device(STALLING "tests.cyclic.max_jitter=1500us"), VERDICT_INCONCLUSIVE,
                "host-stall");
}

/* A frame of 1,518 B blocks the port for up to 123 us, which is past this deadline. */
TEST(late_frames_count_towards_the_jitter)
{
    const struct result *result =
        first_device(AXIS "tests.cyclic.burst=100KB tests.cyclic.search=false "
                          "tests.cyclic.burst_ports=spare tests.cyclic.max_latency=40us "
                          "model.tester.stamps=none");
    assert_code(result, VERDICT_FAIL, "late-under-load");
    assert_between(metric(result, "jitter_ns").low, 60e3, 123.1e3);
    assert_true(metric(result, "longest_missed_run_cycles").value > 1);
    assert_int_equal(metric(result, "missed_cycles").value, metric(result, "late_frames").value);
}

TEST(the_testers_stalls_never_fail_a_device)
{
    const struct result *result =
        first_device(RESERVED "tests.cyclic.duration=1s model.tester.stall=10ms "
                              "model.tester.shortest_stall=5ms model.tester.stall_interval=300ms");
    assert_code(result, VERDICT_PASS, "on-time-under-load");
    assert_true(metric(result, "voided_cycles").value > 0);
    result = play("cyclic", RESERVED "model.tester.stall=3ms model.tester.stall_interval=3ms");
    char spoilt[32] = "";
    text_append(spoilt, sizeof(spoilt), "spoilt %.0f of", metric(result, "voided_cycles").value);
    assert_reason(result, VERDICT_INCONCLUSIVE, "host-stall", spoilt);
    assert_reason(first_device(AXIS "model.latency=100us model.tester.stall=300us "
                                    "model.tester.shortest_stall=260us "
                                    "model.tester.stall_interval=20us"),
                  VERDICT_INCONCLUSIVE, "host-stall", "could time only 0");
    /* The reserve holds one cycle, and after a stall two come close together. */
    result = play("cyclic", AXIS
                  "streams.axis.copies=8 streams.axis.cycle=500us model.plain.reserved=1KiB "
                  "tests.cyclic.burst=100KB tests.cyclic.burst_ports=all tests.cyclic.search=false "
                  "tests.cyclic.duration=1s "
                  "model.plain.hops=2 model.tester.stall=1ms model.tester.stall_interval=15ms");
    assert_code(result, VERDICT_INCONCLUSIVE, "loss-after-stall");
    assert_code(play("cyclic", RESERVED "model.faults=tester-drops retry_budget=1s"),
                VERDICT_INCONCLUSIVE, "tester-drops");
}

TEST(cycles_run_from_the_shortest_to_the_longest)
{
    assert_exact(first_device(AXIS "streams.axis.cycle=31.25us"), "cycles", 6400);
    const struct result *result =
        first_device(AXIS "streams.axis.cycle=512ms tests.cyclic.duration=default");
    assert_code(result, VERDICT_PASS, "on-time");
    assert_exact(result, "cycles", 20);
    assert_exact(result, "voided_cycles", 0);
    assert_bounds_hold(result, "cycle_ns", 512e6);
}

RUN_TESTS(CASE(depth_is_recovered_within_two_frames),
          CASE(a_microburst_may_come_from_any_number_of_ports),
          CASE(slow_or_late_senders_neither_flatter_nor_blame),
          CASE(depth_says_what_it_lacks_and_judges_a_limit),
          CASE(a_reserved_buffer_carries_the_cell_through_a_download),
          CASE(a_shared_buffer_does_not), CASE(an_outage_is_not_blamed_on_the_buffer),
          CASE(a_search_that_is_turned_off_gives_no_figure),
          CASE(a_burst_that_fits_passes_only_if_it_is_the_stated_one),
          CASE(the_depth_must_cover_the_requirement_at_the_cells_priority_and_sizes),
          CASE(every_priority_of_the_cell_needs_its_depth),
          CASE(one_queue_or_jumbo_frames_in_a_chain_make_frames_late),
          CASE(a_verdict_under_load_needs_a_queue),
          CASE(a_slow_cycle_does_not_slip_between_the_bursts),
          CASE(a_lone_device_does_not_keep_step_with_the_room_in_a_full_buffer),
          CASE(pause_stops_the_cell_and_pfc_spares_it), CASE(latency_bounds_hold_the_truth),
          CASE(a_limit_is_judged_only_where_the_tester_can_resolve_it),
          CASE(a_jitter_limit_is_not_met_by_a_few_timed_frames),
          CASE(late_frames_count_towards_the_jitter), CASE(the_testers_stalls_never_fail_a_device),
          CASE(cycles_run_from_the_shortest_to_the_longest))
