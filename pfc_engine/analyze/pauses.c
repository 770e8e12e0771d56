#include "pfc_engine/analyze/pauses.h"

#include <stdlib.h>

#include "traffic/base/memory.h"

/* One pauser's part of one window. */
struct pauser_window {
    struct pauses *pauses;
    const struct window *window;
    size_t pause_count; /* holds that begin with later pauses are left for the next window */
    size_t number;
    struct pauser *pauser;
};

static picos pause_end(const struct pauses *pauses, const struct window_pause *pause)
{
    const int64_t speed = pauses->pausers[pause->pauser].speed_bps;
    const bool at_end = pauses->settings->timestamps_end || speed == 0;
    return pause->timestamp + (at_end ? 0 : wire_time(MIN_FRAME_BYTES, speed));
}

static picos resolution_of(const struct pauser_window *part, const struct sender *sender)
{
    const struct capture_point *points = part->pauses->points;
    return max_i64(capture_point_resolution(&points[sender->point]),
                   capture_point_resolution(&points[part->pauser->point]));
}

/* A bit for each sender that the pauses may be for. Addresses settle it if the pauser has a known
 * side; a switch port's own address has none, and then only who stops can tell. */
static unsigned candidates(const struct pauser_window *part, bool *facing)
{
    const struct senders *senders = &part->pauses->senders;
    const int side = sides_of_address(&part->pauses->sides, &part->pauser->address);
    unsigned opposite = 0;
    unsigned others = 0;
    const struct capture_point *own = &part->pauses->points[part->pauser->point];
    unsigned same_link = 0;
    unsigned other_way = 0;
    for (size_t i = 0; i < senders->count; i++) {
        const struct sender *sender = &senders->items[i];
        opposite |= (unsigned)(side != NO_SIDE && sender->side == (side ^ 1)) << i;
        others |= (unsigned)(sender->side != side) << i;
        const struct capture_point *point = &part->pauses->points[sender->point];
        const bool on_link = point->file == own->file && point->link == own->link;
        same_link |= (unsigned)on_link << i;
        other_way |= (unsigned)(on_link && point != own) << i;
    }
    if (opposite & same_link)
        opposite &= same_link;
    if (others & other_way)
        others &= other_way;
    *facing = opposite != 0 && (opposite & (opposite - 1)) == 0;
    return opposite ? opposite : others;
}

/* All of a sender's frames, with their timestamps as they came. */
static const struct frame_records *raw_records(const struct pauser_window *part, size_t sender)
{
    struct pauses *pauses = part->pauses;
    struct marking marking;
    sender_marking(&pauses->senders.items[sender], WHOLE_LINK, pauses->settings, &marking);
    sender_records(&pauses->senders, sender, part->window, &marking, 0, &pauses->records);
    return &pauses->records;
}

static void infer_speed(const struct pauser_window *part)
{
    const struct senders *senders = &part->pauses->senders;
    struct pauser *pauser = part->pauser;
    bool facing = false;
    const unsigned which = candidates(part, &facing);
    for (size_t i = 0; i < senders->count; i++) {
        if (!(which >> i & 1))
            continue;
        const struct capture_point *point = &part->pauses->points[senders->items[i].point];
        const int64_t speed =
            spacing_speed(raw_records(part, i), part->pauses->settings->timestamps_end,
                          capture_point_resolution(point));
        pauser->speed_bps = max_i64(pauser->speed_bps, speed);
    }
    if (pauser->speed_bps > 0)
        pauser->speed_source = SPEED_INFERRED;
}

static struct responses *responses_for(const struct pauser_window *part, size_t sender_number,
                                       int pause_class)
{
    struct pauses *pauses = part->pauses;
    const struct sender *sender = &pauses->senders.items[sender_number];
    for (size_t i = 0; i < pauses->paused_count; i++) {
        struct paused_sender *paused = pauses->paused[i];
        if (paused->pauser == part->number && paused->responses.pause_class == pause_class &&
            paused->point == sender->point &&
            sides_of_path(&pauses->sides, paused->path) == sender->side)
            return &paused->responses;
    }
    pauses->unfollowed_senders |= pauses->paused_count == MOST_PAUSED_SENDERS;
    if (pauses->paused_count == MOST_PAUSED_SENDERS)
        return NULL;
    struct paused_sender *paused = pauses->paused[pauses->paused_count++] =
        memory_zeroed(1, sizeof(*paused));
    struct responses *responses = &paused->responses;
    paused->pauser = part->number;
    paused->point = sender->point;
    paused->path = sender->path;
    responses_init(responses, pauses->settings->path);
    responses->sender = pauses->sides.paths[sender->path].source;
    responses->pauser = part->pauser->address;
    responses->pause_class = pause_class;
    responses->two_clocks =
        pauses->points[sender->point].file != pauses->points[part->pauser->point].file;
    responses->wrong_timestamp =
        spacing_belies_timestamp(raw_records(part, sender_number), pauses->settings->timestamps_end,
                                 part->pauser->speed_bps, resolution_of(part, sender));
    return responses;
}

static void judge_hold(struct responses *responses, struct capture_hold hold, picos next_begin)
{
    hold.next_begin = next_begin;
    hold.outlasts_window = hold.release > responses->scan.window_end;
    hold.release = max_i64(hold.begin, min_i64(hold.release, responses->scan.window_end));
    const struct pause_event event = pause_class_scan_event(&responses->scan, &hold);
    responses_add(responses, &event, &hold);
}

/* A hold is judged when the next begins. One that the last window left running is only followed. */
static void judge_holds(const struct pauser_window *part, struct responses *responses)
{
    const struct class_activity *before = &part->pauser->timed.classes[responses->pause_class];
    struct capture_hold hold = {.release = before->open ? before->until : -NEVER};
    bool ours = false;
    for (size_t i = 0; i < part->window->pause_count && (ours || i < part->pause_count); i++) {
        const struct window_pause *pause = &part->window->pauses[i];
        const int quanta = pause_quanta_of(&pause->pause, responses->pause_class);
        if (pause->pauser != part->number || quanta < 0)
            continue;
        const picos now = pause_end(part->pauses, pause);
        const picos until = now + quanta_time(quanta, part->pauser->speed_bps);
        /* An XOFF at the very end of a hold may have come after it. */
        if (now < hold.release - (quanta > 0 ? responses->scan.resolution + MOST_WANDER : 0)) {
            hold.release = until;
            hold.quanta = 0;
        } else if (quanta > 0) {
            if (ours)
                judge_hold(responses, hold, now);
            ours = i < part->pause_count;
            hold = (struct capture_hold){now, until, .quanta = (uint16_t)quanta};
        }
    }
    if (ours)
        judge_hold(responses, hold, NEVER);
}

static void judge_pause_class(const struct pauser_window *part, size_t sender_number,
                              int pause_class, bool facing)
{
    struct pauses *pauses = part->pauses;
    const struct capture_settings *settings = pauses->settings;
    const struct sender *sender = &pauses->senders.items[sender_number];
    const int64_t speed = part->pauser->speed_bps;
    struct marking marking;
    if (!sender_marking(sender, pause_class, settings, &marking))
        return;
    struct responses *responses = responses_for(part, sender_number, pause_class);
    /* A pause class that has once had frames of its own is not given others while it is idle. */
    if (!responses || (responses->scan.records && marking.rule > responses->rule))
        return;
    responses->rule = marking.rule;
    responses->marking_is_sure &= marking.sure;
    responses->faces_pauser = facing;
    sender_records(&pauses->senders, sender_number, part->window, &marking,
                   settings->timestamps_end ? speed : 0, &pauses->records);
    struct pause_class_scan *scan = &responses->scan;
    scan->records = &pauses->records;
    scan->watch = &pauses->watch;
    scan->speed_bps = speed;
    scan->resolution = resolution_of(part, sender);
    scan->frame_error = settings->frame_error;
    scan->pause_error = settings->pause_error;
    scan->disorder = max_i64(pauses->points[sender->point].disorder,
                             pauses->points[part->pauser->point].disorder);
    scan->window_end = part->window->timestamps.high;
    scan->wander = max_i64(scan->wander, 2 * pauses->sides.paths[sender->path].order.disorder);
    pause_class_scan_begin(scan);
    judge_holds(part, responses);
}

static void judge_pauser(const struct pauser_window *part, unsigned classes)
{
    struct pauses *pauses = part->pauses;
    const struct pauser *pauser = part->pauser;
    if (pauser->speed_bps == 0)
        infer_speed(part);
    if (pauser->speed_bps == 0)
        return;
    if (senders_join(&pauses->senders, part->window, &pauses->sides, pauses->settings,
                     pauser->speed_bps, capture_point_resolution(&pauses->points[pauser->point])))
        senders_find(&pauses->senders, part->window, &pauses->sides);
    bool facing = false;
    const unsigned which = candidates(part, &facing);
    for (size_t sender = 0; sender < pauses->senders.count; sender++)
        for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
            if ((which >> sender & 1) && (classes >> pause_class & 1))
                judge_pause_class(part, sender, pause_class, facing);
}

static void add_activity(struct pauses *pauses, const struct window_pause *pause)
{
    struct pauser *pauser = &pauses->pausers[pause->pauser];
    if (pauser->timed.frames == 0)
        activity_reset(&pauser->timed, pauser->speed_bps);
    activity_add(&pauser->timed, &pause->pause, pause_end(pauses, pause));
    activity_add(&pauser->untimed, &pause->pause, pause->timestamp);
}

static void end_stretch(struct pauses *pauses, struct span timestamps)
{
    pauses->breaks++;
    if (timestamps.low <= timestamps.high)
        pauses->watched = min_i64(NEVER, pauses->watched + span_width(timestamps));
    for (size_t i = 0; i < pauses->pauser_table.count; i++) {
        activity_close(&pauses->pausers[i].timed, timestamps.high);
        activity_close(&pauses->pausers[i].untimed, timestamps.high);
    }
    for (size_t i = 0; i < pauses->paused_count; i++)
        pauses->paused[i]->responses.scan.has_past = pauses->paused[i]->responses.scan.resumed =
            false;
}

static void judge_window(void *context, const struct window *window, size_t pause_count, bool ends)
{
    struct pauses *pauses = context;
    unsigned classes[MOST_PAUSERS] = {0};
    for (size_t i = 0; i < pause_count; i++)
        for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
            if (pause_quanta_of(&window->pauses[i].pause, pause_class) > 0)
                classes[window->pauses[i].pauser] |= 1U << pause_class;
    if (pause_count > 0)
        senders_find(&pauses->senders, window, &pauses->sides);
    for (size_t i = 0; i < pauses->pauser_table.count; i++)
        if (classes[i] != 0)
            judge_pauser(
                &(struct pauser_window){pauses, window, pause_count, i, &pauses->pausers[i]},
                classes[i]);
    for (size_t i = 0; i < pause_count; i++)
        add_activity(pauses, &window->pauses[i]);
    if (ends)
        end_stretch(pauses, window->timestamps);
}

void pauses_init(struct pauses *pauses, const struct capture_settings *settings,
                 const struct capture_point *points)
{
    /* Taking the buffers' pages now makes the memory used the same for any length of capture. */
    explicit_bzero(&pauses->window, sizeof(pauses->window));
    explicit_bzero(&pauses->records, sizeof(pauses->records));
    pauses->settings = settings;
    pauses->points = points;
    key_table_init(&pauses->pauser_table, MOST_PAUSERS);
    sides_init(&pauses->sides);
    window_init(&pauses->window, judge_window, pauses);
}

void pauses_release(struct pauses *pauses)
{
    key_table_release(&pauses->pauser_table);
    sides_release(&pauses->sides);
    for (size_t i = 0; i < pauses->paused_count; i++)
        free(pauses->paused[i]);
}

void pauses_add_frame(struct pauses *pauses, const struct decoded_frame *decoded,
                      struct numbering numbering)
{
    const struct ethernet_header *header = &decoded->frame.header;
    const int path = sides_path(&pauses->sides, decoded);
    const int dscp = ethernet_dscp(&decoded->frame);
    window_note_timestamp(&pauses->window, decoded->timestamp);
    pauses->unfollowed_frames += path == TABLE_FULL;
    if (path == TABLE_FULL)
        return;
    struct window_frame frame = {
        .timestamp = decoded->timestamp,
        .bytes = (uint16_t)min_i64(decoded->frame_bytes, UINT16_MAX),
        .path = (uint16_t)path,
        .tag = header->tagged ? header->priority : UNTAGGED,
        .dscp = (uint8_t)(dscp < 0 ? NO_DSCP : dscp),
        .numbering = numbering,
    };
    if (dscp < 0 &&
        (mac_is_link_local(&header->destination) || header->ethertype == ETHERTYPE_MAC_CONTROL ||
         header->ethertype == ETHERTYPE_LLDP))
        frame.tag = LINK_CONTROL;
    window_add_frame(&pauses->window, &pauses->sides.paths[path].order, frame);
}

void pauses_add_pause(struct pauses *pauses, const struct decoded_frame *decoded,
                      const struct pause *pause)
{
    const struct mac *source = &decoded->frame.header.source;
    const size_t known = pauses->pauser_table.count;
    const int number = key_table_number(&pauses->pauser_table,
                                        &(struct table_key){{key_word(source), decoded->point}});
    window_note_timestamp(&pauses->window, decoded->timestamp);
    pauses->unfollowed_pauses += number == TABLE_FULL;
    if (number == TABLE_FULL)
        return;
    if (number == (int)known) {
        struct pauser *pauser = &pauses->pausers[number];
        *pauser = (struct pauser){*source, decoded->point, SPEED_GIVEN,
                                  .speed_bps = pauses->settings->speed_bps, .order.latest = -NEVER};
        if (pauser->speed_bps == 0) {
            pauser->speed_bps = pauses->points[decoded->point].speed_bps;
            pauser->speed_source = pauser->speed_bps > 0 ? SPEED_DECLARED : SPEED_UNKNOWN;
        }
    }
    window_add_pause(&pauses->window, &pauses->pausers[number].order,
                     (struct window_pause){decoded->timestamp, 0, (uint8_t)number, *pause});
}
