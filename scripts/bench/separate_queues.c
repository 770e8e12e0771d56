/* For LD_PRELOAD. DPDK's ring driver keeps the counters of all its queues in one cache line, so two
 * cores fight over it in every call, as they would not on a NIC. This gives each queue a line of
 * its own. The driver's statistics then stay at zero. */
#include <dlfcn.h>
#include <string.h>

#include <rte_ethdev.h>

enum {
    MOST_QUEUES = 16,
    QUEUE_BYTES = 32 /* a ring, a port and two counters */
};

/* A CPU may fetch cache lines in pairs. */
struct own_lines {
    _Alignas(2 * RTE_CACHE_LINE_SIZE) char queue[QUEUE_BYTES];
};

static void separate(void **queues, uint16_t count, struct own_lines *places)
{
    for (uint16_t i = 0; i < count; i++)
        queues[i] = memmove(places[i].queue, queues[i], QUEUE_BYTES);
}

int rte_eth_dev_start(uint16_t port_id)
{
    static struct own_lines receiving[RTE_MAX_ETHPORTS][MOST_QUEUES];
    static struct own_lines sending[RTE_MAX_ETHPORTS][MOST_QUEUES];
    int (*start)(uint16_t port_id);
    *(void **)&start = dlsym(RTLD_NEXT, "rte_eth_dev_start");
    const int status = start(port_id);
    struct rte_eth_dev_info info;
    if (status == 0 && rte_eth_dev_info_get(port_id, &info) == 0 &&
        strcmp(info.driver_name, "net_ring") == 0) {
        separate(rte_eth_fp_ops[port_id].rxq.data, info.nb_rx_queues, receiving[port_id]);
        separate(rte_eth_fp_ops[port_id].txq.data, info.nb_tx_queues, sending[port_id]);
    }
    return status;
}
