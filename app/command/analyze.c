#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/command/analyze_settings.h"
#include "app/command/command.h"
#include "app/store/out_folder.h"
#include "app/text/text.h"
#include "pfc_engine/analyze/analysis.h"
#include "pfc_engine/analyze/provenance.h"
#include "pfc_engine/formula/warning.h"
#include "traffic/base/memory.h"

/* Each is opened to check it. Only those that can't be opened twice, as a pipe, then stay open. */
struct open_files {
    struct capture_file *files;
    struct opened {
        int descriptor;
        dev_t device;
        ino_t inode;
    } * opened;
    size_t count;
    struct provenance provenance;
};

static int check_file(const struct open_files *open, int descriptor, const struct stat *identity,
                      struct error *error)
{
    if (S_ISDIR(identity->st_mode))
        return error_set(error, -EISDIR, "is a directory. Give a capture file");
    if (isatty(descriptor))
        return error_set(error, -EINVAL, "is a terminal. Give a capture file, or pipe one in");
    for (size_t i = 0; i < open->count; i++)
        if (open->opened[i].device == identity->st_dev && open->opened[i].inode == identity->st_ino)
            return error_set(error, -EINVAL, "is given twice. Give each capture once");
    return 0;
}

/* Its cable, errors and limit will be applied to every file. */
static int read_provenance(struct open_files *open, const struct capture_file *file,
                           struct error *error)
{
    struct provenance own = {0};
    provenance_read(capture_reader_notes(file->reader)->comment, &own);
    if (file > open->files &&
        strcmp(provenance_write(&own, "").text, provenance_write(&open->provenance, "").text) != 0)
        return error_set(error, -EINVAL,
                         "%s and %s were not recorded on the same testbed. Analyze each by itself",
                         open->files[0].name, file->name);
    open->provenance = own;
    return 0;
}

static void close_file(const struct open_files *open, size_t index)
{
    if (!open->files[index].reader)
        return;
    capture_reader_close(open->files[index].reader);
    close(open->opened[index].descriptor);
    open->files[index].reader = NULL;
}

static int open_file(const char *path, struct open_files *open_files, struct error *error)
{
    const bool piped = strcmp(path, "-") == 0;
    struct capture_file *file = &open_files->files[open_files->count];
    file->name = piped ? "standard input" : path;
    const int descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, -ENOENT, "cannot read %s: %s", file->name, strerror(errno));
    struct stat identity = {0};
    fstat(descriptor, &identity);
    if (check_file(open_files, descriptor, &identity, error) != 0 ||
        capture_reader_open(descriptor, &file->reader, error) != 0) {
        close(descriptor);
        return error_set(error, -EINVAL, "%s %s", file->name, error->text);
    }
    open_files->opened[open_files->count++] =
        (struct opened){descriptor, identity.st_dev, identity.st_ino};
    const int status = read_provenance(open_files, file, error);
    if (!piped && S_ISREG(identity.st_mode))
        close_file(open_files, open_files->count - 1);
    return status;
}

/* A long file is mapped, and a capturing program that starts it afresh takes the pages away. Zeros
 * in their place end the reading, as damage does. */
static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
    (void)context;
    const size_t page_bytes = (size_t)getpagesize();
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_bytes;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* A pipe may stay silent, so a signal must also break the read that waits for it. */
static const volatile sig_atomic_t *catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const volatile sig_atomic_t *stop = signals_catch();
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        action.sa_flags &= ~SA_RESTART;
        sigaction(signals[i], &action, NULL);
    }
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
    return stop;
}

/* What bears on the whole capture must be seen also by whoever reads only the JSON's figures. */
static void repeat_warnings(const struct result *frames)
{
    for (size_t i = 0; i < frames->note_count; i++) {
        char line[RESULT_TEXT_BYTES + 16] = "";
        if (strncmp(frames->notes[i], WARNING_PREFIX, strlen(WARNING_PREFIX)) != 0)
            continue;
        text_append(line, sizeof(line), "warning: %s", frames->notes[i] + strlen(WARNING_PREFIX));
        text_complain(line);
    }
}

static enum exit_status analyze_files(const struct options *options, const struct open_files *open)
{
    struct error error;
    struct provenance provenance = open->provenance;
    char name[TEXT_BYTES] = "";
    text_append(name, sizeof(name), "%s", open->files[0].name);
    if (open->count == 2)
        text_append(name, sizeof(name), " and %s", open->files[1].name);
    else if (open->count > 2)
        text_append(name, sizeof(name), " and %zu more files", open->count - 1);
    if (analyze_settings_read(options, &provenance.settings, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (options->out && (out_folder_prepare(options->out, &error) != 0 ||
                         out_folder_set_aside(options->out, &error) != 0))
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    const struct analysis_request request = {open->files, open->count, provenance.settings,
                                             .stop = catch_signals()};
    struct document document = {.name = name,
                                .kind = TESTBED_CAPTURE,
                                .of_model = provenance.modelled,
                                .seed = options->seed};
    analysis_run(&request, &document.results);
    signals_catch();
    document.interrupted = *request.stop != 0;
    repeat_warnings(document.results.items[0]);
    return command_finish(options, &document, 0, NULL);
}

static enum exit_status analyze(const struct options *options, struct profile *profile)
{
    (void)profile;
    struct error error;
    const size_t count = options->operands.count;
    struct open_files open = {.files = memory_zeroed(count, sizeof(*open.files)),
                              .opened = memory_zeroed(count, sizeof(*open.opened))};
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = open_file(options->operands.items[i], &open, &error);
    const enum exit_status exit_status =
        status == 0 ? analyze_files(options, &open) : command_fail(EXIT_BAD_INPUT, &error);
    for (size_t i = 0; i < open.count; i++)
        close_file(&open, i);
    free(open.files);
    free(open.opened);
    return exit_status;
}

const struct command analyze_command = {
    .name = "analyze",
    .operands = "CAPTURE...",
    .summary = "Judge and measure pcap or pcapng files; - is standard input.",
    .example = "pfcbench analyze tap.pcapng --speed 100G",
    .options = OPTIONS({OPTION_SET, NULL, "set one of the keys below"}, USE(CAPTURE_SPEED),
                       USE(TIMESTAMP), USE(OFFSET), USE(JSON), USE(OUT), IGNORED_SEED),
    .write_keys = analyze_settings_write_keys,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = analyze,
};
