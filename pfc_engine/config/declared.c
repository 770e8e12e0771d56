#include "pfc_engine/config/declared.h"

#include "pfc_engine/config/setup.h"
#include "pfc_engine/formula/buffer.h"
#include "pfc_engine/formula/warning.h"

/* Devices differ over whether the frame that crosses a threshold counts, at each end of a span. */
enum {
    SLACK_FRAMES = 2
};

struct level {
    const char *label;
    const char *measured; /* these two are metrics */
    const char *configured;
    const char *fact;
    int64_t bytes;
};

int64_t declared_headroom(const struct declared *declared, int priority)
{
    return declared->headroom_bytes == UNSET
               ? UNSET
               : declared->headroom_bytes + declared->extra_headroom_bytes[priority];
}

static struct unit_text range_text(const struct estimate *frames, int64_t scale)
{
    struct unit_text out = {""};
    text_append(out.text, sizeof(out.text), "%.0f", frames->low * (double)scale);
    if (frames->high > frames->low)
        text_append(out.text, sizeof(out.text), " to %.0f", frames->high * (double)scale);
    return out;
}

/* Without a cell size the frames' own bytes are only the least that they can take. */
static void compare(const struct level *level, int64_t frame_bytes, int64_t room_bytes,
                    struct result *result)
{
    if (level->bytes == UNSET)
        return;
    const struct estimate *frames = result_find_metric(result, level->measured);
    result_count(result, level->configured, level->bytes);
    if (!frames) {
        result_fact(result, level->fact, "%ld B; not measured", (long)level->bytes);
        return;
    }
    const int64_t room = room_bytes > 0 ? room_bytes : frame_bytes;
    const double expected = (double)level->bytes / (double)room;
    const bool more = frames->low > expected + SLACK_FRAMES;
    const bool less = frames->high < expected - SLACK_FRAMES;
    const char *finding = more || less ? "differs" : "agrees";
    if (room_bytes == 0 && !more)
        finding = "cell size unknown";
    result_fact(result, level->fact, "%ld B; measured %s%s B (%s x %ld B): %s", (long)level->bytes,
                room_bytes > 0 ? "" : "at least ", range_text(frames, room).text,
                range_text(frames, 1).text, (long)room, finding);
    if (more || (less && room_bytes > 0))
        warning_add(result,
                    "%s is declared as %ld B, but %s B were measured. Check that the device has "
                    "taken its configuration, and that the profile is up to date.",
                    level->label, (long)level->bytes, range_text(frames, room).text);
}

void declared_compare(const struct setup *setup, int64_t frame_bytes, int64_t room_bytes,
                      struct result *result)
{
    const struct declared *declared = &setup->declared;
    const struct level levels[] = {
        {"XOFF", "xoff_frames", "configured_xoff_bytes", "configured_xoff", declared->xoff_bytes},
        {"XON", "xon_frames", "configured_xon_bytes", "configured_xon", declared->xon_bytes},
        {"the headroom", "headroom_frames", "configured_headroom_bytes", "configured_headroom",
         declared_headroom(declared, (int)setup->traffic.priority)},
    };
    if (room_bytes == 0 && declared->cell_bytes > 0)
        room_bytes = buffer_waste_at(declared->cell_bytes, frame_bytes).room_bytes;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        compare(&levels[i], frame_bytes, room_bytes, result);

    const struct estimate *xoff = result_find_metric(result, "xoff_frames");
    const struct estimate *capacity = result_find_metric(result, "capacity_bytes");
    if (xoff && room_bytes > 0)
        warning_check_ecn(result, declared->ecn_kmin_bytes, (int64_t)xoff->high * room_bytes);
    if (capacity)
        warning_check_watchdog(result, setup->watchdog, (int64_t)capacity->high,
                               setup->ports[setup->receiver].speed_bps);
}
