#include "app/testbed/link_run.h"

#include <errno.h>
#include <math.h>

#include "app/profile/links.h"
#include "app/profile/writer.h"
#include "app/render/figures.h"
#include "app/testbed/calibration.h"
#include "app/testbed/dut_commands.h"

enum {
    /* A measured headroom may differ from the configured one by so many frames. */
    SLACK_FRAMES = 2,
    /* Chips also keep some for their own use, but not one part in so many. */
    FAR_OFF_ONE_IN = 4,
    /* A headroom that is so many times nearer to another kind's than to its own is that kind's. */
    TIMES_NEARER = 8
};

/* The model would have a stock buffer, whose verdict says nothing of the imported switch. */
static bool lacks_headroom_to_model(const struct profile *profile)
{
    return profile->config_db[0] != '\0' && profile->setup.declared.headroom_bytes == UNSET &&
           !profile_gives(profile, "model.headroom");
}

bool link_is_out_of_reach(const struct options *options, const struct profile *whole,
                          const struct profile_link *link, struct results *results)
{
    const struct port_setup *a = &whole->setup.ports[whole->setup.sender];
    const struct port_setup *b = &whole->setup.ports[whole->setup.receiver];
    const bool on_model = testbed_on_model(options, whole);
    if (link_is_too_fast(whole, link))
        result_conclude(results_add(results, UNMEASURED_PORT), VERDICT_UNSUPPORTED,
                        "faster-than-tester",
                        "These ports run at %s, and the tester at %s. A switch picks its buffer "
                        "profile by speed, so only a faster tester can qualify them.",
                        speed_text(link->speed_bps).text, speed_text(b->speed_bps).text);
    else if (on_model && lacks_headroom_to_model(link->profile))
        result_conclude(results_add(results, UNMEASURED_PORT), VERDICT_INCONCLUSIVE,
                        "unknown-headroom",
                        "The profile does not say what headroom these ports have, so they can't be "
                        "modelled. Give this link's `headroom`, or run on the switch itself.");
    else if (!on_model && link->speed_bps != a->speed_bps &&
             link->profile->setup.deployment.peer.kind == PEER_MEASURED)
        result_conclude(results_add(results, UNMEASURED_PORT), VERDICT_INCONCLUSIVE,
                        "unknown-peer-response",
                        "The peer is to be measured on port %s, at %s, which says nothing of one "
                        "at %s. Give this link's peer_response as a time or a file.",
                        a->name, speed_text(a->speed_bps).text, speed_text(link->speed_bps).text);
    return results->count > 0;
}

/* A link that is down is left to the preflight, which waits for it. A virtual port has whichever
 * speed it is paced at, and a card that does not tell is taken to have the profile's. */
bool link_is_at_other_speed(const struct run_request *whole, const struct profile_link *link,
                            struct results *results)
{
    const struct port_setup *b = &whole->setup->ports[whole->setup->receiver];
    struct port *port = whole->ports[whole->setup->receiver];
    struct port_status status;
    port_status(port, &status);
    const int64_t speed = status.speed_bps > 0 ? status.speed_bps : b->speed_bps;
    if (!port_abilities(port)->has_wire || !status.link_up || speed == link->speed_bps)
        return false;
    struct result *result = results_add(results, UNMEASURED_PORT);
    if (status.speed_bps > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "other-speed",
                        "Port %s linked at %s, and these ports run at %s in production. Bring the "
                        "link up at that speed, and run again with --resume.",
                        b->name, speed_text(speed).text, speed_text(link->speed_bps).text);
    else
        result_conclude(result, VERDICT_INCONCLUSIVE, "other-speed",
                        "The driver of port %s does not tell its speed, and these ports run at %s "
                        "in production. Bring the link up at that speed, give it as the port's "
                        "`speed`, and run again with --resume.",
                        b->name, speed_text(link->speed_bps).text);
    return true;
}

/* Only port b moves, so the others keep their speeds. */
static void use_real_ports(struct link_run *run, const struct setup *whole)
{
    struct setup *setup = &run->setup;
    for (size_t i = 0; i < setup->port_count; i++)
        if (!setup_is_on_link_of_b(setup, i))
            setup->ports[i].speed_bps = whole->ports[i].speed_bps;
    if (setup_speed_of_b(setup) != setup_speed_of_b(whole))
        run->request.calibration = NULL;
}

static int open_model(struct link_run *run, struct profile *profile, struct error *error)
{
    struct run_request *request = &run->request;
    if (calibration_rehearse(profile, error) != 0 ||
        calibration_for_run(profile, true, &run->calibration, error) != 0)
        return -EINVAL;
    testbed_open_model(profile, &run->model);
    request->ports = run->model.ports;
    request->cores = &run->model.cores;
    request->clock = run->model.clock;
    request->calibration = run->calibration.port_count > 0 ? &run->calibration : NULL;
    request->host = device_host_for(profile, &run->model);
    return 0;
}

int link_run_open(struct link_run *run, const struct options *options,
                  const struct run_request *whole, const struct profile_link *link,
                  struct error *error)
{
    struct profile *profile = link->profile;
    *run = (struct link_run){.request = *whole, .setup = profile->setup};
    run->request.setup = &run->setup;
    run->request.tests = profile->tests;
    run->request.test_count = profile->test_count;
    if (testbed_on_model(options, profile))
        return open_model(run, profile, error);
    use_real_ports(run, whole->setup);
    return 0;
}

void link_run_close(struct link_run *run)
{
    if (run->model.model)
        testbed_close(&run->model, NULL);
}

/* A port can use no more than the whole of a shared pool. Negative if it is not stated. */
static double usable_headroom(const struct profile_link *link, const struct result *result)
{
    const struct setup *setup = &link->profile->setup;
    const int64_t pool = setup->deployment.headroom_pool_bytes;
    const int64_t bytes =
        declared_headroom(&setup->declared, (int)*result_find_parameter(result, "priority"));
    return (double)(pool > 0 ? min_i64(bytes, pool) : bytes);
}

/* How far the headroom that was measured is from that kind's, in bytes. */
static double distance_from(const struct profile_link *link, const struct result *result)
{
    const struct estimate *measured = result_find_metric(result, "measured_headroom_bytes");
    const double bytes = usable_headroom(link, result);
    const double slack = SLACK_FRAMES * result_find_metric(result, "pool_share_bytes")->high /
                         result_find_metric(result, "required_frames")->high;
    return fmax(0, fmax(measured->low - bytes, bytes - measured->high) - slack);
}

/* Another kind of the same speed whose headroom the result has; or NULL. */
static const struct profile_link *kind_that_agrees(const struct profile *whole,
                                                   const struct profile_link *own,
                                                   const struct result *result)
{
    for (const struct profile_link *link = whole->links; link < whole->links + whole->link_count;
         link++)
        if (link->speed_bps == own->speed_bps && usable_headroom(link, result) >= 0 &&
            TIMES_NEARER * distance_from(link, result) < distance_from(own, result))
            return link;
    return NULL;
}

/* A failure that the kind's own headroom would have had too stands, whichever port it was. */
static void check_kind(const struct profile *whole, const struct profile_link *link,
                       struct result *result)
{
    const double declared = usable_headroom(link, result);
    const bool would_do = declared >= result_find_metric(result, "pool_share_bytes")->high;
    const bool is_far_off = distance_from(link, result) > declared / FAR_OFF_ONE_IN;
    const bool has_passed = result->verdict == VERDICT_PASS;
    const bool is_short =
        result->verdict == VERDICT_FAIL && strcmp(result->code, "short-headroom") == 0;
    const bool is_suspect = would_do ? is_far_off && (has_passed || is_short) : has_passed;
    const struct profile_link *other = is_suspect ? kind_that_agrees(whole, link, result) : NULL;
    if (other)
        result_conclude(result, VERDICT_INCONCLUSIVE, "other-kind",
                        "This port has the headroom of the link \"%s\", and not the %s B of its "
                        "own kind. Check that the cable is in the right port, and run again with "
                        "--resume. If it is, correct the port's buffer or the profile.",
                        other->name, figure_count(declared).text);
    else if (has_passed && !would_do)
        text_append(result->reason, sizeof(result->reason),
                    " The port has more than the %s B that the profile gives its kind, so bring "
                    "the profile up to date.",
                    figure_count(declared).text);
}

/* How many frames the declared bytes hold depends on the cell, which the model had to guess. */
static bool rehearses_stock_cells(const struct profile *profile)
{
    return profile->is_rehearsal && profile->setup.declared.cell_bytes == 0 &&
           !profile_gives(profile, "model.chip") && !profile_gives(profile, "model.cell");
}

void link_check_results(const struct profile *whole, const struct profile_link *link,
                        struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        struct result *result = results->items[i];
        if (!result_find_metric(result, "configured_headroom_bytes"))
            continue;
        if (result->verdict == VERDICT_PASS && rehearses_stock_cells(link->profile))
            result_conclude(result, VERDICT_INCONCLUSIVE, "unknown-cell",
                            "The headroom is enough on a stock chip, but the profile does not say "
                            "what cells this switch has. Give its chip or its cell size as "
                            "device.cell, or run on the switch itself.");
        else if (result_find_metric(result, "pool_share_bytes"))
            check_kind(whole, link, result);
    }
}
