/* OTG's requests on the model. Its clock follows the real one, and a request waits for it, so a
 * sleep here is at least as long there. */
#include <isa-l/crc.h>
#include <malloc.h>
#include <pcap/pcap.h>

#include "tests/support/otg_lab.h"

#define PORTS                                                                                      \
    "'ports': [{'name': 'tx', 'location': 'a'}, {'name': 'rx', 'location': '10.0.0.1;1;2'}]"
#define OBEYING                                                                                    \
    "'layer1': [{'name': 'l', 'port_names': ['tx'], 'flow_control': {'choice': 'ieee_802_1qbb'}}]"
#define FLOW(name) "'name': '" name "', 'tx_rx': {'port': {'tx_name': 'tx', 'rx_names': ['rx']}}"
#define ETHERNET "{'ethernet': {'src': {'value': '02:00:00:00:00:01'}}}"
#define IPV4 "{'ipv4': {'src': {'value': '10.0.0.1'}, 'dst': {'value': '10.0.0.2'}}}"
#define IPV6 "{'ipv6': {'src': {'value': '::1'}, 'dst': {'value': '::2'}}}"
#define UDP "{'choice': 'udp'}"
#define TCP "{'choice': 'tcp'}"
#define VXLAN UDP ", {'vxlan': {'vni': {'values': [7, 8]}}}, " ETHERNET
#define PACKETS(count) "'duration': {'fixed_packets': {'packets': " #count "}}"
#define SECONDS(time, delay_us)                                                                    \
    "'duration': {'fixed_seconds': {'seconds': " #time ", 'delay': {'microseconds': " #delay_us    \
    "}}}"
#define PERCENT(share) "'rate': {'percentage': " #share "}"
#define OF_CLASS(queue, dscp)                                                                      \
    "'size': {'fixed': 1230}, 'packet': [{'ethernet': {'pfc_queue': {'value': " #queue "}}}, "     \
    "{'ipv4': {'priority': {'dscp': {'phb': {'value': " #dscp "}}}}}, " UDP "]"
#define LOSSLESS OF_CLASS(3, 26)
#define LOSSY OF_CLASS(0, 0)
#define STORM                                                                                      \
    "{'name': 'storm', 'tx_rx': {'port': {'tx_name': 'rx', 'rx_name': 'tx'}}, 'rate': {'pps': "    \
    "'100'}, "                                                                                     \
    "'packet': [{'pfcpause': {'src': {'value': '00:00:fa:ce:fa:ce'}, "                             \
    "'class_enable_vector': {'value': 8}, 'pause_class_3': {'value': 65535}}}]}"

static void check_patterned_frame(const uint8_t *bytes, unsigned index)
{
    assert_int_equal(get_be16(bytes + 4), 0x01ff + index % 2);
    assert_int_equal(get_be16(bytes + 14), 5 << 13 | 100);
    assert_int_equal(bytes[19], (index % 2 ? 46 : 8) << 2 | ECN_ECT0);
    assert_int_equal(get_be16(bytes + 38), (uint16_t)(2 - 2 * (index % 3)));
    assert_int_equal(get_be16(bytes + 40), 0);
    assert_int_equal(get_le32(bytes + 124), crc32_gzip_refl(0, bytes, 124));
}

TEST(a_capture_has_the_frames_asked_for_and_the_ports_count_them)
{
    open_lab("");
    for (int is_pcapng = 0; is_pcapng < 2; is_pcapng++) {
        char config[2048] = "";
        text_append(config, sizeof(config),
                    "{" PORTS ", 'captures': [{'name': 'c', 'port_names': ['rx'], 'format': "
                    "'%s'}], 'flows': [{" FLOW("f") ", " PACKETS(20) ", " PERCENT(
                        10) ", 'size': {'fixed': 128}, 'packet': ["
                            "{'ethernet': {'dst': {'increment': {'start': "
                            "'02:00:00:00:01:ff', 'count': 2}}}}, "
                            "{'vlan': {'id': {'value': 100}, 'priority': {'value': 5}}}, "
                            "{'ipv4': {'priority': {'dscp': {'phb': {'values': [8, 46]}, "
                            "'ecn': {'value': 2}}}}}, "
                            "{'udp': {'src_port': {'decrement': {'start': 2, 'step': 2, "
                            "'count': 3}}}}]}]}",
                    is_pcapng ? "pcapng" : "pcap");
        post("/config", config);
        post("/control/state", "{'port': {'capture': {'state': 'start'}}}");
        START();
        assert_all_arrive(0, 20);
        assert_int_equal(count(0, "bytes_rx"), 20 * 128);
        post("/monitor/metrics", "{'choice': 'port'}");
        assert_int_equal(count(0, "bytes_tx"), 20 * 128);
        assert_int_equal(count(1, "frames_rx"), 20);

        post("/monitor/capture", "{'port_name': 'rx'}");
        assert_int_equal(lab.answer.body[0] == '\n', is_pcapng);
        char fault[PCAP_ERRBUF_SIZE];
        pcap_t *capture =
            pcap_fopen_offline(fmemopen(lab.answer.body, lab.answer.length, "r"), fault);
        struct pcap_pkthdr header;
        unsigned frames = 0;
        assert_non_null(capture);
        for (const uint8_t *bytes; (bytes = pcap_next(capture, &header));) {
            assert_int_equal(header.caplen, 128);
            check_patterned_frame(bytes, frames++);
        }
        assert_int_equal(frames, 20);
        pcap_close(capture);
    }
}

TEST(every_order_of_headers_is_counted_on_one_core_or_several)
{
    static const char *const packets[] = {"",
                                          ETHERNET ", {'choice': 'vlan'}",
                                          ETHERNET ", " IPV4,
                                          ETHERNET ", " IPV6,
                                          ETHERNET ", " IPV6 ", " UDP,
                                          ETHERNET ", " IPV4 ", " TCP,
                                          ETHERNET ", " IPV4 ", " VXLAN,
                                          ETHERNET ", " IPV6 ", " VXLAN ", " IPV4,
                                          ETHERNET ", " IPV6 ", " VXLAN ", " IPV4 ", " TCP,
                                          ETHERNET ", " IPV4 ", " VXLAN ", " IPV6 ", " UDP};
    for (int cores = 1; cores <= 2; cores++) {
        open_lab(cores == 1 ? "" : "cores=0,1");
        for (size_t i = 0; i < COUNT_OF(packets); i++) {
            char config[2048] = "";
            text_append(config, sizeof(config),
                        "{" PORTS ", 'flows': [{" FLOW("f") ", " PACKETS(
                            101) ", %s, 'size': {'fixed': 201}, 'packet': [%s]}]}",
                        PERCENT(50), packets[i]);
            post("/config", config);
            START();
            assert_all_arrive(0, 101);
            post("/monitor/metrics", "{'choice': 'port'}");
            assert_int_equal(count(1, "bytes_rx"), 101 * 201);
        }
    }
}

/* Each flow asks for 2,000 frames, and the switch can hold under 250. */
static void pause_one_priority(const char *settings)
{
    open_lab(settings);
    post("/config",
         "{" PORTS ", " OBEYING ", 'flows': [{" FLOW("held") ", " LOSSLESS ", " PERCENT(
             40) ", " SECONDS(0.05, 1000) "}, "
                                          "{" FLOW("beside") ", " LOSSY ", " PERCENT(
                                              40) ", " SECONDS(0.05, 1000) "}, " STORM "]}");
    START();
    assert_int_equal(await_flow(0), 200);
}

TEST(a_storm_holds_one_priority_whose_flow_still_ends_by_the_clock)
{
    pause_one_priority("");
    const int64_t held = count(0, "frames_tx");
    assert_between(held, 100, 250);
    assert_int_equal(count(0, "frames_rx"), 0);
    assert_int_equal(count(2, "frames_rx"), 0);
    assert_false(is_stopped(2));
    assert_all_arrive(1, 2000);
    STOP();
    assert_all_arrive(0, held);
}

TEST(a_switch_that_passes_pauses_on_is_seen_to)
{
    pause_one_priority("model.faults=forwards-pauses");
    assert_true(count(2, "frames_rx") > 0);
}

TEST(frames_from_before_a_start_hide_no_loss_after_it)
{
    open_lab("");
    post("/config", "{" PORTS ", 'flows': [{" FLOW("f") ", " LOSSLESS ", " PERCENT(50) ", " PACKETS(
                        30) "}, " STORM "]}");
    TRANSMIT("start", "storm");
    for (int starts = 0; starts < 2; starts++) {
        TRANSMIT("start", "f");
        sleep_ms(2);
    }
    STOP();
    assert_all_arrive(0, 30);
    const int64_t xoffs_and_xon = count(1, "frames_tx") + 1;
    post("/monitor/metrics", "{'choice': 'port'}");
    assert_int_equal(count(1, "frames_rx"), 60);
    assert_int_equal(count(1, "frames_tx"), xoffs_and_xon);
}

TEST(flows_may_fill_a_link_in_turn_but_not_together)
{
    open_lab("");
    post("/config",
         "{" PORTS ", 'flows': [{" FLOW("first") ", " LOSSY ", " PERCENT(100) ", " SECONDS(
             0.01, 0) "}, "
                      "{" FLOW("second") ", " LOSSY
                                         ", " PERCENT(100) ", " SECONDS(0.01, 10000) "}]}");
    START();
    assert_all_arrive(0, 1000);
    assert_all_arrive(1, 1000);
    post("/config", "{" PORTS ", 'flows': [{" FLOW("first") ", " PERCENT(60) "}, {" FLOW(
                        "second") ", " PERCENT(60) "}]}");
    assert_refused(ask("POST", "/control/state", START_BODY), 400, "120% of its 1G link");
}

#define NEW_RATE(name, rate)                                                                       \
    "{'flows': {'property_names': ['rate'], 'flows': [{'name': '" name "', " rate "}]}}"

TEST(a_running_flow_takes_a_new_rate_at_once)
{
    open_lab("");
    post("/config",
         "{" PORTS ", 'flows': [{" FLOW("f") ", " LOSSY ", 'rate': {'pps': 1}}, " STORM "]}");
    START();
    assert_int_equal(ask("PATCH", "/config", NEW_RATE("f", PERCENT(20))), 200);
    assert_int_equal(ask("PATCH", "/config", NEW_RATE("storm", "'rate': {'pps': 5000}")), 200);
    sleep_ms(50);
    READ_FLOWS();
    assert_between(real(0, "frames_tx_rate"), 19800, 20200);
    assert_between(real(0, "rx_l1_rate_bps"), 198e6, 202e6);
    assert_between(real(1, "frames_tx_rate"), 4950, 5050);
    assert_true(real(0, "loss") == 0);
    assert_int_equal(ask("GET", "/config", ""), 200);
    assert_contains(lab.answer.body, "\"percentage\": 20");

    post("/config",
         "{" PORTS ", 'flows': [{" FLOW("f") ", 'rate': {'pps': 1}, " PACKETS(500) "}]}");
    START();
    assert_int_equal(ask("PATCH", "/config", NEW_RATE("f", PERCENT(20))), 200);
    assert_all_arrive(0, 500);
}

/* It falls about 2 ms behind at the new rate, which is under 1% of its whole time. */
TEST(a_new_rate_is_judged_by_its_own_time)
{
    open_lab("model.tester.frame_cost=6us");
    post("/config", "{" PORTS ", 'flows': [{" FLOW("f") ", " LOSSY ", 'rate': {'pps': 1}, " PACKETS(
                        1000) "}]}");
    START();
    sleep_ms(500);
    assert_int_equal(ask("PATCH", "/config", NEW_RATE("f", PERCENT(100))), 200);
    assert_refused(await_flow(0), 500, "did not reach its rate");
}

#define WITH_FLOW(part) "{" PORTS ", 'flows': [{" FLOW("f") ", " part "}]}"

TEST(a_bad_request_is_refused_by_its_path_and_disturbs_no_flow)
{
    static const char *const requests[][3] = {
        {"/config", "{'ports': [", "not JSON"},
        {"/config", "[]", "must be an object"},
        {"/config", "{'lags': [{'name': 'l'}]}", "lags: this is not supported"},
        {"/config", "{'ports': [{'name': 'p', 'location': 'eth0'}]}",
         "ports[0].location: the profile has no port"},
        {"/config", "{" PORTS ", 'layer1': [{'speed': 'speed_100_gbps'}]}",
         "layer1[0].speed: port a runs at 1G"},
        {"/config",
         "{" PORTS ", 'layer1': [{'flow_control': {'ieee_802_1qbb': {'pfc_delay': 9}}}]}",
         "pfc_delay: only 0"},
        {"/config", "{" PORTS ", 'captures': [{'filters': [{'choice': 'ipv4'}]}]}",
         "captures[0].filters"},
        {"/config", "{" PORTS ", 'captures': [{'format': 'pcap'}, {'format': 'pcapng'}]}",
         "captures[1]: port"},
        {"/config",
         "{" PORTS ", 'layer1': [{'flow_control': {}}, "
         "{'flow_control': {'ieee_802_1qbb': {'pfc_class_3': 4}}}]}",
         "layer1[1].flow_control: port"},
        {"/config", WITH_FLOW("'packet': [{'ethernet': {}, 'ipv4': {}}]"),
         "packet[0]: this has both"},
        {"/control/state", "{'port': {'capture': {'state': 'start'}}}", "has no capture"},
        {"/config", WITH_FLOW("'packet': [" ETHERNET ", {'choice': 'mpls'}]"),
         "flows[0].packet[1].choice"},
        {"/config", WITH_FLOW("'packet': [" ETHERNET ", " UDP "]"),
         "flows[0].packet[1]: this order"},
        {"/config", WITH_FLOW("'packet': [" ETHERNET ", {'ipv4': {'time_to_live': {'value': 1}}}]"),
         "packet[1].ipv4.time_to_live"},
        {"/config", WITH_FLOW("'packet': [{'ethernet': {'src': {'value': 'x'}}}]"),
         "ethernet.src.value: give a MAC"},
        {"/config",
         WITH_FLOW("'packet': [" ETHERNET ", " IPV4
                   ", {'udp': {'src_port': {'increment': {'count': 200}}, 'dst_port': "
                   "{'increment': {'count': 199}}}}]"),
         "over 16384 combinations"},
        {"/config", WITH_FLOW("'packet': [" ETHERNET ", " IPV6 ", " TCP "]"),
         "size.fixed: 64 B has no room"},
        {"/config", WITH_FLOW("'size': {'fixed': 9000}"), "Raise link.mtu"},
        {"/config", WITH_FLOW("'size': {'choice': 'random'}"), "flows[0].size.choice"},
        {"/config", WITH_FLOW("'rate': {'gbps': 2}"), "rate.gbps"},
        {"/config", WITH_FLOW("'metrics': {'latency': {'enable': true}}"),
         "metrics.latency.enable"},
        {"/control/state",
         "{'traffic': {'flow_transmit': {'state': 'stop', 'flow_names': ['f', 'g']}}}",
         "flow_names[1]"},
        {"/control/state", "{'port': {'link': {'state': 'down'}}}", "port.choice"},
        {"/monitor/metrics", "{'choice': 'bgpv4'}", "bgpv4"},
        {"/monitor/capture", "{'port_name': 'rx'}", "captured nothing"},
    };
    open_lab("");
    post("/config", WITH_FLOW("'rate': {'pps': 10000}, " SECONDS(0.2, 0)));
    START();
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_refused(ask("POST", requests[i][0], requests[i][1]), 400, requests[i][2]);
    assert_refused(ask("PATCH", "/config", "{'flows': {'property_names': ['size']}}"), 400,
                   "property_names[0]");
    assert_refused(
        ask("PATCH", "/config", NEW_RATE("f", PERCENT(1) "}, {'name': 'f', " PERCENT(2))), 400,
        "flows[1]: this flow is in the list already");
    assert_refused(ask("POST", "/control/action", "{}"), 404, "/control/action is not supported");
    assert_refused(ask("DELETE", "/config", ""), 405, "DELETE /config");
    assert_all_arrive(0, 2000);
}

static unsigned send_through(const char *settings)
{
    open_lab(settings);
    post("/config", WITH_FLOW(LOSSY ", " PERCENT(50) ", " PACKETS(5000)));
    START();
    return await_flow(0);
}

TEST(only_the_devices_loss_is_given_as_loss)
{
    assert_int_equal(send_through("model.mishap.kind=device-dies model.mishap.at=1s"), 200);
    assert_true(real(0, "loss") == 100);
    assert_refused(send_through("model.faults=tester-drops"), 500, "own ports dropped");
    assert_refused(ask("POST", "/monitor/metrics", "{'choice': 'port'}"), 500,
                   "dropped frames in the tester");
    assert_refused(send_through("model.tester.frame_cost=30us"), 500, "did not reach its rate");
    assert_refused(ask("POST", "/monitor/metrics", "{'choice': 'port'}"), 500,
                   "did not reach its rate");
}

/* The client sees the flow stop, and only then ends the storm that holds its frames. */
TEST(our_drops_of_frames_that_were_held_are_not_the_devices)
{
    open_lab("model.faults=tester-drops model.fault_period=20");
    post("/config", "{" PORTS ", 'flows': [{" FLOW("f") ", " LOSSLESS ", " PERCENT(1) ", " SECONDS(
                        0.05, 1000) "}, " STORM "]}");
    START();
    assert_int_equal(await_flow(0), 200);
    assert_int_equal(count(0, "frames_rx"), 0);
    STOP();
    assert_refused(ASK_FLOWS(), 500, "own ports dropped");
}

TEST(our_drops_of_pauses_are_not_the_devices)
{
    open_lab("model.faults=tester-drops,forwards-pauses model.fault_period=3");
    post("/config", "{" PORTS ", 'flows': [" STORM "]}");
    START();
    sleep_ms(100);
    assert_refused(ASK_FLOWS(), 500, "own ports dropped");
}

TEST(a_long_stall_is_a_missed_rate_even_if_it_is_made_up)
{
    open_lab("model.tester.stall=40ms model.tester.shortest_stall=39ms "
             "model.tester.stall_interval=40ms");
    post("/config", WITH_FLOW(LOSSY ", " PERCENT(1)));
    START();
    sleep_ms(500);
    STOP();
    assert_refused(ASK_FLOWS(), 500, "did not reach its rate");
    assert_refused(ask("POST", "/monitor/metrics", "{'port': {'port_names': ['rx']}}"), 500,
                   "did not reach its rate");
}

TEST(a_flow_is_not_spared_by_a_rival_that_missed_its_rate)
{
    static const char ask_for_f[] = "{'flow': {'flow_names': ['f']}}";
    open_lab("model.tester.frame_cost=30us");
    post("/config", "{" PORTS ", 'flows': [{" FLOW("f") ", " PACKETS(1) "}, {" FLOW(
                        "load") ", " LOSSY ", " PERCENT(50) ", " PACKETS(1000) "}]}");
    START();
    sleep_ms(150);
    assert_refused(ask("POST", "/monitor/metrics", ask_for_f), 500, "ran beside");
    TRANSMIT("start", "f");
    sleep_ms(10);
    post("/monitor/metrics", ask_for_f);
}

TEST(a_capture_that_is_full_says_so)
{
    open_lab("");
    post("/config", "{" PORTS ", 'captures': [{'packet_size': 64}], 'flows': [{" FLOW(
                        "f") ", " PERCENT(50) ", " PACKETS(16400) "}]}");
    post("/control/state", "{'port': {'capture': {'state': 'start'}}}");
    START();
    assert_all_arrive(0, 16400);
    post("/control/state", "{'port': {'capture': {'state': 'stop'}}}");
    assert_contains(lab.answer.body, "has the last 16384 frames, and lacks 16 more");
}

TEST(nothing_starts_on_a_link_that_has_changed_its_speed)
{
    open_lab("model.mishap.kind=link-slows model.mishap.at=1.05s");
    post("/config", WITH_FLOW(LOSSY));
    sleep_ms(100);
    assert_refused(ask("POST", "/control/state", START_BODY), 409, "not the profile's 1G");
}

TEST(a_loss_to_a_link_that_went_down_is_not_the_devices)
{
    open_lab("model.mishap.kind=link-down model.mishap.at=2s model.mishap.length=10ms");
    post("/config", WITH_FLOW(SECONDS(1.05, 0)));
    START();
    assert_refused(await_flow(0), 500, "went down");
}

/* Two lossy flows take 90% of one port, and the switch holds a few milliseconds of the rest. */
static unsigned send_into_one_port(const char *stalls)
{
    char settings[256] = "";
    text_append(settings, sizeof(settings),
                "ports.a.device=one ports.b.device=two ports.c.device=three %s", stalls);
    open_lab(settings);
    post("/config", "{'ports': [{'name': 'tx', 'location': 'a'}, {'name': 'rx', 'location': 'b'}, "
                    "{'name': 'c', 'location': 'c'}], "
                    "'flows': [{" FLOW("f") ", " LOSSY ", " PERCENT(45) ", " PACKETS(
                        9000) "}, {'name': 'g', "
                              "'tx_rx': {'port': {'tx_name': 'c', 'rx_name': 'rx'}}, " LOSSY
                              ", " PERCENT(45) ", " PACKETS(9000) "}]}");
    START();
    return await_flow(0);
}

TEST(a_loss_to_the_bursts_after_a_stall_is_not_the_devices)
{
    assert_int_equal(send_into_one_port(""), 200);
    assert_all_arrive(0, 9000);
    assert_refused(send_into_one_port("model.tester.stall=19ms model.tester.shortest_stall=18ms "
                                      "model.tester.stall_interval=60ms"),
                   500, "in bursts");
}

static unsigned send_small_frames(const char *settings)
{
    char all[256] = "";
    text_append(all, sizeof(all), "link.speed=100G model.tester.stall=0us %s", settings);
    open_lab(all);
    post("/config", WITH_FLOW("'rate': {'pps': 60000000}, " PACKETS(60000)));
    START();
    return await_flow(0);
}

TEST(what_our_nic_may_have_dropped_uncounted_is_not_the_devices)
{
    assert_refused(send_small_frames("model.tester.receive_rate=40Mpps"), 500,
                   "without counting: it got up to 60 Mpps");
    assert_int_equal(send_small_frames("ports.a.device=a0 ports.b.device=b0 ports.b.speed=25G"),
                     200);
    assert_true(real(0, "loss") > 0);
}

/* The link carries 18 Mpps of the 60, so our NIC could have dropped only 11. */
TEST(a_loss_of_more_than_our_nic_could_drop_is_the_devices)
{
    open_lab("link.speed=100G ports.a.device=a0 ports.b.device=b0 ports.b.speed=25G "
             "model.tester.stall=0us model.tester.calibrated=false");
    post("/config",
         WITH_FLOW("'size': {'fixed': 150}, 'rate': {'pps': 60000000}, " PACKETS(60000)));
    START();
    assert_int_equal(await_flow(0), 200);
    assert_true(real(0, "loss") > 0);
}

TEST(a_storm_with_a_gap_is_the_testers_fault)
{
    open_lab("model.tester.stall=40ms model.tester.shortest_stall=39ms "
             "model.tester.stall_interval=20ms");
    post("/config", "{" PORTS ", 'flows': [" STORM "]}");
    START();
    sleep_ms(250);
    assert_refused(ASK_FLOWS(), 500, "storm");
}

TEST(a_nic_is_not_asked_to_obey_in_software)
{
    open_lab("model.tester.nic=connectx-6");
    assert_refused(ask("POST", "/config", "{" PORTS ", " OBEYING ", 'flows': [{" FLOW("f") "}]}"),
                   400, "can't obey PFC");
    post("/config", "{" PORTS ", " OBEYING ", 'flows': [" STORM "]}");
    READ_FLOWS();
    assert_null(strstr(lab.answer.body, "frames_rx"));
}

TEST(a_storm_that_nobody_asks_about_ends)
{
    open_lab_with("", 100 * MILLISECOND);
    post("/config", "{" PORTS ", 'flows': [{" FLOW("f") ", " LOSSLESS "}, " STORM "]}");
    START();
    sleep_ms(250);
    post("/monitor/metrics", "{'flow': {'flow_names': ['storm']}}");
    assert_true(is_stopped(0));
    assert_refused(ASK_FLOWS(), 500, "no client had asked");
    TRANSMIT("start", "f");
    sleep_ms(5);
    assert_refused(ASK_FLOWS(), 500, "no client had asked");
    STOP();
    TRANSMIT("start", "f");
    sleep_ms(5);
    READ_FLOWS();
}

/* One pause would hold the frames for 3.3 s. */
TEST(the_end_of_the_server_frees_the_switch)
{
    struct port_frame frames[PORT_BURST];
    open_lab("link.speed=10M");
    post("/config", "{" PORTS ", 'flows': [" STORM "]}");
    START();
    stop_server();
    assert_refused(ASK_FLOWS(), 503, "stopping");
    struct roce_frame probe;
    roce_build(&probe, &(struct roce_spec){.udp.dscp = 26, .udp.ethernet.source = {{2}}});
    port_send_run(lab.testbed.ports[0], QUEUE_DATA, run_of(&probe.template, 0, 1), false);
    clock_wait_until(lab.testbed.clock, clock_now(lab.testbed.clock) + MILLISECOND);
    assert_int_equal(port_receive(lab.testbed.ports[1], frames), 1);
}

#define DEVICE(port, mac, address, gateway)                                                        \
    "{'name': '" port "', 'ethernets': [{'name': '" port " eth', 'mac': '" mac                     \
    "', 'connection': {'port_name': '" port "'}, "                                                 \
    "'ipv4_addresses': [{'name': '" port " ip', 'address': '" address "', 'gateway': '" gateway    \
    "'}]}]}"
#define BETWEEN_DEVICES(first_gateway)                                                             \
    "{" PORTS                                                                                      \
    ", 'devices': [" DEVICE("tx", "02:00:00:00:00:01", "10.1.0.5", first_gateway) ", " DEVICE(     \
        "rx", "02:00:00:00:00:02", "10.2.0.5",                                                     \
        "10.2.0.1") "], 'flows': [{'name': 'f', 'tx_rx': {'device': "                              \
                    "{'tx_names': ['tx ip'], 'rx_names': ['rx ip']}}, " PERCENT(100) ", " PACKETS( \
                        50) ", 'packet': [{'choice': 'ethernet'}, {'choice': 'ipv4'}]}, " STORM    \
                            "]}"

#define ROUTED                                                                                     \
    "ports.a.device=one ports.a.address=10.1.0.2 ports.a.gateway=10.1.0.1 "                        \
    "ports.b.device=two ports.b.address=10.2.0.2 ports.b.gateway=10.2.0.1"

TEST(devices_find_their_gateways_and_lose_no_first_frame)
{
    open_lab(ROUTED);
    post("/config", BETWEEN_DEVICES("10.1.0.1"));
    post("/monitor/states", "{'choice': 'ipv4_neighbors'}");
    assert_string_equal(json_string_value(cell(1, "ipv4_address")), "10.2.0.1");
    assert_string_equal(json_string_value(cell(1, "link_layer_address")), "02:00:00:00:9a:01");
    TRANSMIT("start", "f");
    assert_all_arrive(0, 50);
    assert_int_equal(ask("GET", "/pfcbench/ports", ""), 200);
    assert_contains(lab.answer.body, "\"location\": \"10.0.0.1;1;2\", \"crc_errors\": 0");

    post("/config", BETWEEN_DEVICES("10.1.0.9"));
    assert_refused(ask("POST", "/control/state", START_BODY), 409, "10.1.0.9, has not answered");
}

/* Returns the warnings about a flow of 1,000 B packets from 10.1.0.5 to 10.1.0.130. */
static const char *warnings_with(int mtu, int prefix, const char *gateway)
{
    char config[2048] = "";
    text_append(config, sizeof(config),
                "{" PORTS ", 'flows': [{'name': 'f', 'size': {'fixed': 1018}, "
                "'tx_rx': {'device': {'tx_names': ['tx ip'], 'rx_names': ['rx ip']}}}], "
                "'devices': [{'name': 'tx', 'ethernets': [{'name': 'tx eth', 'mtu': %d, "
                "'mac': '02:00:00:00:00:01', 'connection': {'port_name': 'tx'}, "
                "'ipv4_addresses': [{'name': 'tx ip', 'address': '10.1.0.5', 'prefix': %d, "
                "'gateway': '%s'}]}]}, %s]}",
                mtu, prefix, gateway, DEVICE("rx", "02:00:00:00:00:02", "10.1.0.130", "10.1.0.5"));
    post("/config", config);
    return lab.answer.body;
}

TEST(a_flow_that_a_host_would_send_otherwise_gets_a_warning)
{
    open_lab("");
    assert_string_equal(warnings_with(1000, 24, "10.1.0.130"), "{\"warnings\": []}");
    assert_string_equal(warnings_with(1000, 25, "10.1.0.1"), "{\"warnings\": []}");
    assert_contains(warnings_with(1000, 24, "10.1.0.1"), "go to the gateway, 10.1.0.1");
    assert_contains(warnings_with(999, 24, "10.1.0.130"), "flows[0].size: the packets are over");
}

/* The port is down, and then not yet forwarding, while the configuration waits for gateways. */
TEST(a_gateway_that_answers_late_clears_no_counts)
{
    open_lab(ROUTED " model.mishap.kind=link-down model.mishap.port=0 model.mishap.at=1.05s "
                    "model.mishap.length=650ms");
    sleep_ms(100);
    post("/config", BETWEEN_DEVICES("10.1.0.1"));
    sleep_ms(500);
    TRANSMIT("start", "storm");
    STOP();
    READ_FLOWS();
    const int64_t pauses = count(1, "frames_tx");
    assert_true(pauses > 0);
    TRANSMIT("start", "f");
    assert_all_arrive(0, 50);
    assert_int_equal(count(1, "frames_tx"), pauses);
}

TEST(nothing_starts_on_a_link_that_has_come_into_use)
{
    open_lab("listen=1s model.mishap.kind=foreign-frames model.mishap.at=1.05s");
    post("/config", "{" PORTS ", 'flows': [" STORM "]}");
    sleep_ms(300);
    assert_refused(ask("POST", "/control/state", START_BODY), 409, "hears foreign traffic");
}

static size_t bytes_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* The allocator keeps a few freed blocks for each thread, so the first cycles don't count. */
TEST(memory_stays_flat_over_many_cycles)
{
    const uint64_t cycles = number_from_environment("OTG_CYCLES", 50);
    size_t before = 0;
    open_lab("");
    for (uint64_t i = 0; i < 20 + cycles; i++) {
        before = i == 20 ? bytes_in_use() : before;
        post("/config",
             "{" PORTS ", " OBEYING
             ", 'captures': [{'packet_size': 64}], 'flows': [{" FLOW("f") ", " LOSSY "}, " STORM
                                                                          "]}");
        post("/control/state", "{'port': {'capture': {'state': 'start'}}}");
        START();
        READ_FLOWS();
        STOP();
    }
    print_message("# %ld B more after %lu cycles\n", (long)(bytes_in_use() - before),
                  (unsigned long)cycles);
    assert_true(bytes_in_use() < before + 32 * KIB);
}

#define LAB_CASE(name) cmocka_unit_test_teardown(name, close_lab)

RUN_TESTS(LAB_CASE(a_capture_has_the_frames_asked_for_and_the_ports_count_them),
          LAB_CASE(every_order_of_headers_is_counted_on_one_core_or_several),
          LAB_CASE(a_storm_holds_one_priority_whose_flow_still_ends_by_the_clock),
          LAB_CASE(a_switch_that_passes_pauses_on_is_seen_to),
          LAB_CASE(frames_from_before_a_start_hide_no_loss_after_it),
          LAB_CASE(flows_may_fill_a_link_in_turn_but_not_together),
          LAB_CASE(a_running_flow_takes_a_new_rate_at_once),
          LAB_CASE(a_new_rate_is_judged_by_its_own_time),
          LAB_CASE(a_bad_request_is_refused_by_its_path_and_disturbs_no_flow),
          LAB_CASE(only_the_devices_loss_is_given_as_loss),
          LAB_CASE(a_loss_to_the_bursts_after_a_stall_is_not_the_devices),
          LAB_CASE(a_loss_to_a_link_that_went_down_is_not_the_devices),
          LAB_CASE(our_drops_of_frames_that_were_held_are_not_the_devices),
          LAB_CASE(our_drops_of_pauses_are_not_the_devices),
          LAB_CASE(a_long_stall_is_a_missed_rate_even_if_it_is_made_up),
          LAB_CASE(a_flow_is_not_spared_by_a_rival_that_missed_its_rate),
          LAB_CASE(a_capture_that_is_full_says_so),
          LAB_CASE(nothing_starts_on_a_link_that_has_changed_its_speed),
          LAB_CASE(a_gateway_that_answers_late_clears_no_counts),
          LAB_CASE(what_our_nic_may_have_dropped_uncounted_is_not_the_devices),
          LAB_CASE(a_loss_of_more_than_our_nic_could_drop_is_the_devices),
          LAB_CASE(a_flow_that_a_host_would_send_otherwise_gets_a_warning),
          LAB_CASE(a_storm_with_a_gap_is_the_testers_fault),
          LAB_CASE(a_nic_is_not_asked_to_obey_in_software),
          LAB_CASE(a_storm_that_nobody_asks_about_ends),
          LAB_CASE(the_end_of_the_server_frees_the_switch),
          LAB_CASE(devices_find_their_gateways_and_lose_no_first_frame),
          LAB_CASE(nothing_starts_on_a_link_that_has_come_into_use),
          LAB_CASE(memory_stays_flat_over_many_cycles))
