#include "pfc_engine/generate/job.h"

#include "pfc_engine/generate/capture.h"
#include "traffic/base/error.h"
#include "traffic/frame/tcp.h"

struct stream_spec stream_setup_spec(const struct stream_setup *stream)
{
    struct stream_spec spec = {
        .udp = {.ethernet = stream_header(stream),
                .ipv6 = stream->ipv6 != 0,
                .dscp = (uint8_t)stream->dscp,
                .ecn = (enum ecn)stream->ecn},
        .protocol = (enum stream_protocol)stream->kind,
        .reliable = stream->reliable != 0,
        .message_bytes = max_i64(0, stream->message_bytes),
        .path_mtu = stream->path_mtu,
        .mix = stream->mix,
        .cyclic = {stream->cycle, stream->frame_id, stream->datagrams,
                   stream->running || stream->writes, stream->device, stream->from_controller != 0},
        .headers = {.fields = &stream->fields,
                    .tcp_flags = (uint8_t)(stream->tcp_flags ? stream->tcp_flags : TCP_FLAG_ACK),
                    .is_raw = stream->is_raw,
                    .ethertype = stream->ethertype},
    };
    /* The tag is the link's, and so is outside. The DSCP and the ECN bits are in both headers. */
    spec.headers.vxlan = (struct vxlan_spec){
        spec.udp,
        .destination_port = stream->vxlan_linux_port ? UDP_PORT_LINUX_VXLAN : UDP_PORT_VXLAN,
        .has_inner_fcs = stream->has_inner_fcs};
    spec.headers.vxlan.udp.ipv6 = stream->vxlan_ipv6 != 0;
    spec.udp.ethernet.tagged &= !stream_is_wrapped(stream);
    return spec;
}

static void address(const struct stream_setup *stream, const struct engine *engine,
                    const struct neighbours *route, bool is_inner, struct udp_spec *udp)
{
    /* With no port of ours to send to, an address that no station has, which a switch floods. */
    static const struct mac nobody = {{0x02, 0, 0, 0, 0, 0xfe}};
    const bool to_other = stream->to != NO_PORT && stream->to != stream->from;
    const struct mac far_end = to_other ? engine_abilities(engine, stream->to)->mac : nobody;
    udp->ethernet.destination = far_end;
    udp->destination_host = (uint8_t)(to_other ? stream->to : MAX_PORTS);
    if (stream->from != NO_PORT) {
        udp->ethernet.source = engine_abilities(engine, stream->from)->mac;
        udp->source_host = (uint8_t)stream->from;
    }
    if (route)
        neighbours_route(route, to_other ? stream->to : NO_PORT, udp);
    /* Inside a tunnel the two ports share a link, whatever routers carry it. */
    if (is_inner)
        udp->ethernet.destination = far_end;
}

void stream_build_pattern(const struct stream_setup *stream, const struct engine *engine,
                          const struct neighbours *route, struct pattern *pattern)
{
    struct stream_spec spec = stream_setup_spec(stream);
    address(stream, engine, route, stream_is_wrapped(stream), &spec.udp);
    address(stream, engine, route, false, &spec.headers.vxlan.udp);
    pattern_build(pattern, &spec);
}

void stream_name_copy(const struct stream_setup *stream, int64_t copy, char *name, size_t size)
{
    text_append(name, size, "%s", stream->name);
    if (stream->copies > 1)
        text_append(name, size, "/%ld", (long)copy + 1);
}

double stream_slot_bytes(const struct stream_setup *stream, const struct pattern *pattern)
{
    if (stream->capture)
        return (double)stream->capture->wire_bytes / (double)stream->capture->frames;
    return stream_is_data(stream) ? (double)pattern->wire_bytes / (double)pattern->frames
                                  : SMALLEST_SLOT_BYTES;
}

double stream_frames_per_second(const struct stream_setup *stream, const struct pattern *pattern,
                                int64_t speed_bps)
{
    const double slot_bits = 8 * stream_slot_bytes(stream, pattern);
    const double value = (double)stream->rate.value / (double)stream->shares;
    if (stream->capture && !rate_is_given(stream->rate))
        return (double)stream->capture->frames * (double)SECOND /
               (double)stream->capture->loop_time;
    if (stream->cycle != UNSET)
        return (double)stream->burst * (double)SECOND / (double)stream->cycle;
    switch (stream->rate.kind) {
    case RATE_SHARE:
        return value / (double)WHOLE_PPM * (double)speed_bps / slot_bits;
    case RATE_BITS:
        return value / slot_bits;
    case RATE_FRAMES:
        return value;
    case RATE_MAX:
        break;
    }
    return 0;
}

double stream_last_frames_per_second(const struct stream_setup *stream,
                                     const struct pattern *pattern, int64_t speed_bps)
{
    struct stream_setup last = *stream;
    if (stream_is_ramp(stream))
        last.rate = stream->ramp_to;
    return stream_frames_per_second(&last, pattern, speed_bps);
}

unsigned stream_paused_priorities(const struct stream_setup *setup)
{
    unsigned priorities = setup->kind == KIND_PAUSE || setup->sends_pauses ? 0xff : 0;
    for (size_t i = 0; setup->kind == KIND_PFC && i < setup->priorities.count; i++)
        priorities |= 1U << setup->priorities.items[i];
    return priorities;
}

struct pause stream_pause(const struct stream_setup *setup)
{
    if (setup->pause)
        return *setup->pause;
    if (setup->kind == KIND_PAUSE)
        return (struct pause){.kind = PAUSE_WHOLE_LINK, .quanta = {(uint16_t)setup->quanta}};
    struct pause pause = {.kind = PAUSE_PER_PRIORITY,
                          .enabled = (uint8_t)stream_paused_priorities(setup)};
    for (size_t i = 0; i < setup->priorities.count; i++)
        pause.quanta[setup->priorities.items[i]] = (uint16_t)setup->quanta;
    return pause;
}

void stream_write_pause(const struct stream_setup *setup, const struct engine *engine,
                        uint8_t bytes[PAUSE_LENGTH])
{
    const struct pause pause = stream_pause(setup);
    const struct fields *fields = &setup->fields;
    pause_write(bytes, &engine_abilities(engine, setup->from)->mac, &pause);
    if (field_is_given(fields, FIELD_DESTINATION_MAC))
        memcpy(bytes, field_value_at(&fields->of[FIELD_DESTINATION_MAC], 0).bytes, MAC_BYTES);
    if (field_is_given(fields, FIELD_SOURCE_MAC))
        memcpy(bytes + MAC_BYTES, field_value_at(&fields->of[FIELD_SOURCE_MAC], 0).bytes,
               MAC_BYTES);
}
