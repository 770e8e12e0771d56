#include "pfc_engine/capture/queue_pairs.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "pfc_engine/warning.h"
#include "traffic/memory.h"

enum {

    SMALLEST_PATH_MTU = 256,
    LARGEST_PATH_MTU = 4096,
};

struct sequence {
    bool begun;
    uint32_t last;
    uint32_t highest;
    int64_t read_bytes; /* if the last was a READ request: what it asked for, or -1; else 0 */
};

struct queue_pair {
    struct roce_counts counts;
    struct sequence requests;
    struct sequence read_responses; /* numbered by the other end */
    int64_t gaps;
    int64_t missing;
    int64_t repeated;
    int64_t advances; /* frames with a number beyond all before */
    int64_t bytes;
    int64_t timed_frames; /* each with the time from it to the next */
    int64_t timed_bytes;
    double duration;
    int64_t stretches; /* of frames with no step of the clock between them */
    int64_t last_bytes;
    picos last_stamp;
    int64_t era;
    uint8_t channel;
    bool ipv6;
    uint32_t number;
};

void queue_pairs_init(struct queue_pairs *pairs)
{
    *pairs =
        (struct queue_pairs){.pairs = memory_zeroed(MOST_FOLLOWED_PAIRS, sizeof(*pairs->pairs))};
    table_init(&pairs->table, MOST_FOLLOWED_PAIRS);
}

void queue_pairs_release(struct queue_pairs *pairs)
{
    table_release(&pairs->table);
    free(pairs->pairs);
}

/* A READ uses up a number for each frame of its answer, whose size the capture doesn't tell. */
static uint32_t numbers_used(const struct sequence *sequence, uint32_t step)
{
    if (sequence->read_bytes <= 0)
        return sequence->read_bytes < 0 ? step : 1;
    for (int64_t mtu = SMALLEST_PATH_MTU; mtu <= LARGEST_PATH_MTU; mtu *= 2)
        if (divide_up(sequence->read_bytes, mtu) <= step)
            return (uint32_t)divide_up(sequence->read_bytes, mtu);
    return step;
}

/* Returns whether it skipped forward. What it skips on going back over old ground is no new gap. */
static bool follow(struct queue_pair *pair, struct sequence *sequence, uint32_t number,
                   bool may_skip)
{
    const uint32_t step = (number - sequence->last) & SEQUENCE_MASK;
    const uint32_t lead = (number - sequence->highest) & SEQUENCE_MASK;
    const bool forward = sequence->begun && step > 0 && step < HALF_OF_SEQUENCES;
    const uint32_t skipped = forward && !may_skip ? step - numbers_used(sequence, step) : 0;
    if (sequence->begun && (lead == 0 || lead >= HALF_OF_SEQUENCES)) {
        pair->repeated++;
    } else {
        const int64_t missing = min_i64(skipped, (int64_t)lead - 1);
        pair->gaps += missing > 0;
        pair->missing += max_i64(0, missing);
        pair->advances++;
        sequence->highest = number;
    }
    sequence->begun = true;
    sequence->last = number;
    return skipped > 0;
}

/* Acknowledgements echo a number, and datagrams from many senders share one queue pair. */
static bool follow_numbers(struct queue_pair *pair, const struct roce_packet *packet)
{
    const int operation = packet->opcode & ~ROCE_TRANSPORT_MASK;
    if (packet->opcode == ROCE_CNP || (packet->opcode & ROCE_TRANSPORT_MASK) == ROCE_DATAGRAM ||
        operation == ROCE_ACK || operation == ROCE_ATOMIC_ACK)
        return false;
    if (operation >= ROCE_READ_RESPONSE_FIRST && operation <= ROCE_READ_RESPONSE_ONLY)
        return follow(pair, &pair->read_responses, packet->sequence,
                      operation == ROCE_READ_RESPONSE_FIRST ||
                          operation == ROCE_READ_RESPONSE_ONLY);
    const bool skipped = follow(pair, &pair->requests, packet->sequence, false);
    pair->requests.read_bytes = operation == ROCE_READ_REQUEST ? roce_read_bytes(packet) : 0;
    return skipped;
}

static void count(struct roce_counts *counts, const struct roce_packet *packet,
                  enum roce_answer answer, enum roce_icrc icrc)
{
    counts->frames++;
    counts->cnps += packet->opcode == ROCE_CNP;
    counts->naks += answer == ROCE_ANSWER_NAK;
    counts->not_ready += answer == ROCE_ANSWER_NOT_READY;
    counts->marked += packet->ecn == ECN_CE;
    counts->icrc_bad += icrc == ROCE_ICRC_WRONG;
    counts->icrc_unchecked += icrc == ROCE_ICRC_CUT_OFF;
}

/* The time across a step of the clock is left out. A short step back is the clock's only if the
 * frame's number shows that the records are in order. */
static void time_frame(struct queue_pair *pair, const struct sighting *sighting, bool in_order)
{
    const picos step = sighting->stamp - pair->last_stamp;
    if (pair->stretches == 0 || sighting->era != pair->era ||
        step < -(in_order ? MOST_WANDER : MILLISECOND)) {
        pair->stretches++;
        pair->era = sighting->era;
        pair->last_stamp = sighting->stamp;
    } else {
        pair->timed_frames++;
        pair->timed_bytes += pair->last_bytes;
        pair->duration += (double)max_i64(0, step);
        pair->last_stamp += max_i64(0, step);
    }
    pair->last_bytes = sighting->frame_bytes;
}

static struct table_key key_of(const struct sighting *sighting, const struct roce_packet *packet)
{
    struct table_key key = {{0}};
    if (packet->address_bytes == sizeof(struct in6_addr)) {
        memcpy(key.words, packet->addresses, 2 * sizeof(struct in6_addr));
    } else {
        uint64_t both;
        memcpy(&both, packet->addresses, sizeof(both));
        key.words[0] = both;
    }
    key.words[KEY_WORDS - 1] =
        packet->address_bytes << 40 | (uint64_t)sighting->channel << 32 | packet->queue_pair;
    return key;
}

bool queue_pairs_add(struct queue_pairs *pairs, const struct sighting *sighting,
                     const struct roce_packet *packet)
{
    const enum roce_answer answer = roce_answer(packet);
    const enum roce_icrc icrc = roce_check_icrc(packet);
    count(&pairs->total, packet, answer, icrc);
    const struct table_key key = key_of(sighting, packet);
    const int number = table_number(&pairs->table, &key);
    if (number == TABLE_FULL) {
        pairs->unfollowed_frames++;
        return false;
    }
    struct queue_pair *pair = &pairs->pairs[number];
    pair->channel = sighting->channel;
    pair->ipv6 = packet->address_bytes == sizeof(struct in6_addr);
    pair->number = packet->queue_pair;
    pair->bytes += sighting->frame_bytes;
    count(&pair->counts, packet, answer, icrc);
    const int64_t advances = pair->advances;
    const bool skipped = follow_numbers(pair, packet);
    if (sighting->stamped)
        time_frame(pair, sighting, pair->advances > advances);
    return skipped;
}

static void name_pair(const struct queue_pair *pair, const struct table_key *key,
                      struct result *result)
{
    const int family = pair->ipv6 ? AF_INET6 : AF_INET;
    const size_t length = pair->ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    char source[INET6_ADDRSTRLEN];
    char destination[INET6_ADDRSTRLEN];
    inet_ntop(family, key->words, source, sizeof(source));
    inet_ntop(family, (const uint8_t *)key->words + length, destination, sizeof(destination));
    text_append(result->subject, sizeof(result->subject), "%s > %s 0x%06x", source, destination,
                pair->number);
    result_parameter(result, "queue_pair", pair->number);
    result_fact(result, "source", "%s", source);
    result_fact(result, "destination", "%s", destination);
}

static struct estimate rate_of(double amount, double duration, double error)
{
    amount *= (double)SECOND;
    return (struct estimate){amount / duration, amount / (duration + error),
                             amount / (duration - error)};
}

static void judge_pair(const struct queue_pair *pair, struct result *result)
{
    const struct roce_counts *counts = &pair->counts;
    const bool troubled = pair->gaps + counts->naks + counts->icrc_bad > 0;
    result_judge(result, VERDICT_PASS, "%ld frames; sequence gaps %ld, NAKs %ld, wrong ICRCs %ld.",
                 (long)counts->frames, (long)pair->gaps, (long)counts->naks,
                 (long)counts->icrc_bad);
    if (troubled)
        warning_add(result, "%s%s", result->reason,
                    pair->gaps > 0 ? " A gap may be the capture's own loss." : "");
}

static void describe_pair(const struct queue_pair *pair, picos resolution, struct result *result)
{
    const struct roce_counts *counts = &pair->counts;
    result_count(result, "roce_frames", counts->frames);
    result_count(result, "roce_bytes", pair->bytes);
    const double error = (double)pair->stretches * (double)resolution;
    if (pair->duration > 2 * error) {
        result_metric(result, "rate_bps",
                      rate_of(8 * (double)pair->timed_bytes, pair->duration, error));
        result_metric(result, "rate_pps",
                      rate_of((double)pair->timed_frames, pair->duration, error));
    }
    result_count(result, "sequence_gaps", pair->gaps);
    result_count(result, "missing_frames", pair->missing);
    result_count(result, "repeated_frames", pair->repeated);
    result_count(result, "naks", counts->naks);
    result_count(result, "rnr_naks", counts->not_ready);
    result_count(result, "ce_frames", counts->marked);
    result_count(result, "cnp", counts->cnps);
    result_count(result, "icrc_bad", counts->icrc_bad);
    result_count(result, "icrc_unchecked", counts->icrc_unchecked);
    text_append(result->method, sizeof(result->method),
                "Counted; rates run from its first frame to its last, with the FCS.");
    judge_pair(pair, result);
}

void queue_pairs_describe(const struct queue_pairs *pairs, const struct channel *channels,
                          struct results *results)
{
    for (size_t i = 0; i < pairs->table.count; i++) {
        const struct queue_pair *pair = &pairs->pairs[i];
        struct result *result = results_add(results, "roce");
        name_pair(pair, &pairs->table.keys[i], result);
        channel_describe(&channels[pair->channel], result);
        describe_pair(pair, channel_resolution(&channels[pair->channel]), result);
    }
}
