/* The generator through wraps and faults, on a cable from port a to port b that costs so little
 * that tens of millions of frames fit in a test. */
#include "app/profile/streams.h"
#include "pfc_engine/generate/generator.h"
#include "tests/support/scenario.h"
#include "traffic/base/random.h"
#include "traffic/port/port_private.h"

#define WRAP ((int64_t)SEQUENCE_MASK + 1)
#define TIMESTAMP_WRAP ((INT64_C(1) << 32) * NANOSECOND)
#define CABLE_DELAY (7 * MICROSECOND)
enum {
    RING_FRAMES = 1024,
    SLOT_BYTES = 128
};

/* Places are counts of the frames that port a has taken; a place of 0 means never. */
struct faults {
    int64_t lose_from;
    int64_t lose_frames;
    int64_t lose_one_in;
    int64_t trouble_from; /* where those below begin */
    bool refuses;
    bool link_down;
    int64_t speed_bps;
    bool overflows; /* the loss is in the tester's own ring */
    bool pauses;
    bool pauses_once_at_first; /* while the tester listens */
    picos holds_for;
    bool junk;
    uint32_t renumbers_by;
    picos clock_starts_at;
    bool to_first_stream; /* every frame arrives with that stream's queue pair */
};

static struct cable {
    struct port ends[2];
    struct clock clock;
    struct faults faults;
    struct random random;
    picos now;
    picos held_until;
    int64_t taken, lost, junk_frames;
    int64_t written, read;
    struct slot {
        uint8_t bytes[SLOT_BYTES];
        struct buffer_label label;
        size_t length;
        picos arrives_at;
    } ring[RING_FRAMES];
} cable;

static struct results results;
static struct foreign_traffic foreign[MAX_PORTS];

static bool in_trouble(void)
{
    return cable.faults.trouble_from > 0 && cable.taken >= cable.faults.trouble_from;
}

static struct slot *carry(const struct frame_template *template, uint32_t sequence, uint32_t time)
{
    struct slot *slot = &cable.ring[cable.written++ % RING_FRAMES];
    template_write(template, sequence, time, slot->bytes, &slot->label);
    slot->length = template->length;
    slot->arrives_at = max_i64(cable.now + CABLE_DELAY, cable.held_until);
    return slot;
}

/* Noise; our own frame cut short; one of another job's; and one with a number far from any sent. */
static void carry_junk(const struct frame_template *template, uint32_t sequence)
{
    const int64_t kind = random_below(&cable.random, 4);
    struct slot *slot = carry(template, sequence + (kind == 3 ? 100000 : 0), 0);
    slot->label = (struct buffer_label){.head_length = SLOT_BYTES};
    for (size_t i = 0; kind == 0 && i < SLOT_BYTES; i++)
        slot->bytes[i] = (uint8_t)random_below(&cable.random, 256);
    if (kind == 1)
        slot->length = (size_t)random_below(&cable.random, template->sequence_offset);
    if (kind == 2)
        slot->bytes[template->sequence_offset - 2] ^= 0x40;
    cable.junk_frames += kind != 3;
}

static bool is_lost(int64_t place)
{
    const struct faults *faults = &cable.faults;
    return (place >= faults->lose_from && place < faults->lose_from + faults->lose_frames) ||
           (faults->lose_one_in > 0 && place % faults->lose_one_in == 0);
}

static void carry_frame(const struct frame_template *template, uint32_t sequence, uint32_t time)
{
    if (++cable.taken == cable.faults.trouble_from)
        cable.held_until = cable.now + cable.faults.holds_for;
    if (cable.faults.junk && in_trouble())
        carry_junk(template, sequence);
    if (is_lost(cable.taken))
        cable.lost++;
    else
        carry(template, sequence + (in_trouble() ? cable.faults.renumbers_by : 0), time)
            ->bytes[template->sequence_offset - 1] &= cable.faults.to_first_stream ? 0 : 0xff;
}

static size_t send_burst(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    if (in_trouble() && cable.faults.refuses)
        return 0;
    cable.taken += queue == QUEUE_CONTROL ? (int64_t)burst->count : 0;
    if (port != &cable.ends[0] || queue == QUEUE_CONTROL)
        return burst->count;
    if (cable.written - cable.read + 2 * (int64_t)burst->count > RING_FRAMES)
        return 0;
    const struct frame_run *run = burst->runs;
    for (size_t done = 0; done < burst->count; done += run++->count)
        for (uint32_t i = 0; i < run->count; i++)
            carry_frame(run->template, run->first_sequence + i, burst->send_time);
    return burst->count;
}

static size_t receive_pause(struct port_frame *frames)
{
    static uint8_t bytes[PAUSE_LENGTH];
    const struct pause pause = {PAUSE_PER_PRIORITY, 1U << 3, {[3] = UINT16_MAX}};
    pause_write(bytes, &cable.ends[1].abilities.mac, &pause);
    frames[0] = (struct port_frame){.bytes = bytes, .length = PAUSE_LENGTH};
    return 1;
}

static size_t receive(struct port *port, struct port_frame *frames)
{
    size_t count = 0;
    if (port == &cable.ends[0] && cable.faults.pauses_once_at_first) {
        cable.faults.pauses_once_at_first = false;
        return receive_pause(frames);
    }
    if (port == &cable.ends[0])
        return cable.faults.pauses && in_trouble() ? receive_pause(frames) : 0;
    for (; count < PORT_BURST && cable.read < cable.written; count++, cable.read++) {
        const struct slot *slot = &cable.ring[cable.read % RING_FRAMES];
        if (slot->arrives_at > cable.now)
            break;
        frames[count] = (struct port_frame){.bytes = slot->bytes, .length = slot->length};
    }
    return count;
}

static void read_status(struct port *port __attribute__((unused)), struct port_status *status)
{
    *status = (struct port_status){.link_up = !(in_trouble() && cable.faults.link_down),
                                   .speed_bps = in_trouble() ? cable.faults.speed_bps : 0,
                                   .drops = cable.faults.overflows ? (uint64_t)cable.lost : 0};
}

static picos read_clock(struct clock *clock __attribute__((unused)))
{
    return cable.now;
}

static picos wait_until(struct clock *clock __attribute__((unused)), picos deadline)
{
    if (cable.read < cable.written)
        deadline = min_i64(deadline, cable.ring[cable.read % RING_FRAMES].arrives_at);
    cable.now = max_i64(cable.now + NANOSECOND, deadline);
    if (cable.now > 60 * SECOND)
        fail_msg("it does not end");
    return 0;
}

static void lay_cable(struct faults faults)
{
    static const struct port_operations operations = {
        .send = send_burst, .receive = receive, .status = read_status};
    cable = (struct cable){.clock = {read_clock, wait_until},
                           .faults = faults,
                           .random = random_seeded(1, 0),
                           .now = faults.clock_starts_at};
    for (uint8_t i = 0; i < 2; i++)
        cable.ends[i] = (struct port){&operations, .abilities = {.mac = {{2, 0, 0, 0, 0, i}},
                                                                 .rx_ring_frames = RING_FRAMES,
                                                                 .max_ip_bytes = 1500}};
}

static const struct result *generate_for(picos duration, struct faults faults, const char *settings)
{
    static const volatile sig_atomic_t never;
    char all[512] = "";
    text_append(all, sizeof(all), "link.speed=1G traffic.frame_size=100 generate.max_loss=0%% %s",
                settings);
    struct profile *profile = scenario_profile((struct scenario){.settings = all, .seed = 1});
    struct error error;
    if (streams_resolve(profile, UNSET, &error) != 0)
        fail_msg("%s", error.text);
    profile->job.duration = duration;
    lay_cable(faults);
    const struct engine_config config = setup_engine_config(
        &profile->setup, (struct port *[]){&cable.ends[0], &cable.ends[1]}, &cable.clock, &never);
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
    profile_destroy(profile);
    return results.items[0];
}

static const struct result *generate(struct faults faults, const char *settings)
{
    return generate_for(NEVER, faults, settings);
}

static void assert_counts_add_up(const struct result *result, int64_t lost)
{
    assert_true(cable.lost == lost);
    assert_exact(result, "tx_frames", (double)cable.taken);
    assert_exact(result, "rx_frames", (double)(cable.taken - lost));
    assert_exact(result, "lost_frames", (double)lost);
    assert_exact(result, "reordered_frames", 0);
    assert_exact(result, "duplicate_frames", 0);
}

#define THOUSAND "streams.s.count=1000 streams.s.rate=10% "

static void assert_loss(const struct result *result, enum verdict verdict, double frames)
{
    assert_int_equal(result->verdict, verdict);
    assert_exact(result, "lost_frames", frames);
}

TEST(loss_is_exact_across_the_wrap_of_the_psn)
{
    const struct faults faults = {.lose_from = WRAP - 5, .lose_frames = 10, .lose_one_in = 1000000};
    assert_counts_add_up(generate(faults, "streams.s.count=17000000 streams.s.rate=max"), 27);
}

TEST(loss_is_exact_where_a_gap_is_as_long_as_the_numbers_go)
{
    const int64_t gaps[] = {WRAP / 2 + 1, WRAP - 10, WRAP, WRAP + 1000};
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        char settings[96] = "";
        text_append(settings, sizeof(settings), "streams.s.count=%ld streams.s.rate=max",
                    (long)gaps[i] + 5000);
        assert_counts_add_up(
            generate((struct faults){.lose_from = 1000, .lose_frames = gaps[i]}, settings),
            gaps[i]);
    }
}

TEST(each_queue_pair_wraps_by_itself_in_every_protocol)
{
    const char *streams[] = {"streams.s.type=udp streams.s.queue_pairs=2 streams.s.ip=6",
                             "streams.s.type=write streams.s.frame_size=90:2,120:1"};
    const struct faults faults = {.lose_from = 501, .lose_frames = 17000001};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        char settings[192] = "";
        text_append(settings, sizeof(settings),
                    "streams.s.count=17005000 streams.s.rate=max generate.check_icrc=true %s",
                    streams[i]);
        assert_counts_add_up(generate(faults, settings), faults.lose_frames);
        assert_exact(results.items[0], "icrc_bad", 0);
    }
}

TEST(latency_is_right_across_the_wrap_of_the_send_time)
{
    const char *streams[] = {"streams.s.rate=1000pps streams.s.count=10000",
                             "streams.s.type=profinet streams.s.cycle=1ms streams.s.count=10000",
                             "streams.s.rate=1Mpps streams.s.count=200000 listen=0"};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        const struct result *result = generate(
            (struct faults){.clock_starts_at = TIMESTAMP_WRAP - 100 * MILLISECOND}, streams[i]);
        assert_counts_add_up(result, 0);
        assert_between(metric(result, "latency_max_ns").value, 7000, 7002);
        assert_between(result->distributions[0].percentiles[0].estimate.value, 7000, 7002);
    }
}

TEST(a_latency_longer_than_the_send_time_can_tell_is_not_given)
{
    const char *stream = "streams.s.count=100 streams.s.rate=20pps streams.t.count=100 "
                         "streams.t.rate=10pps";
    const struct result *result =
        generate((struct faults){.trouble_from = 3, .holds_for = 2 * SECOND}, stream);
    assert_between(metric(result, "latency_max_ns").value, 2e9, 2e9 + 2);
    result = generate((struct faults){.trouble_from = 3, .holds_for = 5 * SECOND}, stream);
    assert_counts_add_up(result, 0);
    assert_null(result_find_metric(result, "latency_max_ns"));
    assert_non_null(strstr(result->notes[0], "No latency"));
}

TEST(a_jump_in_another_testers_numbers_is_no_pass)
{
    const char *streams = "streams.theirs.from=none streams.theirs.to=b streams.s.count=1000 "
                          "streams.s.to=none streams.s.rate=10%";
    struct faults faults = {.trouble_from = 500, .to_first_stream = true};
    assert_loss(generate_for(100 * MILLISECOND, faults, streams), VERDICT_PASS, 0);
    faults.renumbers_by = WRAP / 2 + 9;
    const struct result *result = generate_for(100 * MILLISECOND, faults, streams);
    assert_code(result, VERDICT_INCONCLUSIVE, "numbers-jumped");
}

TEST(a_link_that_goes_down_or_changes_speed_gives_no_verdict)
{
    struct faults faults = {.trouble_from = 500, .lose_from = 500, .lose_frames = 100};
    assert_loss(generate(faults, THOUSAND), VERDICT_FAIL, 100);
    faults.link_down = true;
    assert_code(generate(faults, THOUSAND), VERDICT_INCONCLUSIVE, "link-flap");
    faults.refuses = true;
    assert_code(generate(faults, THOUSAND), VERDICT_INCONCLUSIVE, "link-flap");
    for (int64_t lost = 0; lost < 2; lost++)
        assert_code(generate((struct faults){.trouble_from = 500,
                                             .speed_bps = 100 * MEGABIT,
                                             .lose_from = 500,
                                             .lose_frames = lost},
                             THOUSAND),
                    VERDICT_INCONCLUSIVE, "link-speed");
}

TEST(a_port_that_can_send_no_more_ends_the_run_with_no_verdict)
{
    const struct faults no_buffers = {.trouble_from = 500, .refuses = true};
    const char *streams[] = {THOUSAND, "streams.s.count=1000 streams.s.rate=max",
                             "streams.p.type=pfc streams.p.count=1000 streams.p.rate=1kpps"};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_code(generate(no_buffers, streams[i]), VERDICT_INCONCLUSIVE, "port-blocked");
    assert_code(generate_for(SECOND, no_buffers, "streams.s.rate=max"), VERDICT_INCONCLUSIVE,
                "port-blocked");
    assert_code(generate((struct faults){.trouble_from = 500, .pauses = true},
                         THOUSAND "generate.obey_pfc=true"),
                VERDICT_INCONCLUSIVE, "port-blocked");
}

TEST(a_device_that_dies_gets_no_pass_even_with_no_limit_on_loss)
{
    const char *stream = "streams.s.count=1000 streams.s.rate=1kpps generate.max_loss=100%";
    assert_code(generate((struct faults){.lose_from = 501, .lose_frames = 500}, stream),
                VERDICT_INCONCLUSIVE, "stopped-forwarding");
    assert_loss(generate((struct faults){.lose_from = 401, .lose_frames = 500}, stream),
                VERDICT_PASS, 500);
}

TEST(a_slow_stream_is_not_taken_for_a_stuck_one)
{
    const struct result *slow =
        generate((struct faults){.trouble_from = 1, .pauses = true},
                 "streams.s.count=3 streams.s.cycle=8s streams.s.priority=5 "
                 "generate.obey_pfc=true");
    assert_loss(slow, VERDICT_PASS, 0);
    assert_exact(slow, "rx_frames", 3);
}

TEST(loss_in_the_testers_own_ring_is_no_failure)
{
    assert_code(generate((struct faults){.lose_one_in = 100, .overflows = true}, THOUSAND),
                VERDICT_INCONCLUSIVE, "tester-drops");
}

TEST(foreign_and_malformed_frames_neither_cause_a_loss_nor_hide_one)
{
    struct faults faults = {.trouble_from = 1, .junk = true};
    const struct result *result = generate(faults, THOUSAND);
    assert_loss(result, VERDICT_PASS, 0);
    assert_true(foreign[1].foreign_frames + foreign[1].housekeeping_frames == cable.junk_frames);
    faults.lose_one_in = 100;
    result = generate(faults, THOUSAND);
    assert_loss(result, VERDICT_FAIL, 10);
    assert_counts_add_up(result, 10);
}

TEST(a_pause_from_before_the_streams_excuses_no_loss)
{
    const struct result *result =
        generate((struct faults){.lose_one_in = 100, .pauses_once_at_first = true}, THOUSAND);
    assert_code(result, VERDICT_FAIL, "loss");
    assert_exact(result, "rx_pause_frames", 0);
}

RUN_TESTS(CASE(a_pause_from_before_the_streams_excuses_no_loss),
          CASE(loss_is_exact_across_the_wrap_of_the_psn),
          CASE(loss_is_exact_where_a_gap_is_as_long_as_the_numbers_go),
          CASE(each_queue_pair_wraps_by_itself_in_every_protocol),
          CASE(latency_is_right_across_the_wrap_of_the_send_time),
          CASE(a_latency_longer_than_the_send_time_can_tell_is_not_given),
          CASE(a_jump_in_another_testers_numbers_is_no_pass),
          CASE(a_link_that_goes_down_or_changes_speed_gives_no_verdict),
          CASE(a_port_that_can_send_no_more_ends_the_run_with_no_verdict),
          CASE(a_device_that_dies_gets_no_pass_even_with_no_limit_on_loss),
          CASE(a_slow_stream_is_not_taken_for_a_stuck_one),
          CASE(loss_in_the_testers_own_ring_is_no_failure),
          CASE(foreign_and_malformed_frames_neither_cause_a_loss_nor_hide_one))
