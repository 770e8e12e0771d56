/* The input is the body of a request to each of OTG's paths, on a modelled switch. A configuration
 * that is accepted is also run for a moment. */
#include "app/otg/otg.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const char usual_config[] =
    "{\"ports\": [{\"name\": \"a\", \"location\": \"a\"}, {\"name\": \"b\", \"location\": \"b\"}],"
    " \"captures\": [{\"name\": \"c\", \"port_names\": [\"b\"], \"packet_size\": 64}],"
    " \"flows\": [{\"name\": \"f\", \"tx_rx\": {\"port\": {\"tx_name\": \"a\"}}}]}";

static void *run(void *otg)
{
    otg_run(otg);
    return NULL;
}

/* It lasts as long as the process. */
static struct otg *open_server(void)
{
    static const volatile sig_atomic_t never;
    static struct testbed testbed;
    struct profile *profile = profile_create();
    struct otg *otg = NULL;
    struct error error;
    pthread_t thread;
    REQUIRE(profile_read(profile, NULL, &error) == 0 &&
            profile_set(profile, "link.speed=1G", &error) == 0 &&
            profile_resolve(profile, NULL, &error) == 0);
    testbed_open_model(profile, &testbed);
    REQUIRE(otg_open(profile, &testbed, &(struct calibration){0}, &never, OTG_UNATTENDED_STORM,
                     &otg, &error) == 0);
    REQUIRE(pthread_create(&thread, NULL, run, otg) == 0 && pthread_detach(thread) == 0);
    return otg;
}

/* Every answer but a capture is JSON, and a refusal says why. */
static bool accepts(struct otg *otg, struct otg_request request)
{
    const struct otg_answer answer = otg_answer(otg, &request);
    json_t *json = json_loadb(answer.body, answer.length, 0, NULL);
    REQUIRE(json || strcmp(answer.content_type, "application/octet-stream") == 0);
    REQUIRE(answer.status == 200 ||
            json_string_length(json_array_get(json_object_get(json, "errors"), 0)) > 0);
    json_decref(json);
    free(answer.body);
    return answer.status == 200;
}

static bool post(struct otg *otg, const char *path, const char *body)
{
    return accepts(otg, (struct otg_request){"POST", path, body, strlen(body)});
}

void fuzz_otg(const uint8_t *bytes, size_t length)
{
    static const char *const paths[] = {"/control/state", "/monitor/metrics", "/monitor/states",
                                        "/monitor/capture"};
    static struct otg *otg;
    const char *body = (const char *)bytes;
    if (!otg)
        REQUIRE(post(otg = open_server(), "/config", usual_config));
    bool has_changed = accepts(otg, (struct otg_request){"PATCH", "/config", body, length});
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        has_changed |= accepts(otg, (struct otg_request){"POST", paths[i], body, length});
    if (accepts(otg, (struct otg_request){"POST", "/config", body, length})) {
        has_changed = true;
        post(otg, "/control/state", "{\"traffic\": {\"flow_transmit\": {\"state\": \"start\"}}}");
        post(otg, "/monitor/metrics", "{\"choice\": \"flow\"}");
        REQUIRE(accepts(otg, (struct otg_request){"GET", "/config", NULL, 0}));
    }
    REQUIRE(!has_changed || post(otg, "/config", usual_config));
}
