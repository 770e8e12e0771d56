/* The yardstick: takes buffers and sends them, writing nothing. Its arguments are the EAL's, and
 * it prints the frames a second that port 0 took over one second. */
#include <stdio.h>
#include <time.h>

#include <rte_eal.h>
#include <rte_ethdev.h>

enum {
    BURST = 64,
    BURSTS_PER_LOOK = 256,
    DESCRIPTORS = 1024,
    BUFFERS = 8191,
    CACHE = 256
};

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct rte_mempool *start_port(void)
{
    const struct rte_eth_conf conf = {0};
    /* Packed, as pfcbench's are. */
    struct rte_mempool *pool =
        rte_mempool_create("bare", BUFFERS, sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE,
                           CACHE, sizeof(struct rte_pktmbuf_pool_private), rte_pktmbuf_pool_init,
                           NULL, rte_pktmbuf_init, NULL, 0, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
    if (!pool || rte_eth_dev_configure(0, 1, 1, &conf) != 0 ||
        rte_eth_rx_queue_setup(0, 0, DESCRIPTORS, 0, NULL, pool) != 0 ||
        rte_eth_tx_queue_setup(0, 0, DESCRIPTORS, 0, NULL) != 0 || rte_eth_dev_start(0) != 0)
        return NULL;
    return pool;
}

int main(int count, char **arguments)
{
    struct rte_mempool *pool = rte_eal_init(count, arguments) < 0 ? NULL : start_port();
    if (!pool)
        return 1;
    struct rte_mbuf *buffers[BURST];
    uint64_t sent = 0;
    const double began = seconds();
    while (seconds() < began + 1)
        for (int i = 0; i < BURSTS_PER_LOOK; i++)
            if (rte_pktmbuf_alloc_bulk(pool, buffers, BURST) == 0)
                sent += rte_eth_tx_burst(0, 0, buffers, BURST);
    printf("%.0f\n", (double)sent / (seconds() - began));
    return 0;
}
