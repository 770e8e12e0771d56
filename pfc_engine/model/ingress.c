#include "pfc_engine/model/ingress.h"

#include "traffic/rate.h"

enum {
    /* How long a back-to-back burst the faulty switch can take above XOFF. */
    FAULTY_BURST_FRAMES = 10,
    STARVED_ONE_IN = 16
};

uint8_t ingress_classify(const struct world *world, const struct ethernet_frame *frame)
{
    if (frame->header.tagged)
        return world->priority_of_pcp[frame->header.priority];
    const int dscp = ethernet_dscp(frame);
    return dscp < 0 ? 0 : world->priority_of_dscp[dscp];
}

static int64_t in_cells(const struct ingress *ingress, int64_t frame_bytes)
{
    const int64_t cell = ingress->world->config.cell_bytes;
    return divide_up(frame_bytes, cell) * cell;
}

static struct account *account_of(struct ingress *ingress, int priority)
{
    const struct model_wiring *wiring = &ingress->world->wiring;
    return &ingress->accounts[wiring->link_pause ? wiring->lossless_priority : priority];
}

static int64_t as_configured(const struct ingress *ingress, int64_t bytes)
{
    const struct world *world = ingress->world;
    return world_has_fault(world, FAULT_STARVES_A_PORT) && ingress->port == world->wiring.sender
               ? divide_up(bytes, STARVED_ONE_IN)
               : bytes;
}

/* Fixed, or alpha times what is free of the shared buffer. */
static int64_t xoff_threshold(const struct ingress *ingress)
{
    const struct buffer_config *buffer = &ingress->world->config.fabric.buffer;
    if (buffer->shared_bytes == 0)
        return as_configured(ingress, ingress->world->config.xoff_bytes);
    const int64_t free_bytes = max_i64(0, buffer->shared_bytes - ingress->buffer->shared_bytes);
    return as_configured(ingress, free_bytes * buffer->alpha_ppm / WHOLE_PPM);
}

static int64_t xon_threshold(const struct ingress *ingress)
{
    const int64_t hysteresis = ingress->world->config.xoff_bytes - ingress->world->config.xon_bytes;
    return max_i64(0, xoff_threshold(ingress) - as_configured(ingress, hysteresis));
}

static bool headroom_pool_has_room(const struct ingress *ingress, int64_t bytes)
{
    const struct world *world = ingress->world;
    const int64_t pool = world_has_fault(world, FAULT_SMALL_HEADROOM_POOL)
                             ? world->config.headroom_bytes / 2
                             : world->config.fabric.buffer.headroom_pool_bytes;
    return pool == 0 || ingress->buffer->headroom_bytes + bytes <= pool;
}

static void set_congested(struct ingress *ingress, struct account *account, bool congested)
{
    account->congested = congested;
    if (congested)
        port_pauser_add_reason(&account->pauser);
    else
        port_pauser_drop_reason(&account->pauser);
    if (ingress->on_change.tell)
        ingress->on_change.tell(ingress->on_change.context, account->pauser.priority, congested);
}

static bool burst_is_too_long(struct ingress *ingress, bool congested, int64_t frame_bytes)
{
    const picos now = ingress->world->sim.now;
    const picos slot = slot_time(frame_bytes, ingress->speed_bps);
    const bool back_to_back = now - ingress->last_arrival <= slot + slot / 8;
    ingress->last_arrival = now;
    ingress->back_to_back_frames = congested && back_to_back ? ingress->back_to_back_frames + 1 : 0;
    return ingress->back_to_back_frames > FAULTY_BURST_FRAMES;
}

/* Only lossless priorities draw on the headroom pool. */
static void book(struct ingress *ingress, int priority, int64_t shared, int64_t headroom)
{
    struct account *account = account_of(ingress, priority);
    account->shared_bytes += shared;
    account->headroom_bytes += headroom;
    ingress->buffer->shared_bytes += shared;
    if (world_is_lossless(ingress->world, priority))
        ingress->buffer->headroom_bytes += headroom;
}

bool ingress_charge(struct ingress *ingress, int priority, int64_t frame_bytes)
{
    const struct world *world = ingress->world;
    struct account *account = account_of(ingress, priority);
    const bool lossless = world_is_lossless(world, priority);
    if (lossless && world_has_fault(world, FAULT_DROPS_AT_LINE_RATE) &&
        burst_is_too_long(ingress, account->congested, frame_bytes))
        return false;
    const int64_t size = in_cells(ingress, frame_bytes);
    const int64_t room = max_i64(0, xoff_threshold(ingress) - account->shared_bytes);
    const int64_t above = max_i64(0, size - room);
    const bool fits = account->headroom_bytes + above <= world->config.headroom_bytes &&
                      (!lossless || headroom_pool_has_room(ingress, above));
    /* A frame that crosses the threshold asks for a pause even if it doesn't fit. */
    if (size >= room && !account->congested &&
        (lossless || world_has_fault(world, FAULT_LOSSY_SENDS_PAUSES)))
        set_congested(ingress, account, true);
    if (fits)
        book(ingress, priority, size - above, above);
    return fits;
}

void ingress_credit(struct ingress *ingress, int priority, int64_t frame_bytes)
{
    struct account *account = account_of(ingress, priority);
    const int64_t size = in_cells(ingress, frame_bytes);
    const int64_t from_headroom = min_i64(size, account->headroom_bytes);
    book(ingress, priority, from_headroom - size, -from_headroom);
    if (account->congested && account->headroom_bytes == 0 &&
        account->shared_bytes <= xon_threshold(ingress))
        set_congested(ingress, account, false);
}

void ingress_release_sender(struct ingress *ingress)
{
    for (int priority = 0; priority < PRIORITIES; priority++)
        port_pauser_stop(&ingress->accounts[priority].pauser);
}

void ingress_init(struct ingress *ingress, struct world *world, size_t port,
                  struct receiver control_queue)
{
    *ingress = (struct ingress){
        .world = world,
        .port = port,
        .speed_bps = world_speed(world, port),
        .mac = {{0x02, 0x00, 0x00, 0x00, 0x5c, (uint8_t)port}},
        .buffer = &ingress->own_buffer,
    };
    delay_line_init(&ingress->outgoing_pauses, &world->sim, control_queue);
    for (int priority = 0; priority < PRIORITIES; priority++)
        port_pauser_init(&ingress->accounts[priority].pauser, ingress, priority);
}
