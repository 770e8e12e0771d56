#include "tests/support/check.h"
#include "traffic/engine/foreign_traffic.h"

static void hear(struct foreign_traffic *heard, uint8_t sender, uint16_t ethertype,
                 const void *payload, size_t length, const char *expected)
{
    struct ethernet_frame frame = {
        {.source = {{2, 0, 0, 0, 0, sender}}, .ethertype = ethertype}, payload, length};
    if (ethertype == ETHERTYPE_LLDP)
        frame.header.destination = (struct mac){{0x01, 0x80, 0xc2, 0, 0, 0x0e}};
    foreign_note(heard, &frame, expected);
}

TEST(a_switchs_own_chatter_is_not_foreign)
{
    static const uint8_t igmp[20] = {0x45, [9] = 2};
    static const uint8_t solicitation[48] = {0x60, [6] = 58, [40] = 135};
    static const uint8_t listener_report[56] = {0x60, [6] = 0, [40] = 58, [48] = 143};
    struct foreign_traffic heard = {0};
    hear(&heard, 1, ETHERTYPE_IPV4, igmp, sizeof(igmp), "");
    hear(&heard, 1, ETHERTYPE_IPV6, solicitation, sizeof(solicitation), "");
    hear(&heard, 1, ETHERTYPE_IPV6, listener_report, sizeof(listener_report), "");
    hear(&heard, 1, ETHERTYPE_ARP, igmp, sizeof(igmp), "");
    assert_int_equal(heard.foreign_frames, 0);
    assert_int_equal(heard.housekeeping_frames, 4);
}

TEST(data_pings_and_a_second_hosts_arp_are_foreign)
{
    static const uint8_t udp[20] = {0x45, [9] = 17};
    static const uint8_t ping[48] = {0x60, [6] = 58, [40] = 128};
    static const uint8_t options_past_the_end[48] = {0x60, [6] = 0, [40] = 58, 200};
    struct foreign_traffic heard = {0};
    hear(&heard, 1, ETHERTYPE_ARP, udp, sizeof(udp), "");
    hear(&heard, 7, ETHERTYPE_IPV4, udp, sizeof(udp), "");
    hear(&heard, 1, ETHERTYPE_IPV6, ping, sizeof(ping), "");
    hear(&heard, 1, ETHERTYPE_IPV6, options_past_the_end, sizeof(options_past_the_end), "");
    hear(&heard, 2, ETHERTYPE_ARP, udp, sizeof(udp), "");
    foreign_note(&heard, NULL, "");
    assert_int_equal(heard.foreign_frames, 5);
    assert_int_equal(heard.first_foreign.source.bytes[5], 7);
}

TEST(a_neighbour_is_wrong_if_it_is_not_the_one_named_or_not_the_only_one)
{
    static const char lldp[] = "\x06\x02\x00\x78\x0a\x05leaf1\x00";
    struct foreign_traffic heard = {0};
    hear(&heard, 1, ETHERTYPE_LLDP, lldp, sizeof(lldp), "leaf1");
    assert_false(heard.wrong_neighbour);
    assert_string_equal(heard.neighbour, "leaf1");
    hear(&heard, 1, ETHERTYPE_LLDP, lldp, sizeof(lldp), "leaf2");
    assert_true(heard.wrong_neighbour);

    heard = (struct foreign_traffic){0};
    hear(&heard, 1, ETHERTYPE_LLDP, lldp, 8, "");
    assert_false(heard.wrong_neighbour);
    assert_string_equal(heard.neighbour, "");
    hear(&heard, 2, ETHERTYPE_LLDP, lldp, sizeof(lldp), "");
    assert_true(heard.wrong_neighbour);
}

TEST(a_neighbour_that_shuts_lldp_down_or_leaves_its_name_out_is_still_the_right_one)
{
    static const char named[] = "\x06\x02\x00\x78\x0a\x05leaf1\x00";
    static const char nameless[] = "\x06\x02\x00\x78\x00";
    static const char shutdown[] = "\x06\x02\x00\x00\x00";
    struct foreign_traffic heard = {0};
    hear(&heard, 1, ETHERTYPE_LLDP, shutdown, sizeof(shutdown), "leaf1");
    hear(&heard, 1, ETHERTYPE_LLDP, named, sizeof(named), "leaf1");
    hear(&heard, 1, ETHERTYPE_LLDP, nameless, sizeof(nameless), "leaf1");
    hear(&heard, 1, ETHERTYPE_LLDP, shutdown, sizeof(shutdown), "leaf1");
    assert_false(heard.wrong_neighbour);
    assert_string_equal(heard.neighbour, "leaf1");
    hear(&heard, 2, ETHERTYPE_LLDP, shutdown, sizeof(shutdown), "leaf1");
    assert_true(heard.wrong_neighbour);

    heard = (struct foreign_traffic){0};
    hear(&heard, 1, ETHERTYPE_LLDP, shutdown, sizeof(shutdown), "leaf1");
    hear(&heard, 1, ETHERTYPE_LLDP, nameless, sizeof(nameless), "leaf1");
    assert_true(heard.wrong_neighbour);
}

RUN_TESTS(CASE(a_switchs_own_chatter_is_not_foreign),
          CASE(data_pings_and_a_second_hosts_arp_are_foreign),
          CASE(a_neighbour_is_wrong_if_it_is_not_the_one_named_or_not_the_only_one),
          CASE(a_neighbour_that_shuts_lldp_down_or_leaves_its_name_out_is_still_the_right_one))
