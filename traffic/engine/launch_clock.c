#include "traffic/engine/launch_clock.h"

#define READ_INTERVAL (10 * MILLISECOND)
/* Our allowance for the NIC to fetch a frame, and for the clocks' drift between two readings. */
#define FETCH_TIME (50 * MICROSECOND)

static bool read_clocks(struct launch_clock *clock)
{
    picos reading = 0;
    clock->read_at = clock_now(clock->host);
    if (!port_read_clock(clock->port, &reading))
        return false;
    clock->ahead = reading - clock->read_at;
    return true;
}

bool launch_clock_start(struct launch_clock *clock, struct port *port, struct clock *host,
                        picos start)
{
    *clock = (struct launch_clock){.port = port, .host = host};
    const bool is_read = read_clocks(clock);
    clock->start = start + clock->ahead;
    return is_read;
}

picos launch_clock_deadline(struct launch_clock *clock, picos after_start, picos now)
{
    if (now - clock->read_at > READ_INTERVAL)
        read_clocks(clock);
    return clock->start + after_start - clock->ahead - FETCH_TIME;
}
