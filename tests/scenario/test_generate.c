/* The generator on the model, with a meddler between port b and the tester. */
#include "app/profile/streams.h"
#include "pfc_engine/generate/generator.h"
#include "tests/support/scenario.h"
#include "traffic/port/port_private.h"

enum mischief {
    HONEST,
    LOSE,
    REPEAT,
    SWAP,
    DAMAGE,
    MARK
};

/* Does its mischief to every 100th data frame, and notes how far apart they came. */
static struct meddler {
    struct port port;
    struct port *inner;
    enum mischief mischief;
    int64_t seen;
    uint8_t copy[MAX_FRAME_BYTES];
    struct port_frame kept;
    struct port_frame waiting[PORT_BURST];
    size_t waiting_count, next;
    picos last_timestamp;
    struct span spacing;
} meddler;

static struct results results;

static size_t meddle(struct port_frame frame, struct port_frame *out)
{
    struct roce_view view;
    out[0] = frame;
    if (!roce_parse_ours(frame.bytes, frame.length, &view))
        return 1;
    if (meddler.seen > 0)
        meddler.spacing =
            (struct span){min_i64(meddler.spacing.low, frame.timestamp - meddler.last_timestamp),
                          max_i64(meddler.spacing.high, frame.timestamp - meddler.last_timestamp)};
    meddler.last_timestamp = frame.timestamp;
    const int64_t place = meddler.seen++ % 100;
    if (meddler.mischief == SWAP && place == 51) {
        out[1] = meddler.kept;
        return 2;
    }
    if (meddler.mischief == HONEST || place != 50)
        return 1;
    meddler.kept = frame;
    meddler.kept.bytes = memcpy(meddler.copy, frame.bytes, frame.length);
    meddler.copy[200] ^= meddler.mischief == DAMAGE;
    meddler.copy[15] |= meddler.mischief == MARK ? ECN_CE : 0;
    out[0] = out[1] = meddler.kept;
    if (meddler.mischief == LOSE || meddler.mischief == SWAP)
        return 0;
    return meddler.mischief == REPEAT ? 2 : 1;
}

/* At most half a burst at a time, which leaves room for a repeat. */
static size_t receive_meddled(struct port *port __attribute__((unused)), struct port_frame *frames)
{
    size_t count = 0;
    if (meddler.next == meddler.waiting_count) {
        meddler.waiting_count = port_receive(meddler.inner, meddler.waiting);
        meddler.next = 0;
    }
    while (meddler.next < meddler.waiting_count &&
           count < (meddler.mischief == HONEST ? PORT_BURST : PORT_BURST / 2))
        count += meddle(meddler.waiting[meddler.next++], frames + count);
    return count;
}

static size_t send_unchanged(struct port *port __attribute__((unused)), enum port_queue queue,
                             const struct port_burst *burst)
{
    return port_send(meddler.inner, queue, burst);
}

static void status_unchanged(struct port *port __attribute__((unused)), struct port_status *status)
{
    port_status(meddler.inner, status);
}

static const struct result *generate(enum mischief mischief, picos duration, const char *settings)
{
    static const struct port_operations operations = {
        .send = send_unchanged, .receive = receive_meddled, .status = status_unchanged};
    static const volatile sig_atomic_t never;
    struct profile *profile = scenario_profile((struct scenario){.settings = settings, .seed = 1});
    struct foreign_traffic foreign[MAX_PORTS];
    struct testbed testbed;
    struct error error;
    if (streams_resolve(profile, UNSET, &error) != 0)
        fail_msg("%s", error.text);
    profile->job.duration = duration;
    testbed_open_model(profile, &testbed);
    meddler = (struct meddler){{&operations, .abilities = *port_abilities(testbed.ports[1])},
                               testbed.ports[1],
                               mischief,
                               .spacing = {NEVER, 0}};
    const struct engine_config config = setup_engine_config(
        &profile->setup, (struct port *[]){testbed.ports[0], &meddler.port}, testbed.clock, &never);
    struct engine *engine = engine_create(&config);
    struct generator *generator = generator_create(
        (struct generator_request){&profile->setup, &profile->job, .engine = engine});
    assert_int_equal(generator_prepare(generator, &error), 0);
    generator_work(generator);
    results_release(&results);
    generator_describe(generator, NULL, &results, foreign);
    assert_every_result_has_a_code(&results);
    generator_destroy(generator);
    engine_destroy(engine);
    testbed_close(&testbed, NULL);
    profile_destroy(profile);
    return results.items[0];
}

#define THOUSAND "streams.s.count=1000 streams.s.rate=20% "

static void assert_loss(const struct result *result, enum verdict verdict, double frames)
{
    assert_int_equal(result->verdict, verdict);
    assert_exact(result, "lost_frames", frames);
}

TEST(each_kind_of_damage_is_counted_as_what_it_is)
{
    const char *metrics[] = {[LOSE] = "lost_frames",
                             [REPEAT] = "duplicate_frames",
                             [SWAP] = "reordered_frames",
                             [DAMAGE] = "icrc_bad",
                             [MARK] = "ce_frames"};
    for (enum mischief mischief = HONEST; mischief <= MARK; mischief++) {
        const struct result *result =
            generate(mischief, NEVER, THOUSAND "generate.check_icrc=true");
        assert_exact(result, "tx_frames", 1000);
        for (enum mischief counted = LOSE; counted <= MARK; counted++)
            assert_exact(result, metrics[counted], counted == mischief ? 10 : 0);
        assert_int_equal(result->verdict,
                         mischief == DAMAGE || mischief == LOSE ? VERDICT_FAIL : VERDICT_PASS);
    }
}

TEST(loss_is_judged_against_a_limit_and_never_if_it_is_the_testers)
{
    assert_loss(generate(LOSE, NEVER, THOUSAND "generate.max_loss=1%"), VERDICT_PASS, 10);
    assert_loss(generate(LOSE, NEVER, THOUSAND "generate.max_loss=0.9%"), VERDICT_FAIL, 10);
    assert_code(generate(HONEST, NEVER, THOUSAND "generate.max_loss=0% model.faults=tester-drops"),
                VERDICT_INCONCLUSIVE, "tester-drops");
    assert_code(generate(HONEST, NEVER, THOUSAND "model.faults=wrong-port"), VERDICT_INCONCLUSIVE,
                "nothing-arrived");
}

TEST(many_streams_each_get_their_rate_and_their_own_count)
{
    const struct result *total =
        generate(LOSE, 10 * MILLISECOND,
                 "streams.s.copies=100 streams.s.rate=10kpps streams.s.queue_pairs=3 "
                 "streams.m.type=write streams.m.message=10000 streams.m.ip=6 "
                 "streams.m.queue_pairs=5 streams.m.rate=1Mpps");
    double lost = 0;
    assert_int_equal(results.count, 102);
    for (size_t i = 1; i < results.count; i++) {
        assert_exact(results.items[i], "tx_frames", i <= 100 ? 100 : 10000);
        assert_exact(results.items[i], "reordered_frames", 0);
        lost += metric(results.items[i], "lost_frames").value;
    }
    assert_true(lost == 200 && metric(total, "lost_frames").value == 200);
}

TEST(the_rate_is_kept_through_stalls_which_count_as_late)
{
    const struct result *result =
        generate(HONEST, 100 * MILLISECOND, "traffic.rate=1234567pps model.tester.stall=100us");
    assert_exact(result, "tx_frames", 123457);
    /* One stall may hold up the first frame or the last. */
    assert_between(metric(result, "tx_pps").value, 1234567 * 0.999, 1234567 * 1.001);
    assert_between(metric(result, "late_frames").value, 1000, 10000);
    assert_exact(generate(HONEST, MILLISECOND, "traffic.rate=10% model.tester.stall=0"),
                 "late_frames", 0);
}

TEST(a_rate_not_reached_is_said)
{
    const struct result *result =
        generate(HONEST, 5 * MILLISECOND, "model.tester.frame_cost=100ns");
    assert_code(result, VERDICT_INCONCLUSIVE, "rate-not-reached");
    assert_between(metric(result, "tx_pps").value, 4.5e6, 5.1e6);
}

TEST(latency_includes_the_device)
{
    const double quick = metric(generate(HONEST, NEVER, THOUSAND), "latency_ns").value;
    const struct estimate slow =
        metric(generate(HONEST, NEVER, THOUSAND "model.latency=20.3us"), "latency_ns");
    assert_between(quick + 20000, slow.low - 200, slow.high + 200);
}

TEST(it_obeys_pfc_or_ignores_it)
{
#define STORM                                                                                      \
    "streams.s.rate=50% streams.p.type=pfc streams.p.start=1ms streams.p.storm=1ms "               \
    "model.tester.stall=0 "
    const struct result *result = generate(HONEST, 4 * MILLISECOND, STORM "generate.obey_pfc=true");
    assert_exact(result, "lost_frames", 0);
    assert_between(metric(result, "paused_ns").value, 0.9e6, 1.1e6);
    result = generate(HONEST, 4 * MILLISECOND, STORM);
    assert_between(metric(result, "lost_frames").value, 5600, 5800);
}

TEST(a_storm_paced_by_the_wire_leaks_nothing_through_a_stall)
{
#define STALLED_STORM                                                                              \
    "link.speed=400G link.mtu=9198 streams.s.rate=1% streams.p.type=pfc streams.p.storm=20ms "     \
    "model.tester.stall=500us model.tester.shortest_stall=500us generate.max_loss=100% "
    assert_code(generate(HONEST, 21 * MILLISECOND, STALLED_STORM "hold=wire"), VERDICT_PASS,
                "no-limit");
    assert_exact(results.items[2], "leaked_frames", 0);
    assert_code(generate(HONEST, 21 * MILLISECOND, STALLED_STORM "hold=plain"),
                VERDICT_INCONCLUSIVE, "hold-lapsed");
    assert_true(metric(results.items[2], "leaked_frames").value > 0);
}

TEST(wire_pacing_places_frames_to_a_byte_time_through_stalls)
{
#define CYCLIC                                                                                     \
    "streams.s.cycle=7.77us model.tester.stall=100us model.tester.stamp_step=1ps "                 \
    "model.tester.clock_ppm=0 "
    const struct result *result = generate(HONEST, 20 * MILLISECOND, CYCLIC "generate.pacing=wire");
    assert_exact(result, "late_frames", 0);
    assert_exact(result, "rx_frames", 2575);
    assert_null(result_find_metric(result, "latency_ns"));
    assert_between(meddler.spacing.low, 7770000 - 80, 7770000);
    assert_between(meddler.spacing.high, 7770000, 7770000 + 80);
    generate(HONEST, 20 * MILLISECOND, CYCLIC);
    assert_true(span_width(meddler.spacing) > 10 * MICROSECOND);
}

TEST(a_storm_lasts_as_long_as_asked_and_every_leak_counts)
{
#define LEAKY                                                                                      \
    "link.mtu=9000 streams.s.rate=10% streams.p.type=pfc streams.p.start=1ms streams.p.storm=2ms " \
    "model.faults=ignores-pauses model.tester.stall=0 "
    const char *holds[] = {LEAKY "hold=plain", LEAKY "hold=wire"};
    for (size_t i = 0; i < COUNT_OF(holds); i++) {
        assert_code(generate(HONEST, 4 * MILLISECOND, holds[i]), VERDICT_FAIL, "leak");
        assert_between(metric(results.items[2], "storm_ns").value, 1.998e6, 2.002e6);
        /* 1.197 frames a microsecond, from half a pause after the start. */
        assert_between(metric(results.items[2], "leaked_frames").value, 2185, 2200);
    }
}

TEST(a_pause_does_not_hide_a_rate_not_reached)
{
    assert_code(
        generate(
            HONEST, 10 * MILLISECOND,
            "generate.obey_pfc=true model.tester.frame_cost=1us "
            "streams.s.rate=5Mpps streams.p.type=pfc streams.p.start=1ms generate.max_loss=1%"),
        VERDICT_INCONCLUSIVE, "rate-not-reached");
    assert_code(generate(HONEST, 10 * MILLISECOND,
                         "generate.obey_pfc=true model.tester.frame_cost=1us "
                         "streams.s.rate=5Mpps streams.p.type=pfc streams.p.start=1ms"),
                VERDICT_INCONCLUSIVE, "pauses-obeyed-late");
}

TEST(frames_in_the_ring_never_make_a_rate_above_the_links)
{
    assert_between(
        metric(generate(HONEST, NEVER, "streams.s.rate=max streams.s.count=1000"), "tx_wire_bps")
            .value,
        98e9, 100e9);
    assert_between(metric(generate(HONEST, MILLISECOND, "streams.s.rate=max"), "tx_wire_bps").value,
                   98e9, 100e9);
}

TEST(nothing_sent_or_a_lost_link_is_no_pass)
{
    assert_code(generate(HONEST, MILLISECOND, "streams.s.start=2ms"), VERDICT_INCONCLUSIVE,
                "nothing-sent");
    assert_code(generate(HONEST, MILLISECOND,
                         "streams.p.type=pfc streams.p.storm=1ms model.faults=flapping-link"),
                VERDICT_INCONCLUSIVE, "link-flap");
}

TEST(wire_pacing_catches_up_after_its_ring_ran_dry)
{
    const struct result *result =
        generate(HONEST, 20 * MILLISECOND,
                 "generate.pacing=wire streams.s.rate=10% streams.s.to=none model.tester.ring=256 "
                 "model.tester.stall=200us model.tester.stall_interval=2ms");
    assert_between(metric(result, "late_frames").value, 100, 3000);
    assert_between(metric(result, "late_max_ns").value, 1e3, 200e3);
}

TEST(a_few_frames_give_their_true_rate)
{
    const struct result *result =
        generate(HONEST, 10 * MILLISECOND, "streams.s.rate=1000pps model.tester.stall=0");
    assert_between(metric(result, "rx_pps").value, 999, 1001);
}

RUN_TESTS(CASE(a_few_frames_give_their_true_rate),
          CASE(wire_pacing_catches_up_after_its_ring_ran_dry),
          CASE(nothing_sent_or_a_lost_link_is_no_pass),
          CASE(frames_in_the_ring_never_make_a_rate_above_the_links),
          CASE(a_pause_does_not_hide_a_rate_not_reached),
          CASE(a_storm_lasts_as_long_as_asked_and_every_leak_counts),
          CASE(each_kind_of_damage_is_counted_as_what_it_is),
          CASE(loss_is_judged_against_a_limit_and_never_if_it_is_the_testers),
          CASE(many_streams_each_get_their_rate_and_their_own_count),
          CASE(the_rate_is_kept_through_stalls_which_count_as_late),
          CASE(a_rate_not_reached_is_said), CASE(latency_includes_the_device),
          CASE(it_obeys_pfc_or_ignores_it),
          CASE(a_storm_paced_by_the_wire_leaks_nothing_through_a_stall),
          CASE(wire_pacing_places_frames_to_a_byte_time_through_stalls))
