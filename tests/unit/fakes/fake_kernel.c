/* The kernel's drivers of the fake cards, behind netlink and ethtool's ioctl. */
#include "tests/unit/fakes/fake_cards.h"

#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>

#include "tests/support/check.h"
#include "traffic/port/kernel/netlink.h"

enum {
    CABLE_ALLOWANCE = 7,
    MOST_COUNTERS = 2 * (PRIORITIES + 1) + 8
};

static int card_named(const char *name)
{
    const bool known = strcmp(name, "nic0") == 0 || strcmp(name, "nic1") == 0;
    return known && fake_has_interfaces() ? name[3] - '0' : -ENODEV;
}

static void describe_link(size_t index, struct nlmsghdr *reply)
{
    const struct fake_card *card = &fake.cards[index];
    const struct rtnl_link_stats64 counts = {.rx_missed_errors = card->missed_frames};
    struct ifinfomsg *link = mnl_nlmsg_put_extra_header(reply, sizeof(*link));
    link->ifi_type = ARPHRD_ETHER;
    link->ifi_index = FIRST_FAKE_INDEX + (int)index;
    link->ifi_flags =
        (card->settings.enabled ? IFF_UP : 0U) | (card->settings.promiscuous ? IFF_PROMISC : 0U);
    mnl_attr_put_strz(reply, IFLA_IFNAME, index == 0 ? "nic0" : "nic1");
    mnl_attr_put_u32(reply, IFLA_MTU, card->settings.mtu);
    mnl_attr_put_u8(reply, IFLA_CARRIER, fake_link_is_up(index));
    mnl_attr_put_u32(reply, IFLA_CARRIER_CHANGES, card->carrier_changes);
    mnl_attr_put(reply, IFLA_STATS64, sizeof(counts), &counts);
}

static int answer_link(const struct nlmsghdr *request, struct nlmsghdr *reply)
{
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(request);
    const struct netlink_table table = netlink_attributes(request, sizeof(*link));
    const int index = table.of[IFLA_IFNAME] ? card_named(mnl_attr_get_str(table.of[IFLA_IFNAME]))
                                            : link->ifi_index - FIRST_FAKE_INDEX;
    if (index < 0 || index >= FAKE_CARDS)
        return -ENODEV;
    struct fake_settings *settings = &fake.cards[index].settings;
    if (table.of[IFLA_MTU]) {
        fake_require_journalled((size_t)index, "mtu");
        settings->mtu = mnl_attr_get_u32(table.of[IFLA_MTU]);
    }
    if (link->ifi_change & IFF_UP)
        settings->enabled = link->ifi_flags & IFF_UP;
    if (link->ifi_change & IFF_PROMISC)
        settings->promiscuous = link->ifi_flags & IFF_PROMISC;
    describe_link((size_t)index, reply);
    return 0;
}

static void describe_dscps(const struct fake_settings *settings, struct nlmsghdr *reply)
{
    struct nlattr *table = mnl_attr_nest_start(reply, DCB_ATTR_IEEE_APP_TABLE);
    for (int dscp = 0; dscp < FAKE_DSCPS; dscp++) {
        const struct dcb_app app = {IEEE_8021QAZ_APP_SEL_DSCP,
                                    (uint8_t)(settings->dscp_entries[dscp] - 1), (uint16_t)dscp};
        if (settings->dscp_entries[dscp] != 0)
            mnl_attr_put(reply, DCB_ATTR_IEEE_APP, sizeof(app), &app);
    }
    mnl_attr_nest_end(reply, table);
}

/* mlx5 replaces a DSCP's entry, and deletes one only if its priority is named too. */
static void change_dscp(size_t index, uint8_t command, const struct nlattr *table)
{
    struct dcb_app app = {0};
    netlink_copy(netlink_nested(table).of[DCB_ATTR_IEEE_APP], &app, sizeof(app));
    assert_true(fake.make == MLX5 && app.selector == IEEE_8021QAZ_APP_SEL_DSCP &&
                app.protocol < FAKE_DSCPS);
    fake_require_journalled(index, "dscp-priority");
    uint8_t *entry = &fake.cards[index].settings.dscp_entries[app.protocol];
    if (command == DCB_CMD_IEEE_SET)
        *entry = (uint8_t)(app.priority + 1);
    else if (command == DCB_CMD_IEEE_DEL && *entry == app.priority + 1)
        *entry = 0;
}

/* A change of PFC toggles the link. */
static int answer_dcb(const struct nlmsghdr *request, struct nlmsghdr *reply)
{
    const struct dcbmsg *header = mnl_nlmsg_get_payload(request);
    const struct netlink_table table = netlink_attributes(request, sizeof(*header));
    const int index = card_named(mnl_attr_get_str(table.of[DCB_ATTR_IFNAME]));
    if (index < 0 || fake.make == IGB)
        return -EOPNOTSUPP;
    struct fake_card *card = &fake.cards[index];
    struct ieee_pfc pfc = {.pfc_en = card->settings.pfc, .delay = CABLE_ALLOWANCE};
    mnl_nlmsg_put_extra_header(reply, sizeof(*header));
    if (header->cmd == DCB_CMD_IEEE_GET) {
        struct nlattr *nest = mnl_attr_nest_start(reply, DCB_ATTR_IEEE);
        mnl_attr_put(reply, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
        describe_dscps(&card->settings, reply);
        mnl_attr_nest_end(reply, nest);
        return 0;
    }
    assert_int_equal(request->nlmsg_type, RTM_SETDCB);
    const struct nlattr *apps = netlink_nested(table.of[DCB_ATTR_IEEE]).of[DCB_ATTR_IEEE_APP_TABLE];
    if (apps) {
        change_dscp((size_t)index, header->cmd, apps);
        return 0;
    }
    assert_int_equal(header->cmd, DCB_CMD_IEEE_SET);
    netlink_copy(netlink_nested(table.of[DCB_ATTR_IEEE]).of[DCB_ATTR_IEEE_PFC], &pfc, sizeof(pfc));
    assert_int_equal(pfc.delay, CABLE_ALLOWANCE);
    fake_require_journalled((size_t)index, "pfc");
    mnl_attr_put_u8(reply, DCB_ATTR_IEEE, fake.firmware_pfc ? (uint8_t)-EINVAL : 0);
    if (!fake.firmware_pfc) {
        card->settings.pfc = pfc.pfc_en;
        card->carrier_changes += 2;
    }
    return 0;
}

int fake_exchange(const struct nlmsghdr *request, mnl_cb_t reader,
                  void *context) __asm__("__wrap_netlink_exchange");

/* The host has no address, no route and no other interface. */
int fake_exchange(const struct nlmsghdr *request, mnl_cb_t reader, void *context)
{
    _Alignas(struct nlmsghdr) char bytes[1024] = "";
    struct nlmsghdr *reply = mnl_nlmsg_put_header(bytes);
    if ((request->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP)
        return 0;
    const bool is_dcb = request->nlmsg_type == RTM_GETDCB || request->nlmsg_type == RTM_SETDCB;
    const int status = is_dcb ? answer_dcb(request, reply) : answer_link(request, reply);
    if (status == 0 && reader)
        reader(reply, context);
    return status;
}

/* igb ignores the rest while it negotiates. ice and i40e refuse a change to negotiation, and any
 * change while PFC is on. */
static int set_pause(size_t index, const struct ethtool_pauseparam *pause)
{
    struct fake_settings *settings = &fake.cards[index].settings;
    if (fake.stuck || ((fake.make == ICE || fake.make == I40E) &&
                       (settings->pfc || pause->autoneg != settings->flow_control.autoneg)))
        return -EOPNOTSUPP;
    fake_require_journalled(index, "flow-control");
    settings->flow_control.autoneg = (uint8_t)pause->autoneg;
    settings->flow_control.mode = (enum rte_eth_fc_mode)(pause->rx_pause + 2 * pause->tx_pause);
    if (fake.make == IGB && pause->autoneg)
        settings->flow_control.mode = RTE_ETH_FC_FULL;
    return 0;
}

struct counters {
    uint32_t count;
    char names[MOST_COUNTERS][ETH_GSTRING_LEN];
    uint64_t values[MOST_COUNTERS];
};

static void list_counter(struct counters *list, const char *name, uint64_t value)
{
    snprintf(list->names[list->count], ETH_GSTRING_LEN, "%s", name);
    list->values[list->count++] = value;
}

static void list_mac_counters(const struct fake_card *card, struct counters *list)
{
    const uint64_t link_pauses = card->xoff[PRIORITIES] + card->xon[PRIORITIES];
    list_counter(list, "rx_pause_ctrl_phy", link_pauses);
    list_counter(list, "rx_mac_control_phy", link_pauses + card->pfc_frames);
    list_counter(list, "rx_prio0_buf_discard", card->mac_discards);
    list_counter(list, "rx_crc_errors_phy", card->crc_errors);
    list_counter(list, "rx_prio0_bytes", (uint64_t)fake.now);
}

/* mlx5 lists a priority's counter only while PFC is on for it. */
static struct counters list_counters(const struct fake_card *card)
{
    struct counters list = {.count = 1, .names = {"rx_prio3_pause_duration"}, .values = {999}};
    if (fake.make == MLX5)
        list_mac_counters(card, &list);
    for (unsigned pause_class = 0; pause_class < PRIORITIES; pause_class++) {
        if (fake.make == MLX5 && card->settings.pfc >> pause_class & 1) {
            snprintf(list.names[list.count], ETH_GSTRING_LEN, "rx_prio%u_pause", pause_class);
            list.values[list.count++] = card->xoff[pause_class] + card->xon[pause_class];
        }
        if (fake.make == ICE) {
            snprintf(list.names[list.count], ETH_GSTRING_LEN, "rx_priority_%u_xoff.nic",
                     pause_class);
            list.values[list.count++] = card->xoff[pause_class];
            snprintf(list.names[list.count], ETH_GSTRING_LEN, "rx_priority_%u_xon.nic",
                     pause_class);
            list.values[list.count++] = card->xon[pause_class];
        }
    }
    return list;
}

static void describe_driver(size_t index, struct ethtool_drvinfo *info)
{
    static const char *const modules[MAKES] = {
        [MLX5] = "mlx5_core", [ICE] = "ice", [I40E] = "i40e", [IGB] = "igb"};
    snprintf(info->driver, sizeof(info->driver), "%s", modules[fake.make]);
    snprintf(info->fw_version, sizeof(info->fw_version), "16.35.3006");
    snprintf(info->bus_info, sizeof(info->bus_info), "%s", fake_address(index));
    info->n_stats = list_counters(&fake.cards[index]).count;
}

static int answer_ethtool(size_t index, void *command)
{
    const struct rte_eth_fc_conf *pause = &fake.cards[index].settings.flow_control;
    const struct counters counters = list_counters(&fake.cards[index]);
    const uint32_t fec = fake.cards[index].settings.fec;
    switch (*(const uint32_t *)command) {
    case ETHTOOL_GDRVINFO:
        describe_driver(index, command);
        return 0;
    case ETHTOOL_GPAUSEPARAM:
        *(struct ethtool_pauseparam *)command = (struct ethtool_pauseparam){
            ETHTOOL_GPAUSEPARAM, pause->autoneg, pause->mode & 1, pause->mode >> 1};
        return 0;
    case ETHTOOL_SPAUSEPARAM:
        return set_pause(index, command);
    case ETHTOOL_GSTRINGS:
        ((struct ethtool_gstrings *)command)->len = counters.count;
        memcpy(((struct ethtool_gstrings *)command)->data, counters.names,
               counters.count * sizeof(counters.names[0]));
        return 0;
    case ETHTOOL_GSET:
        fake.firmware_calls++;
        ((struct ethtool_cmd *)command)->speed = FAKE_SPEED / MEGABIT;
        return 0;
    case ETHTOOL_SFECPARAM:
        fake_require_journalled(index, "fec");
        fake.cards[index].settings.fec = ((struct ethtool_fecparam *)command)->fec;
        return 0;
    case ETHTOOL_GSTATS:
        fake.firmware_calls++;
        if (fake_counter_read_fails())
            return -EIO;
        ((struct ethtool_stats *)command)->n_stats = counters.count;
        memcpy(((struct ethtool_stats *)command)->data, counters.values,
               counters.count * sizeof(counters.values[0]));
        return 0;
    case ETHTOOL_GCHANNELS:
        ((struct ethtool_channels *)command)->combined_count = 8;
        return 0;
    case ETHTOOL_GFECPARAM:
        ((struct ethtool_fecparam *)command)->active_fec =
            fec == ETHTOOL_FEC_AUTO ? ETHTOOL_FEC_RS : fec;
        ((struct ethtool_fecparam *)command)->fec = fec;
        return 0;
    case ETHTOOL_GMODULEEEPROM:
        fake_read_module(((struct ethtool_eeprom *)command)->data,
                         ((struct ethtool_eeprom *)command)->len);
        return 0;
    default:
        return -EOPNOTSUPP;
    }
}

int fake_ioctl(int file, unsigned long request, struct ifreq *interface) __asm__("__wrap_ioctl");

int fake_ioctl(int file, unsigned long request, struct ifreq *interface)
{
    assert_true(file >= 0 && request == SIOCETHTOOL);
    const int index = card_named(interface->ifr_name);
    errno = -(index < 0 ? index : answer_ethtool((size_t)index, interface->ifr_data));
    return errno == 0 ? 0 : -1;
}
