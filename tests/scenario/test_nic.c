/* A NIC whose host connects to the tester with perftest. */

#include "tests/support/scenario.h"
#include "traffic/base/random.h"

#define NIC "device.kind=nic model.nic.host=perftest listen=0 tests.pause-response.trials=200 "

TEST(the_response_is_found_in_reads_and_in_writes)
{
    const char *const ways[] = {NIC, NIC "device.stream=write", NIC "traffic.vlan=7",
                                NIC "link.mtu=4200 traffic.dscp=10 traffic.priority=5",
                                NIC "traffic.ip=6 device.stream=write"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct result *result = play("pause-response", ways[i]);
        assert_code(result, VERDICT_PASS, "within-limit");
        assert_bounds_hold(result, "response_ns", 1200);
    }
}

TEST(a_stream_is_found_on_a_link_whose_frames_take_33_ms)
{
    const struct result *result =
        play("pause-response", NIC "link.speed=1M link.mtu=4200 model.response=150ms "
                                   "tests.pause-response.max_response=500ms");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_bounds_hold(result, "response_ns", 150e6);
}

TEST(reads_go_on_after_the_tester_has_dropped_some)
{
    const struct result *result =
        play("pause-response", NIC "model.tester.nic=connectx-6 link.mtu=4200 "
                                   "model.faults=tester-drops");
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
}

/* The READs last 5.6 ms, and the ring 22 ms, so a stall dries the NIC up with no drop. */
TEST(a_gap_that_our_late_reads_made_is_no_pause)
{
    const struct result *result = play(
        "pause-duration", NIC
        "model.tester.nic=connectx-6 link.mtu=4200 model.tester.ring=65536 "
        "model.tester.stall=10ms model.tester.shortest_stall=8ms model.tester.stall_interval=30ms");
    bool discarded = false;
    for (size_t i = 0; i < result->voided_count; i++)
        discarded |= strcmp(result->voided[i].cause, "late-reads") == 0;
    assert_true(discarded);
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
}

TEST(the_reads_outlast_the_ring_on_a_slow_link)
{
    assert_reason(play("pause-response", NIC "device.stream_wait=0 link.speed=1G link.mtu=4200"),
                  VERDICT_INCONCLUSIVE, "no-stream", "-s 2097152 ");
}

TEST(a_tester_whose_bus_is_too_slow_for_the_stream_fails_no_nic)
{
#define SLOW_BUS "model.tester.nic=x520 link.mtu=4200 retry_budget=200ms"
    const char *const ways[] = {NIC SLOW_BUS, "device.kind=nic traffic.frame_size=4096 " SLOW_BUS};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct outcome *outcome = scenario_play((struct scenario){
            .only = "pause-response,pause-duration,global-pause", .settings = ways[i]});
        assert_int_not_equal(results_headline(&outcome->results)->verdict, VERDICT_FAIL);
        assert_string_not_equal(result_of(outcome, "pause-response")->code, "never-stops");
    }
}

TEST(each_test_gets_the_client_that_it_needs)
{
    const struct outcome *outcome = scenario_play(
        (struct scenario){.only = "pause-response,headroom,cnp,loss-recovery,global-pause",
                          .settings = NIC "link.speed=10G tests.pause-response.max_response=5us"});
    assert_every_verdict(outcome, VERDICT_PASS);
    assert_int_equal(outcome->sent.last_quanta, 0);
}

/* 200 KiB is 196.9 frames of five cells, and one cell holds the WRITE that blocks them. */
TEST(headroom_is_counted_behind_a_write_whatever_the_hosts_ring_takes)
{
    const struct result *result = play("headroom", NIC "model.nic.ring=100");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "xoff_frames", 197);
    assert_exact(result, "headroom_frames", 94);
    assert_code(play("headroom", NIC "model.headroom=16KiB"), VERDICT_FAIL, "short-headroom");
}

/* The modelled NIC discards at once what is for no queue pair, and closes a connection that gets a
 * malformed request. The sizes lie around the shortest WRITE and the longest. */
TEST(frames_of_every_size_fill_the_live_connection)
{
#define SMALL_BUFFER NIC "model.xoff=20KiB model.xon=10KiB tests.headroom.frame_sizes="
    const char *const ways[] = {SMALL_BUFFER "64,81,82,1102,1103,1518",
                                SMALL_BUFFER "64,66,85,86,1522 traffic.vlan=7",
                                SMALL_BUFFER "82,101,102,4218 traffic.ip=6 link.mtu=4200"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct outcome *outcome =
            scenario_play((struct scenario){"headroom", .settings = ways[i]});
        for (size_t each = 0; each < outcome->results.count; each++)
            assert_true(metric(outcome->results.items[each], "headroom_frames").value > 0);
        assert_exact(outcome->results.items[0], "headroom_frames", 472);
        assert_exact(outcome->results.items[0], "voided_trials", 0);
    }
}

/* In cells of 64 B the shortest WRITE takes twice the room of the frames that only the counter
 * counts. */
TEST(frames_too_small_for_a_write_pass_only_as_far_as_writes_fit)
{
#define SMALL_CELLS SMALL_BUFFER "64 model.cell=64 "
    const struct result *result = play("headroom", SMALL_CELLS "model.headroom=128KiB");
    assert_reason(result, VERDICT_PASS, "within-limit", "acknowledges no frame under 82 B");
    const struct scenario marginal = {"headroom,lossless",
                                      .settings = SMALL_CELLS
                                      "model.headroom=48KiB tests.lossless.frame_sizes=64"};
    const struct outcome *outcome = scenario_play(marginal);
    assert_code(result_of(outcome, "headroom"), VERDICT_INCONCLUSIVE, "unconfirmed-fill");
    assert_code(result_of(outcome, "lossless"), VERDICT_INCONCLUSIVE, "unconfirmed-fill");
    assert_between(metric(result_of(outcome, "headroom"), "headroom_frames").low, 383, 384);
    assert_bounds_hold(result_of(outcome, "headroom"), "headroom_frames", 768);
}

TEST(a_pass_says_which_frames_it_is_for)
{
    assert_reason(play("headroom", "device.kind=nic"), VERDICT_PASS, "within-limit",
                  "frames that belong to no connection");
    const struct outcome *outcome =
        scenario_play((struct scenario){"headroom", .settings = SMALL_BUFFER "1102,1103"});
    assert_null(strstr(result_at(outcome, 1102)->reason, "WRITEs"));
    assert_reason(result_at(outcome, 1103), VERDICT_PASS, "within-limit", "Ethernet padding");
}

static struct device_host true_host;

static bool read_half(void *context, struct counters *counters, struct error *error)
{
    const bool read = true_host.read_counters(context, counters, error);
    for (size_t i = 0; i < counters->count; i++)
        counters->items[i].value /= 2;
    return read;
}

static void halve_counters(struct device_host *host)
{
    true_host = *host;
    host->read_counters = read_half;
}

TEST(a_drop_counter_that_misses_losses_is_caught_by_the_nics_naks)
{
    const struct outcome *outcome = scenario_play(
        (struct scenario){"headroom", SMALL_BUFFER "1024", .amend_host = halve_counters});
    assert_reason(results_headline(&outcome->results), VERDICT_INCONCLUSIVE, "command-failed",
                  "device.drop_counter rose by only");
}

TEST(cnps_need_no_queue_pair_number)
{
    const struct outcome *outcome = scenario_play((struct scenario){
        .only = "cnp",
        .settings = NIC "model.dcqcn.cnp_delay=3us link.mtu=4200 model.tester.nic=connectx-6"});
    assert_every_verdict(outcome, VERDICT_PASS);
    assert_bounds_hold(result_of(outcome, "cnp"), "cnp_response_ns", 3000);
}

TEST(recovery_is_named_timed_and_counted)
{
    const struct result *result = play("loss-recovery", NIC "model.nic.nak_delay=100us");
    assert_code(result, VERDICT_PASS, "answers-naks");
    assert_fact(result, "recovery", "go-back-N");
    assert_near(result, "resend_delay_ns", 100e3, 15e3);
    /* A frame takes 88.5 ns. */
    assert_between(metric(result, "resent_frames").value, 1130, 1200);

    result = play("loss-recovery", NIC "model.nic.recovery=selective");
    assert_fact(result, "recovery", "selective");
    assert_exact(result, "resent_frames", 1);
    assert_code(play("loss-recovery", NIC "model.nic.nak_delay=1ms tests.loss-recovery.trials=3 "
                                          "tests.loss-recovery.max_delay=500us"),
                VERDICT_FAIL, "slow-resend");
    assert_code(play("loss-recovery", "device.kind=nic"), VERDICT_UNSUPPORTED, "needs-connection");
}

TEST(a_retry_by_the_nics_own_timer_is_no_answer_to_a_nak)
{
#define EARLY NIC "tests.loss-recovery.trials=3 model.nic.early_retry=1ms "
    assert_code(play("loss-recovery", EARLY), VERDICT_PASS, "answers-naks");
    assert_code(play("loss-recovery", EARLY "model.faults=ignores-naks"), VERDICT_FAIL,
                "ignores-naks");
    assert_code(play("loss-recovery", EARLY "model.nic.nak_delay=600us"), VERDICT_INCONCLUSIVE,
                "early-retries");
}

/* A NIC that ignores pauses may have any backlog in our card. */
TEST(a_late_resend_that_a_backlog_may_excuse_is_not_forgotten)
{
    const struct result *result =
        play("loss-recovery", EARLY "model.faults=ignores-pauses model.nic.nak_delay=600us");
    assert_code(result, VERDICT_INCONCLUSIVE, "early-retries");
    assert_int_equal(voided(result, "host-stall"), 0);
}

TEST(a_host_that_never_connects_is_told_the_command)
{
    assert_reason(play("pause-response", NIC "device.stream_wait=0"), VERDICT_INCONCLUSIVE,
                  "no-stream", "`ib_read_bw -R -F -T 106 -s 4194304 -n 5 198.18.0.1`");
}

/* A card whose bus carries 80% to 99.9% of the link, and a NIC that does nothing wrong. */
static void draw_slow_card(uint64_t seed, char *settings, size_t size)
{
    static const char *const cards[] = {"x520", "x520 model.tester.calibrated=false", "connectx-6",
                                        "connectx-6 timing=software", "e810"};
    static const char *const streams[] = {
        "model.nic.host=perftest link.mtu=4200", "model.nic.host=perftest link.mtu=1500",
        "model.nic.host=perftest device.stream=write", "traffic.frame_size=1024"};
    static const int64_t shortfalls_ppm[] = {1000, 5000, 20000, 48000, 100000, 200000};
    struct random random = random_seeded(seed, 0);
    const int64_t gigabits = random_below(&random, 2) == 0 ? 10 : 25;
    const int64_t shortfall = shortfalls_ppm[random_below(&random, COUNT_OF(shortfalls_ppm))];
    const int64_t fifo = 100 << random_below(&random, 5);
    text_append(
        settings, size,
        "device.kind=nic listen=0 retry_budget=20ms model.response=1.2us "
        "model.tester.nic=%s %s link.speed=%ldG "
        "model.tester.bus_rate=%ldM model.tester.fifo=%ld tests.pause-response.trials=20 "
        "tests.pause-resume.trials=10 tests.loss-recovery.trials=3 "
        "tests.loss-recovery.max_delay=30us tests.cnp.max_response=30us model.nic.early_retry=2ms ",
        cards[seed % COUNT_OF(cards)], streams[random_below(&random, COUNT_OF(streams))],
        (long)gigabits, (long)(gigabits * (WHOLE_PPM - shortfall) / 1000), (long)fifo);
}

TEST(a_backlog_in_the_testers_card_is_never_charged_to_the_nic)
{
    for (uint64_t seed = 1; seed <= number_from_environment("BACKLOG_SEEDS", 5); seed++) {
        char settings[1024] = "";
        draw_slow_card(seed, settings, sizeof(settings));
        const struct outcome *outcome = scenario_play(
            (struct scenario){"pause-response,pause-duration,pause-resume,pause-override,"
                              "enable-vector,cnp,loss-recovery",
                              settings, seed, .on_presets = true});
        const struct result *worst = results_headline(&outcome->results);
        if (worst->verdict == VERDICT_FAIL)
            fail_msg("seed %lu, %s: %s", (unsigned long)seed, settings, worst->reason);
        if (result_find_metric(result_of(outcome, "pause-response"), "response_ns"))
            assert_bounds_hold(result_of(outcome, "pause-response"), "response_ns", 1200);
    }
}

/* Its bus carries 20G. */
TEST(a_slow_card_is_named_and_still_fails_a_slow_nic)
{
#define ON_X520 "device.kind=nic model.tester.nic=x520 tests.pause-response.trials=50 "
    struct scenario scenario = {"pause-response", ON_X520 "link.speed=25G", 1, .on_presets = true};
    assert_reason(worst_of(scenario_play(scenario), "pause-response"), VERDICT_INCONCLUSIVE,
                  "too-close", "waited in the tester's NIC");
    const char *const slow[] = {ON_X520 "link.speed=10G model.response=50us",
                                ON_X520 "link.speed=21G model.response=50us"};
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        scenario.settings = slow[i];
        assert_code(worst_of(scenario_play(scenario), "pause-response"), VERDICT_FAIL,
                    "slow-response");
    }
}

RUN_TESTS(CASE(a_backlog_in_the_testers_card_is_never_charged_to_the_nic),
          CASE(a_slow_card_is_named_and_still_fails_a_slow_nic),
          CASE(frames_of_every_size_fill_the_live_connection),
          CASE(the_response_is_found_in_reads_and_in_writes),
          CASE(a_stream_is_found_on_a_link_whose_frames_take_33_ms),
          CASE(reads_go_on_after_the_tester_has_dropped_some),
          CASE(a_gap_that_our_late_reads_made_is_no_pause),
          CASE(the_reads_outlast_the_ring_on_a_slow_link),
          CASE(a_tester_whose_bus_is_too_slow_for_the_stream_fails_no_nic),
          CASE(each_test_gets_the_client_that_it_needs),
          CASE(headroom_is_counted_behind_a_write_whatever_the_hosts_ring_takes),
          CASE(a_drop_counter_that_misses_losses_is_caught_by_the_nics_naks),
          CASE(cnps_need_no_queue_pair_number), CASE(recovery_is_named_timed_and_counted),
          CASE(a_retry_by_the_nics_own_timer_is_no_answer_to_a_nak),
          CASE(a_late_resend_that_a_backlog_may_excuse_is_not_forgotten),
          CASE(frames_too_small_for_a_write_pass_only_as_far_as_writes_fit),
          CASE(a_pass_says_which_frames_it_is_for),
          CASE(a_host_that_never_connects_is_told_the_command))
