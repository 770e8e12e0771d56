#include "app/testbed/calibration.h"

#include <errno.h>
#include <unistd.h>

#include "app/profile/presets.h"
#include "app/profile/profile.h"
#include "app/store/stored_result.h"
#include "app/text/text.h"
#include "pfc_engine/runner/calibrate/calibrate.h"
#include "traffic/port/dpdk/drivers.h"

/* The worst stall is that of one second, so stalls as long must be rare. */
enum {
    STALLED_ONE_IN = 64
};

static void adopt_pauses(struct profile *profile, const struct calibration *calibration)
{
    const struct calibrated_port *a = &calibration->ports[0];
    const struct calibrated_port *b = &calibration->ports[calibration->port_count - 1];
    const enum pause_view counted = a->shows_pauses ? PAUSES_AS_COUNTERS : PAUSES_HIDDEN;
    const enum model_counts obeying =
        a->counts_any_priority ? MODEL_COUNTS_TOTAL : MODEL_COUNTS_OBEYING;
    if (driver_has(driver_find(b->identity.driver), QUIRK_DROPS_OUR_PAUSES))
        profile->model.faults.planted[FAULT_TESTER_SWALLOWS_PAUSES] = true;
    if ((int64_t)calibration->flow_control != profile->setup.flow_control)
        return;
    if (calibration->obeys)
        presets_replace(profile, "model.tester.response", span_middle(calibration->obey_response));
    if (a->may_be_counts)
        return;
    presets_replace(profile, "model.tester.pauses", a->shows_frames ? PAUSES_AS_FRAMES : counted);
    presets_replace(profile, "model.tester.counts",
                    a->shows_them_plainly ? MODEL_COUNTS_ALWAYS : obeying);
}

/* A send to its timestamp crosses the bus once and a send to the host twice, each with both PHYs.
 * Only a transmit timestamp tells the PHYs from the bus. */
static void adopt_delays(struct profile *profile, const struct calibration *calibration)
{
    const struct host_delay *delay =
        calibration->send.known ? &calibration->send : &calibration->loop;
    const picos crossings = calibration->send.known ? 1 : 2;
    const picos mean = max_i64(0, span_middle(delay->mean));
    const enum model_timestamps receiving =
        calibration->send.known ? MODEL_TIMESTAMPS_RX : MODEL_TIMESTAMPS_NONE;
    presets_replace(profile, "model.tester.stamps",
                    calibration->timestamp_depth.known ? MODEL_TIMESTAMPS_TX_RX : receiving);
    if (calibration->mark != MARK_UNKNOWN)
        presets_replace(profile, "model.tester.stamp_at",
                        calibration->mark == MARK_END ? MODEL_TIMESTAMP_AT_END
                                                      : MODEL_TIMESTAMP_AT_START);
    if (!delay->known)
        return;
    presets_replace(profile, "model.tester.phy_delay",
                    calibration->timestamp_depth.known
                        ? span_middle(calibration->timestamp_depth.mean)
                        : min_i64(profile->model.tester.phy_delay, mean / 2));
    const picos bus = max_i64(0, mean - profile->model.tester.phy_delay) / crossings;
    const picos jitter = min_i64(2 * bus, 2 * max_i64(0, delay->usual_most - mean) / crossings);
    presets_replace(profile, "model.tester.bus_jitter", jitter);
    presets_replace(profile, "model.tester.bus_latency", bus - jitter / 2);
}

static void adopt_rates(struct profile *profile, const struct calibration *calibration)
{
    const int64_t speed = calibration->ports[0].speed_bps;
    const int64_t smallest = calibration->line_rate_from_bytes;
    const int64_t loss_free = (int64_t)calibration->loss_free_64_pps;
    const double both = calibration->both_sending_percent;
    if (smallest > 0)
        presets_replace(profile, "model.tester.send_rate",
                        smallest > MIN_FRAME_BYTES
                            ? divide_up(speed, 8 * (smallest + PREAMBLE_AND_GAP_BYTES))
                            : 0);
    /* One core both sent and received each of those frames. If it filled the link so, the figure
     * is no measure of the core, unless it shows that the preset's is too slow. */
    const struct model_tester *tester = &profile->model.tester;
    const picos each = loss_free > 0 ? SECOND / loss_free : 0;
    const bool filled = each < slot_time(MIN_FRAME_BYTES, speed) / 10 * 11;
    if (loss_free > 0 && (!filled || each < tester->frame_cost + tester->receive_cost)) {
        presets_replace(profile, "model.tester.frame_cost", each / 2);
        presets_replace(profile, "model.tester.receive_cost", each / 2);
        if (loss_free > tester->receive_pps && tester->receive_pps > 0)
            presets_replace(profile, "model.tester.receive_rate", loss_free);
    }
    if (both > 0) {
        presets_replace(profile, "model.tester.card_ports", CALIBRATED_PORTS);
        presets_replace(profile, "model.tester.bus_rate",
                        both < BOTH_KEEP_UP_PERCENT ? (int64_t)both * (speed / 100) * 2 : 0);
    }
}

/* Sets those model.tester keys that the calibration tells of and the profile does not give. The
 * rest stay the preset's. */
static void rehearsal_adopt_tester(struct profile *profile, const struct calibration *calibration)
{
    const picos stall = calibration->worst_stall;
    profile->models_calibration = true;
    adopt_pauses(profile, calibration);
    adopt_delays(profile, calibration);
    adopt_rates(profile, calibration);
    if (strcmp(calibration->ports[0].identity.fec, fec_name(FEC_OFF)) == 0)
        presets_replace(profile, "model.tester.fec", true);
    presets_replace(profile, "model.tester.stall", stall);
    presets_replace(profile, "model.tester.stall_interval",
                    max_i64(MILLISECOND, min_i64(stall, SECOND) * STALLED_ONE_IN));
}

enum {
    LOOPBACK_CABLE_MM = 1000
};

struct setup calibration_setup(const struct setup *setup)
{
    struct setup out = *setup;
    out.device_kind = DEVICE_SWITCH;
    out.has_tap = false;
    for (size_t i = 0; i < out.port_count; i++)
        memset(out.ports[i].gateways, 0, sizeof(out.ports[i].gateways));
    return out;
}

/* The tester keeps its faults, and the loopback cable has none. */
static void calibrate_on_model(const struct profile *profile, const struct test_setup *tests,
                               size_t test_count, struct calibration *calibration)
{
    static const enum model_fault of_tester[] = {FAULT_TESTER_SWALLOWS_PAUSES,
                                                 FAULT_TESTER_OBEYS_PAUSES, FAULT_TESTER_DROPS};
    static const volatile sig_atomic_t never;
    struct setup setup = calibration_setup(&profile->setup);
    struct model_config config = profile->model;
    struct testbed testbed;
    struct error error;
    config.faults = (struct fault_set){0};
    config.disruption.kind = DISRUPTION_NONE;
    for (size_t i = 0; i < COUNT_OF(of_tester); i++)
        config.faults.planted[of_tester[i]] = model_has_fault(&profile->model, of_tester[i]);
    setup.listen = 0;
    setup.seed = ~setup.seed;
    setup.ports[setup.sender].speed_bps = setup.ports[setup.receiver].speed_bps;
    setup.ports[setup.sender].cable_mm = setup.ports[setup.receiver].cable_mm = LOOPBACK_CABLE_MM;
    testbed_open_loopback_model(&config, &setup, &testbed);
    calibrate_run(&(struct run_request){.setup = &setup,
                                        .tests = tests,
                                        .test_count = test_count,
                                        .ports = testbed.ports,
                                        .cores = &testbed.cores,
                                        .clock = testbed.clock,
                                        .stop = &never},
                  calibration, NULL, &error);
    calibration->is_modelled = true;
    testbed_close(&testbed, NULL);
}

static int read_file(const char *path, struct calibration *calibration, struct error *error)
{
    struct stored_document stored;
    int status = stored_read(path, &stored, error);
    if (status == 0 && !calibration_read(&stored.document.results, calibration))
        status = error_set(error, -EINVAL, "%s is not a finished calibration", path);
    calibration->is_modelled = stored.document.kind == TESTBED_MODEL;
    stored_release(&stored);
    return status;
}

void calibration_refuse(const struct profile *profile, struct error *error)
{
    error_set(error, 0,
              "%s. Run `pfcbench calibrate` with this profile and a loopback cable, or go without: "
              "--set calibration=",
              error->text);
    profile_blame(profile, profile->calibration, NULL, "calibration", error);
}

/* A rehearsal has no card to compare with the file's, but it has the speed of port b. */
static int check_speed(const struct setup *setup, const struct calibration *calibration,
                       struct error *error)
{
    const struct port_setup *b = &setup->ports[setup->receiver];
    const struct calibration then = {
        .ports = {{.speed_bps = calibration->ports[calibration->port_count - 1].speed_bps}},
        .port_count = 1};
    struct calibrated_port now = {.speed_bps = b->speed_bps};
    text_append(now.name, sizeof(now.name), "%s", b->name);
    return calibration_find(&then, &now, error) ? 0 : -ESTALE;
}

int calibration_rehearse(struct profile *profile, struct error *error)
{
    struct calibration calibration = {0};
    if (!profile->is_rehearsal || access(profile->calibration, F_OK) != 0)
        return 0;
    int status = read_file(profile->calibration, &calibration, error);
    if (status == 0)
        status = check_speed(&profile->setup, &calibration, error);
    if (status != 0)
        calibration_refuse(profile, error);
    /* A model's own file, with no ports to stand in for, is used as it is. */
    else if (profile->port_count > 0 || !calibration.is_modelled)
        rehearsal_adopt_tester(profile, &calibration);
    return status;
}

/* The model then calibrates itself, and uses no file. */
static bool model_goes_without_file(const struct profile *profile)
{
    return profile->calibration[0] == '\0' || profile->port_count > 0 ||
           profile->models_calibration;
}

static int check_origin(const struct profile *profile, bool on_model,
                        const struct calibration *calibration, struct error *error)
{
    if (calibration->is_modelled == on_model)
        return 0;
    return error_set(error, -EINVAL, "%s is from %s", profile->calibration,
                     on_model ? "real ports, and this run is on the model"
                              : "the model, and these ports are real");
}

int calibration_for_run(const struct profile *profile, bool on_model,
                        struct calibration *calibration, struct error *error)
{
    *calibration = (struct calibration){0};
    if (on_model && model_goes_without_file(profile)) {
        /* The model measures only what the tests need. */
        if (profile->model.tester.calibrated)
            calibrate_on_model(profile, profile->tests, profile->test_count, calibration);
        return 0;
    }
    if (profile->calibration[0] == '\0')
        return 0;
    int status = read_file(profile->calibration, calibration, error);
    if (status == 0)
        status = check_origin(profile, on_model, calibration, error);
    if (status != 0)
        calibration_refuse(profile, error);
    return status;
}

int calibration_for_streams(const struct profile *profile, bool on_model,
                            struct calibration *calibration, struct error *error)
{
    *calibration = (struct calibration){0};
    if (profile->calibration[0] == '\0')
        return 0;
    if (access(profile->calibration, F_OK) != 0 && errno == ENOENT) {
        error_set(error, 0,
                  "warning: the calibration, %s, does not exist, so a loss at a high frame rate "
                  "may stay in doubt. Run `pfcbench calibrate` to write it",
                  profile->calibration);
        if (!on_model)
            text_complain(error->text);
        return 0;
    }
    int status = read_file(profile->calibration, calibration, error);
    if (status == 0 && !on_model)
        status = check_origin(profile, false, calibration, error);
    if (status != 0)
        calibration_refuse(profile, error);
    if (on_model && (model_goes_without_file(profile) || !calibration->is_modelled))
        *calibration = (struct calibration){0};
    return status;
}

void calibration_measure_model_receive_rate(const struct profile *profile,
                                            struct calibration *calibration)
{
    static const struct procedure streams = {.needs.receive_rate = true};
    const struct test_setup test = {.procedure = &streams};
    if (model_goes_without_file(profile) && profile->model.tester.calibrated)
        calibrate_on_model(profile, &test, 1, calibration);
}
