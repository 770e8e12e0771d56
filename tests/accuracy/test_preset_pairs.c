/* Seeded pairs of a tester preset and a chip preset, with a healthy tester, production's link fully
 * declared, and a headroom at least 15% over or under what an obedient sender was seen to need.
 *
 * PAIR_RUNS sets how many, from seed PAIR_FIRST. Unless PAIR_DEEP is 1 XOFF lies at 2,048
 * cells, which makes a run many times quicker. */
#include "pfc_engine/formula/chip.h"
#include "tests/accuracy/truth/obedient_sender.h"
#include "tests/accuracy/truth/planted.h"

enum {
    USUAL_RUNS = 32,
    SHALLOW_CELLS = 2048,
    PHASES = 8,
    /* Where pauses are hidden, XOFF and the drop point come from separate fills, and twice the
     * jitter is lost from the margin. Chips with more than this, in cells, are often undecided. */
    MODEST_JITTER = 5
};

struct pair {
    char settings[1024];
    long margin_percent;
    long pause_delay_ns;
};

#define ADD(...) text_append(pair->settings, sizeof(pair->settings), __VA_ARGS__)

static bool has_speed(const char *chip, long gigabits)
{
    static const char up_to_100[] = "spectrum-1 trident-3 tomahawk-1 tomahawk-2";
    static const char from_100[] = "spectrum-4 spectrum-5 spectrum-6 tomahawk-5 tomahawk-6";
    if (strcmp(chip, "trident-2") == 0)
        return gigabits == 10;
    if (strstr(up_to_100, chip))
        return gigabits <= 100;
    return gigabits >= (strstr(from_100, chip) ? 100 : 10);
}

static void draw_pair(struct pair *pair, uint64_t seed)
{
    static const struct {
        const char *nic;
        long gigabits[3];
    } testers[] = {{"connectx-6", {25, 100, 200}},
                   {"connectx-7", {200, 400, 400}},
                   {"e810", {25, 100, 100}},
                   {"x520", {10, 10, 10}}};
    struct random random = random_seeded(seed, 2);
    const char *nic = testers[seed % COUNT_OF(testers)].nic;
    const long gigabits = testers[seed % COUNT_OF(testers)].gigabits[pick(&random, 0, 2)];
    long count = 0;
    while (chips[count].name)
        count++;
    const struct chip *chip = NULL;
    while (!chip || !has_speed(chip->name, gigabits))
        chip = &chips[pick(&random, 0, count - 1)];
    *pair = (struct pair){.pause_delay_ns = pick(&random, 100, 1000)};
    pair->margin_percent = seed / 4 % 2 ? pick(&random, 15, 24) : pick(&random, 25, 60);
    pair->margin_percent *= seed / 8 % 2 ? 1 : -1;
    ADD("model.tester.nic=%s model.chip=%s link.speed=%ldG link.mtu=4200", nic, chip->name,
        gigabits);
    ADD(" model.pause_delay=%ldns deployment.min_frame=64", pair->pause_delay_ns);
    ADD(" deployment.cable=%ldm", pick(&random, 1, 300));
    ADD(" deployment.peer_response=%ldns", pick(&random, 500, 3000));
    ADD(" deployment.max_frame=%d", pick(&random, 0, 1) ? 9238 : 4222);
    ADD(" deployment.lossless_frame=%d", pick(&random, 0, 1) ? 4222 : 1522);
    ADD(" tests.headroom.frame_sizes=64 tests.lossless.frame_sizes=64");
    if (seed % 7 == 0)
        ADD(" hold=wire");
    if (strcmp(nic, "e810") == 0)
        ADD(" model.counters=true deployment.local_delay=%ldns", pair->pause_delay_ns);
    if (number_from_environment("PAIR_DEEP", 0) == 0)
        ADD(" model.xoff=%ld", SHALLOW_CELLS * chip->cell_bytes);
}

static struct scenario scenario_of(const struct pair *pair, uint64_t seed)
{
    return (struct scenario){"headroom,lossless", pair->settings, .seed = seed, .on_presets = true};
}

/* At the smallest frame, or just past any cell edge: the first few waste most cells, and the large
 * ones matter where the headroom is only a few frames. */
static bool loses(const struct profile *profile, const struct model_config *config)
{
    const struct deployment *deployment = &profile->setup.deployment;
    const struct model_wiring wiring = testbed_model_wiring(&profile->setup);
    struct production_link link = {deployment->cable_mm, deployment->peer.slowest.high,
                                   MIN_FRAME_BYTES, deployment->max_frame_bytes,
                                   deployment->lossless_frame_bytes};
    for (int64_t edge = 1; link.frame_bytes <= link.lossless_frame_bytes; edge += 1 + edge / 4) {
        if (obedient_sender_loses(config, &wiring, &link))
            return true;
        link.frame_bytes = edge * config->cell_bytes + 1;
    }
    return false;
}

/* The least headroom with no loss. What follows an XOFF does not depend on how deep that lies, so
 * this is sought in a shallow queue, at several depths for the sake of the intake's own pauses. */
static int64_t true_need(const struct profile *profile)
{
    struct model_config config = profile->model;
    int64_t enough = 0;
    config.buffer = (struct buffer_config){0};
    config.threshold_jitter_cells = 0;
    for (int phase = 0; phase < PHASES; phase++) {
        config.xoff_bytes = (64 + 61 * phase) * config.cell_bytes;
        config.xon_bytes = config.xoff_bytes / 2;
        config.headroom_bytes = enough * config.cell_bytes;
        if (!loses(profile, &config))
            continue;
        int64_t too_few = enough;
        for (enough = 1 << 15; enough - too_few > 1;) {
            const int64_t cells = (too_few + enough) / 2;
            config.headroom_bytes = cells * config.cell_bytes;
            *(loses(profile, &config) ? &too_few : &enough) = cells;
        }
    }
    return enough * config.cell_bytes;
}

/* Returns the chip's jitter, having seen on the very switch that the margin is on the right side.
 */
static int64_t plant_headroom(struct pair *pair, uint64_t seed)
{
    struct profile *profile = scenario_profile(scenario_of(pair, seed));
    const int64_t cell = profile->model.cell_bytes;
    const int64_t hundredths = true_need(profile) / cell * (100 + pair->margin_percent);
    profile_destroy(profile);
    ADD(" model.headroom=%ld",
        (long)((pair->margin_percent > 0 ? divide_up(hundredths, 100) : hundredths / 100) * cell));
    profile = scenario_profile(scenario_of(pair, seed));
    const int64_t jitter = profile->model.threshold_jitter_cells;
    if (pair->margin_percent > 0 && loses(profile, &profile->model))
        fail_msg("the truth is not as planted: %s", pair->settings);
    profile_destroy(profile);
    return jitter;
}

struct score {
    long runs;
    long wrong;
    long undecided;
    long delays;
    long delays_held;
};

static void count(struct score *score, const struct pair *pair, const struct results *results)
{
    const enum verdict verdict = results_headline(results)->verdict;
    const struct estimate *delay = result_find_metric(results->items[0], "local_delay_ns");
    bool wrong = pair->margin_percent < 0 && verdict == VERDICT_PASS;
    for (size_t i = 0; i < results->count; i++)
        wrong |= pair->margin_percent > 0 && results->items[i]->verdict == VERDICT_FAIL;
    score->runs++;
    score->wrong += wrong;
    score->undecided += verdict != VERDICT_PASS && verdict != VERDICT_FAIL;
    score->delays += delay != NULL;
    score->delays_held += delay && holds(*delay, pair->pause_delay_ns);
}

static void report(const char *which, const struct score *score)
{
    print_message("# %s: %ld runs, %ld wrong, %ld inconclusive; %ld of %ld delays' bounds held\n",
                  which, score->runs, score->wrong, score->undecided, score->delays_held,
                  score->delays);
}

TEST(no_verdict_is_wrong_and_nearly_all_are_given)
{
    const uint64_t first = number_from_environment("PAIR_FIRST", 0);
    struct score all = {0};
    struct score modest = {0};
    for (uint64_t seed = first; seed < first + number_from_environment("PAIR_RUNS", USUAL_RUNS);
         seed++) {
        struct pair pair;
        draw_pair(&pair, seed);
        const int64_t jitter = plant_headroom(&pair, seed);
        const struct results *results = &scenario_play(scenario_of(&pair, seed))->results;
        const struct score before = all;
        count(&all, &pair, results);
        if (jitter <= MODEST_JITTER)
            count(&modest, &pair, results);
        if (all.wrong + all.undecided + all.delays - all.delays_held >
            before.wrong + before.undecided + before.delays - before.delays_held)
            print_message("# seed %lu, margin %ld%%: %s\n#   %s\n", (unsigned long)seed,
                          pair.margin_percent, results_headline(results)->reason, pair.settings);
    }
    report("all chips", &all);
    report("chips whose thresholds move by up to 5 cells", &modest);
    assert_int_equal(all.wrong, 0);
    assert_true(modest.undecided <= divide_up(modest.runs, 100));
    assert_true(all.delays > all.runs / 2 && 100 * all.delays_held >= 99 * all.delays);
}

RUN_TESTS(CASE(no_verdict_is_wrong_and_nearly_all_are_given))
