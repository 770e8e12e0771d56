#include <math.h>

#include "pfc_engine/model/dut/ecn.h"
#include "pfc_engine/procedure/congestion/dcbx_compare.h"
#include "pfc_engine/procedure/congestion/marking_fit.h"
#include "pfc_engine/procedure/congestion/reaction_point.h"
#include "tests/support/check.h"
#include "traffic/frame/dcbx.h"
#include "traffic/frame/roce.h"

#define TIMER (55 * MICROSECOND)
#define G (1.0 / 256)

static const struct dcqcn_parameters paper = {.cnp_interval = 50 * MICROSECOND,
                                              .alpha_timer = TIMER,
                                              .rate_timer = TIMER,
                                              .byte_counter = 10000000,
                                              .recovery_rounds = 5,
                                              .gain_one_in = 256,
                                              .step_bps = 40 * MEGABIT,
                                              .hyper_step_bps = 200 * MEGABIT,
                                              .least_bps = 100 * MEGABIT};

static void assert_state(const struct reaction_point *point, double current_gbps,
                         double target_gbps, double alpha)
{
    assert_between(point->current_bps, current_gbps * 1e9 - 1, current_gbps * 1e9 + 1);
    assert_between(point->target_bps, target_gbps * 1e9 - 1, target_gbps * 1e9 + 1);
    assert_between(point->alpha, alpha - 1e-12, alpha + 1e-12);
}

/* The figures are worked out from the equations, for a 40G link. */
TEST(the_sender_follows_the_equations_step_for_step)
{
    static const double fast_recovery[] = {15, 17.5, 18.75, 19.375, 19.6875};
    struct reaction_point point = reaction_point_make(&paper, 40 * GIGABIT);
    reaction_point_advance(&point, SECOND);
    assert_state(&point, 40, 40, 1);
    reaction_point_notify(&point, SECOND);
    assert_state(&point, 20, 40, 1);
    picos now = SECOND + 50 * MICROSECOND;
    reaction_point_notify(&point, now);
    reaction_point_advance(&point, now + TIMER - 1);
    assert_state(&point, 10, 20, 1);
    for (size_t i = 0; i < COUNT_OF(fast_recovery); i++) {
        reaction_point_advance(&point, now += TIMER);
        assert_state(&point, fast_recovery[i], 20, pow(1 - G, (double)i + 1));
    }
    reaction_point_advance(&point, now += TIMER);
    assert_state(&point, 19.86375, 20.04, pow(1 - G, 6));
    reaction_point_advance(&point, now += TIMER);
    const double alpha = pow(1 - G, 7);
    assert_state(&point, 19.971875, 20.08, alpha);

    /* The cut uses alpha as it was, and recovery starts again. */
    const double cut = 19.971875 * (1 - alpha / 2);
    reaction_point_notify(&point, now);
    assert_state(&point, cut, 19.971875, (1 - G) * alpha + G);
    reaction_point_advance(&point, now + TIMER);
    assert_state(&point, (cut + 19.971875) / 2, 19.971875, (1 - G) * ((1 - G) * alpha + G));
}

TEST(hyper_increase_needs_both_the_timer_and_the_byte_counter)
{
    struct reaction_point point = reaction_point_make(&paper, 40 * GIGABIT);
    reaction_point_notify(&point, 0);
    reaction_point_notify(&point, 0);
    reaction_point_sent(&point, 9999999);
    assert_state(&point, 10, 20, 1);
    reaction_point_sent(&point, 1);
    assert_state(&point, 15, 20, 1);
    reaction_point_sent(&point, 40000000);
    assert_state(&point, 19.6875, 20, 1);
    reaction_point_advance(&point, 5 * TIMER);
    assert_between(point.target_bps, 20.2e9 - 1, 20.2e9 + 1);
    reaction_point_advance(&point, 6 * TIMER);
    assert_between(point.target_bps, 20.4e9 - 1, 20.4e9 + 1);
    reaction_point_sent(&point, 10000000);
    assert_between(point.target_bps, 20.6e9 - 1, 20.6e9 + 1);
    reaction_point_advance(&point, 7 * TIMER);
    assert_between(point.target_bps, 21e9 - 1, 21e9 + 1);
}

TEST(the_rate_stays_between_its_least_and_the_line)
{
    struct reaction_point point = reaction_point_make(&paper, 40 * GIGABIT);
    for (int i = 0; i < 20; i++)
        reaction_point_notify(&point, 0);
    assert_state(&point, 0.1, 0.1, 1);
    reaction_point_advance(&point, SECOND);
    assert_state(&point, 40, 40, 0);
}

enum {
    DEPTHS = 120
};

static struct marking_fit fit_of(struct random *random, double kmin, double kmax, double pmax,
                                 double power, int64_t rounds)
{
    struct marks_at_depth depths[DEPTHS] = {0};
    for (int depth = 1; depth <= DEPTHS; depth++) {
        const double ramp = fmax(0, (depth - kmin) / (kmax - kmin));
        const double share = depth > kmax ? 1 : pmax * pow(ramp, power);
        depths[depth - 1].frames = rounds;
        for (int64_t i = 0; i < rounds; i++)
            depths[depth - 1].marked += (double)random_below(random, 1000000) < share * 1e6;
    }
    return marking_fit(depths, DEPTHS);
}

TEST(the_fits_bounds_hold_the_curve_that_made_the_marks)
{
    struct random random = random_seeded(1, 1);
    for (int i = 0; i < 12; i++) {
        const double kmin = (double)random_below(&random, 400) / 10;
        const double kmax = 60 + (double)random_below(&random, 400) / 10;
        const double pmax = (double)(5 + random_below(&random, 95)) / 100;
        const struct marking_fit fit = fit_of(&random, kmin, kmax, pmax, 1, 20 << i % 6);
        assert_int_equal(fit.shape, MARKING_RAMP);
        assert_between(kmin, fit.kmin.low, fit.kmin.high);
        assert_between(kmax, fit.kmax.low, fit.kmax.high);
        assert_between(pmax, fit.pmax.low, fit.pmax.high);
    }
}

TEST(the_fit_says_when_the_marks_show_no_whole_ramp)
{
    struct random random = random_seeded(2, 1);
    assert_int_equal(fit_of(&random, 200, 300, 0.5, 1, 100).shape, MARKING_NONE);
    assert_int_equal(fit_of(&random, 20, 300, 0.5, 1, 100).shape, MARKING_PARTIAL);
    const struct marking_fit step = fit_of(&random, 10, 50.5, 0, 1, 10);
    assert_int_equal(step.shape, MARKING_STEP);
    assert_between(step.kmin.low, 0, 0);
    assert_true(fit_of(&random, 10, 100, 0.8, 3, 1000).misfit > 2);
}

TEST(a_mark_keeps_the_checksum_and_the_icrc_right)
{
    static struct sim sim = {.config.ecn = {.kmin_bytes = 100, .kmax_bytes = 100}};
    for (int i = 0; i < 2 * 64 * 4; i++) {
        struct roce_spec spec = {
            .udp = {.ipv6 = i & 1, .ecn = (enum ecn)(i >> 1 & 3), .dscp = (uint8_t)(i >> 3)}};
        struct roce_frame frame;
        struct roce_view view = {0};
        roce_fit(&spec, 200);
        roce_build(&frame, &spec);
        const struct frame_run run = run_of(&frame.template, 7, 1);
        struct packet *packet = packet_make(&sim.pool, &run, 0, 0);
        assert_true(ecn_mark(&sim, packet, 101));
        assert_true(roce_parse_ours(packet->bytes, packet->length, &view));
        assert_int_equal(view.udp.ecn, spec.udp.ecn == ECN_NONE ? ECN_NONE : ECN_CE);
        assert_true(roce_icrc_is_right(&view, packet->bytes + packet->length));
        assert_true(spec.udp.ipv6 || ip_sum_of(view.udp.ip, IPV4_BYTES) % 0xffff == 0);
    }
    sim_release(&sim);
}

static struct dcbx tables_in(enum dcbx_dialect dialect)
{
    static const int64_t weights[PRIORITIES] = {3, 2, 0, 5};
    return (struct dcbx){
        .dialect = dialect,
        .pfc = {.feature = {.present = true, .willing = true}, .enabled = 0x08, .capacity = 4},
        .ets = dcbx_ets_of_weights(dialect, weights),
        .applications = {
            .feature.present = true,
            .count = 2,
            .entries = {{UDP_PORT_ROCE, DCBX_ANY_PORT, 0x08}, {0x8906, DCBX_ETHERTYPE, 0x20}}}};
}

TEST(written_tables_read_back_the_same_in_both_dialects)
{
    char long_name[300] = "";
    memset(long_name, 'x', sizeof(long_name) - 1);
    const struct lldp_sender sender = {{{2, 0, 0, 0, 0, 1}}, long_name, long_name, 120};
    for (enum dcbx_dialect dialect = 0; dialect < DCBX_DIALECTS; dialect++) {
        struct dcbx written = tables_in(dialect);
        struct dcbx read;
        struct ethernet_frame frame;
        uint8_t bytes[DCBX_FRAME_BYTES];
        for (; written.applications.count < DCBX_MOST_WRITTEN_APPLICATIONS;
             written.applications.count++)
            written.applications.entries[written.applications.count] =
                written.applications.entries[0];
        assert_true(ethernet_parse(bytes, dcbx_write(bytes, &sender, &written), &frame));
        assert_true(dcbx_parse(&frame, dialect, &read));
        assert_true(dcbx_same_tables(&written, &read));
        assert_false(dcbx_parse(&frame, dialect == DCBX_CEE ? DCBX_IEEE : DCBX_CEE, &read));
    }
}

static void assert_differs(const struct setup *setup, const struct dcbx *dcbx, const char *part)
{
    struct error difference;
    assert_non_null(dcbx_compare(setup, dcbx, &difference));
    assert_contains(difference.text, part);
}

TEST(a_willing_table_proves_nothing_where_the_profile_has_a_say)
{
    static struct setup setup;
    struct dcbx tables = tables_in(DCBX_IEEE);
    assert_true(dcbx_may_repeat_peer(&setup, &tables));
    tables.pfc.feature.willing = false;
    tables.ets.feature.willing = true;
    assert_false(dcbx_may_repeat_peer(&setup, &tables));
    setup.declared.ets.share_ppm[3] = WHOLE_PPM;
    assert_true(dcbx_may_repeat_peer(&setup, &tables));
}

TEST(tables_are_compared_by_what_they_mean)
{
    static struct setup setup = {
        .traffic = {.priority = 3, .dscp = 26},
        .declared = {.lossless = {{3}, 1}, .ets = {{300000, 200000, 0, 500000}, 0x40}}};
    struct error difference;
    const struct dcbx good = tables_in(DCBX_IEEE);
    struct dcbx other = good;
    assert_null(dcbx_compare(&setup, &good, &difference));
    other.ets.class_of[1] = 0;
    assert_differs(&setup, &other, "class 0 with 30%, and the profile has 50%");
    other.ets.percent[0] = 50;
    assert_null(dcbx_compare(&setup, &other, &difference));
    other.recommended = good.ets;
    other.recommended.algorithm[6] = DCBX_ETS;
    assert_differs(&setup, &other, "a recommendation of priority 6");
    other = good;
    other.ets.class_of[3] = 12;
    assert_differs(&setup, &other, "priority 3 in class 12");
    other.ets.feature.present = false;
    assert_differs(&setup, &other, "no ETS table");
    other = good;
    other.applications.entries[1] = (struct dcbx_application){26, DCBX_DSCP, 0x01};
    assert_differs(&setup, &other, "DSCP 26 on priority 0");
    other.pfc.feature.disabled = true;
    assert_differs(&setup, &other, "PFC on priorities none");
}

RUN_TESTS(CASE(the_sender_follows_the_equations_step_for_step),
          CASE(hyper_increase_needs_both_the_timer_and_the_byte_counter),
          CASE(the_rate_stays_between_its_least_and_the_line),
          CASE(the_fits_bounds_hold_the_curve_that_made_the_marks),
          CASE(the_fit_says_when_the_marks_show_no_whole_ramp),
          CASE(a_mark_keeps_the_checksum_and_the_icrc_right),
          CASE(written_tables_read_back_the_same_in_both_dialects),
          CASE(a_willing_table_proves_nothing_where_the_profile_has_a_say),
          CASE(tables_are_compared_by_what_they_mean))
