#include "app/profile/peer_file.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "app/store/stored_result.h"
#include "pfc_engine/procedure/registry.h"

#define LONGEST_DELAY_NS 1e10
#define MOST_ASKED_BYTES 1e14

/* A bound that is not a number fails each comparison. */
static bool find_time(const struct result *result, const char *metric, struct span *time)
{
    const struct estimate *ns = result_find_metric(result, metric);
    if (!ns || !(ns->low <= ns->high && ns->high >= 0 && ns->high <= LONGEST_DELAY_NS))
        return false;
    *time = (struct span){llround(fmax(0, ns->low) * (double)NANOSECOND),
                          llround(ns->high * (double)NANOSECOND)};
    return true;
}

static int take_speed(const struct result *result, struct measured *measured, struct error *error)
{
    const double *speed = result_find_parameter(result, "speed_bps");
    if (!speed || *speed < (double)MEGABIT || *speed > 1600 * (double)GIGABIT)
        return error_set(error, -EINVAL,
                         "does not say at what speed it was measured. Run it again");
    if (measured->speed_bps == UNSET)
        measured->speed_bps = (int64_t)*speed;
    if ((int64_t)*speed == measured->speed_bps)
        return 0;
    return error_set(error, -EINVAL,
                     "was measured at %s, and this link is %s. Measure the peer at %s",
                     speed_text((int64_t)*speed).text, speed_text(measured->speed_bps).text,
                     speed_text(measured->speed_bps).text);
}

static int take_response(const struct result *result, struct measured *measured,
                         struct error *error)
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

static bool take_asked(const struct result *result, struct measured *measured)
{
    const struct estimate *asked = result_find_metric(result, "required_buffer_bytes");
    const double *cable_m = result_find_parameter(result, "cable_m");
    if (!asked || !(asked->high > (double)measured->asked_bytes && asked->high <= MOST_ASKED_BYTES))
        return false;
    measured->asked_bytes = (int64_t)asked->high;
    measured->asked_cable_mm = cable_m ? llround(fmin(fmax(0, *cable_m), 1e9) * 1000) : 0;
    for (size_t i = 0; i < result->term_count; i++)
        for (size_t term = 0; term < HEADROOM_TERMS; term++)
            if (strcmp(result->terms[i].name, headroom_term_names[term].name) == 0)
                measured->asked_terms[term] = result->terms[i].bytes;
    return true;
}

static int take_buffer(const struct result *result, struct measured *measured, struct error *error)
{
    const struct estimate *cell = result_find_metric(result, "cell_bytes");
    struct span delay;
    if (cell && cell->high >= 1 && cell->high <= MAX_FRAME_BYTES)
        measured->cell_bytes = max_i64(measured->cell_bytes, (int64_t)cell->high);
    const bool asks = take_asked(result, measured);
    measured->is_short |=
        result->verdict != VERDICT_PASS && result_find_metric(result, "required_buffer_bytes");
    if (!find_time(result, "local_delay_ns", &delay))
        return asks ? take_speed(result, measured, error) : 0;
    measured->local_delay = max_i64(measured->local_delay, delay.high);
    return take_speed(result, measured, error);
}

static int take_result(const struct result *result, bool response_only, struct measured *measured,
                       struct error *error)
{
    const struct procedure *procedure = procedure_named(result->name);
    if (procedure && procedure->measures_response)
        return take_response(result, measured, error);
    if (!response_only && procedure &&
        (procedure->measures_headroom || result_find_metric(result, "required_buffer_bytes")))
        return take_buffer(result, measured, error);
    return 0;
}

/* `link` is NULL for the results of any. */
static int take_document(const struct document *document, const char *link, bool response_only,
                         struct measured *measured, struct error *error)
{
    if (document->kind == TESTBED_FORMULA)
        return error_set(error, -EINVAL,
                         "was calculated, and not measured. Give the result.json of a run");
    measured->modelled = document->kind == TESTBED_MODEL || document->of_model;
    int status = 0;
    for (size_t i = 0; status == 0 && i < document->results.count; i++)
        if (!link || strcmp(document->results.items[i]->link, link) == 0)
            status = take_result(document->results.items[i], response_only, measured, error);
    if (status != 0 || link || measured->has_response || measured->cell_bytes > 0 ||
        measured->local_delay != UNSET)
        return status;
    return error_set(error, -EINVAL, "has no pause-response result. Run that test on the peer");
}

static int load(const char *path, const char *link, int64_t speed_bps, bool response_only,
                struct measured *measured, struct error *error)
{
    struct stored_document stored;
    *measured = (struct measured){.speed_bps = speed_bps, .local_delay = UNSET};
    int status = stored_read(path, &stored, error);
    if (status != 0)
        error_set(error, status, "%s. Give the result.json of a run", error->text);
    else if (take_document(&stored.document, link, response_only, measured, error) != 0)
        status = error_set(error, -EINVAL, "%s %s", path, error->text);
    stored_release(&stored);
    return status;
}

int peer_file_load(const char *path, int64_t speed_bps, bool response_only,
                   struct measured *measured, struct error *error)
{
    return load(path, NULL, speed_bps, response_only, measured, error);
}

int peer_file_load_link(const char *path, const struct profile_link *link,
                        struct measured *measured, struct error *error)
{
    return load(path, link->name, link->speed_bps, false, measured, error);
}

struct measured measured_on_link(const struct results *results, const struct profile_link *link)
{
    struct measured measured = {.speed_bps = link->speed_bps, .local_delay = UNSET};
    struct error ignored;
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->items[i]->link, link->name) == 0)
            take_result(results->items[i], false, &measured, &ignored);
    return measured;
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
