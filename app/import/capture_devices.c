#include "app/import/capture_devices.h"

static bool has_end(const struct captured_stream *stream, const struct mac *address)
{
    return !stream->is_ethercat && (mac_equal(&stream->header.source, address) ||
                                    mac_equal(&stream->header.destination, address));
}

/* The connection's set-up tells, if it was captured. Otherwise the controller is the end that takes
 * part in more streams, or else the one that was heard second. */
static bool is_output(const struct captured_cell *cell, const struct captured_stream *stream)
{
    const struct mac *source = &stream->header.source;
    const struct captured_stream *first = NULL;
    int lead = 0;
    if (stream->is_ethercat || (stream->header.destination.bytes[0] & 1) != 0)
        return false;
    for (const struct captured_stream *other = cell->streams; other < cell->streams + cell->count;
         other++) {
        const bool has_source = has_end(other, source);
        const bool has_destination = has_end(other, &stream->header.destination);
        lead += has_source - has_destination;
        if (!has_source || !has_destination)
            continue;
        if (other->provider != PROVIDER_UNKNOWN)
            return (other->provider == PROVIDER_IS_CONTROLLER) ==
                   mac_equal(&other->header.source, source);
        first = first ? first : other;
    }
    return lead != 0 ? lead > 0 : first && !mac_equal(&first->header.source, source);
}

static const struct mac *device_address(const struct device_stream *stream)
{
    const struct ethernet_header *header = &stream->captured->header;
    return stream->is_output ? &header->destination : &header->source;
}

static bool comes_after(const struct device_stream *one, const struct device_stream *other)
{
    return one->device != other->device ? one->device > other->device
                                        : one->is_output > other->is_output;
}

void capture_devices_assign(const struct captured_cell *cell, struct device_stream *streams)
{
    int devices = 0;
    for (size_t count = 0; count < cell->count; count++) {
        const struct captured_stream *captured = &cell->streams[count];
        struct device_stream next = {captured, devices + 1, is_output(cell, captured), 1};
        for (size_t i = 0; i < count; i++) {
            if (!mac_equal(device_address(&streams[i]), device_address(&next)))
                continue;
            next.device = streams[i].device;
            next.ordinal += streams[i].is_output == next.is_output;
        }
        devices += next.device > devices;
        size_t place = count;
        for (; place > 0 && comes_after(&streams[place - 1], &next); place--)
            streams[place] = streams[place - 1];
        streams[place] = next;
    }
}
