/* A frame built once. A send buffer remembers which template it last held, so sending the next
 * frame of a stream writes only its sequence number and ICRC, whatever the frame's size. */
#pragma once

#include "traffic/frame/bytes.h"
#include "traffic/frame/icrc.h"

enum {
    SEQUENCE_MASK = 0xffffff
};

struct frame_template {
    uint32_t id;         /* 0: a one-off, which is copied every time */
    const uint8_t *head; /* after these bytes the frame is all zeros, but for the ICRC */
    uint16_t head_length;
    uint16_t length;          /* without the FCS */
    uint16_t sequence_offset; /* of a 32-bit word whose low 24 bits count; 0 for none */
    uint16_t icrc_offset;     /* 0 for none */
    uint32_t icrc;            /* at sequence number 0 */
    const struct icrc_patch *icrc_patch;
};

/* Lives beside a send buffer. A new buffer and its label are both all zeros. */
struct buffer_label {
    uint32_t template_id;
    uint16_t head_length;
    uint16_t icrc_offset;
};

/* Never 0, and never the same twice. */
uint32_t template_new_id(void);
/* A one-off template that borrows `bytes`. */
struct frame_template template_of_bytes(const uint8_t *bytes, size_t length);
void template_refill(const struct frame_template *template, uint8_t *buffer,
                     struct buffer_label *label);

/* Makes `buffer` hold the template's frame with this sequence number. */
static inline void template_write(const struct frame_template *template, uint32_t sequence,
                                  uint8_t *buffer, struct buffer_label *label)
{
    if (template->id == 0 || label->template_id != template->id)
        template_refill(template, buffer, label);
    if (template->sequence_offset != 0)
        put_be32(buffer + template->sequence_offset, sequence & SEQUENCE_MASK);
    if (template->icrc_offset != 0)
        put_le32(buffer + template->icrc_offset,
                 template->icrc ^ icrc_patch_for(template->icrc_patch, sequence));
}
