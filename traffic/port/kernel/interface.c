#include "traffic/port/kernel/interface.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if_arp.h>
#include <string.h>

#include "traffic/port/kernel/ethtool.h"
#include "traffic/port/kernel/netlink.h"

enum {
    LIST_ATTEMPTS = 5
};

struct inquiry {
    unsigned index;
    char use[INET6_ADDRSTRLEN + 32]; /* empty until one is found */
};

static int read_link(const struct nlmsghdr *message, void *data)
{
    struct interface_state *state = data;
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    const struct netlink_table table = netlink_attributes(message, sizeof(*link));
    const struct nlattr *kind = netlink_nested(table.of[IFLA_LINKINFO]).of[IFLA_INFO_KIND];
    struct rtnl_link_stats64 counts = {0};
    netlink_copy(table.of[IFLA_STATS64], &counts, sizeof(counts));
    *state = (struct interface_state){
        .index = (uint32_t)link->ifi_index,
        .enabled = link->ifi_flags & IFF_UP,
        .link_up = (link->ifi_flags & IFF_UP) && table.of[IFLA_CARRIER] &&
                   mnl_attr_get_u8(table.of[IFLA_CARRIER]),
        .promiscuous = link->ifi_flags & IFF_PROMISC,
        .is_ethernet = link->ifi_type == ARPHRD_ETHER,
        .is_virtual = kind || (link->ifi_flags & IFF_LOOPBACK),
        .is_veth = kind && strcmp(mnl_attr_get_str(kind), "veth") == 0,
        .carrier_changes = netlink_number_or_zero(table.of[IFLA_CARRIER_CHANGES]),
        .mtu = netlink_number_or_zero(table.of[IFLA_MTU]),
        .master_index = netlink_number_or_zero(table.of[IFLA_MASTER]),
        .xdp_program =
            netlink_number_or_zero(netlink_nested(table.of[IFLA_XDP]).of[IFLA_XDP_PROG_ID]),
        .drops = counts.tx_dropped + counts.rx_missed_errors + counts.rx_fifo_errors +
                 counts.rx_crc_errors,
        .crc_errors = counts.rx_crc_errors,
        .peer_index = netlink_number_or_zero(table.of[IFLA_LINK]),
        .peer_namespace = -1,
    };
    netlink_copy(table.of[IFLA_IFNAME], state->name, sizeof(state->name) - 1);
    netlink_copy(table.of[IFLA_LINK_NETNSID], &state->peer_namespace, sizeof(int32_t));
    return MNL_CB_STOP;
}

/* IPv6 multicast counts too: every interface that is up has a route for it. */
static bool is_link_local(int family, const uint8_t *address)
{
    if (family == AF_INET)
        return address[0] == 169 && address[1] == 254;
    return address[0] == 0xff || (address[0] == 0xfe && (address[1] & 0xc0) == 0x80);
}

/* A missing address is a default route. */
static void note_use(struct inquiry *inquiry, const char *what, int family,
                     const struct nlattr *address)
{
    char text[INET6_ADDRSTRLEN] = "default";
    if ((family != AF_INET && family != AF_INET6) || inquiry->use[0] != '\0')
        return;
    if (address) {
        if (is_link_local(family, mnl_attr_get_payload(address)))
            return;
        inet_ntop(family, mnl_attr_get_payload(address), text, sizeof(text));
    }
    text_append(inquiry->use, sizeof(inquiry->use), "%s (%s)", what, text);
}

static int read_address(const struct nlmsghdr *message, void *data)
{
    struct inquiry *inquiry = data;
    const struct ifaddrmsg *address = mnl_nlmsg_get_payload(message);
    const struct netlink_table table = netlink_attributes(message, sizeof(*address));
    if (address->ifa_index == inquiry->index)
        note_use(inquiry, "an address", address->ifa_family, table.of[IFA_ADDRESS]);
    return MNL_CB_OK;
}

static bool is_a_next_hop(const struct nlattr *multipath, unsigned index)
{
    const uint8_t *hops = mnl_attr_get_payload(multipath);
    struct rtnexthop hop;
    for (size_t at = 0; at + sizeof(hop) <= mnl_attr_get_payload_len(multipath);
         at += hop.rtnh_len) {
        memcpy(&hop, hops + at, sizeof(hop));
        if (hop.rtnh_ifindex == (int)index)
            return true;
        if (hop.rtnh_len < sizeof(hop))
            break;
    }
    return false;
}

static int read_route(const struct nlmsghdr *message, void *data)
{
    struct inquiry *inquiry = data;
    const struct rtmsg *route = mnl_nlmsg_get_payload(message);
    const struct netlink_table table = netlink_attributes(message, sizeof(*route));
    if (netlink_number_or_zero(table.of[RTA_OIF]) == inquiry->index ||
        (table.of[RTA_MULTIPATH] && is_a_next_hop(table.of[RTA_MULTIPATH], inquiry->index)))
        note_use(inquiry, "a route", route->rtm_family, table.of[RTA_DST]);
    return MNL_CB_OK;
}

/* A VLAN or macvlan on top carries its traffic through this interface. */
static int read_upper(const struct nlmsghdr *message, void *data)
{
    struct inquiry *inquiry = data;
    struct interface_state other;
    read_link(message, &other);
    if (inquiry->use[0] == '\0' && other.peer_index == inquiry->index && other.enabled &&
        other.index != inquiry->index && other.peer_namespace < 0 && !other.is_veth)
        text_append(inquiry->use, sizeof(inquiry->use), "an interface on top (%s)", other.name);
    return MNL_CB_OK;
}

static int ask_for_all(uint16_t type, mnl_cb_t reader, struct inquiry *inquiry)
{
    struct netlink_request request;
    struct nlmsghdr *message = netlink_begin(&request, type, NLM_F_DUMP);
    mnl_nlmsg_put_extra_header(message, sizeof(struct rtgenmsg));
    /* The kernel breaks a list off if it changes meanwhile. */
    int status = -EINTR;
    for (int attempt = 0; status == -EINTR && attempt < LIST_ATTEMPTS; attempt++)
        status = netlink_exchange(message, reader, inquiry);
    return status;
}

/* By its name if there is one, else by its index. */
static int ask_for_link(const char *name, uint32_t index, int32_t namespace,
                        struct interface_state *state)
{
    struct netlink_request request;
    struct nlmsghdr *message = netlink_begin(&request, RTM_GETLINK, 0);
    struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));
    *state = (struct interface_state){0};
    if (name ? name[0] == '\0' || strlen(name) >= IF_NAMESIZE : index == 0)
        return -ENODEV;
    link->ifi_index = (int)index;
    if (name)
        mnl_attr_put_strz(message, IFLA_IFNAME, name);
    if (namespace >= 0)
        mnl_attr_put_u32(message, IFLA_TARGET_NETNSID, (uint32_t) namespace);
    return netlink_exchange(message, read_link, state);
}

int interface_read(const char *name, struct interface_state *state)
{
    const int status = ask_for_link(name, 0, -1, state);
    if (status == 0 && !state->is_virtual)
        state->physical_speed_mbps = ethtool_speed_mbps(name);
    return status;
}

int interface_read_by_index(uint32_t index, struct interface_state *state)
{
    return ask_for_link(NULL, index, -1, state);
}

int interface_read_peer(const struct interface_state *veth, struct interface_state *peer)
{
    return ask_for_link(NULL, veth->peer_index, veth->peer_namespace, peer);
}

int interface_check_unused(const char *name, struct error *error)
{
    struct interface_state state;
    int status = ask_for_link(name, 0, -1, &state);
    struct inquiry inquiry = {.index = state.index};
    if (status == 0)
        status = ask_for_all(RTM_GETADDR, read_address, &inquiry);
    if (status == 0)
        status = ask_for_all(RTM_GETROUTE, read_route, &inquiry);
    if (status == 0)
        status = ask_for_all(RTM_GETLINK, read_upper, &inquiry);
    if (status != 0)
        return error_set(error, status, "cannot ask the kernel about %s: %s", name,
                         strerror(-status));

    char master[IF_NAMESIZE] = "?";
    if (state.master_index != 0) {
        if_indextoname(state.master_index, master);
        return error_set(error, -EBUSY, "%s has a master (%s)", name, master);
    }
    if (inquiry.use[0] != '\0')
        return error_set(error, -EBUSY, "%s has %s", name, inquiry.use);
    return 0;
}
