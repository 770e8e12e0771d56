/* An OTG configuration, checked and turned into a job. Reading one touches no running flow. */
#pragma once

#include "app/otg/names.h"
#include "app/otg/otg.h"
#include "traffic/engine/monitor.h"

struct otg_port {
    const char *name;
    const char *location;
    size_t index; /* among the profile's */
    bool obeys_pfc;
    int64_t queue_of_class[PRIORITIES]; /* that its pauses stop */
    struct frame_ring_spec capture;     /* of no frames if it has none */
    bool captures_pcapng;
};

/* What the engine's ip_interface lacks. */
struct otg_address {
    const char *name;
    const char *ethernet_name;
    const struct otg_port *port;
    int64_t mtu;
    int64_t prefix; /* in bits */
};

/* The same for a stream. */
struct otg_flow {
    const char *name;
    const struct otg_port *from;
    const struct otg_port *to; /* may be NULL */
    /* The devices that it goes between, if it names them. */
    const struct ip_interface *sender;
    const struct ip_interface *receiver;
    /* If this is not NULL, the frames go to its gateway, and `next_hop` is to get that address. */
    const struct ip_interface *via;
    struct field_value *next_hop;
    struct pause pause;
    const struct awaited_pause *awaited; /* of pause frames with a port to arrive at */
};

struct otg_config {
    json_t *document; /* which holds the names */
    const struct setup *setup;
    const struct engine *engine;

    struct otg_port ports[MAX_PORTS];
    size_t port_count;
    struct ip_interface interfaces[OTG_MOST_ADDRESSES];
    struct otg_address addresses[OTG_MOST_ADDRESSES];
    size_t address_count;
    struct otg_flow flows[OTG_MOST_FLOWS];
    struct stream_setup *streams; /* one for each flow */
    struct job job;
    struct awaited_pause awaited[OTG_MOST_FLOWS];
    size_t awaited_count;
};

/* NULL if the reader refused it. It asks the engine only what the ports can do. */
struct otg_config *otg_config_read(struct node root, const struct setup *setup,
                                   const struct engine *engine);
void otg_config_destroy(struct otg_config *config);

struct names port_names(const struct otg_config *config);
struct names flow_names(const struct otg_config *config);
struct names address_names(const struct otg_config *config);
/* One for each address, and so some more than once. */
struct names ethernet_names(const struct otg_config *config);

/* flow.c */
void otg_flow_read(struct otg_config *config, struct node node, struct otg_flow *flow,
                   struct stream_setup *stream);
struct rate otg_rate_read(const struct otg_config *config, struct node rate,
                          const struct stream_setup *stream);
/* packet.c. The flow's ends must be known. Returns its pfc_queue. */
uint32_t otg_packet_read(const struct otg_config *config, struct node list, struct otg_flow *flow,
                         struct stream_setup *stream);
