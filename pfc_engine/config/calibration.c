#include "pfc_engine/config/calibration.h"

#include <math.h>

#include "pfc_engine/measure/estimate.h"

#define LONGEST_DELAY_NS 1e10
#define MOST_PPS 1e10
#define MOST_BPS 1e13

static const char port_result_name[] = "calibrated-port";
static const char only_obeying[] = "only with its PFC on";

static const struct {
    const char *name;
    const char *label;
    size_t offset;
} texts[] = {
    {"driver", "driver", offsetof(struct calibrated_port, identity.driver)},
    {"nic", "NIC", offsetof(struct calibrated_port, identity.nic)},
    {"mac", "NIC's address", offsetof(struct calibrated_port, mac)},
    {"firmware", "firmware", offsetof(struct calibrated_port, identity.firmware)},
    {"fec", "FEC mode", offsetof(struct calibrated_port, identity.fec)},
    {"module", "module", offsetof(struct calibrated_port, identity.module)},
};

static const struct {
    const char *mean;
    const char *range; /* `low` is the least, and `high` the usual most */
    size_t offset;
} delays[] = {
    {"stamp_depth_ns", "stamp_depth_range_ns", offsetof(struct calibration, timestamp_depth)},
    {"send_delay_ns", "send_delay_range_ns", offsetof(struct calibration, send)},
    {"host_loop_ns", "host_loop_range_ns", offsetof(struct calibration, loop)},
};

static const char *const marks[] = {
    [MARK_UNKNOWN] = "unknown", [MARK_START] = "start", [MARK_END] = "end"};

static const char *text_of(const struct calibrated_port *port, size_t which)
{
    return (const char *)port + texts[which].offset;
}

static const char *or_unknown(const char *text)
{
    return text[0] != '\0' ? text : "unknown";
}

struct calibrated_port calibration_port_of(const struct port_setup *setup, struct port *port)
{
    struct calibrated_port out = {.speed_bps = setup->speed_bps};
    text_append(out.name, sizeof(out.name), "%s", setup->name);
    port_identify(port, &out.identity);
    if (port_abilities(port)->has_wire)
        text_append(out.mac, sizeof(out.mac), "%s", mac_text(&port_abilities(port)->mac).text);
    return out;
}

/* Another length of a fixed cable has another part number, and the same delays at its ends. */
static bool is_same_cable(const struct port_identity *then, const struct port_identity *now)
{
    return then->cable_kind[0] != '\0' && strcmp(then->cable_kind, now->cable_kind) == 0;
}

static bool differs(const struct calibrated_port *then, const struct calibrated_port *now,
                    struct error *difference)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (strcmp(or_unknown(text_of(then, i)), or_unknown(text_of(now, i))) == 0 ||
            (text_of(now, i) == now->identity.module &&
             is_same_cable(&then->identity, &now->identity)))
            continue;
        error_set(difference, 0, "port %s: the %s is %s, and was %s when it was calibrated",
                  now->name, texts[i].label, or_unknown(text_of(now, i)),
                  or_unknown(text_of(then, i)));
        return true;
    }
    error_set(difference, 0, "port %s: the speed is %s, and was %s when it was calibrated",
              now->name, speed_text(now->speed_bps).text, speed_text(then->speed_bps).text);
    return then->speed_bps != now->speed_bps;
}

const struct calibrated_port *calibration_find(const struct calibration *calibration,
                                               const struct calibrated_port *port,
                                               struct error *difference)
{
    const struct calibrated_port *likeliest = &calibration->ports[0];
    for (size_t i = 0; i < calibration->port_count; i++) {
        const struct calibrated_port *entry = &calibration->ports[i];
        if (port->mac[0] != '\0' ? strcmp(entry->mac, port->mac) == 0
                                 : strcmp(entry->name, port->name) == 0)
            likeliest = entry;
    }
    return differs(likeliest, port, difference) ? NULL : likeliest;
}

bool calibration_is_same_nic(const struct calibrated_port *one, const struct calibrated_port *other)
{
    return strcmp(one->identity.driver, other->identity.driver) == 0 &&
           strcmp(one->identity.nic, other->identity.nic) == 0;
}

static bool are_alike(const struct calibrated_port *one, const struct calibrated_port *other)
{
    return one->speed_bps == other->speed_bps && calibration_is_same_nic(one, other);
}

struct calibration calibration_for_ports(const struct calibration *calibration,
                                         const struct calibrated_port *a,
                                         const struct calibrated_port *b)
{
    const struct calibrated_port *sender = &calibration->ports[0];
    const struct calibrated_port *receiver = &calibration->ports[calibration->port_count - 1];
    struct calibration out = *calibration;
    out.a_is_unlike = !are_alike(a, sender) && !are_alike(a, receiver);
    if (!are_alike(a, sender)) {
        out.line_rate_from_bytes = 0;
        out.obeys = false;
    }
    if (!are_alike(b, receiver))
        out.receive_pps = out.receive_bps = 0;
    return out;
}

static void describe_port(const struct calibrated_port *port, const struct result *summary,
                          struct result *result)
{
    text_append(result->subject, sizeof(result->subject), "%s", port->name);
    result_parameter(result, "speed_bps", (double)port->speed_bps);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        result_fact(result, texts[i].name, "%s", or_unknown(text_of(port, i)));
    if (port->identity.cable_kind[0] != '\0')
        result_fact(result, "cable_kind", "%s", port->identity.cable_kind);
    result_fact(result, "pauses_leave", port->pauses_leave ? "yes" : "not shown");
    const char *shown = port->shows_them_plainly ? "yes" : only_obeying;
    result_fact(result, "pauses_arrive", "%s", port->shows_pauses ? shown : "not shown");
    result_fact(result, "pause_frames_arrive", port->shows_frames ? "yes" : "not shown");
    if (port->counts_any_priority)
        result_fact(result, "mac_control_counted", "yes");
    result_fact(result, "zero_source_leaves", port->sourceless_pauses_leave ? "yes" : "not shown");
    if (port->fillers_leave || port->fillers_fail)
        result_fact(result, "fillers_leave", port->fillers_leave ? "yes" : "not shown");
    result_conclude(result, summary->verdict, summary->code, "%s", summary->reason);
}

void calibration_describe(const struct calibration *calibration, struct result *summary,
                          struct results *results)
{
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        const struct host_delay *delay =
            (const struct host_delay *)((const char *)calibration + delays[i].offset);
        if (!delay->known)
            continue;
        const picos mean = span_middle(delay->mean);
        result_metric(summary, delays[i].mean, estimate_of_time(mean, delay->mean));
        result_metric(summary, delays[i].range,
                      estimate_of_time(mean, (struct span){min_i64(delay->least, mean),
                                                           max_i64(delay->usual_most, mean)}));
    }
    if (calibration->line_rate_from_bytes > 0)
        result_count(summary, "line_rate_from_bytes", calibration->line_rate_from_bytes);
    if (calibration->obeys)
        result_metric(summary, "obey_response_ns", estimate_of_span(calibration->obey_response));
    if (calibration->both_sending_percent > 0) {
        const double percent = calibration->both_sending_percent;
        result_metric(summary, "both_sending_percent",
                      (struct estimate){percent, percent - 1, fmin(100, percent + 1)});
    }
    if (calibration->receive_pps > 0) {
        result_count(summary, "receive_pps", (int64_t)calibration->receive_pps);
        result_count(summary, "receive_bps", (int64_t)calibration->receive_bps);
    }
    result_count(summary, "worst_stall_ns", divide_up(calibration->worst_stall, NANOSECOND));
    result_fact(summary, "stamp_marks", "%s", marks[calibration->mark]);
    result_fact(summary, "flow_control",
                calibration->flow_control == PAUSE_WHOLE_LINK ? "PAUSE" : "PFC");
    for (size_t i = 0; i < calibration->port_count; i++)
        describe_port(&calibration->ports[i], summary, results_add(results, port_result_name));
}

static bool read_span(const struct result *result, const char *name, struct span *span)
{
    const struct estimate *estimate = result_find_metric(result, name);
    if (!estimate || !(fabs(estimate->low) < LONGEST_DELAY_NS &&
                       fabs(estimate->high) < LONGEST_DELAY_NS && estimate->low <= estimate->high))
        return false;
    *span = (struct span){llround(estimate->low * (double)NANOSECOND),
                          llround(estimate->high * (double)NANOSECOND)};
    return true;
}

static bool has_fact(const struct result *result, const char *name, const char *text)
{
    return result_find_fact(result, name) && strcmp(result_find_fact(result, name), text) == 0;
}

static bool read_port(const struct result *result, struct calibrated_port *port)
{
    const double *speed = result_find_parameter(result, "speed_bps");
    if (!speed || !(*speed >= 1 && *speed < (double)NEVER))
        return false;
    port->speed_bps = (int64_t)*speed;
    text_append(port->name, sizeof(port->name), "%s", result->subject);
    port->pauses_leave = has_fact(result, "pauses_leave", "yes");
    port->shows_them_plainly = has_fact(result, "pauses_arrive", "yes");
    port->shows_pauses =
        port->shows_them_plainly || has_fact(result, "pauses_arrive", only_obeying);
    port->sourceless_pauses_leave = has_fact(result, "zero_source_leaves", "yes");
    port->shows_frames = has_fact(result, "pause_frames_arrive", "yes");
    port->may_be_counts =
        port->shows_them_plainly && !result_find_fact(result, "pause_frames_arrive");
    port->counts_any_priority = has_fact(result, "mac_control_counted", "yes");
    port->fillers_leave = has_fact(result, "fillers_leave", "yes");
    port->fillers_fail = has_fact(result, "fillers_leave", "not shown");
    if (result_find_fact(result, "cable_kind"))
        text_append(port->identity.cable_kind, IDENTITY_BYTES, "%s",
                    result_find_fact(result, "cable_kind"));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!result_find_fact(result, texts[i].name))
            return false;
        if (!has_fact(result, texts[i].name, "unknown"))
            text_append((char *)port + texts[i].offset, IDENTITY_BYTES, "%s",
                        result_find_fact(result, texts[i].name));
    }
    return true;
}

/* 0 if it is missing, or beyond belief. */
static double read_amount(const struct result *result, const char *name, double most)
{
    const struct estimate *estimate = result_find_metric(result, name);
    return estimate && estimate->value >= 1 && estimate->value <= most ? estimate->value : 0;
}

bool calibration_read(const struct results *results, struct calibration *calibration)
{
    *calibration = (struct calibration){0};
    struct span span;
    size_t count = results->count;
    if (count > 0 && strcmp(results->items[count - 1]->name, CALIBRATION_SCOPE) == 0)
        count--;
    if (count < 2 || count > 1 + CALIBRATED_PORTS ||
        !read_span(results->items[0], "worst_stall_ns", &span))
        return false;
    const struct result *summary = results->items[0];
    calibration->worst_stall = span.high;
    calibration->flow_control =
        has_fact(summary, "flow_control", "PAUSE") ? PAUSE_WHOLE_LINK : PAUSE_PER_PRIORITY;
    calibration->loss_free_64_pps = read_amount(summary, "loss_free_64_pps", MOST_PPS);
    calibration->receive_pps = read_amount(summary, "receive_pps", MOST_PPS);
    calibration->receive_bps = read_amount(summary, "receive_bps", MOST_BPS);
    calibration->both_sending_percent = read_amount(summary, "both_sending_percent", 100);
    calibration->obeys = read_span(summary, "obey_response_ns", &calibration->obey_response);
    const double smallest = read_amount(summary, "line_rate_from_bytes", MAX_FRAME_BYTES);
    calibration->line_rate_from_bytes = smallest >= MIN_FRAME_BYTES ? (int64_t)smallest : 0;
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        struct host_delay *delay = (struct host_delay *)((char *)calibration + delays[i].offset);
        delay->known = read_span(summary, delays[i].mean, &delay->mean) &&
                       read_span(summary, delays[i].range, &span);
        delay->least = span.low;
        delay->usual_most = span.high;
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_fact(summary, "stamp_marks", marks[i]))
            calibration->mark = (enum timestamp_mark)i;
    for (size_t i = 1; i < count; i++)
        if (strcmp(results->items[i]->name, port_result_name) != 0 ||
            !read_port(results->items[i], &calibration->ports[calibration->port_count++]))
            return false;
    return true;
}
