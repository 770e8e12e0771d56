/* Every option of every command. The ranges keep every formula clear of overflow. */
#include "app/cli/options.h"
#include "app/profile/profile.h"
#include "traffic/frame/pause.h"

/* clang-format off */
#define RATE(name, parameter)                                                                      \
    {name, "RATE", parameter, QUANTITY_SPEED, true, MEGABIT, 1600 * GIGABIT, NULL}
#define LENGTH(name, parameter) {name, "LENGTH", parameter, QUANTITY_LENGTH, true, 0, 1000000000, NULL}
#define TIME(name, parameter, least, most)                                                         \
    {name, "TIME", parameter, QUANTITY_TIME, true, least, most, NULL}
#define DELAY(name, parameter) TIME(name, parameter, 0, 10 * SECOND)
#define SIZE(name, parameter, least, most)                                                         \
    {name, "SIZE", parameter, QUANTITY_SIZE, false, least, most, NULL}
#define FRAME(name, parameter) SIZE(name, parameter, MIN_FRAME_BYTES, MAX_FRAME_BYTES)
#define BUFFER(name, parameter, least)                                                             \
    {name, "SIZE", parameter, QUANTITY_SIZE, true, least, 65536 * MIB, NULL}
#define COUNT(name, least, most) {name, "N", name, QUANTITY_COUNT, false, least, most, NULL}
#define SHARE(name, parameter, most) {name, "PERCENT", parameter, QUANTITY_SHARE, true, 0, most, NULL}
#define FACTOR(name, least, most) {name, "FACTOR", name, QUANTITY_FACTOR, false, least, most, NULL}
#define TEXT(flag, what) {.name = (flag), .argument = (what)}
#define SHARED(flag, what, text) {.name = (flag), .argument = (what), .help = (text)}
#define SHARED_NUMBER(flag, what, kind, limit, text)                                               \
    {.name = (flag), .argument = (what), .quantity = (kind), .most = (limit), .help = (text)}
/* clang-format on */

const struct option_spec option_table[OPTION_IDS] = {
    [OPTION_SET] = SHARED("set", "KEY=VALUE", "change a profile key; see `pfcbench list keys`"),
    [OPTION_ONLY] =
        SHARED("only", "A,B", "run just these tests, with defaults if the profile lacks them"),
    [OPTION_MODEL] = SHARED("model", NULL, "rehearse on the built-in model instead of the ports"),
    [OPTION_DRY_RUN] =
        SHARED("dry-run", NULL, "say what would be done, and send or change nothing"),
    [OPTION_DURATION] = SHARED_NUMBER("duration", "TIME", QUANTITY_TIME, LONGEST_DURATION,
                                      "stop after this long, such as 30s"),
    [OPTION_COUNT] =
        SHARED_NUMBER("count", "N", QUANTITY_COUNT, MOST_STREAM_FRAMES,
                      "send this many frames of each stream that has no end of its own"),
    [OPTION_PCAP] =
        SHARED("pcap", "FILE", "send nothing: write the frames to FILE, with their planned times"),
    [OPTION_STATS] =
        SHARED("stats", "FILE", "write a line of JSON each second for each stream to FILE"),
    [OPTION_CAPTURE_SPEED] = SHARED("speed", "RATE", "the link's speed, such as 100G"),
    [OPTION_TIMESTAMP] =
        SHARED("stamp", "start|end", "which end of a frame is timestamped (default start)"),
    [OPTION_OFFSET] = SHARED("offset", "TIME", "add this to the timestamps of the second file"),
    [OPTION_FROM] = SHARED("from", "RESULT", "use what this result.json measured"),
    [OPTION_AGAINST] =
        SHARED("against", "FILE", "write only what must change in this config_db.json or profile"),
    [OPTION_RESUME] = SHARED(
        "resume", NULL, "test only the device ports that are untested or inconclusive in --out"),
    [OPTION_SOAK] = SHARED_NUMBER("soak", "TIME", QUANTITY_TIME, LONGEST_DURATION,
                                  "repeat the run for this long, such as 8h; needs --out"),
    [OPTION_JSON] =
        SHARED("json", NULL, "write the result as JSON, and nothing else, to standard output"),
    [OPTION_OUT] = SHARED("out", "DIR", "also write result.json, report.html and more to DIR"),
    [OPTION_SEED] = SHARED_NUMBER("seed", "N", QUANTITY_COUNT, NEVER,
                                  "seed for random phases and for the model (default 1)"),
    [OPTION_FORCE] = SHARED("force", "PORT", "send on this port even if it seems to be in use"),
    [OPTION_LISTEN] = TEXT("listen", "HOST:PORT"),
    [OPTION_CERTIFICATE] = TEXT("certificate", "FILE"),
    [OPTION_KEY] = TEXT("key", "FILE"),
    [OPTION_HELP] = SHARED("help", NULL, "show this help"),
    [OPTION_EAL] = SHARED("", "ARGUMENT...", "pass the rest to DPDK's EAL"),

    [OPTION_SPEED] = RATE("speed", "speed_bps"),
    [OPTION_CABLE] = LENGTH("cable", "cable_m"),
    [OPTION_RESPONSE] = DELAY("response", "response_ns"),
    [OPTION_MTU] = SIZE("mtu", "mtu", MIN_FRAME_BYTES, 16000),
    [OPTION_MIN_FRAME] = FRAME("min-frame", "min_frame"),
    [OPTION_MAX_FRAME] = FRAME("max-frame", "max_frame"),
    [OPTION_LOSSLESS_FRAME] = FRAME("lossless-frame", "lossless_frame"),
    [OPTION_FRAME_SIZE] = FRAME("frame-size", "frame_size"),
    [OPTION_LOCAL_DELAY] = DELAY("local-delay", "local_delay_ns"),
    [OPTION_EXTRA_DELAY] = DELAY("extra-delay", "extra_delay_ns"),
    [OPTION_MARGIN_SHARE] = SHARE("margin", "margin_percent", 10 * WHOLE_PPM),
    [OPTION_MARGIN_FACTOR] = FACTOR("margin", WHOLE_PPM, 10 * WHOLE_PPM),
    [OPTION_CELL] = TEXT("cell", "SIZE"),
    [OPTION_CHIP] = TEXT("chip", "NAME"),
    [OPTION_ASIC] = TEXT("asic", "NAME"),
    [OPTION_HEADROOM] = BUFFER("headroom", "headroom_bytes", 0),
    [OPTION_BUFFER] = BUFFER("buffer", "buffer_bytes", 1000),
    [OPTION_SWITCH_BUFFER] = BUFFER("switch-buffer", "switch_buffer_bytes", 1000),
    [OPTION_PORTS] = COUNT("ports", 1, 4096),
    [OPTION_PRIORITIES] = COUNT("priorities", 1, PRIORITIES),
    [OPTION_QUEUES] = COUNT("queues", 1, PRIORITIES),
    [OPTION_CABLE_DELAY] = DELAY("cable-delay", "cable_delay_ns"),
    [OPTION_INTERFACE_DELAY] = DELAY("interface-delay", "interface_delay_ns"),
    [OPTION_HIGHER_LAYER_DELAY] = DELAY("higher-layer-delay", "higher_layer_delay_ns"),
    [OPTION_MACSEC] = TEXT("macsec", NULL),
    [OPTION_LOSSLESS_MTU] = SIZE("lossless-mtu", "lossless_mtu", MIN_FRAME_BYTES, 16000),
    [OPTION_SMALL_PACKETS] = SHARE("small-packets", "small_packets_percent", WHOLE_PPM),
    [OPTION_LANES] = COUNT("lanes", 1, 16),
    [OPTION_GEARBOX] = DELAY("gearbox", "gearbox_ns"),
    [OPTION_SHARED_POOL] = TEXT("shared-pool", NULL),
    [OPTION_HYSTERESIS] = BUFFER("hysteresis", "hysteresis_bytes", 0),
    [OPTION_KMIN] = BUFFER("kmin", "kmin_bytes", 0),
    [OPTION_BETA] = FACTOR("beta", WHOLE_PPM / 1000, 1000 * WHOLE_PPM),
    [OPTION_QUANTA] = COUNT("quanta", 0, PAUSE_MAX_QUANTA),
    [OPTION_DRAIN] = BUFFER("drain", "drain_bytes", MIN_FRAME_BYTES),
    [OPTION_DRAIN_RATE] = RATE("drain-rate", "drain_rate_bps"),
    [OPTION_SLOWEST_SPEED] = RATE("slowest-speed", "slowest_speed_bps"),
    [OPTION_TIMEOUT] = TIME("timeout", "timeout_ns", MICROSECOND, 3600 * SECOND),
    [OPTION_DETECT] = TIME("detect", "detect_ns", MICROSECOND, 3600 * SECOND),
    [OPTION_SHARES] = TEXT("shares", "LIST"),
    [OPTION_PAUSED] = TEXT("paused", "LIST"),
    [OPTION_TOGGLES] = COUNT("toggles", 0, 1000000000),
    [OPTION_PAUSED_TIME] = SHARE("paused-time", "paused_time_percent", WHOLE_PPM),
    [OPTION_RTT] = DELAY("rtt", "rtt_ns"),
    [OPTION_HOPS] = COUNT("hops", 0, 1000),
    [OPTION_HOP_LATENCY] = TIME("hop-latency", "hop_latency_ns", 0, SECOND),
    [OPTION_PROCESSING] = DELAY("processing", "processing_ns"),
    [OPTION_FRAMES] = COUNT("frames", 0, 1000000),
    [OPTION_DEVICES] = TEXT("devices", "LIST"),
    [OPTION_CYCLE] = TIME("cycle", "cycle_ns", MICROSECOND, 60 * SECOND),
    [OPTION_ALIGN] = SIZE("align", "align_bytes", 1, MIB),
    [OPTION_DISTANCE] = LENGTH("distance", "distance_m"),
    [OPTION_PAYLOAD] = SIZE("payload", "payload_bytes", 1, FC_FULL_PAYLOAD_BYTES),
    [OPTION_CREDITS] = COUNT("credits", 1, 1000000),
    [OPTION_POOL] = COUNT("pool", 1, 1000000),
    [OPTION_QOS] = TEXT("qos", NULL),
};
