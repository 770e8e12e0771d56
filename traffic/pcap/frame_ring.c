#include "traffic/pcap/frame_ring.h"

#include <isa-l/crc.h>
#include <pcap/pcap.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "traffic/base/error.h"
#include "traffic/base/memory.h"
#include "traffic/pcap/pcapng_writer.h"

struct slot {
    picos at;
    int64_t length; /* without the FCS */
    uint8_t bytes[];
};

struct frame_ring {
    struct frame_ring_spec spec;
    size_t slot_bytes;
    char *slots;
    _Atomic int64_t offered;
};

struct frame_ring *frame_ring_create(struct frame_ring_spec spec)
{
    struct frame_ring *ring = memory_on_own_lines(1, sizeof(*ring));
    ring->spec = spec;
    ring->slot_bytes =
        CACHE_LINE_BYTES *
        (size_t)divide_up((int64_t)sizeof(struct slot) + spec.kept_bytes, CACHE_LINE_BYTES);
    ring->slots = memory_on_own_lines((size_t)spec.frames, ring->slot_bytes);
    return ring;
}

void frame_ring_destroy(struct frame_ring *ring)
{
    if (ring)
        free(ring->slots);
    free(ring);
}

static struct slot *slot_of(const struct frame_ring *ring, int64_t number)
{
    return (void *)(ring->slots + (size_t)(number % ring->spec.frames) * ring->slot_bytes);
}

void frame_ring_add(struct frame_ring *ring, const struct port_frame *frames, size_t count,
                    picos now)
{
    int64_t number = atomic_fetch_add(&ring->offered, (int64_t)count);
    for (size_t i = 0; i < count && (ring->spec.overwrites || number < ring->spec.frames); i++) {
        struct slot *slot = slot_of(ring, number++);
        slot->at = now;
        slot->length = (int64_t)frames[i].length;
        memcpy(slot->bytes, frames[i].bytes, (size_t)min_i64(slot->length, ring->spec.kept_bytes));
    }
}

int64_t frame_ring_overflow(const struct frame_ring *ring)
{
    return max_i64(0, ring->offered - ring->spec.frames);
}

/* A virtual link carries a short frame without the padding that a MAC would add. */
static struct written_frame restore_frame(const struct frame_ring *ring, const struct slot *slot,
                                          uint8_t bytes[MAX_FRAME_BYTES + FCS_BYTES])
{
    const int64_t kept = ring->spec.kept_bytes;
    const int64_t length = max_i64(slot->length, MIN_FRAME_BYTES - FCS_BYTES);
    memset(bytes, 0, MIN_FRAME_BYTES);
    memcpy(bytes, slot->bytes, (size_t)min_i64(slot->length, kept));
    if (length < kept)
        put_le32(bytes + length, crc32_gzip_refl(0, bytes, (size_t)length));
    return (struct written_frame){.nanoseconds = slot->at / NANOSECOND,
                                  .bytes = bytes,
                                  .captured = (size_t)min_i64(length + FCS_BYTES, kept),
                                  .length = (size_t)length + FCS_BYTES};
}

static void dump_frame(pcap_dumper_t *dumper, const struct written_frame *frame)
{
    const int64_t microseconds = frame->nanoseconds / 1000;
    const struct pcap_pkthdr header = {{microseconds / 1000000, microseconds % 1000000},
                                       (uint32_t)frame->captured,
                                       (uint32_t)frame->length};
    pcap_dump((u_char *)dumper, &header, frame->bytes);
}

char *frame_ring_write(const struct frame_ring *ring, const struct frame_ring_file *file,
                       size_t *length)
{
    const int64_t count = min_i64(ring->offered, ring->spec.frames);
    const int64_t first = ring->spec.overwrites ? ring->offered - count : 0;
    char *written = NULL;
    FILE *stream = memory_checked(open_memstream(&written, length));
    pcap_t *link = memory_checked(pcap_open_dead(DLT_EN10MB, MAX_FRAME_BYTES));
    pcap_dumper_t *dumper = file->is_pcapng ? NULL : memory_checked(pcap_dump_fopen(link, stream));
    if (!dumper) {
        char comment[128] = "";
        text_append(comment, sizeof(comment), "The %s %ld of %ld frames that the port received.",
                    first > 0 ? "last" : "first", (long)count, (long)ring->offered);
        pcapng_write_section(stream, comment);
        pcapng_write_interface(stream, file->port_name, file->speed_bps);
    }
    for (int64_t number = first; number < first + count; number++) {
        uint8_t bytes[MAX_FRAME_BYTES + FCS_BYTES];
        struct written_frame frame = restore_frame(ring, slot_of(ring, number), bytes);
        frame.nanoseconds += file->origin_ns;
        if (dumper)
            dump_frame(dumper, &frame);
        else
            pcapng_write_frame(stream, &frame);
    }
    if (ferror(stream))
        memory_exhausted();
    if (dumper)
        pcap_dump_close(dumper);
    else
        fclose(stream);
    pcap_close(link);
    return memory_checked(written);
}
