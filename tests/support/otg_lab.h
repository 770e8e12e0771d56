/* An OTG server on a modelled 1G switch, without HTTP, and a client for it. Requests are written
 * with ' for ". */
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/otg/otg.h"
#include "tests/support/scenario.h"

static struct {
    struct profile *profile;
    struct testbed testbed;
    struct otg *otg;
    pthread_t thread;
    volatile sig_atomic_t stop;
    struct otg_answer answer;
    json_t *json;
} lab;

static void *run(void *otg)
{
    otg_run(otg);
    return NULL;
}

static void forget_answer(void)
{
    free(lab.answer.body);
    json_decref(lab.json);
    lab.answer.body = NULL;
    lab.json = NULL;
}

static void stop_server(void)
{
    if (!lab.stop) {
        lab.stop = 1;
        pthread_join(lab.thread, NULL);
    }
}

static int close_lab(void **state __attribute__((unused)))
{
    if (!lab.otg)
        return 0;
    stop_server();
    forget_answer();
    otg_close(lab.otg);
    testbed_close(&lab.testbed, NULL);
    profile_destroy(lab.profile);
    lab.otg = NULL;
    return 0;
}

static void open_lab_with(const char *settings, picos unattended)
{
    char all[512] = "";
    struct error error;
    close_lab(NULL);
    text_append(all, sizeof(all), "link.speed=1G %s", settings);
    lab.stop = 0;
    lab.profile = scenario_profile((struct scenario){.settings = all, .seed = 1});
    testbed_open_model(lab.profile, &lab.testbed);
    if (otg_open(lab.profile, &lab.testbed, &(struct calibration){0}, &lab.stop, unattended,
                 &lab.otg, &error) != 0)
        fail_msg("%s", error.text);
    assert_int_equal(pthread_create(&lab.thread, NULL, run, lab.otg), 0);
}

static void open_lab(const char *settings)
{
    open_lab_with(settings, OTG_UNATTENDED_STORM);
}

static unsigned ask(const char *method, const char *path, const char *quoted)
{
    char body[4096] = "";
    text_append(body, sizeof(body), "%s", quoted);
    for (char *quote = strchr(body, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    forget_answer();
    lab.answer = otg_answer(lab.otg, &(struct otg_request){method, path, body, strlen(body)});
    lab.json = json_loadb(lab.answer.body, lab.answer.length, 0, NULL);
    return lab.answer.status;
}

static void post(const char *path, const char *body)
{
    if (ask("POST", path, body) != 200)
        fail_msg("%s", lab.answer.body);
}

static void assert_refused(unsigned status, unsigned expected, const char *part)
{
    assert_contains(lab.answer.body, part);
    assert_int_equal(status, expected);
}

#define START_BODY "{'traffic': {'flow_transmit': {'state': 'start'}}}"
#define START() post("/control/state", START_BODY)
#define STOP() post("/control/state", "{'traffic': {'flow_transmit': {'state': 'stop'}}}")
#define TRANSMIT(state, name)                                                                      \
    post("/control/state",                                                                         \
         "{'traffic': {'flow_transmit': {'state': '" state "', 'flow_names': ['" name "']}}}")
#define ASK_FLOWS() ask("POST", "/monitor/metrics", "{'choice': 'flow'}")
#define READ_FLOWS() post("/monitor/metrics", "{'choice': 'flow'}")

static void sleep_ms(unsigned time)
{
    usleep(1000 * time);
}

/* Of the last answer's list. */
static json_t *cell(size_t row, const char *key)
{
    const json_t *rows =
        json_object_get(lab.json, json_string_value(json_object_get(lab.json, "choice")));
    json_t *value = json_object_get(json_array_get(rows, row), key);
    if (!value)
        fail_msg("%s lacks %s", lab.answer.body, key);
    return value;
}

static int64_t count(size_t row, const char *key)
{
    return json_integer_value(cell(row, key));
}

static double real(size_t row, const char *key)
{
    return json_real_value(cell(row, key));
}

static bool is_stopped(size_t row)
{
    return strcmp(json_string_value(cell(row, "transmit")), "stopped") == 0;
}

/* Until the flow has stopped, or its metrics are refused. */
static unsigned await_flow(size_t row)
{
    for (int tries = 0; tries < 1000 && ASK_FLOWS() == 200 && !is_stopped(row); tries++)
        sleep_ms(5);
    assert_true(lab.answer.status != 200 || is_stopped(row));
    return lab.answer.status;
}

static void assert_all_arrive(size_t row, int64_t frames)
{
    if (await_flow(row) != 200)
        fail_msg("%s", lab.answer.body);
    assert_int_equal(count(row, "frames_tx"), frames);
    assert_int_equal(count(row, "frames_rx"), frames);
    assert_true(real(row, "loss") == 0);
}
