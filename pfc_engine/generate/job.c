#include "pfc_engine/generate/job.h"

struct stream_spec stream_setup_spec(const struct stream_setup *stream)
{
    return (struct stream_spec){
        .udp = {.ethernet = {.tagged = stream->vlan != UNSET,
                             .priority = (uint8_t)stream->priority,
                             .vlan = (uint16_t)stream->vlan},
                .ipv6 = stream->ipv6 != 0,
                .dscp = (uint8_t)stream->dscp,
                .ecn = (enum ecn)stream->ecn},
        .protocol = (enum stream_protocol)stream->kind,
        .reliable = stream->reliable != 0,
        .message_bytes = max_i64(0, stream->message_bytes),
        .path_mtu = stream->path_mtu,
        .mix = stream->mix,
    };
}

double stream_frames_per_second(const struct stream_setup *stream, const struct pattern *pattern,
                                int64_t speed_bps)
{
    const double slot_bits =
        8 * (pattern ? (double)pattern->wire_bytes / (double)pattern->frames : SMALLEST_SLOT_BYTES);
    const double value = (double)stream->rate.value / (double)stream->shares;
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

unsigned stream_paused_priorities(const struct stream_setup *setup)
{
    unsigned priorities = setup->kind == KIND_PAUSE ? 0xff : 0;
    for (size_t i = 0; setup->kind == KIND_PFC && i < setup->priorities.count; i++)
        priorities |= 1U << setup->priorities.items[i];
    return priorities;
}
