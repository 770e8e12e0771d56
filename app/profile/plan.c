#include "app/profile/plan.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "app/profile/links.h"
#include "app/profile/value.h"
#include "app/render/document.h"
#include "app/render/secrets.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    LINE_BYTES = 2048
};

struct plan {
    enum plan_form form;
    char (*lines)[LINE_BYTES];
    size_t count;
};

/* It lasts until the next is begun. */
static char *new_line(struct plan *plan)
{
    plan->lines = memory_for_one_more(plan->lines, plan->count, LINE_BYTES);
    plan->lines[plan->count][0] = '\0';
    return plan->lines[plan->count++];
}

static void describe_port(const struct profile *profile, size_t index, bool on_model, char *line)
{
    const struct setup *setup = &profile->setup;
    const struct port_setup *port = &setup->ports[index];
    text_append(line, LINE_BYTES, "port %s: %s, %s, %s of cable; ", port->name,
                on_model ? "modelled" : profile->ports[index].device,
                speed_text(port->speed_bps).text, length_text(port->cable_mm).text);
    if (port->role == ROLE_TAP)
        text_append(line, LINE_BYTES, "hears the pauses through a tap");
    else if (setup->device_kind == DEVICE_NIC)
        text_append(line, LINE_BYTES, "receives the NIC's stream, and pauses it");
    else if (index == setup->sender)
        text_append(line, LINE_BYTES, "sends the data");
    else
        text_append(line, LINE_BYTES,
                    index == setup->receiver ? "sends the pauses"
                                             : "serves the tests of more than two ports");
}

static void describe_job(const struct setup *setup, struct plan *plan)
{
    const struct peer_response *peer = &setup->deployment.peer;
    char *line = new_line(plan);
    text_append(line, LINE_BYTES, "traffic: RoCEv2%s, priority %ld, DSCP %ld, ",
                setup->traffic.family == FAMILY_IPV6 ? " over IPv6" : "",
                (long)setup->traffic.priority, (long)setup->traffic.dscp);
    if (setup->traffic.vlan == UNSET)
        text_append(line, LINE_BYTES, "untagged");
    else
        text_append(line, LINE_BYTES, "VLAN %ld", (long)setup->traffic.vlan);
    line = new_line(plan);
    text_append(line, LINE_BYTES, "production: %s of cable, frames from %ld B, peer response ",
                length_text(setup->deployment.cable_mm).text,
                (long)setup->deployment.min_frame_bytes);
    if (peer->kind == PEER_STANDARD || peer->kind == PEER_MEASURED)
        text_append(line, LINE_BYTES, peer->kind == PEER_STANDARD ? "standard" : "measured");
    else
        text_append(line, LINE_BYTES, "%s", time_text(peer->slowest.high).text);
}

static void describe_cyclic_streams(const struct job *job, char *line)
{
    text_append(line, LINE_BYTES, "cyclic streams:");
    for (const struct stream_setup *each = job->streams;
         each != END_OF(job->streams, job->stream_count); each++)
        text_append(line, LINE_BYTES, " %ld x %s, %ld B every %s%s;", (long)each->copies,
                    each->name, (long)each->mix.sizes[0], time_text(each->cycle).text,
                    each->reflect ? " and back" : "");
}

static struct quantity_text rate_text(struct rate rate)
{
    if (rate.kind == RATE_MAX)
        return (struct quantity_text){"max"};
    if (rate.kind == RATE_SHARE)
        return quantity_text(QUANTITY_SHARE, rate.value);
    return quantity_text(rate.kind == RATE_FRAMES ? QUANTITY_FRAME_RATE : QUANTITY_SPEED,
                         rate.value);
}

static void describe_parameter(const struct key *key, struct test_setup *test, enum plan_form form,
                               char *line)
{
    const void *field = value_field(key, test);
    const struct number_list *list = field;
    const int64_t *number = field;
    const bool is_unset = !key->default_text && !value_is_given(key, test);
    if (key->type == KEY_TEXT && is_unset)
        return;
    text_append(line, LINE_BYTES, " %s =", key->path);
    if (key->type == KEY_CHOICE)
        text_append(line, LINE_BYTES, " %s", key->choices[*number]);
    else if (is_unset)
        text_append(line, LINE_BYTES, " %s", key->unless_set);
    else if (key->type == KEY_TEXT)
        text_append(line, LINE_BYTES, " \"%s\"", (const char *)field);
    else if (key->usual && key->quantity == QUANTITY_TIME && form != PLAN_TO_STORE)
        text_append(line, LINE_BYTES, " %s", time_text(*number).text);
    else if (key->type == KEY_NUMBER)
        text_append(line, LINE_BYTES, " %s", quantity_text(key->quantity, *number).text);
    else if (key->type == KEY_RATE)
        text_append(line, LINE_BYTES, " %s", rate_text(*(const struct rate *)field).text);
    else if (key->type != KEY_LIST)
        text_append(line, LINE_BYTES, " as in the profile");
    for (size_t i = 0; key->type == KEY_LIST && i < list->count; i++)
        text_append(line, LINE_BYTES, " %ld", (long)list->items[i]);
    text_append(line, LINE_BYTES, ";");
}

/* A stored plan has the rule for each default, since the tester may change when it is resumed. */
static void describe_tests(const struct profile *profile, struct plan *plan)
{
    for (size_t i = 0; i < profile->test_count; i++) {
        struct test_setup test = profile->tests[i];
        char *line = new_line(plan);
        if (plan->form != PLAN_TO_STORE) {
            test = test_settled(&test, &profile->setup);
            if (test.priorities.count == 0)
                number_list_insert(&test.priorities, profile->setup.traffic.priority);
        }
        text_append(line, LINE_BYTES, "%s:", test.procedure->name);
        for (const struct key *key = keys_all(); key->path; key++)
            if (key_applies(key, SCOPE_TEST, test.procedure))
                describe_parameter(key, &test, plan->form, line);
    }
}

static void describe_one_link(const struct profile *profile, struct plan *plan)
{
    describe_job(&profile->setup, plan);
    if (profile->job.stream_count > 0)
        describe_cyclic_streams(&profile->job, new_line(plan));
    describe_tests(profile, plan);
}

static void describe_kind(const struct profile *whole, const struct profile_link *link,
                          struct plan *plan)
{
    const struct declared *declared = &link->profile->setup.declared;
    char *line = new_line(plan);
    text_append(line, LINE_BYTES, "link %s: %zu port%s at %s", link->name, link->interfaces.count,
                link->interfaces.count == 1 ? "" : "s", speed_text(link->speed_bps).text);
    for (size_t i = 0; i < declared->lossless.count; i++) {
        const int priority = (int)declared->lossless.items[i];
        text_append(line, LINE_BYTES, "; priority %d", priority);
        if (declared->headroom_bytes != UNSET)
            text_append(line, LINE_BYTES, " has %ld B of headroom",
                        (long)declared_headroom(declared, priority));
    }
    if (plan->form != PLAN_TO_STORE && link_is_too_fast(whole, link)) {
        text_append(line, LINE_BYTES, "; not measured, since the tester is slower");
        return;
    }
    for (size_t i = 0, named = 0; plan->form != PLAN_TO_STORE && i < whole->device_ports.count; i++)
        if (profile_link_of(whole, whole->device_ports.names[i]) == link)
            text_append(line, LINE_BYTES, "%s%s", named++ == 0 ? "; tested on " : ", ",
                        whole->device_ports.names[i]);
    describe_one_link(link->profile, plan);
}

/* In seconds, of one port. */
static double usual_seconds(const struct profile *profile)
{
    const struct setup *setup = &profile->setup;
    const bool has_counters = profile->commands.counters[0] != '\0';
    double time = (double)setup->listen;
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct test_setup test = test_settled(&profile->tests[i], setup);
        const picos once =
            test_usual_time(&test, setup) + (has_counters ? 2 * profile->commands.lag : 0);
        time += (double)once * (double)max_i64(1, (int64_t)test.priorities.count);
    }
    return time / (double)SECOND;
}

/* A rough figure is given in a coarse unit. */
static struct unit_text rough_time_text(double seconds)
{
    struct unit_text out = {""};
    if (seconds < 90)
        text_append(out.text, sizeof(out.text), "%.0f s", 5 * ceil(seconds / 5));
    else if (seconds < 90 * 60)
        text_append(out.text, sizeof(out.text), "%.0f min", ceil(seconds / 60));
    else
        text_append(out.text, sizeof(out.text), "%.0f h", ceil(seconds / 3600));
    return out;
}

static void describe_time(const struct profile *profile, char *line)
{
    const struct device_ports *ports = &profile->device_ports;
    double seconds = ports->count == 0 ? usual_seconds(profile) : 0;
    size_t visits = 0;
    for (size_t i = 0; i < ports->count; i++) {
        const struct profile_link *link = profile_link_of(profile, ports->names[i]);
        if (link && link_is_too_fast(profile, link))
            continue;
        seconds += usual_seconds(link ? link->profile : profile);
        visits++;
    }
    text_append(line, LINE_BYTES, "time: about %s on real ports", rough_time_text(seconds).text);
    if (visits > 0)
        text_append(line, LINE_BYTES, ", and what it takes to move the cable to %zu port%s", visits,
                    visits == 1 ? "" : "s");
}

static void write_json(const struct plan *plan, bool on_model, FILE *stream)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < plan->count; i++) {
        char *clean = text_clean(plan->lines[i], false);
        json_array_append_new(lines, json_string(clean));
        free(clean);
    }
    json_t *document = json_pack("{si s{ss} so}", "schema", RESULT_SCHEMA, "bench", "kind",
                                 on_model ? "model" : "dpdk", "plan", lines);
    json_dumpf(document, stream, 0);
    fputc('\n', stream);
    json_decref(document);
}

/* NULL unless the key is a shell command that has been given. */
static const char *command_of(const struct profile *profile, const struct key *key)
{
    const char *text = secret_is_key(key->path) ? (const char *)profile + key->offset : NULL;
    return text && text[0] != '\0' ? text : NULL;
}

void plan_announce_commands(const struct profile *profile)
{
    for (const struct key *key = keys_all(); key->path; key++) {
        const char *command = command_of(profile, key);
        char line[LINE_BYTES] = "";
        if (!command)
            continue;
        text_append(line, sizeof(line), "about to use the shell command %s, from %s", key->path,
                    profile_origin(profile, command));
        text_complain(line);
    }
}

void plan_write(const struct profile *profile, bool on_model, enum plan_form form, FILE *stream)
{
    const bool as_json = form == PLAN_AS_JSON;
    struct plan *plan = &(struct plan){.form = form};
    text_append(new_line(plan), LINE_BYTES, "Plan, on %s; nothing is sent: %s",
                on_model ? "the MODEL" : "DPDK ports", profile->name);
    /* Each kind of link has its own speed, so a faster tester may finish what a slower one began.
     */
    const bool names_ports = form != PLAN_TO_STORE || profile->link_count == 0;
    for (size_t i = 0; names_ports && i < profile->setup.port_count; i++)
        describe_port(profile, i, on_model, new_line(plan));
    if (profile->link_count == 0)
        describe_one_link(profile, plan);
    for (size_t i = 0; i < profile->link_count; i++)
        describe_kind(profile, &profile->links[i], plan);
    if (form != PLAN_TO_STORE)
        describe_time(profile, new_line(plan));
    for (const struct key *key = keys_all(); form != PLAN_TO_STORE && key->path; key++) {
        const char *command = command_of(profile, key);
        if (command)
            text_append(new_line(plan), LINE_BYTES, "shell command %s, from %s: %s", key->path,
                        profile_origin(profile, command), command);
    }
    if (as_json)
        write_json(plan, on_model, stream);
    for (size_t i = 0; !as_json && i < plan->count; i++)
        text_write_paragraph(stream, 0, plan->lines[i]);
    free(plan->lines);
}
