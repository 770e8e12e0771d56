#include "traffic/port/dpdk/flow_control.h"

static uint32_t bits_of(const struct rte_eth_fc_conf *conf)
{
    const bool both = conf->mode == RTE_ETH_FC_FULL;
    return (both || conf->mode == RTE_ETH_FC_RX_PAUSE ? PAUSE_OBEYED : 0U) |
           (both || conf->mode == RTE_ETH_FC_TX_PAUSE ? PAUSE_SENT : 0U) |
           (conf->autoneg ? PAUSE_NEGOTIATED : 0U) |
           (conf->mac_ctrl_frame_fwd ? PAUSE_PASSED_UP : 0U);
}

/* The watermarks go back as they came. Most drivers leave the forwarding flag unread. */
static bool write_card(const struct ethdev_port *port, uint32_t bits)
{
    static const enum rte_eth_fc_mode modes[] = {RTE_ETH_FC_NONE, RTE_ETH_FC_RX_PAUSE,
                                                 RTE_ETH_FC_TX_PAUSE, RTE_ETH_FC_FULL};
    struct rte_eth_fc_conf conf = {0};
    if (rte_eth_dev_flow_ctrl_get(port->id, &conf) != 0)
        return false;
    conf.mode = modes[bits & (PAUSE_OBEYED | PAUSE_SENT)];
    conf.autoneg = (bits & PAUSE_NEGOTIATED) != 0;
    conf.mac_ctrl_frame_fwd = (bits & PAUSE_PASSED_UP) != 0;
    if (conf.pause_time == 0)
        conf.pause_time = UINT16_MAX;
    return rte_eth_dev_flow_ctrl_set(port->id, &conf) == 0;
}

/* The NIC never sends pauses of its own, and should pass up those that it receives. Some drivers
 * refuse the whole request for the sake of that flag. */
static bool change_card(struct ethdev_port *port, bool obey)
{
    struct journal *journal = &port->device.journal;
    struct rte_eth_fc_conf conf = {0};
    const bool noted_before = journal_has(journal, SETTING_CARD_PAUSE);
    if (rte_eth_dev_flow_ctrl_get(port->id, &conf) != 0 ||
        journal_note(journal, SETTING_CARD_PAUSE, bits_of(&conf)) != 0)
        return false;
    uint32_t wanted = obey ? PAUSE_OBEYED : 0;
    if (conf.autoneg && !driver_has(port->driver, QUIRK_MUST_NOT_NEGOTIATE_PAUSE))
        wanted |= PAUSE_NEGOTIATED;
    const bool changed = write_card(port, wanted | PAUSE_PASSED_UP) || write_card(port, wanted);
    if (!changed && !noted_before)
        journal_forget(journal, SETTING_CARD_PAUSE);
    return changed;
}

static bool change_kernel(struct device *device, enum setting setting, uint32_t clear, uint32_t set)
{
    uint32_t present = 0;
    return setting_read(device->interface.name, setting, &present) == 0 &&
           journal_change(&device->journal, setting, (present & ~clear) | set) == 0;
}

/* While they negotiate, some kernel drivers ignore the rest. Others refuse to stop negotiating. */
static bool obey_link_pause(struct ethdev_port *port, bool obey)
{
    const uint32_t mode = PAUSE_OBEYED | PAUSE_SENT;
    const uint32_t wanted = obey ? PAUSE_OBEYED : 0;
    if (device_is_kernels_nic(&port->device))
        return change_kernel(&port->device, SETTING_PAUSE, mode | PAUSE_NEGOTIATED, wanted) ||
               change_kernel(&port->device, SETTING_PAUSE, mode, wanted);
    return port->device.is_pci && change_card(port, obey);
}

/* Many drivers have no 802.3x setting, so a refusal of that is no error: the preflight trusts only
 * what it then observes. But a NIC that obeys PFC would make any headroom look ample. */
int flow_control_turn_off(struct ethdev_port *port, bool keeps_pfc, struct error *error)
{
    struct device *device = &port->device;
    uint32_t priorities = 0;
    if (!keeps_pfc && device_is_kernels_nic(device) &&
        setting_read(device->interface.name, SETTING_PFC, &priorities) == 0 && priorities != 0 &&
        !change_kernel(device, SETTING_PFC, priorities, 0))
        return error_set(error, -EPERM,
                         "%s obeys PFC, and its driver would not turn that off. Take DCBX away "
                         "from the card's firmware, and check with `dcb pfc show dev %s`",
                         device->interface.name, device->interface.name);
    if (device->is_pci || !keeps_pfc)
        obey_link_pause(port, false);
    return 0;
}

bool flow_control_can_obey(const struct ethdev_port *port)
{
    uint32_t priorities = 0;
    return device_is_kernels_nic(&port->device) &&
           setting_read(port->device.interface.name, SETTING_PFC, &priorities) == 0;
}

/* A NIC stops only the frames that it classifies into the paused priority. If it can't be told of
 * their DSCP, a VLAN tag may still do, and a test sees whether it stops. */
static void classify(struct ethdev_port *port, int priority, bool obey)
{
    struct journal *journal = &port->device.journal;
    if (!driver_has(port->kernel_driver, QUIRK_TRUSTS_PCP))
        return;
    /* The journal has room for one DSCP, so any earlier one goes back first. */
    if (journal_has(journal, SETTING_DSCP)) {
        if (journal_change(journal, SETTING_DSCP, journal->originals[SETTING_DSCP]) != 0)
            return;
        journal_forget(journal, SETTING_DSCP);
    }
    if (obey)
        journal_change(journal, SETTING_DSCP, setting_dscp_entry(port->dscps[priority], priority));
}

static bool obey_priority(struct ethdev_port *port, int priority, bool obey)
{
    const bool done =
        change_kernel(&port->device, SETTING_PFC, 1U << priority, obey ? 1U << priority : 0);
    classify(port, priority, obey && done);
    return done;
}

/* Through ethdev, a NIC obeys PFC only with its queues laid out for DCB, which ours are not. */
bool flow_control_obey(struct port *base, int priority, bool obey)
{
    struct ethdev_port *port = ethdev_port_of(base);
    bool done = false;
    if (priority == WHOLE_LINK)
        done = obey_link_pause(port, obey);
    else if (priority >= 0 && priority < PRIORITIES && device_is_kernels_nic(&port->device))
        done = obey_priority(port, priority, obey);
    if (done)
        device_await_link(&port->device);
    return done;
}

void flow_control_restore_card(struct ethdev_port *port)
{
    struct journal *journal = &port->device.journal;
    if (journal_has(journal, SETTING_CARD_PAUSE) &&
        write_card(port, journal->originals[SETTING_CARD_PAUSE]))
        journal_forget(journal, SETTING_CARD_PAUSE);
}
