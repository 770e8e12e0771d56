#include "traffic/frame/vxlan.h"

void vxlan_wrap(struct roce_frame *frame, const struct vxlan_spec *spec)
{
    struct frame_template *template = &frame->template;
    const size_t added = udp_headers_length(&spec->udp) + VXLAN_BYTES;
    uint8_t *vxlan = frame->head + added - VXLAN_BYTES;
    if (spec->has_inner_fcs)
        template->length += FCS_BYTES;
    memmove(frame->head + added, frame->head, template->head_length);
    memset(frame->head, 0, added);
    udp_write_headers(frame->head, &spec->udp, spec->destination_port,
                      VXLAN_BYTES + (size_t) template->length);
    vxlan[0] = VXLAN_HAS_NETWORK;
    put_be32(vxlan + 4, spec->vni << 8);

    uint16_t *const moved[] = {&template->head_length,     &template->length,
                               &template->sequence_offset, &template->time_offset,
                               &template->icrc_offset,     &template->checksum_offset};
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        *moved[i] = (uint16_t)(*moved[i] == 0 ? 0 : *moved[i] + added);
    if (!spec->udp.ipv6)
        return;
    udp_write_ipv6_checksum(frame->head, &spec->udp, template->head_length);
    /* An inner checksum cancels every change that it covers, so the outer one is then constant. */
    if (template->checksum_offset != 0)
        return;
    template->checksum_offset = (uint16_t)(added - VXLAN_BYTES - 2);
    template->summed_icrc_offset = template->icrc_offset;
    template->icrc_offset = 0;
}
