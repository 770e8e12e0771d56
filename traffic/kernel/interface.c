#include "traffic/kernel/interface.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    REPLY_BYTES = 32768,
    REQUEST_BYTES = 128,
    ATTRIBUTES = 64
};

struct inquiry {
    unsigned index;
    struct interface_state state;
    bool is_virtual;
    char use[INET6_ADDRSTRLEN + 32]; /* empty until one is found */
};

static int keep_attribute(const struct nlattr *attribute, void *data)
{
    const struct nlattr **table = data;
    if (mnl_attr_get_type(attribute) < ATTRIBUTES)
        table[mnl_attr_get_type(attribute)] = attribute;
    return MNL_CB_OK;
}

static uint32_t number_or_zero(const struct nlattr *attribute)
{
    return attribute ? mnl_attr_get_u32(attribute) : 0;
}

static bool is_veth(const struct nlattr *link_info)
{
    const struct nlattr *table[ATTRIBUTES] = {0};
    if (link_info)
        mnl_attr_parse_nested(link_info, keep_attribute, (void *)table);
    return table[IFLA_INFO_KIND] && strcmp(mnl_attr_get_str(table[IFLA_INFO_KIND]), "veth") == 0;
}

static int read_link(const struct nlmsghdr *message, void *data)
{
    struct inquiry *inquiry = data;
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    const struct nlattr *table[ATTRIBUTES] = {0};
    mnl_attr_parse(message, sizeof(*link), keep_attribute, (void *)table);
    inquiry->is_virtual = table[IFLA_LINKINFO] != NULL;
    inquiry->state = (struct interface_state){
        .link_up = (link->ifi_flags & IFF_UP) && table[IFLA_CARRIER] &&
                   mnl_attr_get_u8(table[IFLA_CARRIER]),
        .is_veth = is_veth(table[IFLA_LINKINFO]),
        .carrier_changes = number_or_zero(table[IFLA_CARRIER_CHANGES]),
        .mtu = number_or_zero(table[IFLA_MTU]),
        .master_index = number_or_zero(table[IFLA_MASTER]),
    };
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
    const struct nlattr *table[ATTRIBUTES] = {0};
    mnl_attr_parse(message, sizeof(*address), keep_attribute, (void *)table);
    if (address->ifa_index == inquiry->index)
        note_use(inquiry, "an address", address->ifa_family, table[IFA_ADDRESS]);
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
    const struct nlattr *table[ATTRIBUTES] = {0};
    mnl_attr_parse(message, sizeof(*route), keep_attribute, (void *)table);
    if (number_or_zero(table[RTA_OIF]) == inquiry->index ||
        (table[RTA_MULTIPATH] && is_a_next_hop(table[RTA_MULTIPATH], inquiry->index)))
        note_use(inquiry, "a route", route->rtm_family, table[RTA_DST]);
    return MNL_CB_OK;
}

static int exchange(struct mnl_socket *socket, const struct nlmsghdr *request, mnl_cb_t reader,
                    struct inquiry *inquiry)
{
    _Alignas(struct nlmsghdr) char reply[REPLY_BYTES];
    if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
        return -errno;
    int status = MNL_CB_OK;
    while (status == MNL_CB_OK) {
        const ssize_t length = mnl_socket_recvfrom(socket, reply, sizeof(reply));
        if (length < 0)
            return -errno;
        status = mnl_cb_run(reply, (size_t)length, 0, 0, reader, inquiry);
    }
    return status == MNL_CB_ERROR ? -errno : 0;
}

/* Asks for one link, or for all addresses or routes. */
static int ask(uint16_t type, mnl_cb_t reader, struct inquiry *inquiry)
{
    _Alignas(struct nlmsghdr) char buffer[REQUEST_BYTES];
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    request->nlmsg_type = type;
    request->nlmsg_flags = NLM_F_REQUEST;
    if (type == RTM_GETLINK) {
        struct ifinfomsg *link = mnl_nlmsg_put_extra_header(request, sizeof(*link));
        link->ifi_index = (int)inquiry->index;
    } else {
        request->nlmsg_flags |= NLM_F_DUMP;
        mnl_nlmsg_put_extra_header(request, sizeof(struct rtgenmsg));
    }
    struct mnl_socket *socket = mnl_socket_open(NETLINK_ROUTE);
    if (!socket)
        return -errno;
    const int status = exchange(socket, request, reader, inquiry);
    mnl_socket_close(socket);
    return status;
}

static int ask_for_link(const char *name, struct inquiry *inquiry)
{
    *inquiry = (struct inquiry){.index = if_nametoindex(name)};
    return inquiry->index == 0 ? -ENODEV : ask(RTM_GETLINK, read_link, inquiry);
}

static uint32_t read_speed_mbps(const char *name)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (char *)&settings};
    text_append(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    const int any_socket = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (any_socket < 0)
        return 0;
    const bool known = ioctl(any_socket, SIOCETHTOOL, &request) == 0;
    close(any_socket);
    const uint32_t speed = (uint32_t)settings.speed_hi << 16 | settings.speed;
    return known && speed != (uint32_t)SPEED_UNKNOWN ? speed : 0;
}

int interface_read(const char *name, struct interface_state *state)
{
    struct inquiry inquiry;
    const int status = ask_for_link(name, &inquiry);
    *state = inquiry.state;
    if (status == 0 && !inquiry.is_virtual)
        state->physical_speed_mbps = read_speed_mbps(name);
    return status;
}

int interface_check_unused(const char *name, struct error *error)
{
    struct inquiry inquiry;
    int status = ask_for_link(name, &inquiry);
    if (status == 0)
        status = ask(RTM_GETADDR, read_address, &inquiry);
    if (status == 0)
        status = ask(RTM_GETROUTE, read_route, &inquiry);
    if (status != 0)
        return error_set(error, status, "cannot ask the kernel about %s: %s", name,
                         strerror(-status));

    char master[IF_NAMESIZE] = "?";
    if (inquiry.state.master_index != 0) {
        if_indextoname(inquiry.state.master_index, master);
        return error_set(error, -EBUSY, "%s has a master (%s)", name, master);
    }
    if (inquiry.use[0] != '\0')
        return error_set(error, -EBUSY, "%s has %s", name, inquiry.use);
    return 0;
}
