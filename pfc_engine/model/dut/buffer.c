#include "pfc_engine/model/dut/buffer.h"

#include "traffic/base/rate.h"
#include "traffic/frame/pause.h"

enum {
    /* How long a back-to-back burst the faulty switch can take above XOFF. */
    FAULTY_BURST_FRAMES = 10,
    STARVED_ONE_IN = 16,
    SHORT_HEADROOM_ONE_IN = 4,
    /* Under tail drop with flow control, a sender is paused once it has this part of the buffer. */
    XOFF_ONE_IN = 4,
    XON_ONE_IN = 8
};

static int64_t in_cells(int64_t frame_bytes, int64_t cell_bytes)
{
    return divide_up(frame_bytes, cell_bytes) * cell_bytes;
}

static struct priority_group *group_of(struct port_buffer *in, int priority)
{
    const struct model_wiring *wiring = &in->sim->wiring;
    return &in->groups[wiring->link_pause ? wiring->lossless_priority : priority];
}

static int64_t as_configured(const struct port_buffer *in, int64_t bytes)
{
    const struct sim *sim = in->sim;
    return sim_has_fault(sim, FAULT_STARVES_A_PORT) && in->index == sim->wiring.sender
               ? divide_up(bytes, STARVED_ONE_IN)
               : bytes;
}

/* Fixed, or alpha times what is free of the shared buffer. A group that fills takes from what is
 * free, so a dynamic threshold has to move further to be reached that much later. */
static int64_t xoff_threshold(const struct port_buffer *in, const struct priority_group *group)
{
    const struct buffer_config *buffer = &in->sim->config.buffer;
    const int64_t shift = group->threshold_shift_bytes;
    if (buffer->shared_bytes == 0)
        return as_configured(in, in->sim->config.xoff_bytes + shift);
    const int64_t free_bytes = max_i64(0, buffer->shared_bytes - in->buffer->shared_bytes);
    return as_configured(in, (free_bytes + shift) * buffer->alpha_ppm / WHOLE_PPM + shift);
}

static int64_t xon_threshold(const struct port_buffer *in, const struct priority_group *group)
{
    const int64_t hysteresis = in->sim->config.xoff_bytes - in->sim->config.xon_bytes;
    return max_i64(0, xoff_threshold(in, group) - as_configured(in, hysteresis));
}

static int64_t headroom_of(const struct port_buffer *in, const struct priority_group *group)
{
    const struct sim *sim = in->sim;
    if (sim_has_fault(sim, FAULT_PRIORITIES_SHARE_HEADROOM) && in->first_congested &&
        in->first_congested != group)
        return 0;
    const bool is_short = sim_has_fault(sim, FAULT_SHORT_SECOND_PRIORITY) &&
                          group != &in->groups[sim->wiring.lossless_priority];
    const int64_t bytes =
        sim->config.headroom_bytes + sim->config.extra_headroom_bytes[group - in->groups];
    return max_i64(0, bytes / (is_short ? SHORT_HEADROOM_ONE_IN : 1) + group->drop_shift_bytes);
}

static int64_t draw_shift(struct sim *sim, int64_t most_cells)
{
    if (most_cells == 0)
        return 0;
    return (random_below(&sim->jitter_random, 2 * most_cells + 1) - most_cells) *
           sim->config.cell_bytes;
}

static void begin_fill(struct sim *sim, struct priority_group *group)
{
    group->threshold_shift_bytes = draw_shift(sim, sim->config.threshold_jitter_cells);
    group->drop_shift_bytes = draw_shift(sim, sim->config.drop_jitter_cells);
}

static bool headroom_pool_has_room(const struct port_buffer *in, int64_t bytes)
{
    const struct sim *sim = in->sim;
    const int64_t pool = sim_has_fault(sim, FAULT_SMALL_HEADROOM_POOL)
                             ? sim->config.headroom_bytes / 2
                             : sim->config.buffer.headroom_pool_bytes;
    return pool == 0 || in->buffer->headroom_bytes + bytes <= pool;
}

static void set_congested(struct port_buffer *in, struct priority_group *group, bool congested)
{
    const int priority = (int)(group - in->groups);
    group->congested = congested;
    if (!in->first_congested || in->first_congested == group)
        in->first_congested = congested ? group : NULL;
    pause_tx_hold(in->pause_tx, priority, congested);
    if (sim_has_fault(in->sim, FAULT_PAUSES_ALL_PORTS))
        for (size_t i = 0; i < in->buffer->front_port_count; i++)
            pause_tx_hold(in->buffer->front_ports[i], priority, congested);
}

static bool burst_is_too_long(struct port_buffer *in, bool congested, int64_t frame_bytes)
{
    const picos now = in->sim->now;
    const picos slot = slot_time(frame_bytes, in->pause_tx->speed_bps);
    const bool back_to_back = now - in->last_arrival <= slot + slot / 8;
    in->last_arrival = now;
    in->back_to_back_frames = congested && back_to_back ? in->back_to_back_frames + 1 : 0;
    return in->back_to_back_frames > FAULTY_BURST_FRAMES;
}

/* Only lossless priorities draw on the headroom pool. */
static void add_usage(struct port_buffer *in, int priority, int64_t shared, int64_t headroom)
{
    struct priority_group *group = group_of(in, priority);
    group->shared_bytes += shared;
    group->headroom_bytes += headroom;
    in->buffer->shared_bytes += shared;
    if (sim_is_lossless(in->sim, priority))
        in->buffer->headroom_bytes += headroom;
}

static bool lossless_admit(struct port_buffer *in, struct port_buffer *out, int priority,
                           int64_t frame_bytes)
{
    (void)out;
    const struct sim *sim = in->sim;
    struct priority_group *group = group_of(in, priority);
    const bool lossless = sim_is_lossless(sim, priority);
    if (lossless && sim_has_fault(sim, FAULT_DROPS_AT_LINE_RATE) &&
        burst_is_too_long(in, group->congested, frame_bytes))
        return false;
    const int64_t descriptors = sim->config.buffer.descriptors;
    if (lossless && descriptors > 0 && in->buffer->frames >= descriptors)
        return false;
    if (group->shared_bytes + group->headroom_bytes == 0)
        begin_fill(in->sim, group);
    const int64_t size = in_cells(frame_bytes, in->sim->config.cell_bytes);
    const int64_t room = max_i64(0, xoff_threshold(in, group) - group->shared_bytes);
    const int64_t above = max_i64(0, size - room);
    const bool fits = group->headroom_bytes + above <= headroom_of(in, group) &&
                      (!lossless || headroom_pool_has_room(in, above));
    /* A frame that crosses the threshold asks for a pause even if it doesn't fit. */
    if (size >= room && !group->congested &&
        (lossless || sim_has_fault(sim, FAULT_LOSSY_SENDS_PAUSES)))
        set_congested(in, group, true);
    if (fits)
        add_usage(in, priority, size - above, above);
    in->buffer->frames += fits;
    return fits;
}

static void lossless_release(struct port_buffer *in, struct port_buffer *out, int priority,
                             int64_t frame_bytes)
{
    (void)out;
    struct priority_group *group = group_of(in, priority);
    const int64_t size = in_cells(frame_bytes, in->sim->config.cell_bytes);
    const int64_t from_headroom = min_i64(size, group->headroom_bytes);
    add_usage(in, priority, from_headroom - size, -from_headroom);
    in->buffer->frames--;
    if (group->congested && group->headroom_bytes == 0 &&
        group->shared_bytes <= xon_threshold(in, group))
        set_congested(in, group, false);
}

static void lossless_release_sender(struct port_buffer *in)
{
    pause_tx_stop(in->pause_tx);
}

const struct admission_policy lossless_admission = {.at_ingress = true,
                                                    .admit = lossless_admit,
                                                    .release = lossless_release,
                                                    .release_sender = lossless_release_sender};

static void tail_drop_pause(struct port_buffer *in, int priority, uint16_t quanta)
{
    in->groups[priority].repeat_xoff_at =
        quanta == 0 ? 0 : in->sim->now + quanta_time(quanta / 2, in->pause_tx->speed_bps);
    pause_tx_send_now(in->pause_tx, priority, quanta);
}

/* XOFF is repeated only when a frame comes or goes, and not by a timer. */
static void tail_drop_add_usage(struct port_buffer *in, int priority, int64_t bytes)
{
    const struct plain_config *config = &in->sim->config.plain;
    in->buffer->shared_bytes += bytes;
    if (config->flow_control == PLAIN_NO_FLOW_CONTROL)
        return;
    const int paused = config->flow_control == PLAIN_PFC ? priority : 0;
    struct priority_group *group = &in->groups[paused];
    group->shared_bytes += bytes;
    if (group->shared_bytes > config->buffer_bytes / XOFF_ONE_IN &&
        group->repeat_xoff_at <= in->sim->now)
        tail_drop_pause(in, paused, PAUSE_MAX_QUANTA);
    else if (group->shared_bytes <= config->buffer_bytes / XON_ONE_IN && group->repeat_xoff_at != 0)
        tail_drop_pause(in, paused, 0);
}

static bool is_reserved(const struct plain_config *config, int priority)
{
    return config->reserved_bytes > 0 && priority == config->real_time_priority;
}

/* A frame is taken in while any room is left, since its length is not known when it begins. */
static bool tail_drop_admit(struct port_buffer *in, struct port_buffer *out, int priority,
                            int64_t frame_bytes)
{
    const struct plain_config *config = &in->sim->config.plain;
    const bool reserved = is_reserved(config, priority);
    if (reserved ? out->reserved_bytes >= config->reserved_bytes
                 : in->buffer->shared_bytes >= config->buffer_bytes)
        return false;
    const int64_t size = in_cells(frame_bytes, config->cell_bytes);
    if (reserved)
        out->reserved_bytes += size;
    else
        tail_drop_add_usage(in, priority, size);
    return true;
}

static void tail_drop_release(struct port_buffer *in, struct port_buffer *out, int priority,
                              int64_t frame_bytes)
{
    const struct plain_config *config = &in->sim->config.plain;
    const int64_t size = in_cells(frame_bytes, config->cell_bytes);
    if (is_reserved(config, priority))
        out->reserved_bytes -= size;
    else
        tail_drop_add_usage(in, priority, -size);
}

static void tail_drop_release_sender(struct port_buffer *in)
{
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (in->groups[priority].repeat_xoff_at != 0)
            tail_drop_pause(in, priority, 0);
}

const struct admission_policy tail_drop_admission = {.admit = tail_drop_admit,
                                                     .release = tail_drop_release,
                                                     .release_sender = tail_drop_release_sender};

void port_buffer_init(struct port_buffer *port, size_t index, struct shared_buffer *buffer,
                      struct pause_tx *pause_tx)
{
    *port = (struct port_buffer){
        .sim = pause_tx->sim, .index = index, .buffer = buffer, .pause_tx = pause_tx};
    if (index < port->sim->wiring.port_count)
        buffer->front_ports[buffer->front_port_count++] = pause_tx;
}
