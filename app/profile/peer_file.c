#include "app/profile/peer_file.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>

#include "app/report/document.h"
#include "pfc_engine/procedure/procedure.h"

#define LONGEST_RESPONSE_NS 1e10

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

/* The slowest of all the frame sizes counts. */
static int take_result(json_t *result, int64_t speed_bps, struct span *slowest, struct error *error)
{
    double speed = 0;
    double low = 0;
    double high = 0;
    if (json_unpack(result, "{s:{s:F}, s:{s:{s:F, s:F}}}", "params", "speed_bps", &speed, "metrics",
                    "response_bound_ns", "low", &low, "high", &high) != 0 ||
        low < 0 || low > high || high > LONGEST_RESPONSE_NS || speed < 1 || speed > (double)NEVER)
        return error_set(error, -EINVAL,
                         "has no bound on the slowest response: that test was cut short, or the "
                         "peer ignored a pause. Measure the peer again");
    if (speed != (double)speed_bps)
        return error_set(error, -EINVAL,
                         "was measured at %s, and this link is %s. Measure the peer at %s",
                         speed_text((int64_t)speed).text, speed_text(speed_bps).text,
                         speed_text(speed_bps).text);
    slowest->low = max_i64(slowest->low, llround(low * (double)NANOSECOND));
    slowest->high = max_i64(slowest->high, llround(high * (double)NANOSECOND));
    return 0;
}

static int take_document(const json_t *document, struct peer_response *peer, int64_t speed_bps,
                         struct error *error)
{
    const json_t *results = json_object_get(document, "results");
    if (json_integer_value(json_object_get(document, "schema")) != RESULT_SCHEMA)
        return error_set(error, -EINVAL, "is not a pfcbench result. Give the result.json of a run");
    peer->file_is_modelled =
        is_text(json_object_get(json_object_get(document, "bench"), "kind"), "model");
    bool found = false;
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        if (is_text(json_object_get(result, "name"), pause_response_procedure.name)) {
            found = true;
            status = take_result(result, speed_bps, &peer->slowest, error);
        }
    }
    if (!found)
        return error_set(error, -EINVAL, "has no pause-response result. Run that test on the peer");
    return status;
}

int peer_file_read(struct peer_response *peer, int64_t speed_bps, struct error *error)
{
    struct stat file;
    if (stat(peer->file, &file) != 0 || S_ISDIR(file.st_mode))
        return error_set(error, -ENOENT,
                         "there is no file \"%s\". Give a time, \"standard\", \"measured\" or the "
                         "result.json of a run",
                         peer->file);
    json_error_t fault;
    json_t *document = json_load_file(peer->file, 0, &fault);
    if (!document)
        return error_set(error, -EINVAL, "%s:%d: %s. Give the result.json of a run", peer->file,
                         fault.line, fault.text);
    const int status = take_document(document, peer, speed_bps, error);
    json_decref(document);
    return status == 0 ? 0 : error_set(error, status, "%s %s", peer->file, error->text);
}
