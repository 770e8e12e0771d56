#include "pfc_engine/analyze/queue_pairs.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/analyze/psn.h"
#include "traffic/base/memory.h"
#include "traffic/frame/cm.h"

/* A new connection takes longer to set up than the first, and no capture stalls for the second. */
#define SHORTEST_SET_UP MILLISECOND
#define LONGEST_STALL (500 * MILLISECOND)

enum {
    LONGEST_RETRY = 1 << 20 /* in sequence numbers */
};

struct queue_pair {
    struct roce_counts counts;
    struct psn_counts numbers;
    bool told_to_retry;      /* by an RNR NAK */
    int64_t invited_repeats; /* which such a NAK asked for */
    int64_t reconnections;
    bool reopened; /* by the connection manager, since its last frame */
    uint16_t source_port;
    bool port_varies; /* within a connection, as where frames are sprayed over paths */
    int64_t bytes;
    int64_t timed_frames; /* each with the time from it to the next */
    int64_t timed_bytes;
    double duration;
    int64_t stretches; /* of frames with no step of the clock between them */
    int64_t last_bytes;
    picos last_timestamp;
    int64_t epoch;
    uint8_t point;
    bool ipv6;
    uint32_t number;
    struct psn_sequence requests;
    struct psn_sequence read_responses; /* numbered by the other end */
};

void queue_pairs_init(struct queue_pairs *pairs)
{
    *pairs =
        (struct queue_pairs){.pairs = memory_zeroed(MOST_FOLLOWED_PAIRS, sizeof(*pairs->pairs))};
    key_table_init(&pairs->table, MOST_FOLLOWED_PAIRS);
    pairs->marks = memory_zeroed(2 * (size_t)MOST_FOLLOWED_PAIRS, PSN_WINDOW);
    for (size_t i = 0; i < MOST_FOLLOWED_PAIRS; i++) {
        pairs->pairs[i].requests.marks = pairs->marks + 2 * i * PSN_WINDOW;
        pairs->pairs[i].read_responses.marks = pairs->pairs[i].requests.marks + PSN_WINDOW;
    }
}

void queue_pairs_release(struct queue_pairs *pairs)
{
    key_table_release(&pairs->table);
    free(pairs->pairs);
    free(pairs->marks);
}

/* Each connection begins at a number of its own choice, and usually from another UDP port. */
static bool is_new_connection(const struct queue_pair *pair, const struct psn_sequence *sequence,
                              const struct decoded_frame *decoded, const struct roce_packet *packet)
{
    const int32_t distance = psn_distance(sequence, packet->sequence);
    if (!sequence->begun || distance == 1)
        return false;
    const picos silence = decoded->timestamped ? decoded->timestamp - pair->last_timestamp : 0;
    /* The last READ may have used any count of numbers. */
    const bool far =
        distance < -PSN_WINDOW || distance > PSN_WINDOW + max_i64(0, sequence->read.bytes) / 256;
    if (packet->source_port != pair->source_port && !pair->port_varies)
        return far || silence >= (distance > 0 ? LONGEST_STALL : SHORTEST_SET_UP);
    return distance < -LONGEST_RETRY ||
           (far && (silence >= LONGEST_STALL || psn_is_out_of_reach(sequence, distance, silence)));
}

/* Acknowledgements echo a number, and datagrams from many senders share one queue pair. */
static enum psn_step follow_numbers(struct queue_pair *pair, const struct decoded_frame *decoded,
                                    const struct roce_packet *packet)
{
    const int operation = packet->opcode & ~ROCE_TRANSPORT_MASK;
    if (packet->opcode == ROCE_CNP || (packet->opcode & ROCE_TRANSPORT_MASK) == ROCE_DATAGRAM ||
        operation == ROCE_ACK || operation == ROCE_ATOMIC_ACK)
        return PSN_OLD;
    struct psn_sequence *sequence =
        psn_is_read_response(packet) ? &pair->read_responses : &pair->requests;
    if (pair->reopened || is_new_connection(pair, sequence, decoded, packet)) {
        pair->reconnections += pair->requests.begun || pair->read_responses.begun;
        pair->reopened = pair->port_varies = false;
        psn_restart(&pair->requests);
        psn_restart(&pair->read_responses);
    }
    pair->port_varies |= sequence->begun && packet->source_port != pair->source_port;
    pair->source_port = packet->source_port;
    const int64_t repeated = pair->numbers.repeated;
    const bool was_going_back = sequence->going_back;
    const enum psn_step step = psn_follow(sequence, packet, decoded->timestamp, &pair->numbers);
    if (pair->told_to_retry) {
        pair->invited_repeats += pair->numbers.repeated - repeated;
        pair->told_to_retry = step == PSN_OLD || !was_going_back;
    }
    return step;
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
    counts->icrc_unchecked += icrc == ROCE_ICRC_CUT_OFF || icrc == ROCE_ICRC_BLANK;
    counts->icrc_blank += icrc == ROCE_ICRC_BLANK;
    counts->answers_cut_off += answer == ROCE_ANSWER_CUT_OFF;
}

/* The time across a step of the clock is left out. A short step back is the clock's only if the
 * frame's number shows that the records are in order. */
static void time_frame(struct queue_pair *pair, const struct decoded_frame *decoded, bool in_order)
{
    const picos step = decoded->timestamp - pair->last_timestamp;
    if (pair->stretches == 0 || decoded->epoch != pair->epoch ||
        step < -(in_order ? MOST_WANDER : MILLISECOND)) {
        pair->stretches++;
        pair->epoch = decoded->epoch;
        pair->last_timestamp = decoded->timestamp;
    } else {
        pair->timed_frames++;
        pair->timed_bytes += pair->last_bytes;
        pair->duration += (double)max_i64(0, step);
        pair->last_timestamp += max_i64(0, step);
    }
    pair->last_bytes = decoded->frame_bytes;
}

/* `addresses` are the source and then the destination. */
static struct table_key key_of(const struct decoded_frame *decoded, const uint8_t *addresses,
                               size_t address_bytes, uint32_t queue_pair)
{
    struct table_key key = {{0}};
    const bool ipv6 = address_bytes == sizeof(struct in6_addr);
    if (ipv6) {
        memcpy(key.words, addresses, 2 * sizeof(struct in6_addr));
    } else {
        uint64_t both;
        memcpy(&both, addresses, sizeof(both));
        key.words[0] = both;
    }
    key.words[KEY_WORDS - 1] = (uint64_t)decoded->network << 40 | (uint64_t)ipv6 << 32 |
                               (uint64_t)decoded->point << 24 | queue_pair;
    return key;
}

/* The frames for that queue pair go the other way, so they may be on any capture point. */
static void note_opening(struct queue_pairs *pairs, const struct decoded_frame *decoded,
                         const struct roce_packet *packet, uint32_t queue_pair)
{
    const size_t length = packet->address_bytes;
    uint8_t addresses[2 * sizeof(struct in6_addr)] = {0};
    memcpy(addresses, packet->addresses + length, length);
    memcpy(addresses + length, packet->addresses, length);
    for (struct decoded_frame any = {.network = decoded->network}; any.point < MOST_CAPTURE_POINTS;
         any.point++) {
        const struct table_key key = key_of(&any, addresses, length, queue_pair);
        const int number = key_table_find(&pairs->table, &key);
        if (number >= 0)
            pairs->pairs[number].reopened = true;
    }
}

/* An answer doesn't name the queue pair that it is for, so its addresses and number must tell. */
static void note_not_ready(struct queue_pairs *pairs, const struct roce_packet *packet)
{
    const size_t length = packet->address_bytes;
    for (size_t i = 0; i < pairs->table.count; i++) {
        struct queue_pair *pair = &pairs->pairs[i];
        const uint8_t *addresses = (const uint8_t *)pairs->table.keys[i].words;
        const int32_t distance = psn_distance(&pair->requests, packet->sequence);
        pair->told_to_retry |= pair->requests.begun && distance <= 0 && distance > -PSN_WINDOW &&
                               memcmp(addresses, packet->addresses + length, length) == 0 &&
                               memcmp(addresses + length, packet->addresses, length) == 0;
    }
}

bool queue_pairs_add(struct queue_pairs *pairs, const struct decoded_frame *decoded,
                     const struct roce_packet *packet)
{
    const enum roce_answer answer = roce_answer(packet);
    const struct table_key key =
        key_of(decoded, packet->addresses, packet->address_bytes, packet->queue_pair);
    const int number = key_table_number(&pairs->table, &key);
    /* The frames that stream past push the pair out of the cache. The ICRC's time hides that. */
    for (size_t at = 0; number >= 0 && at < offsetof(struct queue_pair, read_responses);
         at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)&pairs->pairs[number] + at);
    const enum roce_icrc icrc = roce_check_icrc(packet);
    uint32_t opened = 0;
    if (cm_opens_queue_pair(packet, &opened))
        note_opening(pairs, decoded, packet, opened);
    if (answer == ROCE_ANSWER_NOT_READY)
        note_not_ready(pairs, packet);
    if (number == TABLE_FULL) {
        count(&pairs->unfollowed, packet, answer, icrc);
        return false;
    }
    struct queue_pair *pair = &pairs->pairs[number];
    pair->point = decoded->point;
    pair->ipv6 = packet->address_bytes == sizeof(struct in6_addr);
    pair->number = packet->queue_pair;
    pair->bytes += decoded->frame_bytes;
    count(&pair->counts, packet, answer, icrc);
    const enum psn_step step = follow_numbers(pair, decoded, packet);
    if (decoded->timestamped)
        time_frame(pair, decoded, step != PSN_OLD);
    return step == PSN_AFTER_GAP;
}

struct roce_counts queue_pairs_total(const struct queue_pairs *pairs)
{
    struct roce_counts total = pairs->unfollowed;
    for (size_t i = 0; i < pairs->table.count; i++) {
        const struct roce_counts *counts = &pairs->pairs[i].counts;
        total.frames += counts->frames;
        total.cnps += counts->cnps;
        total.naks += counts->naks;
        total.not_ready += counts->not_ready;
        total.marked += counts->marked;
        total.icrc_bad += counts->icrc_bad;
        total.icrc_unchecked += counts->icrc_unchecked;
        total.icrc_blank += counts->icrc_blank;
        total.answers_cut_off += counts->answers_cut_off;
    }
    return total;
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

static void judge_damage(const struct queue_pair *pair, struct result *result)
{
    const struct roce_counts *counts = &pair->counts;
    if (counts->icrc_bad > 0)
        add_finding(result, VERDICT_FAIL, "wrong-icrc",
                    "A frame with a wrong ICRC was changed on its way. Check the links' error "
                    "counters, and whatever rewrites headers.");
    if (counts->naks > 0)
        add_finding(result, VERDICT_FAIL, "nak",
                    "A NAK means that the receiver missed or refused a request. Check the drop "
                    "counters and PFC on the path towards %s.",
                    result_find_fact(result, "source"));
    if (pair->numbers.resent > 0)
        add_finding(result, VERDICT_FAIL, "lost-frames",
                    "%ld missing frames were sent again, so the network lost them. Check the drop "
                    "counters and PFC on the path.",
                    (long)pair->numbers.resent);
}

static void judge_doubts(const struct queue_pair *pair, struct result *result)
{
    const struct psn_counts *numbers = &pair->numbers;
    if (numbers->missing > 0)
        add_finding(result, VERDICT_INCONCLUSIVE, "sequence-gaps",
                    "The network or the capture lost %ld frames. Capture both directions, with a "
                    "short snap length so that the capture keeps up.",
                    (long)numbers->missing);
    else if (numbers->repeated > pair->invited_repeats)
        add_finding(result, VERDICT_INCONCLUSIVE, "repeated-frames",
                    "%ld frames came twice: they were sent again or copied twice, or a new "
                    "connection began at the same number. Capture one port, at the receiver, "
                    "with the connection's set-up.",
                    (long)numbers->repeated);
    if (pair->counts.answers_cut_off > 0)
        add_finding(result, VERDICT_INCONCLUSIVE, "cut-frames",
                    "%ld acknowledgements are cut off, and may be NAKs. Capture 128 bytes of each "
                    "frame or more.",
                    (long)pair->counts.answers_cut_off);
}

static void judge_pair(const struct queue_pair *pair, struct result *result)
{
    const struct roce_counts *counts = &pair->counts;
    result_conclude(result, VERDICT_PASS, "no-errors",
                    "%s has %ld frames; sequence gaps %ld, NAKs %ld, wrong ICRCs %ld.",
                    result->subject, (long)counts->frames, (long)pair->numbers.gaps,
                    (long)counts->naks, (long)counts->icrc_bad);
    judge_damage(pair, result);
    if (result->verdict == VERDICT_FAIL)
        return;
    if (counts->icrc_blank == counts->frames) {
        add_finding(result, VERDICT_PASS, "",
                    "No frame has its ICRC yet, so these are not from a wire and are not judged.");
        result_had_no_limit(result);
        result->decisive = true;
        return;
    }
    judge_doubts(pair, result);
    if (counts->icrc_unchecked > 0)
        add_finding(result, VERDICT_PASS, "", "The capture lacks %ld of the ICRCs.",
                    (long)counts->icrc_unchecked);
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
    result_count(result, "sequence_gaps", pair->numbers.gaps);
    result_count(result, "missing_frames", pair->numbers.missing);
    result_count(result, "repeated_frames", pair->numbers.repeated);
    result_count(result, "reordered_frames", pair->numbers.reordered);
    if (pair->reconnections > 0)
        result_count(result, "connections", pair->reconnections + 1);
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

static bool is_split(const struct queue_pairs *pairs, size_t index,
                     const struct capture_point *points)
{
    const struct queue_pair *pair = &pairs->pairs[index];
    for (size_t i = 0; i < pairs->table.count; i++)
        if (pairs->pairs[i].number == pair->number &&
            capture_points_are_consecutive(&points[pairs->pairs[i].point], &points[pair->point]) &&
            memcmp(pairs->table.keys[i].words, pairs->table.keys[index].words,
                   2 * sizeof(struct in6_addr)) == 0)
            return true;
    return false;
}

void queue_pairs_describe(const struct queue_pairs *pairs, const struct capture_point *points,
                          struct results *results)
{
    for (size_t i = 0; i < pairs->table.count; i++) {
        const struct queue_pair *pair = &pairs->pairs[i];
        struct result *result = results_add(results, "roce");
        name_pair(pair, &pairs->table.keys[i], result);
        capture_point_describe(&points[pair->point], result);
        describe_pair(pair, capture_point_resolution(&points[pair->point]), result);
        if (result->verdict == VERDICT_PASS && is_split(pairs, i, points))
            add_split_finding(result);
    }
}
