/* Writes every kind of frame that the tester builds to a capture file, for outside decoders. */
#include <pcap/pcap.h>

#include "traffic/frame/pause.h"
#include "traffic/frame/roce.h"

static const struct mac source = {{2, 0, 0, 0, 0, 1}};

static void write_frame(pcap_dumper_t *file, const uint8_t *bytes, uint32_t length)
{
    pcap_dump((u_char *)file, &(struct pcap_pkthdr){.caplen = length, .len = length}, bytes);
}

static void write_pause(pcap_dumper_t *file, struct pause pause)
{
    uint8_t bytes[PAUSE_LENGTH];
    pause_write(bytes, &source, &pause);
    write_frame(file, bytes, sizeof(bytes));
}

static void write_data(pcap_dumper_t *file, bool tagged, size_t frame_bytes)
{
    static uint8_t buffer[MAX_FRAME_BYTES];
    static struct buffer_label label;
    struct roce_spec spec = {.udp = {{{{2, 0, 0, 0, 0, 2}}, source, tagged, 3, 100, 0},
                                     .destination_host = 1,
                                     .dscp = 26,
                                     .source_port = 49152},
                             .opcode = ROCE_SEND_ONLY | ROCE_UNRELIABLE,
                             .queue_pair = 0x100};
    if (roce_overhead_bytes(&spec) > frame_bytes)
        spec.opcode = ROCE_PLAIN_UDP;
    roce_fit(&spec, frame_bytes);
    struct roce_frame frame;
    roce_build(&frame, &spec);
    template_write(&frame.template, (uint32_t)frame_bytes * 1021, 0, buffer, &label);
    write_frame(file, buffer, frame.template.length);
}

int main(int count, char **arguments)
{
    static const size_t sizes[] = {64, 65, 66, 67, 68, 69, 70, 126, 209, 1024, 1518, 4174, 9018};
    pcap_t *link = pcap_open_dead(DLT_EN10MB, MAX_FRAME_BYTES);
    pcap_dumper_t *file = count == 2 ? pcap_dump_open(link, arguments[1]) : NULL;
    if (!file)
        return 2;
    write_pause(file, pause_for_priority(3, PAUSE_MAX_QUANTA));
    write_pause(file, pause_for_priority(7, 0));
    write_pause(file, (struct pause){.kind = PAUSE_WHOLE_LINK, .quanta = {1234}});
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        write_data(file, i % 2, sizes[i / 2]);
    pcap_dump_close(file);
    pcap_close(link);
    return 0;
}
