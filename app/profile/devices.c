#include "app/profile/devices.h"

#include <stdio.h>
#include <stdlib.h>

struct device_name {
    char text[TEXT_BYTES];
};

/* "3B:00.0" and "0000:3b:00.0" come out alike. False if it is no PCI address. */
static bool spell_pci(const char *text, struct device_name *name)
{
    unsigned long parts[4] = {0};
    const bool has_domain = strchr(text, ':') != strrchr(text, ':');
    static const char ends[] = "::.";
    for (size_t i = has_domain ? 0 : 1; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = strtoul(text, &end, 16);
        if (end == text || *end != ends[i])
            return false;
        text = end + 1;
    }
    snprintf(name->text, sizeof(name->text), "%lx:%lx:%lx.%lx", parts[0], parts[1], parts[2],
             parts[3]);
    return true;
}

/* Without its driver's options. */
static struct device_name own_name(const char *device)
{
    struct device_name name;
    struct device_name address;
    snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(device, ","), device);
    return spell_pci(name.text, &address) ? address : name;
}

/* The kernel interface that a virtual device sits on; else its own name. Some other drivers have an
 * `iface` too, but they create it, and it is their far end. */
static struct device_name carrier_name(const char *device)
{
    static const char *const riders[] = {"net_af_packet", "net_af_xdp", "net_pcap"};
    const char *option = strstr(device, ",iface=");
    for (size_t i = 0; option && i < COUNT_OF(riders); i++)
        if (strncmp(device, riders[i], strlen(riders[i])) == 0)
            return own_name(option + strlen(",iface="));
    return own_name(device);
}

static bool are_one(const char *device, const char *other)
{
    return strcmp(own_name(device).text, own_name(other).text) == 0 ||
           strcmp(carrier_name(device).text, carrier_name(other).text) == 0;
}

int devices_check(const struct profile *profile, struct error *error)
{
    for (size_t i = 0; i < profile->port_count; i++) {
        const struct profile_port *port = &profile->ports[i];
        if (port->device[0] == '\0') {
            error_set(error, 0,
                      "port %s has none. Give a PCI address, an interface or a virtual device",
                      port->setup.name);
            return profile_blame(profile, port->device, port, "device", error);
        }
        for (const struct profile_port *other = profile->ports; other < port; other++) {
            if (!are_one(other->device, port->device))
                continue;
            error_set(error, 0,
                      "port %s has \"%s\" and port %s has \"%s\", which is the same device. Give "
                      "each its own",
                      other->setup.name, other->device, port->setup.name, port->device);
            return profile_blame(profile, port->device, NULL, "device", error);
        }
    }
    return 0;
}
