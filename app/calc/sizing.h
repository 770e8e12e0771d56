/* The headroom test's own formula for a link that is described instead of measured. calc, audit
 * and config all size and judge a buffer through this. */
#pragma once

#include "app/cli/usage.h"
#include "pfc_engine/formula/buffer.h"

struct setup;

struct sizing {
    struct headroom_link link;
    struct storage storage; /* a cell of 0 is unknown */
    /* Where three of the figures come from. */
    char peer_source[160];
    const char *local_source;
    const char *cell_source;
    bool modelled; /* any of the three is */
    bool peer_is_modelled;
    /* An unknown cell is any of the listed chips', as a verdict must take it. Otherwise it is of up
     * to ASSUMED_CELL_BYTES, which is what a buffer is sized for. */
    bool covers_every_chip;
    /* These two guesses can withhold a pass but not cause a failure. The second counts only with an
     * unknown cell, as does the first unless it is a switch. */
    bool guesses_local_delay;
    bool guesses_jumbo_frames;
    bool is_switch; /* so an unknown cell is at best that of a listed chip */
};

/* With the allowances for both delays, frames from 64 B to the MTU's, and an unknown cell. */
struct sizing sizing_usual(int64_t speed_bps, int64_t cable_mm, int64_t mtu);
void sizing_take_peer(struct sizing *sizing, const struct peer_response *peer);
/* With what a profile says of production and of the cell in their place. */
struct sizing sizing_of_setup(const struct setup *setup);

/* The flags that the next two read. */
/* clang-format off */
#define SIZING_OPTIONS                                                                               \
    {OPTION_CELL, NULL, "the size of the buffer's cells; 1 for none"},                               \
    {OPTION_CHIP, NULL, "or the chip, such as trident-3 or spectrum-4"},                             \
    {OPTION_RESPONSE, NULL, "the peer's slowest response (default: the per-speed allowance)"},       \
    {OPTION_FROM, NULL, "or a result.json in which it was measured"},                                \
    {OPTION_LOCAL_DELAY, NULL, "the port's own delay in sending a pause (default 1us)"},             \
    {OPTION_EXTRA_DELAY, "0", "the round trip of FEC, optics or MACsec"},                            \
    {OPTION_MIN_FRAME, NULL, "the smallest lossless frame (default 64)"},                            \
    {OPTION_LOSSLESS_FRAME, NULL, "the largest lossless frame (default: the MTU plus 22)"},          \
    {OPTION_SMALL_PACKETS, "100%", "the share of frames of the worst size; the rest are large"},     \
    {OPTION_MARGIN_SHARE, "0%", "added to the sum"}
/* clang-format on */

struct sizing_choices {
    const struct options *options;
    int64_t cell_bytes;        /* 0 if no flag gives it */
    struct peer_response peer; /* PEER_STANDARD if no flag gives it */
    int64_t peer_speed_bps;    /* at which a file's was measured, else UNSET */
};

/* A --from file must be for this speed, unless that is UNSET. */
int sizing_read_options(const struct options *options, int64_t speed_bps,
                        struct sizing_choices *choices, struct error *error);
/* A measured response is used only at its own speed. */
int sizing_apply(const struct sizing_choices *choices, struct sizing *sizing, struct error *error);

/* Of the frames, by count, those of the worst size. */
double sizing_small_percent(const struct sizing *sizing);
/* With an assumed cell if it is unknown. */
struct buffer_need sizing_need(const struct sizing *sizing);
/* In bytes, from the best that the unknowns allow to the worst. */
struct count_range sizing_need_bounds(const struct sizing *sizing);
/* Adds the terms, and the buffer that they need. */
void sizing_describe(const struct sizing *sizing, struct result *result);
/* The codes of a failure, from the gravest. */
#define CODE_BELOW_CABLE "below-cable"
#define CODE_TOO_LITTLE "too-little-headroom"
#define CODE_SMALL_FRAMES "small-frames-only"
/* Passes what is enough at worst, and fails what would be too little at best. The result must have
 * no verdict yet. */
void sizing_judge(const struct sizing *sizing, int64_t configured_bytes, struct result *result);
/* "50 m of cable at 100G and a peer that takes 1.5 us" */
struct sizing_text {
    char text[160];
} sizing_summary(const struct sizing *sizing);
