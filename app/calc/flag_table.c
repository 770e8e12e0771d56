/* The ranges keep every formula clear of overflow. */
#include "app/calc/flag_table.h"

#include "pfc_engine/formula/credits.h"
#include "pfc_engine/formula/drain.h"

/* clang-format off */
#define RATE(name, parameter)                                                                      \
    {name, "RATE", parameter, QUANTITY_SPEED, true, MEGABIT, 1600 * GIGABIT}
#define LENGTH(name, parameter) {name, "LENGTH", parameter, QUANTITY_LENGTH, true, 0, 1000000000}
#define TIME(name, parameter, least, most)                                                         \
    {name, "TIME", parameter, QUANTITY_TIME, true, least, most}
#define DELAY(name, parameter) TIME(name, parameter, 0, 10 * SECOND)
#define SIZE(name, parameter, least, most)                                                         \
    {name, "SIZE", parameter, QUANTITY_SIZE, false, least, most}
#define FRAME(name, parameter) SIZE(name, parameter, MIN_FRAME_BYTES, MAX_FRAME_BYTES)
#define BUFFER(name, parameter, least)                                                             \
    {name, "SIZE", parameter, QUANTITY_SIZE, true, least, 65536 * MIB}
#define COUNT(name, least, most) {name, "N", name, QUANTITY_COUNT, false, least, most}
#define SHARE(name, parameter, most) {name, "PERCENT", parameter, QUANTITY_SHARE, true, 0, most}
#define FACTOR(name, least, most) {name, "FACTOR", name, QUANTITY_FACTOR, false, least, most}
#define TEXT(flag, what) {.name = (flag), .argument = (what)}
/* clang-format on */

const struct flag flag_table[FLAG_IDS] = {
    [FLAG_SPEED] = RATE("speed", "speed_bps"),
    [FLAG_CABLE] = LENGTH("cable", "cable_m"),
    [FLAG_RESPONSE] = DELAY("response", "response_ns"),
    [FLAG_FROM] = TEXT("from", "RESULT"),
    [FLAG_MTU] = SIZE("mtu", "mtu", MIN_FRAME_BYTES, 16000),
    [FLAG_MIN_FRAME] = FRAME("min-frame", "min_frame"),
    [FLAG_MAX_FRAME] = FRAME("max-frame", "max_frame"),
    [FLAG_LOSSLESS_FRAME] = FRAME("lossless-frame", "lossless_frame"),
    [FLAG_FRAME_SIZE] = FRAME("frame-size", "frame_size"),
    [FLAG_LOCAL_DELAY] = DELAY("local-delay", "local_delay_ns"),
    [FLAG_EXTRA_DELAY] = DELAY("extra-delay", "extra_delay_ns"),
    [FLAG_MARGIN_SHARE] = SHARE("margin", "margin_percent", 10 * WHOLE_PPM),
    [FLAG_MARGIN_FACTOR] = FACTOR("margin", WHOLE_PPM, 10 * WHOLE_PPM),
    [FLAG_CELL] = TEXT("cell", "SIZE"),
    [FLAG_CHIP] = TEXT("chip", "NAME"),
    [FLAG_ASIC] = TEXT("asic", "NAME"),
    [FLAG_HEADROOM] = BUFFER("headroom", "headroom_bytes", 0),
    [FLAG_BUFFER] = BUFFER("buffer", "buffer_bytes", 1000),
    [FLAG_SWITCH_BUFFER] = BUFFER("switch-buffer", "switch_buffer_bytes", 1000),
    [FLAG_PORTS] = COUNT("ports", 1, 4096),
    [FLAG_PRIORITIES] = COUNT("priorities", 1, PRIORITIES),
    [FLAG_QUEUES] = COUNT("queues", 1, PRIORITIES),
    [FLAG_CABLE_DELAY] = DELAY("cable-delay", "cable_delay_ns"),
    [FLAG_INTERFACE_DELAY] = DELAY("interface-delay", "interface_delay_ns"),
    [FLAG_HIGHER_LAYER_DELAY] = DELAY("higher-layer-delay", "higher_layer_delay_ns"),
    [FLAG_MACSEC] = TEXT("macsec", NULL),
    [FLAG_LOSSLESS_MTU] = SIZE("lossless-mtu", "lossless_mtu", MIN_FRAME_BYTES, 16000),
    [FLAG_SMALL_PACKETS] = SHARE("small-packets", "small_packets_percent", WHOLE_PPM),
    [FLAG_LANES] = COUNT("lanes", 1, 16),
    [FLAG_GEARBOX] = DELAY("gearbox", "gearbox_ns"),
    [FLAG_SHARED_POOL] = TEXT("shared-pool", NULL),
    [FLAG_HYSTERESIS] = BUFFER("hysteresis", "hysteresis_bytes", 0),
    [FLAG_KMIN] = BUFFER("kmin", "kmin_bytes", 0),
    [FLAG_BETA] = FACTOR("beta", WHOLE_PPM / 1000, 1000 * WHOLE_PPM),
    [FLAG_QUANTA] = COUNT("quanta", 0, PAUSE_MAX_QUANTA),
    [FLAG_DRAIN] = BUFFER("drain", "drain_bytes", MIN_FRAME_BYTES),
    [FLAG_DRAIN_RATE] = RATE("drain-rate", "drain_rate_bps"),
    [FLAG_SLOWEST_SPEED] = RATE("slowest-speed", "slowest_speed_bps"),
    [FLAG_TIMEOUT] = TIME("timeout", "timeout_ns", MICROSECOND, 3600 * SECOND),
    [FLAG_DETECT] = TIME("detect", "detect_ns", MICROSECOND, 3600 * SECOND),
    [FLAG_SHARES] = TEXT("shares", "LIST"),
    [FLAG_PAUSED] = TEXT("paused", "LIST"),
    [FLAG_TOGGLES] = COUNT("toggles", 0, 1000000000),
    [FLAG_PAUSED_TIME] = SHARE("paused-time", "paused_time_percent", WHOLE_PPM),
    [FLAG_RTT] = DELAY("rtt", "rtt_ns"),
    [FLAG_HOPS] = COUNT("hops", 0, 1000),
    [FLAG_HOP_LATENCY] = TIME("hop-latency", "hop_latency_ns", 0, SECOND),
    [FLAG_PROCESSING] = DELAY("processing", "processing_ns"),
    [FLAG_FRAMES] = COUNT("frames", 0, 1000000),
    [FLAG_DEVICES] = TEXT("devices", "LIST"),
    [FLAG_CYCLE] = TIME("cycle", "cycle_ns", MICROSECOND, 60 * SECOND),
    [FLAG_ALIGN] = SIZE("align", "align_bytes", 1, MIB),
    [FLAG_DISTANCE] = LENGTH("distance", "distance_m"),
    [FLAG_PAYLOAD] = SIZE("payload", "payload_bytes", 1, CREDITS_FULL_PAYLOAD_BYTES),
    [FLAG_CREDITS] = COUNT("credits", 1, 1000000),
    [FLAG_POOL] = COUNT("pool", 1, 1000000),
    [FLAG_QOS] = TEXT("qos", NULL),
    [FLAG_JSON] = TEXT("json", NULL),
    [FLAG_OUT] = TEXT("out", "DIR"),
    [FLAG_SEED] = TEXT("seed", "N"), /* shared by all commands; nothing here is random */
    [FLAG_HELP] = TEXT("help", NULL),
};
