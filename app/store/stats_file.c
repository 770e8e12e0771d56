#include "app/store/stats_file.h"

#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/store/out_file.h"
#include "app/text/text.h"

enum {
    READER_WAIT_MILLISECONDS = 500
};

int stats_file_open(struct stats_file *file, const char *path, struct error *error)
{
    struct stat earlier;
    if (lstat(path, &earlier) == 0 && S_ISREG(earlier.st_mode) && earlier.st_size > 0 &&
        rename(path, out_path_when_kept(path).text) != 0)
        return out_file_failure(path, error);
    *file =
        (struct stats_file){path, open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), 0};
    if (file->descriptor < 0 || fcntl(file->descriptor, F_SETFL, O_APPEND | O_NONBLOCK) != 0)
        return out_file_failure(path, error);
    return 0;
}

static void write_line(FILE *file, const struct stream_figures *stream, bool is_last)
{
    const struct {
        const char *name;
        double value;
    } fields[] = {{"tx_frames", stream->tx_frames},
                  {"rx_frames", stream->rx_frames},
                  {"lost_frames", stream->lost_frames},
                  {"in_flight_frames", stream->in_flight_frames},
                  {"xoff_frames", stream->xoff_frames},
                  {"paused_ns", stream->paused_ns},
                  {"tx_pps", stream->tx_pps},
                  {"rx_pps", stream->rx_pps},
                  {"xoff_pps", stream->xoff_pps},
                  {"latency_mean_ns", stream->latency_mean_ns},
                  {"latency_max_ns", stream->latency_max_ns}};
    json_t *name = json_string(stream->name);
    fprintf(file, "{\"time_s\": %.6f, \"stream\": ", (double)stream->time / (double)SECOND);
    json_dumpf(name ? name : json_null(), file, JSON_ENCODE_ANY);
    json_decref(name);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (isnan(fields[i].value))
            fprintf(file, ", \"%s\": null", fields[i].name);
        else
            fprintf(file, ", \"%s\": %.16g", fields[i].name, fields[i].value);
    fprintf(file, ", \"last\": %s}\n", is_last ? "true" : "false");
}

static void write_all(struct stats_file *file, const char *bytes, size_t length,
                      const volatile sig_atomic_t *stop)
{
    struct pollfd room = {file->descriptor, .events = POLLOUT};
    for (size_t done = 0; done < length && file->first_errno == 0;) {
        const ssize_t written = write(file->descriptor, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EAGAIN)
            file->first_errno = errno;
        else if (poll(&room, 1, READER_WAIT_MILLISECONDS) == 0 && *stop)
            file->first_errno = EPIPE;
    }
}

void stats_file_write(struct stats_file *file, const struct snapshot *snapshot,
                      const volatile sig_atomic_t *stop)
{
    if (!snapshot->ends_second || file->first_errno != 0)
        return;
    struct text_buffer buffer;
    FILE *lines = text_buffer_open(&buffer);
    for (size_t i = 0; i < snapshot->count; i++)
        write_line(lines, &snapshot->streams[i], snapshot->is_last);
    char *text = text_buffer_close(&buffer);
    write_all(file, text, buffer.length, stop);
    free(text);
}

int stats_file_close(struct stats_file *file, struct error *error)
{
    if (close(file->descriptor) != 0 && file->first_errno == 0)
        file->first_errno = errno;
    errno = file->first_errno;
    if (errno == EPIPE)
        return error_set(error, -EPIPE,
                         "cannot write to %s: its reader stopped reading. Give --stats a plain "
                         "file, and follow that with `tail -f`",
                         file->path);
    return errno != 0 ? out_file_failure(file->path, error) : 0;
}
