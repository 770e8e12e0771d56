/* Other people's headroom formulas. They are shown beside the verdict, and never decide it. */
#pragma once

#include <stdbool.h>

#include "traffic/base/units.h"

/* The delay value of IEEE 802.1Q Annex N, as secondary sources and the ixgbe driver give it. */
#define ANNEX_N_HIGHER_LAYER_DELAY INT64_C(614400)

struct annex_n_link {
    int64_t speed_bps;
    int64_t max_frame_bytes;
    int64_t lossless_frame_bytes;
    picos cable_delay;     /* one way */
    picos interface_delay; /* of one station, sending and receiving */
    picos higher_layer_delay;
    bool macsec;
};

/* In bit times, each for both ends or both ways. */
struct annex_n_delay {
    int64_t frames_bits;
    int64_t pfc_frame_bits;
    int64_t cable_bits;
    int64_t interface_bits;
    int64_t higher_layer_bits;
    int64_t macsec_bits;
    int64_t total_bits;
    int64_t total_bytes;
};

struct annex_n_delay annex_n_delay(const struct annex_n_link *link);

enum {
    MLX5_DEFAULT_CABLE_M = 7,
    MLX5_LONGEST_CABLE_M = 999 /* mlx5e_dcbnl_ieee_setpfc() ignores a longer one, in silence */
};

/* Linux's mlx5 driver, which rounds down at each step. */
struct mlx5_headroom {
    int64_t speed_mbps; /* never under 40G */
    int64_t bytes_per_gbps;
    int64_t delay_bytes;
    int64_t mtu_bytes;
    int64_t total_bytes;
};

struct mlx5_headroom mlx5_headroom(int64_t speed_bps, int64_t cable_m, int64_t mtu);
/* The shortest cable length for which the driver keeps so much. */
int64_t mlx5_cable_for(int64_t speed_bps, int64_t mtu, int64_t headroom_bytes);
