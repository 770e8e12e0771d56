#include "traffic/frame/template.h"

#include <stdatomic.h>

#include "traffic/frame/ip.h"

uint32_t template_new_id(void)
{
    static atomic_uint last_id;
    return atomic_fetch_add(&last_id, 1) + 1;
}

struct frame_template template_of_bytes(const uint8_t *bytes, size_t length)
{
    return (struct frame_template){
        .head = bytes, .head_length = (uint16_t)length, .length = (uint16_t)length};
}

void template_refill(const struct frame_template *template, uint8_t *buffer,
                     struct buffer_label *label)
{
    if (label->icrc_offset != 0)
        memset(buffer + label->icrc_offset, 0, ICRC_BYTES);
    if (label->head_length > template->head_length)
        memset(buffer + template->head_length, 0,
               (size_t)(label->head_length - template->head_length));
    memcpy(buffer, template->head, template->head_length);
    *label = (struct buffer_label){template->id, template->head_length, template->icrc_offset};
}

void template_write_checksum(const struct frame_template *template, uint32_t sequence,
                             uint32_t time, uint8_t *buffer)
{
    uint64_t sum = (uint16_t)~get_be16(template->head + template->checksum_offset);
    sum += (uint64_t)sequence + (template->time_offset != 0 ? time : 0);
    put_be16(buffer + template->checksum_offset, ip_checksum_of_sum(sum));
}
