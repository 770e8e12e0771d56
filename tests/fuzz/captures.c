/* The input is a capture file. Its last byte also chooses the options of `analyze`. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "pfc_engine/analyze/analysis.h"
#include "pfc_engine/analyze/decapsulate.h"
#include "pfc_engine/analyze/ethercat_exchange.h"
#include "pfc_engine/analyze/provenance.h"
#include "tests/fuzz/fuzz.h"
#include "traffic/frame/cm.h"
#include "traffic/frame/profinet.h"

enum {
    SPEED_BITS = 0x03,
    TIMESTAMPS_END = 0x04,
    WITH_LIMITS = 0x08,
    TWICE_BITS = 0x70, /* all of them: the file is given twice, with an offset */
    OFFSET_IS_LONG = 0x80,
};

static void choose_settings(uint8_t choice, struct capture_settings *settings)
{
    static const int64_t speeds[] = {0, 10 * GIGABIT, MEGABIT, 10000 * GIGABIT};
    settings->speed_bps = speeds[choice & SPEED_BITS];
    settings->timestamps_end = choice & TIMESTAMPS_END;
    settings->offset = choice & OFFSET_IS_LONG   ? -1000000 * SECOND
                       : choice & TIMESTAMPS_END ? 0
                                                 : 400 * NANOSECOND;
    if (choice & WITH_LIMITS) {
        settings->max_response = MICROSECOND;
        settings->watchdog_factor = 3;
    } else {
        settings->max_response = settings->watchdog_factor = USUAL_LIMIT;
    }
}

static void check_figures(const struct result *result)
{
    for (size_t i = 0; i < result->metric_count; i++) {
        const struct estimate figure = result->metrics[i].estimate;
        if (!isfinite(figure.low) || !isfinite(figure.high) || !(figure.low <= figure.value) ||
            !(figure.value <= figure.high))
            fuzz_fail(result->metrics[i].name, "a figure lies in its bounds", __LINE__);
    }
    REQUIRE(result->reason[0] != '\0');
}

/* In the reader's buffer a decoder could read past its record unseen, so each gets a copy. */
static void decode_record(struct capture_record record, struct decapsulation_history *history)
{
    uint8_t *copy = fuzz_copy(record.bytes, record.captured);
    struct decapsulated inner;
    record.bytes = copy;
    if (decapsulate(&record, history, &inner) == LAYER_REMOVED) {
        struct decoded_frame decoded;
        decode_frame(&inner.captured, false, &(struct capture_point){0}, &decoded);
        tunnel_hides_frame(&decoded.frame);
        struct ethernet_frame frame = decoded.frame;
        REQUIRE(frame.payload >= copy &&
                frame.payload + frame.payload_length <= copy + record.captured);
        struct roce_packet packet;
        if (roce_parse(&frame, &packet)) {
            roce_check_icrc(&packet);
            roce_read_of(&packet);
            cm_opens_queue_pair(&packet, &(uint32_t){0});
        }
        profinet_parse_message(&frame, &(struct profinet_message){0});
        if (!ethercat_from_udp(&decoded.frame, &frame))
            frame = decoded.frame;
        process_data_of(&frame, decoded.cut, &(struct process_data){0});
    }
    free(copy);
}

static void decode_records(const struct capture_reader *reader)
{
    struct capture_reader *preview = capture_reader_preview(reader);
    struct decapsulation_history history = {0};
    for (struct capture_record record; capture_reader_next(preview, &record);)
        decode_record(record, &history);
    capture_reader_close(preview);
}

static void analyse(const struct capture_file *files, size_t count, uint8_t choice)
{
    static const volatile sig_atomic_t never;
    struct provenance provenance = {0};
    provenance_read(capture_reader_notes(files[0].reader)->comment, &provenance);
    decode_records(files[0].reader);
    choose_settings(choice, &provenance.settings);
    struct document document = {.name = "input", .kind = TESTBED_CAPTURE};
    analysis_run(&(struct analysis_request){files, count, provenance.settings, .stop = &never},
                 &document.results);
    for (size_t i = 0; i < document.results.count; i++)
        check_figures(document.results.items[i]);
    /* Reports are many times as slow as the analysis, and have a target of their own. */
    if ((choice & TWICE_BITS) == 0x10)
        fuzz_render(&document);
    results_release(&document.results);
}

void fuzz_captures(const uint8_t *bytes, size_t length)
{
    const char *path = fuzz_file(bytes, length);
    const uint8_t choice = length > 0 ? bytes[length - 1] : 0;
    const size_t count = (choice & TWICE_BITS) == TWICE_BITS ? 2 : 1;
    struct capture_file files[2] = {{"first", NULL}, {"second", NULL}};
    int descriptors[2];
    struct error error;
    size_t opened = 0;
    for (size_t i = 0; i < count; i++) {
        descriptors[i] = open(path, O_RDONLY | O_CLOEXEC);
        REQUIRE(descriptors[i] >= 0);
        opened += capture_reader_open(descriptors[i], &files[i].reader, &error) == 0;
    }
    REQUIRE(opened == 0 || opened == count);
    if (opened > 0)
        analyse(files, count, choice);
    for (size_t i = 0; i < count; i++) {
        if (opened > 0)
            capture_reader_close(files[i].reader);
        close(descriptors[i]);
    }
}
