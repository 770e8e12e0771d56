/* RoCE, for each source, destination and destination queue pair. */
#pragma once

#include "pfc_engine/analyze/decoded_frame.h"
#include "pfc_engine/analyze/key_table.h"
#include "pfc_engine/result/result.h"
#include "traffic/frame/roce_parse.h"

enum {
    MOST_FOLLOWED_PAIRS = 1024
};

struct roce_counts {
    int64_t frames;
    int64_t cnps;
    int64_t naks;
    int64_t not_ready;
    int64_t marked;
    int64_t icrc_bad;
    int64_t icrc_unchecked;
    int64_t icrc_blank;      /* of the unchecked */
    int64_t answers_cut_off; /* so that an ACK can't be told from a NAK */
};

struct queue_pair;

struct queue_pairs {
    struct key_table table;
    struct queue_pair *pairs;
    uint8_t *marks;                /* for each pair's two sequences */
    struct roce_counts unfollowed; /* of pairs beyond the table */
};

void queue_pairs_init(struct queue_pairs *pairs);
void queue_pairs_release(struct queue_pairs *pairs);
/* Returns whether frames of its pair are missing just before it. */
bool queue_pairs_add(struct queue_pairs *pairs, const struct decoded_frame *decoded,
                     const struct roce_packet *packet);
struct roce_counts queue_pairs_total(const struct queue_pairs *pairs);
void queue_pairs_describe(const struct queue_pairs *pairs, const struct capture_point *points,
                          struct results *results);
