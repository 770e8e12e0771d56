/* Only shapes and times are copied. No address, process data or command of the plant is, so the
 * profile's frames can't move a machine. */
#include "app/import/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/import/capture_devices.h"
#include "app/import/profile_text.h"
#include "app/profile/industrial_streams.h"
#include "app/profile/value.h"
#include "app/text/quantity.h"
#include "pfc_engine/analyze/analysis.h"
#include "pfc_engine/formula/industrial.h"
#include "pfc_engine/formula/warning.h"
#include "traffic/base/memory.h"

#define USUAL_SPEED (100 * MEGABIT)
/* At the usual speed, two best-effort frames take half of this. */
#define SHORTEST_USUAL_CYCLE (500 * MICROSECOND)
#define MOST_USUAL_LOAD 0.7
#define LEAST_RESERVE_BYTES (12 * KIB)
enum {
    LONGEST_WATCHDOG_FACTOR = 7680,
    HIGHEST_VLAN = 4094
};

struct capture_import {
    const char *name;        /* of the capture */
    struct results findings; /* of `analyze` */
    struct captured_cell cell;
    struct device_stream streams[MOST_CYCLIC_STREAMS];
};

/* What the streams that are written ask of the network. */
struct demand {
    double bps[2]; /* of the inputs, and of the outputs */
    int64_t bytes; /* of one frame of each */
    picos shortest_cycle;
    unsigned priorities; /* a bit for each */
    bool lacks_tag;
    bool lacks_watchdog;
};

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* NULL unless it is a capture, and `why_not` then has words that follow the file's name. The caller
 * closes the reader and the descriptor. */
static struct capture_reader *open_capture(const char *path, int *descriptor, struct error *why_not)
{
    struct capture_reader *reader = NULL;
    *descriptor = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor < 0)
        error_set(why_not, 0, "can't be read: %s", strerror(errno));
    else if (isatty(*descriptor))
        error_set(why_not, 0, "is a terminal. Give a capture file, or pipe one in");
    else
        capture_reader_open_unmapped(*descriptor, &reader, why_not);
    if (!reader && *descriptor >= 0)
        close(*descriptor);
    return reader;
}

/* A pipe can be read only once, so it is not looked into. */
bool import_is_capture(const char *path, struct error *why_not)
{
    struct stat identity;
    int descriptor = -1;
    if (is_standard_input(path))
        return true;
    if (stat(path, &identity) != 0 || !S_ISREG(identity.st_mode)) {
        error_set(why_not, 0, "is no regular file. To pipe a capture in, give - as the file");
        return false;
    }
    struct capture_reader *reader = open_capture(path, &descriptor, why_not);
    if (!reader)
        return false;
    capture_reader_close(reader);
    close(descriptor);
    return true;
}

static int read_capture(struct capture_import *import, const char *path, struct error *error)
{
    static const volatile sig_atomic_t never_stop = 0;
    int descriptor = -1;
    import->name = is_standard_input(path) ? "standard input" : path;
    const struct capture_file file = {import->name, open_capture(path, &descriptor, error)};
    if (!file.reader)
        return error_set(error, -EINVAL, "%s %s", import->name, error->text);
    analysis_run(
        &(struct analysis_request){
            &file, 1, {.watchdog_factor = USUAL_LIMIT}, &never_stop, &import->cell},
        &import->findings);
    capture_reader_close(file.reader);
    close(descriptor);
    if (import->cell.has_more)
        return error_set(error, -E2BIG,
                         "%s has over %d cyclic streams. Capture one link, or filter it by address",
                         import->name, MOST_CYCLIC_STREAMS);
    capture_devices_assign(&import->cell, import->streams);
    return 0;
}

static bool can_be_sent(const struct captured_stream *stream)
{
    return stream->cycle >= PROFINET_TICK && stream->cycle <= LONGEST_CYCLE;
}

static int64_t frame_bytes_of(const struct captured_stream *stream)
{
    return min_i64(max_i64(stream->frame_bytes, MIN_FRAME_BYTES), CYCLIC_LONGEST_FRAME_BYTES);
}

/* A capturing NIC often takes the tag off, and PROFINET is sent with one. */
static int priority_of(const struct captured_stream *stream)
{
    if (stream->header.tagged)
        return stream->header.priority;
    return stream->is_ethercat ? 0 : PROFINET_PRIORITY;
}

static struct demand demand_of(const struct capture_import *import)
{
    struct demand demand = {.shortest_cycle = NEVER};
    for (size_t i = 0; i < import->cell.count; i++) {
        const struct captured_stream *stream = import->streams[i].captured;
        const struct industrial_group group = {1, frame_bytes_of(stream)};
        if (!can_be_sent(stream))
            continue;
        const double bps = industrial_load(&group, 1, stream->cycle).wire_bps;
        demand.bps[import->streams[i].is_output] += bps;
        demand.bps[true] += stream->is_ethercat ? bps : 0;
        demand.bytes += frame_bytes_of(stream);
        demand.shortest_cycle = min_i64(demand.shortest_cycle, stream->cycle);
        demand.priorities |= 1U << priority_of(stream);
        demand.lacks_tag |= !stream->is_ethercat && !stream->header.tagged;
        demand.lacks_watchdog |= stream->watchdog_factor == 0;
    }
    return demand;
}

static int64_t fitting_speed(const struct demand *demand)
{
    int64_t speed = demand->shortest_cycle < SHORTEST_USUAL_CYCLE ? GIGABIT : USUAL_SPEED;
    while (demand->bps[0] > MOST_USUAL_LOAD * (double)speed ||
           demand->bps[1] > MOST_USUAL_LOAD * (double)speed)
        speed *= 10;
    return speed;
}

static void write_head(const struct capture_import *import, const struct demand *demand,
                       int64_t speed_bps, FILE *profile)
{
    const struct result *frames = import->findings.items[0];
    const char *slash = strrchr(import->name, '/');
    char name[TEXT_BYTES] = "";
    text_append(name, sizeof(name), "the cell in %s", slash ? slash + 1 : import->name);
    profile_comment(profile, 0,
                    "The cyclic streams of a capture, from `pfcbench import`. They have addresses "
                    "of their own, and carry no valid outputs and no commands that write.");
    for (size_t i = 0; i < frames->note_count; i++)
        if (strncmp(frames->notes[i], WARNING_PREFIX, strlen(WARNING_PREFIX)) == 0)
            profile_caution(profile, 0, "%s", frames->notes[i] + strlen(WARNING_PREFIX));
    fprintf(profile, "name = %s;\n\n", quoted(name, TEXT_BYTES).text);
    if (speed_bps == UNSET)
        profile_comment(profile, 0,
                        "The capture does not show the speed. This one fits the streams.");
    fprintf(
        profile, "link = { speed = \"%s\"; };\n",
        quantity_text(QUANTITY_SPEED, speed_bps == UNSET ? fitting_speed(demand) : speed_bps).text);
    fputs(
        "# For a real switch, put in your ports. PROFINET devices and EtherCAT masters are at a, "
        "the\n"
        "# other ends are at b, and c sends the bursts.\n"
        "# ports = ( { name = \"a\"; device = \"eth1\"; }, { name = \"b\"; device = \"eth2\"; },\n"
        "#           { name = \"c\"; device = \"eth3\"; } );\n\n",
        profile);
}

static void write_stream(const struct device_stream *stream, FILE *profile)
{
    const struct captured_stream *captured = stream->captured;
    const int64_t frame_bytes = frame_bytes_of(captured);
    const char *direction = stream->is_output ? "-out" : "-in";
    fprintf(profile, "    { name = \"%s-%d%s", captured->is_ethercat ? "master" : "device",
            stream->device, captured->is_ethercat ? "" : direction);
    if (stream->ordinal > 1)
        fprintf(profile, "-%d", stream->ordinal);
    fprintf(profile, "\"; type = \"%s\"; device = %d; ",
            captured->is_ethercat ? "ethercat" : "profinet", stream->device);
    if (captured->is_ethercat)
        fprintf(profile, "datagrams = %ld; reflect = true;",
                (long)min_i64(captured->datagrams,
                              (int64_t)ethercat_most_datagrams((size_t)frame_bytes,
                                                               captured->header.tagged)));
    else
        fprintf(profile, "frame_id = 0x%04x;", captured->id);
    if (stream->is_output)
        fputs("\n      from = \"b\"; sender = \"controller\";", profile);
    fprintf(profile, "\n      frame_size = %ld; cycle = \"%s\"; start = \"%s\";", (long)frame_bytes,
            quantity_text(QUANTITY_TIME, captured->cycle).text,
            quantity_text(QUANTITY_TIME, captured->phase / NANOSECOND * NANOSECOND).text);
    if (captured->header.tagged)
        fprintf(profile, " priority = %d; vlan = %ld;", captured->header.priority,
                (long)min_i64(captured->header.vlan, HIGHEST_VLAN));
    if (captured->watchdog_factor > 0)
        fprintf(profile, " watchdog_factor = %ld;",
                (long)min_i64(captured->watchdog_factor, LONGEST_WATCHDOG_FACTOR));
    fputs(" }", profile);
}

static void explain_left_out(const struct captured_stream *stream, FILE *profile)
{
    char which[64] = "";
    text_append(which, sizeof(which),
                stream->is_ethercat ? "EtherCAT stream at address 0x%08x"
                                    : "PROFINET stream with frame ID 0x%04x",
                stream->id);
    if (stream->cycle == 0)
        profile_caution(profile, 0, "The %s is left out, since it shows no steady cycle.", which);
    else
        profile_caution(profile, 0, "The %s is left out, since a cycle of %s can't be sent.", which,
                        time_text(stream->cycle).text);
}

static void write_streams(const struct capture_import *import, const struct demand *demand,
                          FILE *profile)
{
    const char *separator = "streams = (\n";
    for (size_t i = 0; i < import->cell.count; i++)
        if (!can_be_sent(&import->cell.streams[i]))
            explain_left_out(&import->cell.streams[i], profile);
    if (demand->lacks_tag)
        profile_caution(profile, 0,
                        "Some PROFINET frames were captured without a tag. They get the usual one, "
                        "with priority 6 and VLAN 0. If the capture took it off, add 4 to their "
                        "frame_size.");
    if (demand->lacks_watchdog)
        profile_caution(profile, 0,
                        "The capture does not show every watchdog. A stream without a "
                        "watchdog_factor has one of 3 cycles, so give it the device's own.");
    for (size_t i = 0; i < import->cell.count; i++) {
        if (!can_be_sent(import->streams[i].captured))
            continue;
        fputs(separator, profile);
        write_stream(&import->streams[i], profile);
        separator = ",\n";
    }
    fputs("\n);\n\n", profile);
}

/* The modelled switch is one that suits the cell. It reserves buffer for only one priority, so with
 * several it must hold a whole burst. */
static void write_tests(const struct demand *demand, FILE *profile)
{
    const bool is_best_effort = (demand->priorities & 1) != 0;
    const bool has_one_priority = __builtin_popcount(demand->priorities) == 1;
    profile_comment(profile, 0, "%s",
                    is_best_effort ? "Frames of priority 0 would wait behind any burst, so none is "
                                     "sent. If other traffic shares the network, give its `burst`."
                                   : "`burst` is the largest burst of other traffic to withstand.");
    profile_comment(profile, 0, "For a ring, add { test = \"switchover\"; }.");
    fprintf(profile, "tests = ( { test = \"cyclic\"; burst = %s; } );\n\n",
            is_best_effort ? "0" : "\"1MiB\"");
    profile_comment(profile, 0,
                    "A switch that suits the cell, for --model. It is not the plant's.");
    fprintf(profile,
            "model = { plain = { buffer = \"%s\"; reserved = \"%ldKiB\"; priority = %d; }; };\n",
            has_one_priority ? "64KiB" : "2MiB",
            (long)divide_up(max_i64(LEAST_RESERVE_BYTES, 2 * demand->bytes), KIB),
            __builtin_ctz(demand->priorities));
}

static int write_profile(const struct capture_import *import, int64_t speed_bps, FILE *profile,
                         struct error *error)
{
    const struct demand demand = demand_of(import);
    if (demand.priorities == 0)
        return error_set(error, -EINVAL,
                         "%s has no PROFINET or EtherCAT stream with a steady cycle of 31.25us to "
                         "512ms. Capture for some seconds while process data is exchanged; "
                         "`pfcbench analyze` shows what the file holds",
                         import->name);
    write_head(import, &demand, speed_bps, profile);
    write_streams(import, &demand, profile);
    write_tests(&demand, profile);
    return 0;
}

static int read_speed(const struct options *options, int64_t *speed_bps, struct error *error)
{
    const char *given = options->given[OPTION_SPEED];
    if (options->given[OPTION_CHIP] || options->given[OPTION_CABLE])
        return error_set(error, -EINVAL, "%s has no bearing on a capture. Leave it out",
                         options->given[OPTION_CHIP] ? "--chip" : "--cable");
    if (given && value_parse_in_range(QUANTITY_SPEED, (struct count_range){MEGABIT, 1600 * GIGABIT},
                                      given, speed_bps, error) != 0)
        return error_set(error, -EINVAL, "--speed: %s", error->text);
    return 0;
}

int import_capture(const struct options *options, FILE *profile, struct error *error)
{
    struct capture_import *import = memory_zeroed(1, sizeof(*import));
    int64_t speed_bps = UNSET;
    int status = read_speed(options, &speed_bps, error);
    if (status == 0)
        status = read_capture(import, options->operands.items[0], error);
    if (status == 0)
        status = write_profile(import, speed_bps, profile, error);
    results_release(&import->findings);
    free(import);
    return status;
}
