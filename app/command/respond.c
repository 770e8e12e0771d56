#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/render/live_table.h"
#include "app/store/out_folder.h"
#include "app/testbed/testbed.h"
#include "pfc_engine/respond/server.h"

enum {
    USUAL_MESSAGE_BYTES = 65536
};

/* In one write, since a script may read only the first line. */
static void say_ready(const struct setup *setup, const struct engine *engine)
{
    const struct traffic_setup *traffic = &setup->traffic;
    char text[MAX_PORTS * (sizeof(struct host_command) + NAME_BYTES + 32)] =
        "pfcbench: ready: a RoCEv2 endpoint for perftest and rping; Ctrl-C ends it\n";
    for (size_t i = 0; i < setup->port_count; i++)
        if (engine_endpoint(engine, i))
            text_append(text, sizeof(text), "On the host at port %s, try: %s\n",
                        setup->ports[i].name,
                        endpoint_host_command(engine_endpoint(engine, i), HOST_WRITES,
                                              (enum ip_family)traffic->family,
                                              (uint8_t)(traffic->dscp << 2 | traffic->ecn),
                                              USUAL_MESSAGE_BYTES)
                            .text);
    fputs(text, stderr);
}

static int serve(const struct options *options, const struct setup *setup, struct engine *engine,
                 const cpu_set_t *cpus, struct document *document, struct error *error)
{
    struct error refusal;
    struct server *server =
        server_open(setup, engine, (uint64_t)time(NULL) << 32 | (uint32_t)getpid(), error);
    if (!server)
        return -EBUSY;
    const picos deadline = min_i64(NEVER, engine_now(engine) + options->duration);
    say_ready(setup, engine);
    struct live_table *table = live_table_start(engine, cpus);
    while (server_work(server, deadline, &refusal)) {
        live_table_stop(table);
        fprintf(stderr, "pfcbench: %s.\n", refusal.text);
        table = live_table_start(engine, cpus);
    }
    live_table_stop(table);
    server_describe(server, &document->results);
    server_destroy(server);
    for (size_t port = 0; port < setup->port_count; port++)
        document->ports[port].foreign = engine_traffic(engine, port)->foreign;
    return 0;
}

static enum exit_status respond(const struct options *options, struct profile *profile)
{
    struct error error;
    struct testbed testbed;
    if (testbed_load_profile(options, profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (testbed_on_model(options, profile)) {
        error_set(&error, -EINVAL,
                  "%s: ports: respond needs real ports, since no host can connect to the model. "
                  "Give each a device, as the endpoint profile does",
                  profile->source);
        return command_fail(EXIT_BAD_INPUT, &error);
    }
    const volatile sig_atomic_t *stop = signals_catch();
    if ((options->out && out_folder_begin(options->out, &error) != 0) ||
        testbed_open_dpdk(profile, options, USE_TO_GENERATE, &testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    struct document document = {0};
    struct engine_config config =
        setup_engine_config(&profile->setup, testbed.ports, testbed.clock, stop);
    config.cores = testbed.cores;
    /* RoCEv2 that is already on the link shows that it is in use. */
    config.dut_is_nic = false;
    testbed_describe(profile, &testbed, &document);
    struct engine *engine = engine_create(&config);
    const int status =
        serve(options, &profile->setup, engine, &testbed.spare_cpus, &document, &error);
    engine_destroy(engine);
    testbed_close(&testbed, &document.results);
    return command_finish(options, &document, status, &error);
}

const struct command respond_command = {
    .name = "respond",
    .operands = "PROFILE",
    .summary = "Be a RoCEv2 endpoint on the profile's ports, for perftest and rping.",
    .example = "pfcbench respond endpoint --set ports.b.device=0000:3b:00.1",
    .options = OPTIONS(USE(SET), USE(DURATION), USE(JSON), USE(OUT), USE(FORCE), USE(EAL)),
    .least_operands = 1,
    .most_operands = 1,
    .run = respond,
};
