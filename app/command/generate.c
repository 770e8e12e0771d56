#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/profile/streams.h"
#include "app/render/live_table.h"
#include "app/store/out_folder.h"
#include "app/store/stats_file.h"
#include "app/testbed/calibration.h"
#include "pfc_engine/generate/generator.h"

/* For streams that would not end. A second of a fast link takes the model minutes. */
#define USUAL_DURATION (10 * SECOND)
#define USUAL_MODEL_DURATION (10 * MILLISECOND)

/* Long enough for every storm and ramp, for a stream that starts late and, on real ports, for every
 * replay. */
static picos usual_duration(const struct profile *profile, bool on_model)
{
    const struct job *job = &profile->job;
    picos latest = 0;
    picos last_end = 0;
    for (size_t i = 0; i < job->stream_count; i++) {
        const struct stream_setup *stream = &job->streams[i];
        latest =
            max_i64(latest, stream_phase(stream, stream->copies - 1) + max_i64(0, stream->storm));
        last_end = max_i64(last_end, stream->start + max_i64(0, stream->ramp_time));
        if (stream->capture && stream->count != UNSET && !stream_is_unpaced(stream) && !on_model) {
            const double seconds = (double)stream->count /
                                   stream_frames_per_second(
                                       stream, NULL, profile->setup.ports[stream->from].speed_bps);
            last_end = max_i64(last_end,
                               (picos)fmin((double)LONGEST_DURATION,
                                           (double)stream->start + (seconds + 1) * (double)SECOND));
        }
    }
    return max_i64(last_end, latest + (on_model ? USUAL_MODEL_DURATION : USUAL_DURATION));
}

static int load_job(const struct options *options, struct profile *profile,
                    struct calibration *calibration, struct error *error)
{
    struct job *job = &profile->job;
    int status = testbed_load_profile(options, profile, error);
    if (status == 0)
        status = streams_resolve(profile, options->count < 0 ? UNSET : options->count, error);
    if (status == 0 && !options->pcap && testbed_on_model(options, profile))
        status = testbed_check_model_size(profile, error);
    if (status == 0 && !options->pcap)
        status = calibration_for_streams(profile, testbed_on_model(options, profile), calibration,
                                         error);
    if (status != 0)
        return status;
    job->duration = options->duration;
    if (job->duration != NEVER)
        return 0;
    if (!streams_are_endless(job))
        return streams_check_length(profile, error);
    if (options->pcap)
        return error_set(error, -EINVAL,
                         "--pcap: the streams have no end. Add --count 1000 or --duration 1ms");
    job->duration = usual_duration(profile, testbed_on_model(options, profile));
    return 0;
}

/* A pipe, a device or a link is written through. */
static bool takes_a_draft(const char *path)
{
    struct stat file;
    return lstat(path, &file) != 0 || S_ISREG(file.st_mode);
}

static int open_capture(const struct profile *profile, const char *path, struct testbed *testbed,
                        struct error *error)
{
    if (!takes_a_draft(path))
        return testbed_open_capture(profile, path, testbed, error);
    if (!out_draft_close(path, out_draft_open(path)))
        return out_file_failure(path, error);
    return testbed_open_capture(profile, out_path_of_draft(path).text, testbed, error);
}

static void say_written(const char *path, const char *kept, struct result *summary)
{
    const struct estimate *frames = result_find_metric(summary, "tx_frames");
    char written[RESULT_TEXT_BYTES] = "";
    text_append(written, sizeof(written), "Wrote %.0f data frames to %s, and sent none.",
                frames ? frames->value : 0, path);
    if (kept[0] != '\0')
        text_append(written, sizeof(written), " The file that was there is now %s.", kept);
    if (summary->verdict != VERDICT_PASS)
        text_append(written, sizeof(written), " %s", summary->reason);
    memcpy(summary->reason, written, sizeof(written));
}

/* An earlier capture is kept, unless it is empty. One that could not be finished is removed. */
static int close_capture(const char *path, struct testbed *testbed, struct out_path *kept,
                         struct error *error)
{
    const struct out_path draft = out_path_of_draft(path);
    struct stat earlier;
    if (testbed_close(testbed, NULL) != 0) {
        out_draft_remove(path);
        return error_set(error, -EIO, "could not write all of %s. Is its disk full?", path);
    }
    if (!out_path_exists(draft.text))
        return 0;
    if (lstat(path, &earlier) == 0 && S_ISREG(earlier.st_mode) && earlier.st_size == 0)
        remove(path);
    if (out_path_exists(path))
        *kept = out_path_when_kept(path);
    return out_draft_close(path, fopen(draft.text, "ae")) && out_draft_install(path)
               ? 0
               : out_file_failure(path, error);
}

static int open_ports(const struct options *options, const struct profile *profile,
                      struct testbed *testbed, struct error *error)
{
    if (options->pcap)
        return open_capture(profile, options->pcap, testbed, error);
    if (!testbed_on_model(options, profile))
        return testbed_open_dpdk(profile, options, USE_TO_GENERATE, testbed, error);
    testbed_open_model(profile, testbed);
    return 0;
}

static struct engine *start_engine(const struct profile *profile, const struct testbed *testbed,
                                   const volatile sig_atomic_t *stop)
{
    struct engine_config config =
        setup_engine_config(&profile->setup, testbed->ports, testbed->clock, stop);
    config.cores = testbed->cores;
    return engine_create(&config);
}

static void describe(const struct profile *profile, const struct testbed *testbed,
                     const struct generator *generator, struct calibration *calibration,
                     struct document *document)
{
    struct foreign_traffic foreign[MAX_PORTS];
    if (testbed->model && generator_needs_calibration(generator))
        calibration_measure_model_receive_rate(profile, calibration);
    generator_describe(generator, calibration, &document->results, foreign);
    bool remote = false;
    for (size_t port = 0; port < profile->setup.port_count; port++) {
        document->ports[port].foreign = foreign[port];
        remote |= testbed->dpdk && dpdk_is_remote(testbed->dpdk, port);
    }
    if (remote)
        result_note(document->results.items[0], "A core is on another NUMA node than a card, which "
                                                "costs speed. Choose `cores` on the card's node.");
}

/* Where the snapshots go. */
struct watch {
    cpu_set_t cpus; /* for threads other than the engine's */
    struct live_table *table;
    bool is_real_time;
    const volatile sig_atomic_t *stop;
    struct stats_file stats; /* its path is NULL without --stats */
};

static void see(void *context, const struct snapshot *snapshot)
{
    struct watch *watch = context;
    if (watch->stats.path)
        stats_file_write(&watch->stats, snapshot, watch->stop);
    /* A modelled second takes too long to wait for. */
    if (snapshot->ends_second || !watch->is_real_time)
        live_table_set_streams(watch->table, snapshot);
}

static int send_streams(const struct profile *profile, const struct testbed *testbed,
                        struct calibration *calibration, struct watch *watch,
                        struct document *document, struct error *error)
{
    testbed_describe(profile, testbed, document);
    struct engine *engine = start_engine(profile, testbed, watch->stop);
    watch->is_real_time = testbed->dpdk != NULL;
    testbed_spare_polling_cores(profile, &watch->cpus);
    struct generator *generator = generator_create((struct generator_request){
        &profile->setup, &profile->job, engine, .is_plan = testbed->capture != NULL,
        .helper_cpus = testbed->dpdk ? &watch->cpus : NULL, .watcher = {see, watch}});
    int status = generator_prepare(generator, error);
    if (status == 0) {
        watch->table = live_table_start(engine, &watch->cpus);
        generator_work(generator);
        live_table_stop(watch->table);
        describe(profile, testbed, generator, calibration, document);
    } else if (status == -ENOLINK) {
        result_conclude(results_add(&document->results, "generate"), VERDICT_INCONCLUSIVE,
                        "no-link", "%s.", error->text);
        status = 0;
    }
    document->interrupted = *watch->stop != 0;
    generator_destroy(generator);
    engine_destroy(engine);
    return status;
}

static enum exit_status generate(const struct options *options, struct profile *profile)
{
    struct error error;
    struct testbed testbed = {0};
    struct watch watch = {0};
    struct calibration calibration = {0};
    if (load_job(options, profile, &calibration, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    /* Before DPDK pins this thread. */
    sched_getaffinity(0, sizeof(watch.cpus), &watch.cpus);
    /* Before signals are caught, since a pipe waits for its reader. The file may be in the folder
     * of --out, which the check creates. */
    const char *stats = options->given[OPTION_STATS];
    if (stats && ((options->out && out_folder_check_space(options->out, &error) != 0) ||
                  stats_file_open(&watch.stats, stats, &error) != 0))
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    watch.stop = signals_catch();
    if ((options->out && out_folder_begin(options->out, &error) != 0) ||
        open_ports(options, profile, &testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    struct document document = {0};
    int status = send_streams(profile, &testbed, &calibration, &watch, &document, &error);
    struct out_path kept = {""};
    if (options->pcap)
        status = close_capture(options->pcap, &testbed, &kept, &error);
    else
        testbed_close(&testbed, &document.results);
    if (options->pcap && status == 0 && document.results.count > 0)
        say_written(options->pcap, kept.text, document.results.items[0]);
    if (stats && status == 0)
        status = stats_file_close(&watch.stats, &error);
    return command_finish(options, &document, status, &error);
}

const struct command generate_command = {
    .name = "generate",
    .operands = "PROFILE",
    .summary = "Send the profile's streams and pause frames, and check what returns.",
    .example = "pfcbench generate streams --pcap frames.pcap --count 1000",
    .options = OPTIONS(USE(SET), USE(MODEL), USE(DURATION), USE(COUNT), USE(PCAP), USE(STATS),
                       USE(JSON), USE(OUT), USE(SEED), USE(FORCE), USE(EAL)),
    .least_operands = 1,
    .most_operands = 1,
    .run = generate,
};
