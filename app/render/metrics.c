#include "app/render/metrics.h"

#include <string.h>

#include "pfc_engine/analyze/metrics.h"
#include "pfc_engine/formula/metrics.h"
#include "pfc_engine/generate/metrics.h"
#include "pfc_engine/procedure/registry.h"
#include "pfc_engine/respond/server.h"
#include "pfc_engine/run/procedure.h"
#include "pfc_engine/runner/calibrate/calibrate.h"
#include "traffic/base/memory.h"

/* These commands have no part in the engine, and a report is drawn without them. */
static const struct metric_description emulate_metrics[] = {
    {"tx_frames", "sent", .sense = NEITHER_IS_WORSE, .column = "sent"},
    {"rx_frames", "received", .sense = NEITHER_IS_WORSE, .column = "received"},
    {"duration_ms", "ran for", .sense = NEITHER_IS_WORSE},
    {"buffer_drop_frames", "dropped by its buffer", .sense = NEITHER_IS_WORSE},
    {"host_drop_frames", "dropped by its ports", .sense = NEITHER_IS_WORSE},
    {"stalls", "stalls", .sense = NOT_COMPARED},
    {"worst_stall_ns", "worst stall", .sense = NOT_COMPARED},
    {0},
};

static const struct metric_description compare_metrics[] = {
    {"compared", "results compared", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"changed", "results that changed", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"regressions", "regressions", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {0},
};

static const struct metric_description soak_metrics[] = {
    {"duration_ms", "ran for", .sense = NEITHER_IS_WORSE},
    {"rounds", "rounds", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"failed_rounds", "rounds that failed", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS},
    {"undecided_rounds", "rounds with no verdict", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {0},
};

static const struct metric_description pool_metrics[] = {
    {"max_pausing_ports", "ports that can pause at once", .sense = LOWER_IS_WORSE, .varies = true},
    {"lossless_ports", "lossless ports", .sense = NEITHER_IS_WORSE},
    {"pool_bytes", "shared headroom pool", .sense = LOWER_IS_WORSE},
    {"pool_required_bytes", "headroom required at once", .sense = NEITHER_IS_WORSE},
    {"max_small_packets_percent", "share of small frames that fits", .sense = LOWER_IS_WORSE,
     .varies = true},
    {0},
};

static struct declared_metric *all;
static size_t count;

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables include each other */
static void add_table(const char *command, const char *result, const struct metric_description *row)
{
    for (; row && (row->name || row->include); row++) {
        if (row->include) {
            add_table(command, result, row->include);
            continue;
        }
        all = memory_for_one_more(all, count, sizeof(*all));
        all[count++] = (struct declared_metric){command, result, row};
    }
}

/* `common` may be NULL. */
static void add_kinds(const char *command, const struct result_kind *kind,
                      const struct metric_description *common)
{
    for (; kind && kind->metrics; kind++) {
        add_table(command, kind->name, kind->metrics);
        add_table(command, kind->name, common);
    }
}

static void gather(void)
{
    for (size_t i = 0; procedure_at(i); i++) {
        const struct procedure *procedure = procedure_at(i);
        add_table("run", procedure->name, procedure->metrics);
        add_table("run", procedure->name, run_metrics);
        add_kinds("run", procedure->other_results, run_metrics);
    }
    add_table("run", "idle", run_metrics);
    add_table("run", "pool", pool_metrics);
    add_table("run", "soak", soak_metrics);
    add_kinds("calibrate", calibrate_results, run_metrics);
    add_kinds("generate", generate_results, NULL);
    add_kinds("respond", respond_results, NULL);
    add_table("emulate", "emulate", emulate_metrics);
    add_kinds("analyze", analyze_results, NULL);
    add_kinds("calc, audit and config", formula_results, NULL);
    add_table("compare", "compare", compare_metrics);
}

const struct declared_metric *declared_metric_at(size_t index)
{
    if (!all)
        gather();
    return index < count ? &all[index] : NULL;
}

static bool is_for(const struct declared_metric *declared, const char *result)
{
    return declared->result && strcmp(declared->result, result) == 0;
}

const struct metric_description *metric_declared_for(const char *result, const char *metric)
{
    const struct declared_metric *each = NULL;
    for (size_t i = 0; (each = declared_metric_at(i)); i++)
        if (is_for(each, result) && strcmp(each->metric->name, metric) == 0)
            return each->metric;
    return NULL;
}

/* The formulas' come first, since their results have no names of their own. */
const struct metric_description *metric_find(const char *result, const char *metric)
{
    const struct metric_description *found = metric_declared_for(result, metric);
    const struct metric_description *other = NULL;
    const struct declared_metric *each = NULL;
    for (size_t i = 0; !found && (each = declared_metric_at(i)); i++)
        if (strcmp(each->metric->name, metric) == 0 && (!other || !each->result))
            other = each->metric;
    return found ? found : other;
}

static void list_once(struct metric_list *list, const struct metric_description *metric)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i]->name, metric->name) == 0)
            return;
    if (list->count < COUNT_OF(list->items))
        list->items[list->count++] = metric;
}

static bool any_has(const struct results *results, const char *metric)
{
    for (size_t i = 0; i < results->count; i++)
        if (result_find_metric(results->items[i], metric))
            return true;
    return false;
}

struct metric_list metrics_of_sweep(const struct results *sweep)
{
    struct metric_list list = {0};
    const struct declared_metric *each = NULL;
    const char *name = sweep->items[0]->name;
    /* In the order of metric_find(): the result's own, the formulas', and then any. */
    for (int pass = 0; pass < 3; pass++)
        for (size_t i = 0; (each = declared_metric_at(i)); i++)
            if ((pass == 0 ? is_for(each, name) : pass == 2 || !each->result) &&
                any_has(sweep, each->metric->name))
                list_once(&list, each->metric);
    return list;
}

struct metric_list metrics_of(const struct result *result)
{
    return metrics_of_sweep(&(struct results){(struct result *[]){(struct result *)result}, 1});
}
