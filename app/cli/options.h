/* The command line after the command's name. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "app/text/quantity.h"
#include "pfc_engine/config/setup.h"
#include "traffic/base/error.h"
#include "traffic/base/units.h"

enum option_id {
    OPTION_END,
    OPTION_SET,
    OPTION_ONLY,
    OPTION_MODEL,
    OPTION_DRY_RUN,
    OPTION_DURATION,
    OPTION_COUNT,
    OPTION_PCAP,
    OPTION_STATS,
    OPTION_CAPTURE_SPEED,
    OPTION_TIMESTAMP,
    OPTION_OFFSET,
    OPTION_FROM,
    OPTION_AGAINST,
    OPTION_RESUME,
    OPTION_SOAK,
    OPTION_JSON,
    OPTION_OUT,
    OPTION_SEED,
    OPTION_FORCE,
    OPTION_LISTEN,
    OPTION_CERTIFICATE,
    OPTION_KEY,
    OPTION_HELP,
    OPTION_EAL, /* what follows "--" is for DPDK; without this, it is operands */
    /* The inputs of the formulas. */
    OPTION_SPEED,
    OPTION_CABLE,
    OPTION_RESPONSE,
    OPTION_MTU,
    OPTION_MIN_FRAME,
    OPTION_MAX_FRAME,
    OPTION_LOSSLESS_FRAME,
    OPTION_FRAME_SIZE,
    OPTION_LOCAL_DELAY,
    OPTION_EXTRA_DELAY,
    OPTION_MARGIN_SHARE,
    OPTION_MARGIN_FACTOR,
    OPTION_CELL,
    OPTION_CHIP,
    OPTION_ASIC,
    OPTION_HEADROOM,
    OPTION_BUFFER,
    OPTION_SWITCH_BUFFER,
    OPTION_PORTS,
    OPTION_PRIORITIES,
    OPTION_QUEUES,
    OPTION_CABLE_DELAY,
    OPTION_INTERFACE_DELAY,
    OPTION_HIGHER_LAYER_DELAY,
    OPTION_MACSEC,
    OPTION_LOSSLESS_MTU,
    OPTION_SMALL_PACKETS,
    OPTION_LANES,
    OPTION_GEARBOX,
    OPTION_SHARED_POOL,
    OPTION_HYSTERESIS,
    OPTION_KMIN,
    OPTION_BETA,
    OPTION_QUANTA,
    OPTION_DRAIN,
    OPTION_DRAIN_RATE,
    OPTION_SLOWEST_SPEED,
    OPTION_TIMEOUT,
    OPTION_DETECT,
    OPTION_SHARES,
    OPTION_PAUSED,
    OPTION_TOGGLES,
    OPTION_PAUSED_TIME,
    OPTION_RTT,
    OPTION_HOPS,
    OPTION_HOP_LATENCY,
    OPTION_PROCESSING,
    OPTION_FRAMES,
    OPTION_DEVICES,
    OPTION_CYCLE,
    OPTION_ALIGN,
    OPTION_DISTANCE,
    OPTION_PAYLOAD,
    OPTION_CREDITS,
    OPTION_POOL,
    OPTION_QOS,
    OPTION_IDS,
};

/* An option has one meaning and one range everywhere. */
struct option_spec {
    const char *name;
    const char *argument;  /* for help; NULL if it takes none */
    const char *parameter; /* its name in a result, if it is a formula's input */
    enum quantity quantity;
    bool needs_unit; /* a frame's size does not, but a buffer's does */
    int64_t least;
    int64_t most;     /* 0 if it is no number */
    const char *help; /* NULL if each command words its own */
};

extern const struct option_spec option_table[OPTION_IDS];

/* An option of one command. */
struct option_use {
    enum option_id id;
    const char *default_text; /* read like a user's; NULL to leave the option UNSET */
    const char *help;         /* NULL for the table's; "" to leave it out of the help */
};

/* In place of a default. */
extern const char option_required[];

/* All the options of a command, in the order of its help. */
/* clang-format off */
#define OPTIONS(...) (const struct option_use[]){__VA_ARGS__, USE(HELP), {0}}
#define USE(name) {.id = OPTION_##name}
/* For a command in which nothing is random. It takes --seed as the others do, and ignores it. */
#define IGNORED_SEED {OPTION_SEED, NULL, ""}
/* clang-format on */

enum {
    MOST_WORDS = 256,
    FC_FULL_PAYLOAD_BYTES = 2112 /* the most that --payload can be */
};

struct words {
    const char *items[MOST_WORDS];
    size_t count;
};

/* As many as the command line has. */
struct operands {
    const char **items; /* NULL follows the last */
    size_t count;
};

/* The strings are the argument vector's. */
struct options {
    struct operands operands;
    struct words settings;
    struct words forced;
    const char *only;
    const char *out;
    const char *pcap;
    /* The last argument of each option, as typed, or NULL; "" for one that takes none. */
    const char *given[OPTION_IDS];
    int64_t value[OPTION_IDS]; /* in the quantity's unit; UNSET if there is none */
    int64_t count;             /* negative unless given */
    bool model;
    bool dry_run;
    bool json;
    bool help;
    picos duration; /* of --duration or --soak; NEVER unless given */
    uint64_t seed;
    char *const *eal_arguments;
    size_t eal_argument_count;
};

/* arguments[0] is the command's name. */
int options_parse(int count, char **arguments, const struct option_use *uses,
                  struct options *options, struct error *error);
/* For the options that were not given. It is an error if one is required. */
int options_take_defaults(const struct option_use *use, struct options *options,
                          struct error *error);
/* After options_parse(), whether it succeeded or not. */
void options_release(struct options *options);
bool options_include(const struct option_use *uses, enum option_id id);
void options_write_help(const struct option_use *uses, FILE *stream);
/* Reads a number in the option's unit and range. */
int option_parse_value(enum option_id id, const char *text, int64_t *value, struct error *error);

static inline int64_t options_or(const struct options *options, enum option_id id,
                                 int64_t otherwise)
{
    return options->value[id] != UNSET ? options->value[id] : otherwise;
}
