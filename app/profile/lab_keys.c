/* The lab around the link: calibration, timing, and how the device is reached and visited. */
#include <errno.h>

#include "app/profile/key_table.h"
#include "app/profile/value.h"

#define IN_COMMANDS(field) IN_PROFILE(commands.field), .type = KEY_TEXT, .unless_set = "none"

static int add_device_port(const char *name, void *field, struct error *error)
{
    struct device_ports *ports = field;
    if (name[0] == '\0' || strlen(name) >= NAME_BYTES)
        return error_set(error, -EINVAL, "\"%.80s\" can't name a port. Use 1 to %d bytes", name,
                         NAME_BYTES - 1);
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->names[i], name) == 0)
            return error_set(error, -EINVAL, "%s is listed twice. Remove one", name);
    if (ports->count == MOST_DEVICE_PORTS)
        return value_refuse_long_list(MOST_DEVICE_PORTS, error);
    memcpy(ports->names[ports->count++], name, strlen(name) + 1);
    return 0;
}

static int parse_device_ports(const char *text, void *field, struct error *error)
{
    return value_parse_names(text, add_device_port, field, error);
}

static const struct key_custom device_ports = {
    sizeof(struct device_ports), true,
    "a list of names and ranges, such as [\"Ethernet{0..124..4}\"]", parse_device_ports};

/* clang-format off */
static const struct key rows[] = {
    {"calibration", IN_PROFILE(calibration), .type = KEY_TEXT, .is_path = true,
     .unless_set = "none; the model calibrates itself",
     .help = "The file that `calibrate` writes, and that a run then uses."},
    {"timing", IN_PROFILE(setup.timing),
     CHOICE("auto", "hardware", "tap", "markers", "send-time", "software"), .default_text = "auto",
     .help = "How the tester's pauses are timed. \"auto\" uses the tap if there is one, and "
             "otherwise the best method that the ports allow."},
    {"role", IN_PORT(setup.role), CHOICE("cabled", "tap"), .default_text = "cabled",
     .help = "A tap port listens, through a splitter at port b, to the fibre that port b sends "
             "on. Its `cable` is the fibre from the splitter."},

    {"device.product", IN_PROFILE(product), .type = KEY_TEXT, .unless_set = "none",
     .help = "What the device is, for the report: its make, model and serial number."},
    {"device.firmware", IN_PROFILE(firmware), .type = KEY_TEXT, .unless_set = "none",
     .help = "The device's software version, for the report and for `compare`."},
    {"device.config_db", IN_PROFILE(config_db), .type = KEY_TEXT, .is_path = true,
     .unless_set = "none",
     .help = "The SONiC configuration that the profile was imported from. A failed run names it "
             "in the `config` command that mends it."},
    {"device.kind", IN_PROFILE(setup.device_kind), CHOICE("switch", "nic"), .default_text = "switch",
     .help = "What is under test. A NIC is tested from one port, to which its host connects "
             "with perftest or sends by itself."},
    {"device.start", IN_COMMANDS(start),
     .help = "A shell command that runs $PFCBENCH_COMMAND on the host of a NIC under test. It is "
             "ended with the run. Without it, that command is printed for you to type."},
    {"device.stream", IN_PROFILE(setup.nic_writes), CHOICE("read", "write"), .default_text = "read",
     .help = "Whether a connected NIC's stream is its answers to the tester's READs, or its own WRITEs."},
    {"device.stream_wait", IN_PROFILE(setup.stream_wait), TIME(0, 3600 * SECOND), .default_text = "30s",
     .help = "How long to wait for a NIC to begin sending."},
    {"device.ports", IN_PROFILE(device_ports), .type = KEY_CUSTOM, .custom = &device_ports,
     .unless_set = "the one that is cabled; with deployment.links, the first of each kind",
     .help = "The device's ports, to which the cable of port b is moved in turn. With "
             "deployment.links, \"all\" is every port of every kind."},
    {"device.counters", IN_COMMANDS(counters),
     .help = "A shell command that prints the device's counters, as SONiC's show commands or "
             "`ethtool -S` do, or as JSON. It is run before and after each test."},
    {"device.xoff_counter", IN_COMMANDS(xoff_counter),
     .help = "The counter in device.counters of the XOFFs sent to port a, for a tester that can't "
             "see them. If each priority has its own, write {priority} for the number. "
             "In a run that goes port by port, {port} is the present one."},
    {"device.drop_counter", IN_COMMANDS(drop_counter),
     .help = "The counter in device.counters of the frames that a NIC had no room for."},
    {"device.stall", IN_COMMANDS(stall),
     .help = "A shell command that stops the host of a NIC under test from taking frames."},
    {"device.unstall", IN_COMMANDS(unstall), .help = "A shell command that undoes device.stall."},
    {"device.break_link", IN_COMMANDS(break_link),
     .help = "A shell command that breaks a link of the ring, for `switchover`. Without it, you are "
             "asked to do that."},
    {"device.mend_link", IN_COMMANDS(mend_link),
     .help = "A shell command that mends that link. Without it, you are asked to do that."},
    {"device.link_state", IN_COMMANDS(link_state),
     .help = "A shell command that prints the state of that link, and nothing else that changes. It "
             "proves a break or a mend at which no frame is lost."},
    {"device.counter_lag", IN_PROFILE(commands.lag), TIME(0, 600 * SECOND), .default_text = "1s",
     .help = "How far the device's counters may lag. They are read only after this long, and "
             "again until they have settled. With 0 they are read once."},
    {"device.command_timeout", IN_PROFILE(commands.timeout), TIME(MILLISECOND, 3600 * SECOND),
     .default_text = "30s",
     .help = "A shell command that takes longer than this is ended, and has failed."},
    {0},
};
/* clang-format on */

static int blame(const struct profile *profile, const void *field, const char *key,
                 const char *text, struct error *error)
{
    error_set(error, 0, "%s", text);
    return profile_blame(profile, field, NULL, key, error);
}

static int check_commands(const struct profile *profile, struct error *error)
{
    const struct device_commands *commands = &profile->commands;
    if (commands->counters[0] == '\0' && commands->xoff_counter[0] != '\0')
        return blame(profile, commands->xoff_counter, "device.xoff_counter",
                     "nothing prints it. Give device.counters too", error);
    if (commands->counters[0] == '\0' && commands->drop_counter[0] != '\0')
        return blame(profile, commands->drop_counter, "device.drop_counter",
                     "nothing prints it. Give device.counters too", error);
    if (commands->start[0] != '\0' && profile->setup.device_kind != DEVICE_NIC &&
        profile->model.device != MODEL_NIC)
        return blame(profile, commands->start, "device.start",
                     "only a NIC connects to the tester. Set device.kind to \"nic\", or remove it",
                     error);
    if (commands->stall[0] != '\0' && commands->unstall[0] == '\0')
        return blame(profile, commands->stall, "device.stall",
                     "the host would stay stalled. Give device.unstall too", error);
    if (commands->break_link[0] != '\0' && commands->mend_link[0] == '\0')
        return blame(profile, commands->break_link, "device.break_link",
                     "the link would stay broken. Give device.mend_link too", error);
    return 0;
}

static int check_ports(const struct profile *profile, struct error *error)
{
    const struct setup *setup = &profile->setup;
    const struct port_setup *receiver = &setup->ports[setup->receiver];
    for (size_t i = 0; i < profile->port_count; i++)
        if (setup->ports[i].role == ROLE_TAP &&
            (i != setup->tap || i == setup->sender || i == setup->receiver))
            return blame(profile, &profile->ports[i].setup.role, "role",
                         "there can be one tap, besides ports a and b. Remove this, or add a port",
                         error);
    if (setup->device_kind == DEVICE_NIC && setup->port_count > 1 + (size_t)setup->has_tap)
        return blame(profile, &setup->device_kind, "device.kind",
                     "a NIC is tested from one port. Remove the others from `ports`", error);
    if (profile->device_ports.count > 1 &&
        ip_address_is_set(&receiver->gateways[setup->traffic.family]))
        return blame(profile, &profile->device_ports, "device.ports",
                     "port b has one gateway, and routed ports each have their own. Put them in "
                     "one VLAN, or run them one at a time",
                     error);
    return 0;
}

static int resolve(struct profile *profile, struct error *error)
{
    struct model_config *model = &profile->model;
    if (profile->setup.device_kind == DEVICE_NIC && model->device != MODEL_AUTO &&
        model->device != MODEL_NIC)
        return blame(profile, &model->device, "model.device",
                     "device.kind is \"nic\". Remove one of the two", error);
    if (profile->setup.device_kind == DEVICE_NIC)
        model->device = MODEL_NIC;
    const int status = check_ports(profile, error);
    return status != 0 ? status : check_commands(profile, error);
}

const struct key_table lab_keys = {rows, resolve};
