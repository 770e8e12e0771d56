#include <errno.h>

#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/render/standard_output.h"
#include "app/serve/https.h"
#include "app/testbed/calibration.h"

#define USUAL_ADDRESS "127.0.0.1:8443"

static int choose_certificate(const struct options *options, struct certificate *certificate,
                              struct error *error)
{
    const char *chain = options->given[OPTION_CERTIFICATE];
    const char *key = options->given[OPTION_KEY];
    if (chain)
        return certificate_read(chain, key ? key : chain, certificate, error);
    if (key)
        return error_set(error, -EINVAL, "--key: give its certificate too, with --certificate");
    return certificate_make(certificate, error);
}

/* All that can be refused before a port is opened. Returns -EINVAL for bad input. */
static int prepare(const struct options *options, struct profile *profile,
                   struct calibration *calibration, struct https_setup *setup, struct error *error)
{
    const char *address = options->given[OPTION_LISTEN];
    if (testbed_load_profile(options, profile, error) != 0 ||
        (testbed_on_model(options, profile) && testbed_check_model_size(profile, error) != 0) ||
        calibration_for_streams(profile, testbed_on_model(options, profile), calibration, error) !=
            0)
        return -EINVAL;
    int status = password_choose(&setup->password, error);
    if (status == 0)
        status = choose_certificate(options, &setup->certificate, error);
    return status != 0
               ? status
               : server_socket_open(address ? address : USUAL_ADDRESS, &setup->listener, error);
}

/* The URL is the only place where the password is shown. */
static int say_ready(const struct https_setup *setup, const struct testbed *testbed,
                     struct error *error)
{
    const struct server_socket *listener = &setup->listener;
    fprintf(stderr, "pfcbench: ready: serving the Open Traffic Generator API%s; Ctrl-C ends it\n",
            testbed->model ? " on the MODELLED testbed" : "");
    if (setup->certificate.pin[0] != '\0')
        fprintf(stderr, "The certificate is self-signed. Its key is %s\n", setup->certificate.pin);
    fputs("https://" PASSWORD_USER ":", stdout);
    password_write_for_url(&setup->password, stdout);
    printf(strchr(listener->host, ':') ? "@[%s]:%s\n" : "@%s:%s\n", listener->host, listener->port);
    return standard_output_flush(error);
}

static int answer_until_stopped(const struct profile *profile, const struct testbed *testbed,
                                const struct calibration *calibration, struct https_setup *setup,
                                const volatile sig_atomic_t *stop, struct error *error)
{
    struct otg *otg = NULL;
    struct https *https = NULL;
    int status = otg_open(profile, testbed, calibration, stop, OTG_UNATTENDED_STORM, &otg, error);
    if (status != 0)
        return status;
    /* A client that is quick waits in the listener's queue. */
    status = say_ready(setup, testbed, error);
    if (status == 0)
        status =
            https_start(setup, otg, testbed->dpdk ? &testbed->spare_cpus : NULL, &https, error);
    if (status == 0) {
        otg_run(otg);
        https_stop(https);
    }
    if (status == 0 && !*stop)
        status = error_set(error, -ETIME, "a server runs for at most %s. Start it again",
                           time_text(LONGEST_DURATION).text);
    otg_close(otg);
    return status;
}

static enum exit_status serve_on_ports(const struct options *options, const struct profile *profile,
                                       const struct calibration *calibration,
                                       struct https_setup *setup)
{
    struct error error;
    struct testbed testbed;
    struct results unrestored = {0};
    const volatile sig_atomic_t *stop = signals_catch();
    if (testbed_on_model(options, profile))
        testbed_open_model(profile, &testbed);
    else if (testbed_open_dpdk(profile, options, USE_TO_SERVE, &testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    const int status = answer_until_stopped(profile, &testbed, calibration, setup, stop, &error);
    testbed_close(&testbed, &unrestored);
    const bool is_restored = unrestored.count == 0;
    results_release(&unrestored);
    if (status != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    return is_restored ? EXIT_PASS : EXIT_COULD_NOT_RUN;
}

static enum exit_status serve(const struct options *options, struct profile *profile)
{
    struct error error;
    struct https_setup setup = {.listener.socket = -1};
    struct calibration calibration;
    const int status = prepare(options, profile, &calibration, &setup, &error);
    const enum exit_status exit_status =
        status == 0 ? serve_on_ports(options, profile, &calibration, &setup)
                    : command_fail(status == -EINVAL ? EXIT_BAD_INPUT : EXIT_COULD_NOT_RUN, &error);
    server_socket_close(&setup.listener);
    certificate_release(&setup.certificate);
    return exit_status;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "PROFILE",
    .summary = "Serve the Open Traffic Generator API over HTTPS, for snappi and other clients.",
    .example = "pfcbench serve otg --model",
    .options = OPTIONS(
        {OPTION_LISTEN, USUAL_ADDRESS, "where to listen; port 0 is any that is free"},
        {OPTION_CERTIFICATE, NULL, "a certificate in PEM, instead of a new self-signed one"},
        {OPTION_KEY, NULL, "its private key, unless that is in the same file"}, USE(SET),
        USE(MODEL), USE(SEED), USE(FORCE), USE(EAL)),
    .least_operands = 1,
    .most_operands = 1,
    .run = serve,
};
