/* Kinds of link at speeds other than the tester's. The model's ports stand where a card's would, so
 * the run goes as it does on a real switch: only port b changes its speed. */
#include <unistd.h>

#include "app/testbed/link_run.h"
#include "app/testbed/port_sweep.h"
#include "tests/support/scenario.h"

#define KINDS                                                                                      \
    "ports.a.device=a0 ports.b.device=b0 deployment.local_delay=1us "                              \
    "deployment.links.slow.interfaces=swp1 deployment.links.slow.speed=25G "                       \
    "deployment.links.same.interfaces=swp2 deployment.links.same.speed=100G "                      \
    "deployment.links.fast.interfaces=swp3 deployment.links.fast.speed=400G "

static const struct options no_options;

static void press_enter_for_each_kind(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "\n\n\n", 3), 3);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
}

/* The tester is one of 100G. The caller releases the results. */
static struct results sweep_with_b_at(int64_t linked_bps)
{
    static const volatile sig_atomic_t never;
    struct profile *profile =
        scenario_profile((struct scenario){.only = "headroom", .settings = KINDS});
    struct setup *setup = &profile->setup;
    struct port_sweep sweep = {.options = &no_options, .profile = profile};
    struct document document = {.kind = TESTBED_DPDK};
    struct testbed testbed;
    struct error error;
    setup->ports[setup->receiver].speed_bps = linked_bps;
    testbed_open_model(profile, &testbed);
    setup->ports[setup->receiver].speed_bps = 100 * GIGABIT;
    press_enter_for_each_kind();
    const struct run_request request = {.setup = setup,
                                        .ports = testbed.ports,
                                        .cores = &testbed.cores,
                                        .clock = testbed.clock,
                                        .stop = &never};
    assert_int_equal(port_sweep_run(&sweep, &request, &document, &error), 0);
    testbed_close(&testbed, NULL);
    profile_destroy(profile);
    return document.results;
}

static const struct result *first_of(const struct results *results, const char *link)
{
    size_t i = 0;
    while (i < results->count && strcmp(results->items[i]->link, link) != 0)
        i++;
    assert_true(i < results->count);
    return results->items[i];
}

static void assert_measured_at(const struct result *result, int64_t speed_bps)
{
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_int_equal(*result_find_parameter(result, "speed_bps"), speed_bps);
    /* The profile's 96 KiB hold 94 frames of five cells. */
    assert_near(result, "headroom_frames", 94, 1);
}

TEST(a_kind_is_measured_only_at_its_own_speed)
{
    struct results slow = sweep_with_b_at(25 * GIGABIT);
    assert_measured_at(first_of(&slow, "slow"), 25 * GIGABIT);
    assert_reason(first_of(&slow, "same"), VERDICT_INCONCLUSIVE, "other-speed", "linked at 25G");
    assert_code(first_of(&slow, "fast"), VERDICT_UNSUPPORTED, "faster-than-tester");

    struct results same = sweep_with_b_at(100 * GIGABIT);
    assert_reason(first_of(&same, "slow"), VERDICT_INCONCLUSIVE, "other-speed",
                  "run at 25G in production");
    assert_measured_at(first_of(&same, "same"), 100 * GIGABIT);
    assert_true(metric(first_of(&same, "same"), "required_frames").low >
                2 * metric(first_of(&slow, "slow"), "required_frames").high);
    results_release(&slow);
    results_release(&same);
}

TEST(a_peer_that_is_measured_at_another_speed_says_nothing_of_a_kind)
{
    struct profile *profile = scenario_profile((struct scenario){
        .only = "headroom", .settings = KINDS "deployment.peer_response=measured"});
    struct results results = {0};
    assert_false(link_is_out_of_reach(&no_options, profile, &profile->links[1], &results));
    assert_true(link_is_out_of_reach(&no_options, profile, &profile->links[0], &results));
    assert_code(results.items[0], VERDICT_INCONCLUSIVE, "unknown-peer-response");
    results_release(&results);
    profile_destroy(profile);
}

RUN_TESTS(CASE(a_kind_is_measured_only_at_its_own_speed),
          CASE(a_peer_that_is_measured_at_another_speed_says_nothing_of_a_kind))
