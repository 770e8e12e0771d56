#include "app/profile/peer_file.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/profile/text_file.h"
#include "app/report/document.h"
#include "pfc_engine/procedure/procedure.h"

#define LONGEST_DELAY_NS 1e10
enum {
    LARGEST_RESULT_MIB = 32
};

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static bool find_time(json_t *result, const char *metric, struct span *time)
{
    double low = 0;
    double high = 0;
    if (json_unpack(result, "{s:{s:{s:F, s:F}}}", "metrics", metric, "low", &low, "high", &high) !=
            0 ||
        low > high || high < 0 || high > LONGEST_DELAY_NS)
        return false;
    *time = (struct span){llround(fmax(0, low) * (double)NANOSECOND),
                          llround(high * (double)NANOSECOND)};
    return true;
}

static int take_speed(json_t *result, struct measured *measured, struct error *error)
{
    double speed = 0;
    if (json_unpack(result, "{s:{s:F}}", "params", "speed_bps", &speed) != 0 ||
        speed < (double)MEGABIT || speed > 1600 * (double)GIGABIT)
        return error_set(error, -EINVAL,
                         "does not say at what speed it was measured. Run it again");
    if (measured->speed_bps == UNSET)
        measured->speed_bps = (int64_t)speed;
    if ((int64_t)speed == measured->speed_bps)
        return 0;
    return error_set(error, -EINVAL,
                     "was measured at %s, and this link is %s. Measure the peer at %s",
                     speed_text((int64_t)speed).text, speed_text(measured->speed_bps).text,
                     speed_text(measured->speed_bps).text);
}

static int take_response(json_t *result, struct measured *measured, struct error *error)
{
    struct span bound;
    if (!find_time(result, "response_bound_ns", &bound))
        return error_set(error, -EINVAL,
                         "has no bound on the slowest response: that test was cut short, or the "
                         "peer ignored a pause. Measure the peer again");
    struct span *slowest = &measured->slowest_response;
    *slowest = (struct span){max_i64(slowest->low, bound.low), max_i64(slowest->high, bound.high)};
    measured->has_response = true;
    return take_speed(result, measured, error);
}

static int take_buffer(json_t *result, struct measured *measured, struct error *error)
{
    double cell = 0;
    struct span delay;
    json_unpack(result, "{s:{s:{s:F}}}", "metrics", "cell_bytes", "high", &cell);
    if (cell >= 1 && cell <= MAX_FRAME_BYTES)
        measured->cell_bytes = max_i64(measured->cell_bytes, (int64_t)cell);
    if (!find_time(result, "local_delay_ns", &delay))
        return 0;
    measured->local_delay = max_i64(measured->local_delay, delay.high);
    return take_speed(result, measured, error);
}

static int take_document(const json_t *document, bool response_only, struct measured *measured,
                         struct error *error)
{
    const json_t *results = json_object_get(document, "results");
    const json_t *kind = json_object_get(json_object_get(document, "bench"), "kind");
    if (json_integer_value(json_object_get(document, "schema")) != RESULT_SCHEMA)
        return error_set(error, -EINVAL, "is not a pfcbench result. Give the result.json of a run");
    if (is_text(kind, "formula"))
        return error_set(error, -EINVAL,
                         "was calculated, and not measured. Give the result.json of a run");
    measured->modelled = is_text(kind, "model");
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const json_t *name = json_object_get(result, "name");
        if (is_text(name, pause_response_procedure.name))
            status = take_response(result, measured, error);
        else if (!response_only && is_text(name, headroom_procedure.name))
            status = take_buffer(result, measured, error);
    }
    if (status != 0 || measured->has_response || measured->cell_bytes > 0 ||
        measured->local_delay != UNSET)
        return status;
    return error_set(error, -EINVAL, "has no pause-response result. Run that test on the peer");
}

int peer_file_load(const char *path, int64_t speed_bps, bool response_only,
                   struct measured *measured, struct error *error)
{
    char *text = NULL;
    json_error_t fault;
    *measured = (struct measured){.speed_bps = speed_bps, .local_delay = UNSET};
    int status = text_file_read(path, LARGEST_RESULT_MIB, "a result", &text, error);
    json_t *document = status == 0 ? json_loads(text, 0, &fault) : NULL;
    free(text);
    if (status != 0)
        return error_set(error, status, "%s. Give the result.json of a run", error->text);
    if (!document)
        return error_set(error, -EINVAL, "%s:%d: %s. Give the result.json of a run", path,
                         fault.line, fault.text);
    status = take_document(document, response_only, measured, error);
    json_decref(document);
    return status == 0 ? 0 : error_set(error, status, "%s %s", path, error->text);
}

int peer_file_read(struct peer_response *peer, int64_t speed_bps, struct error *error)
{
    struct stat file;
    if (stat(peer->file, &file) != 0 || S_ISDIR(file.st_mode))
        return error_set(error, -ENOENT,
                         "there is no file \"%s\". Give a time, \"standard\", \"measured\" or the "
                         "result.json of a run",
                         peer->file);
    struct measured measured;
    const int status = peer_file_load(peer->file, speed_bps, true, &measured, error);
    peer->slowest = measured.slowest_response;
    peer->file_is_modelled = measured.modelled;
    return status;
}
