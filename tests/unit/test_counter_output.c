#include <stdlib.h>

#include "app/testbed/counter_output.h"
#include "pfc_engine/run/device_counters.h"
#include "tests/support/check.h"

#define PFC_TABLES                                                                                 \
    "     Port Rx    PFC0    PFC3\n"                                                               \
    "------------  ------  ------\n"                                                               \
    "   Ethernet0       0  12,345\n"                                                               \
    "Ethernet-BP4     N/A     N/A\n"                                                               \
    "\n"                                                                                           \
    "     Port Tx    PFC0       PFC3\n"                                                            \
    "------------  ------  ---------\n"                                                            \
    "Ethernet-BP4     N/A        N/A\n"                                                            \
    "   Ethernet0       1  7,000,002\n"
#define PFC_COUNTS                                                                                 \
    "Ethernet0.PFC0_RX=0 Ethernet0.PFC3_RX=12345 Ethernet0.PFC0_TX=1 Ethernet0.PFC3_TX=7000002 "

static struct counters counters;

/* Each as NAME=COUNT and a space; or the error. */
static const char *parsed(const char *output)
{
    static struct error found;
    char *text = strdup(output);
    found = (struct error){0};
    counters = (struct counters){0};
    const int status = counter_output_parse(text, &counters, &found);
    for (size_t i = 0; status == 0 && i < counters.count; i++)
        text_append(found.text, sizeof(found.text), "%s=%.0f ", counters.items[i].name,
                    counters.items[i].value);
    free(counters.items);
    free(text);
    return found.text;
}

TEST(pfc_counters_are_named_by_their_direction)
{
    assert_string_equal(parsed(PFC_TABLES), PFC_COUNTS);
    assert_int_equal(counters.poll_interval, 0);
    /* Through `ssh -tt` and grep. */
    assert_string_equal(parsed("Port Rx  PFC3 \r\n etp1  4\r\nPort Tx  PFC3\r\n etp1  5\r\n"),
                        "etp1.PFC3_RX=4 etp1.PFC3_TX=5 ");
}

TEST(rates_and_states_are_no_counts)
{
    assert_string_equal(
        parsed("The rates are calculated within 3 seconds period\n"
               "      IFACE    STATE    RX_OK       RX_BPS    RX_UTIL    RX_DRP    RX_OVR\n"
               "-----------  -------  -------  -----------  ---------  --------  --------\n"
               "Ethernet1/1        U    9,001  512.00 KB/s      0.25%        17       N/A\n"
               "\nReminder: Please execute 'show interface counters -d all' to include more\n"),
        "Ethernet1/1.RX_OK=9001 Ethernet1/1.RX_DRP=17 ");
}

TEST(queues_are_named_within_their_port_on_every_asic)
{
    assert_string_equal(parsed("For namespace asic0:\n"
                               "     Port    TxQ    Counter/pkts    Drop/pkts\n"
                               "---------  -----  --------------  -----------\n"
                               "Ethernet0    UC3              81            2\n"
                               "Ethernet0  ALL20             N/A          N/A\n\n"
                               "Ethernet64 Last cached time for asic1 was 2031-02-03 04:05:06\n"
                               "      Port    TxQ    Counter/pkts    Drop/pkts\n"
                               "----------  -----  --------------  -----------\n"
                               "Ethernet64    UC3           1,081            0\n"),
                        "Ethernet0.UC3.Counter/pkts=81 Ethernet0.UC3.Drop/pkts=2 "
                        "Ethernet64.UC3.Counter/pkts=1081 Ethernet64.UC3.Drop/pkts=0 ");
    assert_int_equal(counters.poll_interval, 10 * SECOND);
}

TEST(json_may_follow_a_line_of_text_or_more_json)
{
    assert_string_equal(
        parsed("[sudo] password for admin:\nLast cached time was 2031-02-03T04:05:06.7\n"
               "{\n    \"Ethernet0\": {\n        \"RX_BPS\": \"0.00 B/s\",\n"
               "        \"RX_OK\": \"4,096\",\n        \"TX_ERR\": \"N/A\"\n    }\n}\n"
               "{\"Ethernet8\": {\"UC3\": {\"totalpacket\": \"6\"}, \"time\": \"2031-02-03\"}}\n"
               "  [7]\n" PFC_TABLES),
        "Ethernet0.RX_OK=4096 Ethernet8.UC3.totalpacket=6 0=7 " PFC_COUNTS);
    assert_int_equal(counters.poll_interval, 10 * SECOND);
}

TEST(the_watchdogs_pairs_and_the_detailed_view_are_read)
{
    assert_string_equal(parsed("      QUEUE   STATUS    STORM DETECTED/RESTORED    TX OK/DROP\n"
                               "-----------  -------  -------------------------  ------------\n"
                               "Ethernet4:3  stormed                        2/1        50/900\n"
                               "WRED Green Dropped Packets....... 1,017\n"
                               "Time Since Counters Last Cleared. None\n"),
                        "Ethernet4:3.STORM DETECTED=2 Ethernet4:3.STORM RESTORED=1 "
                        "Ethernet4:3.TX OK=50 Ethernet4:3.TX DROP=900 "
                        "WRED Green Dropped Packets=1017 ");
}

TEST(a_time_at_the_end_of_a_row_is_no_count)
{
    assert_string_equal(parsed("       Port    Priority    RX Pause Transitions    Timestamp\n"
                               "  Ethernet0        PFC3       5    02/03/2031, 04:05:06\n"),
                        "Ethernet0.PFC3.RX Pause Transitions=5 ");
}

TEST(ethtool_needs_no_heading)
{
    assert_string_equal(parsed("Last login: 7\n     tx_prio3_pause: 8\n     [0]: rx discards: 9\n"
                               "eth-ctrl-MACControlFramesReceived: 3\n     state: up\n"),
                        "tx_prio3_pause=8 [0]: rx discards=9 eth-ctrl-MACControlFramesReceived=3 ");
}

TEST(only_ethtools_own_lines_are_taken_for_live)
{
    parsed("NIC statistics:\n     tx_prio3_pause: 8\n");
    assert_int_equal(counters.poll_interval, POLLED_ON_REQUEST);
    parsed("pfc3: 8\n");
    assert_int_equal(counters.poll_interval, 0);
    parsed("     tx_prio3_pause: 8\n" PFC_TABLES);
    assert_int_equal(counters.poll_interval, 0);
}

TEST(a_name_that_is_printed_twice_stands_for_neither)
{
    assert_string_equal(parsed("IFACE  RX_OK\nEthernet0  1\nIFACE  RX_OK\nEthernet0  2\n"),
                        "Ethernet0.RX_OK#1=1 Ethernet0.RX_OK#2=2 ");
}

TEST(each_clearing_is_told_from_the_last)
{
    uint64_t clearings[3];
    static const char *const outputs[] = {PFC_TABLES,
                                          "Last cached time was 2031-02-03 04:05:06\n" PFC_TABLES,
                                          "Last cached time was 2031-02-03 04:05:09\n" PFC_TABLES};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_string_equal(parsed(outputs[i]), PFC_COUNTS);
        clearings[i] = counters.clearing;
    }
    assert_true(clearings[0] != clearings[1] && clearings[1] != clearings[2]);
}

TEST(what_cannot_be_read_is_explained)
{
    assert_contains(parsed("Ethernet0  1  2  3\n"), "no table under its headings");
    assert_contains(parsed("{\n  \"a\": 5,\n  \"b\": 6\n"), "broken JSON (its line 4");
    assert_contains(parsed(""), "no numbers");
}

RUN_TESTS(CASE(pfc_counters_are_named_by_their_direction), CASE(rates_and_states_are_no_counts),
          CASE(queues_are_named_within_their_port_on_every_asic),
          CASE(json_may_follow_a_line_of_text_or_more_json),
          CASE(the_watchdogs_pairs_and_the_detailed_view_are_read),
          CASE(a_time_at_the_end_of_a_row_is_no_count), CASE(ethtool_needs_no_heading),
          CASE(only_ethtools_own_lines_are_taken_for_live),
          CASE(a_name_that_is_printed_twice_stands_for_neither),
          CASE(each_clearing_is_told_from_the_last), CASE(what_cannot_be_read_is_explained))
