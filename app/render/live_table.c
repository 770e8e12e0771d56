#include "app/render/live_table.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/render/figures.h"
#include "traffic/base/memory.h"

enum {
    NAP_MICROSECONDS = 50000,
    NAPS_PER_DRAWING = 10,
    MOST_ROWS = 16,
    USUAL_SCREEN_LINES = 24,
    OTHER_LINES = 5 /* the headings, the count and the cursor */
};

struct stream_rows {
    struct stream_figures figures[MOST_ROWS];
    size_t count;
    size_t streams; /* in all */
    size_t lossy;
};

struct live_table {
    const struct engine *engine;
    pthread_t thread;
    atomic_bool is_ending;
    struct port_totals last[MAX_PORTS];
    pthread_mutex_t lock; /* of the rows */
    struct stream_rows rows;
};

static void draw_port(const char *name, const struct port_totals *before,
                      const struct port_totals *now)
{
    const double per_second =
        now->at > before->at ? (double)SECOND / (double)(now->at - before->at) : 0;
    fprintf(stderr, "%-8.8s %9.3f %9.3f %15s %9.3f %9.3f %15s\n", name,
            (double)(now->tx_frames - before->tx_frames) * per_second / 1e6,
            (double)(now->tx_wire_bytes - before->tx_wire_bytes) * per_second * 8 / 1e9,
            figure_count((double)now->tx_frames).text,
            (double)(now->rx_frames - before->rx_frames) * per_second / 1e6,
            (double)(now->rx_wire_bytes - before->rx_wire_bytes) * per_second * 8 / 1e9,
            figure_count((double)now->rx_frames).text);
}

static void draw_cell(int width, int decimals, double value)
{
    if (isnan(value))
        fprintf(stderr, " %*s", width, "-");
    else
        fprintf(stderr, " %*.*f", width, decimals, value);
}

/* A long name keeps its end, which tells the copies apart. */
static void draw_stream(const struct stream_figures *stream)
{
    fprintf(stderr, "%-12s", stream->name + max_i64(0, (int64_t)strlen(stream->name) - 12));
    draw_cell(8, 3, stream->tx_pps / 1e6);
    draw_cell(8, 3, stream->rx_pps / 1e6);
    draw_cell(10, 0, stream->lost_frames);
    draw_cell(9, 0, stream->in_flight_frames);
    draw_cell(8, 1, stream->latency_mean_ns / 1e3);
    draw_cell(8, 1, stream->latency_max_ns / 1e3);
    draw_cell(8, 0, stream->xoff_pps);
    fputc('\n', stderr);
}

/* A stream of which nothing arrives has no loss yet, and comes first. Ties go by their order. */
static bool is_worse(const struct stream_figures *one, const struct stream_figures *other)
{
    const struct stream_figures *both[] = {one, other};
    double keys[2][3];
    for (size_t i = 0; i < 2; i++) {
        keys[i][0] = both[i]->rx_pps == 0 && both[i]->in_flight_frames > 1;
        keys[i][1] = fmax(0, both[i]->lost_frames);
        keys[i][2] = fmax(0, both[i]->latency_max_ns);
    }
    for (size_t key = 0; key < 3; key++)
        if (keys[0][key] != keys[1][key])
            return keys[0][key] > keys[1][key];
    return one < other;
}

/* `previous` is NULL for the worst of all. The best is followed by itself. */
static const struct stream_figures *worst_after(const struct snapshot *snapshot,
                                                const struct stream_figures *previous)
{
    const struct stream_figures *worst = NULL;
    for (const struct stream_figures *each = snapshot->streams;
         each != END_OF(snapshot->streams, snapshot->count); each++)
        if ((!previous || is_worse(previous, each)) && (!worst || is_worse(each, worst)))
            worst = each;
    return worst ? worst : previous;
}

/* All of them in their order if there is room, and otherwise the worst first. */
static struct stream_rows choose_rows(const struct snapshot *snapshot, size_t room)
{
    struct stream_rows rows = {.streams = snapshot->count};
    const struct stream_figures *chosen = NULL;
    for (size_t i = 0; i < snapshot->count; i++)
        rows.lossy += snapshot->streams[i].lost_frames > 0;
    for (; rows.count < room && rows.count < snapshot->count; rows.count++) {
        const struct stream_figures *next = &snapshot->streams[rows.count];
        if (snapshot->count > room)
            next = chosen = worst_after(snapshot, chosen);
        rows.figures[rows.count] = *next;
    }
    return rows;
}

void live_table_set_streams(struct live_table *table, const struct snapshot *snapshot)
{
    struct winsize screen = {0};
    if (!table)
        return;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &screen);
    const int64_t room = (screen.ws_row > 0 ? screen.ws_row : USUAL_SCREEN_LINES) - OTHER_LINES -
                         (int64_t)engine_config(table->engine)->port_count;
    const struct stream_rows rows =
        choose_rows(snapshot, (size_t)max_i64(1, min_i64(MOST_ROWS, room)));
    pthread_mutex_lock(&table->lock);
    table->rows = rows;
    pthread_mutex_unlock(&table->lock);
}

/* These two return how many lines they drew. */
static size_t draw_ports(struct live_table *table)
{
    const struct engine_config *config = engine_config(table->engine);
    fprintf(stderr, "%-8s %9s %9s %15s %9s %9s %15s\n", "port", "tx Mpps", "tx Gb/s", "tx frames",
            "rx Mpps", "rx Gb/s", "rx frames");
    for (size_t port = 0; port < config->port_count; port++) {
        const struct port_totals now = schedule_totals(table->engine, port);
        draw_port(config->ports[port].name, &table->last[port], &now);
        if (now.at > table->last[port].at)
            table->last[port] = now;
    }
    return 1 + config->port_count;
}

static size_t draw_streams(struct live_table *table)
{
    pthread_mutex_lock(&table->lock);
    const struct stream_rows rows = table->rows;
    pthread_mutex_unlock(&table->lock);
    if (rows.count == 0)
        return 0;
    fprintf(stderr, "\n%-12s %8s %8s %10s %9s %8s %8s %8s\n", "stream", "tx Mpps", "rx Mpps",
            "lost", "in flight", "mean us", "max us", "XOFFs/s");
    for (size_t i = 0; i < rows.count; i++)
        draw_stream(&rows.figures[i]);
    if (rows.count == rows.streams)
        return 2 + rows.count;
    fprintf(stderr, "These are the worst of %zu streams, of which %zu have lost frames.\n",
            rows.streams, rows.lossy);
    return 3 + rows.count;
}

static void erase(size_t lines)
{
    if (lines > 0)
        fprintf(stderr, "\033[%zuA\r\033[J", lines);
}

/* Lines are cut at the screen's edge and not wrapped, so that they can be counted and erased. */
static void *keep_drawing(void *context)
{
    struct live_table *table = context;
    size_t lines = 0;
    for (int naps = 1; !table->is_ending; naps++) {
        usleep(NAP_MICROSECONDS);
        if (naps % NAPS_PER_DRAWING != 0)
            continue;
        erase(lines);
        fputs("\033[?7l", stderr);
        lines = draw_ports(table);
        lines += draw_streams(table);
        fputs("\033[?7h", stderr);
    }
    erase(lines);
    return NULL;
}

struct live_table *live_table_start(const struct engine *engine, const cpu_set_t *cpus)
{
    pthread_attr_t attributes;
    if (!isatty(STDERR_FILENO) || pthread_attr_init(&attributes) != 0)
        return NULL;
    struct live_table *table = memory_zeroed(1, sizeof(*table));
    *table = (struct live_table){engine, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t port = 0; port < engine_config(engine)->port_count; port++) {
        table->last[port] = schedule_totals(engine, port);
        table->last[port].at = engine_now(engine);
    }
    pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    if (pthread_create(&table->thread, &attributes, keep_drawing, table) != 0) {
        free(table);
        table = NULL;
    }
    pthread_attr_destroy(&attributes);
    return table;
}

void live_table_stop(struct live_table *table)
{
    if (!table)
        return;
    table->is_ending = true;
    pthread_join(table->thread, NULL);
    free(table);
}
