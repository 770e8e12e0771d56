#include "app/patch/need.h"

#include <errno.h>
#include <string.h>

#include "app/profile/writer.h"
#include "pfc_engine/formula/allowance.h"

/* The count of the interfaces if the port is none of them. */
static size_t place_of(const struct design *design, const char *port)
{
    size_t place = 0;
    while (place < design->interfaces.count && strcmp(design->interfaces.names[place], port) != 0)
        place++;
    return place;
}

/* A profile that names no interface stands for the ports with its speed and cable. */
static bool stands_for(const struct design *design, const struct group_reading *reading)
{
    const struct headroom_link *link = &design->sizing.link;
    if (design->interfaces.count > 0)
        return place_of(design, reading->groups.port) < design->interfaces.count;
    return reading->link.speed_bps == link->speed_bps &&
           (!design->has_own_cable || reading->link.cable_mm == link->cable_mm);
}

/* The profile's link, made no kinder than the file's. The patch outlives the run, so a delay that
 * was only measured and the cells of a stock model earn no credit. */
static struct sizing sizing_of(const struct design *design, const struct group_reading *reading)
{
    const struct profile *profile = design->profile;
    struct sizing sizing = design->sizing;
    struct headroom_link *link = &sizing.link;
    const int64_t largest_frame = reading->link.mtu + TAGGED_OVERHEAD_BYTES;
    link->cable_mm = max_i64(link->cable_mm, reading->link.cable_mm);
    link->max_frame_bytes = max_i64(link->max_frame_bytes, largest_frame);
    if (!profile_gives(profile, "deployment.lossless_frame"))
        link->lossless_frame_bytes = max_i64(link->lossless_frame_bytes, largest_frame);
    if (!profile_gives(profile, "deployment.local_delay"))
        link->local_delay = max_i64(link->local_delay, ALLOWANCE_LOCAL_DELAY);
    if (profile->setup.declared.cell_bytes == 0 &&
        (design->measured.modelled || design->measured.cell_bytes == 0))
        sizing.storage.cell_bytes = reading->chip ? reading->chip->cell_bytes : 0;
    return sizing;
}

static void lower_share(struct sizing *sizing, int64_t small_ppm)
{
    sizing->storage.large_ppm = max_i64(sizing->storage.large_ppm, WHOLE_PPM - small_ppm);
}

/* What the run would ask for with fewer small frames: as much less as its own formula does. */
static int64_t asked_with_share(const struct measured *run, struct sizing sizing, int64_t small_ppm)
{
    sizing.link.last_frame_in_cells = true;
    if (run->local_delay != UNSET)
        sizing.link.local_delay = run->local_delay;
    const int64_t before = sizing_need(&sizing).bytes;
    lower_share(&sizing, small_ppm);
    return run->asked_bytes - (before - sizing_need(&sizing).bytes);
}

struct group_need group_need(const struct designs *designs, const struct group_reading *reading,
                             int64_t small_ppm)
{
    const struct design *design = designs->items;
    while (design < designs->items + designs->count && !stands_for(design, reading))
        design++;
    if (design == designs->items + designs->count || reading->xoff_bytes == UNSET ||
        reading->priorities == 0)
        return (struct group_need){0};
    struct sizing sizing = sizing_of(design, reading);
    const int64_t asked = asked_with_share(&design->measured, sizing, small_ppm);
    lower_share(&sizing, small_ppm);
    const int64_t bytes = max_i64(asked, sizing_need(&sizing).bytes);
    const int64_t enough = design_proven_bytes(design, &sizing);
    /* A pass says nothing of a file that has less than the switch had. */
    const int64_t tested =
        declared_headroom(&design->profile->setup.declared, __builtin_ctz(reading->priorities));
    const bool is_proven = enough != UNSET && reading->usable_bytes >= max_i64(enough, tested);
    const int64_t share = is_proven ? enough : bytes;
    const bool may_pause = design->ports_at_once == UNSET ||
                           (int64_t)place_of(design, reading->groups.port) < design->ports_at_once;
    return (struct group_need){design, bytes, !is_proven && reading->usable_bytes < bytes,
                               may_pause ? share : 0};
}

/* NULL if the file has no lossless group on that port. */
static const struct group_reading *reading_of(const struct readings *readings, const char *port)
{
    for (size_t i = 0; i < readings->group_count; i++)
        if (strcmp(readings->groups[i].groups.port, port) == 0)
            return &readings->groups[i];
    return NULL;
}

static int check_design(const struct design *design, const struct audit *audit, struct error *error)
{
    const int64_t speed = design->sizing.link.speed_bps;
    for (size_t i = 0; i < design->interfaces.count; i++) {
        const char *port = design->interfaces.names[i];
        const struct group_reading *reading = reading_of(&audit->readings, port);
        if (!reading)
            return error_set(error, -EINVAL, "has no lossless group on %s", port);
        /* A port that negotiates is read at its configured speed unless it advertises others. */
        if (reading->link.speed_bps != UNSET && reading->link.speed_bps != speed &&
            !(reading->link.may_be_faster && reading->link.speed_bps < speed))
            return error_set(error, -EINVAL, "has %s at %s, and the profile has it at %s", port,
                             speed_text(reading->link.speed_bps).text, speed_text(speed).text);
    }
    for (size_t i = 0; i < audit->readings.group_count; i++)
        if (stands_for(design, &audit->readings.groups[i]))
            return 0;
    return error_set(error, -EINVAL,
                     "has no lossless port with the profile's speed and cable, and "
                     "device.interfaces names none");
}

int needs_check_ports(const struct designs *designs, const struct audit *audit, struct error *error)
{
    for (size_t i = 0; i < designs->count; i++)
        if (check_design(&designs->items[i], audit, error) != 0)
            return error_set(error, -EINVAL,
                             "%s: %s. Give this switch's own file, or write the profile from it "
                             "with `pfcbench import`",
                             audit->path, error->text);
    return 0;
}
