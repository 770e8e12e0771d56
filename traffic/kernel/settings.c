#include "traffic/kernel/settings.h"

#include <errno.h>
#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>

#include "traffic/kernel/ethtool.h"
#include "traffic/kernel/interface.h"
#include "traffic/kernel/netlink.h"

const char *setting_name(enum setting setting)
{
    static const char *const names[SETTINGS] = {
        [SETTING_ENABLED] = "up",
        [SETTING_MTU] = "mtu",
        [SETTING_PFC] = "pfc",
        [SETTING_PAUSE] = "flow-control",
        [SETTING_PROMISCUOUS] = "promiscuous",
        [SETTING_XDP] = "xdp-program",
        [SETTING_CARD_PAUSE] = "card-flow-control",
    };
    return names[setting];
}

struct dcb_reply {
    bool has_pfc;
    struct ieee_pfc pfc;
};

static int read_dcb_reply(const struct nlmsghdr *message, void *data)
{
    struct dcb_reply *reply = data;
    const struct netlink_table table = netlink_attributes(message, sizeof(struct dcbmsg));
    const struct nlattr *pfc = netlink_nested(table.of[DCB_ATTR_IEEE]).of[DCB_ATTR_IEEE_PFC];
    reply->has_pfc = pfc != NULL;
    netlink_copy(pfc, &reply->pfc, sizeof(reply->pfc));
    return MNL_CB_STOP;
}

static struct nlmsghdr *begin_dcb(struct netlink_request *request, const char *interface,
                                  uint8_t command)
{
    struct nlmsghdr *message =
        netlink_begin(request, command == DCB_CMD_IEEE_SET ? RTM_SETDCB : RTM_GETDCB, 0);
    struct dcbmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
    header->cmd = command;
    mnl_attr_put_strz(message, DCB_ATTR_IFNAME, interface);
    return message;
}

static int read_pfc(const char *interface, struct dcb_reply *reply)
{
    struct netlink_request request;
    const int status =
        netlink_exchange(begin_dcb(&request, interface, DCB_CMD_IEEE_GET), read_dcb_reply, reply);
    return status == 0 && !reply->has_pfc ? -EOPNOTSUPP : status;
}

/* The rest of the structure, such as the cable allowance, goes back as it came. The driver's own
 * refusal is not in the reply's status, and shows when the value is read back. */
static int write_pfc(const char *interface, uint32_t priorities)
{
    struct dcb_reply reply = {0};
    const int status = read_pfc(interface, &reply);
    if (status != 0)
        return status;
    reply.pfc.pfc_en = (uint8_t)priorities;
    struct netlink_request request;
    struct nlmsghdr *message = begin_dcb(&request, interface, DCB_CMD_IEEE_SET);
    struct nlattr *nest = mnl_attr_nest_start(message, DCB_ATTR_IEEE);
    mnl_attr_put(message, DCB_ATTR_IEEE_PFC, sizeof(reply.pfc), &reply.pfc);
    mnl_attr_nest_end(message, nest);
    return netlink_exchange(message, read_dcb_reply, &reply);
}

static int read_pause(const char *interface, uint32_t *bits)
{
    struct ethtool_pauseparam pause = {.cmd = ETHTOOL_GPAUSEPARAM};
    const int status = ethtool_call(interface, &pause);
    *bits = (pause.rx_pause ? PAUSE_OBEYED : 0U) | (pause.tx_pause ? PAUSE_SENT : 0U) |
            (pause.autoneg ? PAUSE_NEGOTIATED : 0U);
    return status;
}

static int write_pause(const char *interface, uint32_t bits)
{
    struct ethtool_pauseparam pause = {.cmd = ETHTOOL_SPAUSEPARAM,
                                       .autoneg = (bits & PAUSE_NEGOTIATED) != 0,
                                       .rx_pause = (bits & PAUSE_OBEYED) != 0,
                                       .tx_pause = (bits & PAUSE_SENT) != 0};
    return ethtool_call(interface, &pause);
}

static int read_link_setting(const char *interface, enum setting setting, uint32_t *value)
{
    struct interface_state state;
    const int status = interface_read(interface, &state);
    const uint32_t values[KERNEL_SETTINGS] = {[SETTING_ENABLED] = state.enabled,
                                              [SETTING_MTU] = state.mtu,
                                              [SETTING_PROMISCUOUS] = state.promiscuous,
                                              [SETTING_XDP] = state.xdp_program};
    *value = values[setting];
    return status;
}

static int write_link_setting(const char *interface, enum setting setting, uint32_t value)
{
    struct netlink_request request;
    struct nlmsghdr *message = netlink_begin(&request, RTM_SETLINK, NLM_F_ACK);
    struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));
    mnl_attr_put_strz(message, IFLA_IFNAME, interface);
    if (setting == SETTING_MTU) {
        mnl_attr_put_u32(message, IFLA_MTU, value);
    } else if (setting == SETTING_XDP) {
        struct nlattr *nest = mnl_attr_nest_start(message, IFLA_XDP);
        mnl_attr_put_u32(message, IFLA_XDP_FD, (uint32_t)-1);
        mnl_attr_nest_end(message, nest);
    } else {
        link->ifi_change = setting == SETTING_ENABLED ? IFF_UP : IFF_PROMISC;
        link->ifi_flags = value ? link->ifi_change : 0;
    }
    return netlink_exchange(message, NULL, NULL);
}

int setting_read(const char *interface, enum setting setting, uint32_t *value)
{
    if (setting == SETTING_PAUSE)
        return read_pause(interface, value);
    if (setting != SETTING_PFC)
        return read_link_setting(interface, setting, value);
    struct dcb_reply reply = {0};
    const int status = read_pfc(interface, &reply);
    *value = reply.pfc.pfc_en;
    return status;
}

int setting_write(const char *interface, enum setting setting, uint32_t value)
{
    /* Some drivers read back what was negotiated, which takes seconds to follow. */
    if (setting == SETTING_PAUSE)
        return write_pause(interface, value);
    int status = setting == SETTING_PFC ? write_pfc(interface, value)
                                        : write_link_setting(interface, setting, value);
    uint32_t kept = value;
    if (status == 0)
        status = setting_read(interface, setting, &kept);
    return status == 0 && kept != value ? -EIO : status;
}
