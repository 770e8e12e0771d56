#include "app/patch/patch.h"

#include <errno.h>
#include <string.h>

#include "app/patch/difference.h"
#include "app/patch/edit.h"
#include "app/patch/mend.h"
#include "app/patch/releases.h"

#define ONE_PERCENT (WHOLE_PPM / 100)

struct patch_job {
    const struct designs *designs;
    struct audit before;
    struct script *script;
};

/* What sizes a dynamic profile, or a port with no cable, where the file does not say. A group is
 * sized for the longer of its link's cable and the file's, so the shortest overstates none. */
static void fill_in_flags(const struct designs *designs, struct options *options,
                          struct sizing_choices *choices)
{
    const struct profile *profile = designs->items->profile;
    int64_t shortest = NEVER;
    for (size_t i = 0; i < designs->count; i++)
        if (designs->items[i].has_own_cable)
            shortest = min_i64(shortest, designs->items[i].sizing.link.cable_mm);
    options->value[OPTION_CABLE] = shortest != NEVER ? shortest : UNSET;
    *choices = (struct sizing_choices){.options = options, .peer_speed_bps = UNSET};
    if (!profile->model_chip ||
        profile->model_chip->cell_bytes != profile->setup.declared.cell_bytes)
        return;
    options->given[OPTION_CHIP] = profile->model_chip->name;
    choices->cell_bytes = profile->model_chip->cell_bytes;
}

static int read_switch(struct patch_job *job, struct error *error)
{
    const struct readings *readings = &job->before.readings;
    const int status = audit_database_file(&job->before, error);
    if (status != 0)
        return status;
    if (readings->database_count > 0 && readings->databases[0]->is_appl_db)
        return error_set(error, -EINVAL,
                         "%s: is a dump of APPL_DB, which can't be patched. Give config_db.json",
                         job->before.path);
    return needs_check_ports(job->designs, &job->before, error);
}

/* The largest whole percentage of small frames for which the change fits; -1 if there is none. */
static int most_small_percent(const struct patch_job *job)
{
    int fits = -1;
    for (int too_many = 100; too_many - fits > 1;) {
        const int percent = (fits + too_many) / 2;
        struct mending mending;
        struct error ignored;
        if (mend(job->designs, &job->before, percent * ONE_PERCENT, &mending, &ignored) == 0 &&
            mending_fits(&mending))
            fits = percent;
        else
            too_many = percent;
        json_decref(mending.root);
    }
    return fits;
}

static void refuse(const struct patch_job *job, const struct mending *mending)
{
    struct result *result = job->script->result;
    const int percent = most_small_percent(job);
    result_conclude(
        result, VERDICT_FAIL, "buffer-too-small",
        "The buffer can't hold this fix: the lossless groups would set aside %s B instead of "
        "%s B, and %s has no room for that.",
        grouped(mending->wanted_bytes).text, grouped(mending->present_bytes).text,
        mending->tight_pool);
    if (percent < 0) {
        calculation_say(result, "It can't hold the headroom even with no small frames. Make fewer "
                                "ports or priorities lossless, or shorten the cables.");
        return;
    }
    calculation_count(result, "max_small_packets_percent", "small frames that the buffer can hold",
                      percent, "the most for which the change fits");
    calculation_say(result,
                    "It can hold the headroom for up to %d%% small frames. If production has no "
                    "more, set deployment.small_packets to \"%d%%\" and run the tests again. "
                    "Otherwise make fewer ports or priorities lossless, or shorten the cables.",
                    percent, percent);
}

static const char *ground_of(const struct design *design)
{
    if (design->measured.asked_bytes == 0)
        return "No run has measured it, so that is by the formula alone.";
    return design->measured.is_short ? "It did not pass the run."
                                     : "It passed the run, but the formula asks for more.";
}

/* The script says each sentence once, so the ports of a kind share theirs. Returns how many ports
 * must grow. */
static size_t explain_groups(const struct patch_job *job)
{
    const struct readings *readings = &job->before.readings;
    const char *counted = NULL;
    size_t ports = 0;
    for (size_t i = 0; i < readings->group_count; i++) {
        const struct group_reading *reading = &readings->groups[i];
        const struct group_need need = group_need(job->designs, reading, WHOLE_PPM);
        if (!need.design)
            continue;
        const char *name = need.design->link_name[0] != '\0' ? need.design->link_name
                                                             : reading->groups.profile.key;
        const struct unit_text priorities = priority_list(reading->priorities);
        if (need.must_grow)
            script_comment(
                job->script, "%s, priority %s: the headroom grows from %s B to %s B, in %s. %s",
                name, priorities.text, grouped(reading->usable_bytes).text,
                grouped(need.bytes).text,
                reading->within_size_bytes < need.bytes ? edit_target(readings, reading).text
                                                        : reading->pool.key,
                ground_of(need.design));
        else
            script_comment(job->script, "%s, priority %s: its %s B of headroom stay.", name,
                           priorities.text, grouped(reading->usable_bytes).text);
        ports += need.must_grow && reading->groups.port != counted;
        counted = need.must_grow ? reading->groups.port : counted;
    }
    return ports;
}

static void explain_pools(const struct patch_job *job, const struct readings *after)
{
    const struct readings *before = &job->before.readings;
    for (size_t i = 0; i < after->pool_count && after->pool_count == before->pool_count; i++) {
        const struct pool_reading *old = &before->pools[i];
        const struct pool_reading *pool = &after->pools[i];
        if (pool->totals.shared_bytes != old->totals.shared_bytes)
            script_comment(job->script, "%s: its shared headroom grows from %s B to %s B.",
                           pool->pool.key, grouped(old->totals.shared_bytes).text,
                           grouped(pool->totals.shared_bytes).text);
        if (pool->size_bytes != old->size_bytes)
            script_comment(job->script, "%s: its size falls from %s B to %s B to make room.",
                           pool->pool.key, grouped(old->size_bytes).text,
                           grouped(pool->size_bytes).text);
        if (pool->size_bytes < old->size_bytes / 2)
            script_warn(job->script,
                        "the pool loses over half of its size, so its ports will pause much "
                        "sooner, and perhaps before ECN marks.");
        if (pool->size_bytes == UNSET && pool->totals.headroom_bytes > old->totals.headroom_bytes &&
            job->designs->items->profile->setup.declared.buffer_bytes == UNSET)
            script_warn(job->script,
                        "the file gives no size for the pool, so nothing shows that %s B of "
                        "headroom fit. Give device.buffer.",
                        grouped(pool->totals.headroom_bytes).text);
    }
}

/* Whether audit, given only the file, fails a headroom that is enough for the profile. */
static bool is_enough_for_profile(const struct patch_job *job, const struct group_reading *reading)
{
    const char *code = reading->result->code;
    const struct group_need need = group_need(job->designs, reading, WHOLE_PPM);
    return need.design && !need.must_grow &&
           (strcmp(code, CODE_SMALL_FRAMES) == 0 || strcmp(code, CODE_TOO_LITTLE) == 0);
}

/* The patched tables are audited, so that no fault is left in silence. */
static void judge_remains(const struct patch_job *job, const struct audit *after)
{
    struct result *result = job->script->result;
    const struct result *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < after->readings.group_count; i++) {
        const struct group_reading *reading = &after->readings.groups[i];
        const bool fails = reading->result->verdict == VERDICT_FAIL;
        if (fails && is_enough_for_profile(job, reading))
            script_comment(job->script,
                           "The tables can't record the profile's frames or peer. To pass them, "
                           "audit needs those as flags, such as --small-packets.");
        else if ((fails || reading->xoff_bytes == UNSET) && count++ == 0)
            first = reading->result;
    }
    for (size_t i = 0; i < after->switches.count; i++)
        if (after->switches.items[i]->verdict == VERDICT_FAIL && count++ == 0)
            first = after->switches.items[i];
    if (first)
        result_conclude(result, VERDICT_INCONCLUSIVE, "not-mended",
                        "The patch leaves %zu finding%s of audit. The first is for %s: %s", count,
                        count == 1 ? "" : "s",
                        first->subject[0] != '\0' ? first->subject : "the switch", first->reason);
}

static bool run_was_short(const struct designs *designs)
{
    for (size_t i = 0; i < designs->count; i++)
        if (designs->items[i].measured.is_short)
            return true;
    return false;
}

static void explain(const struct patch_job *job, const struct audit *after, const json_t *patch)
{
    struct script *script = job->script;
    const size_t count = json_array_size(patch);
    script_comment(script, "%sA patch of %s, calculated by pfcbench. It has not been run on SONiC.",
                   designs_are_modelled(job->designs) ? "From a MODELLED result. " : "",
                   job->before.path);
    const size_t ports = explain_groups(job);
    explain_pools(job, &after->readings);
    releases_explain(patch, script);
    if (count == 0 && run_was_short(job->designs))
        script_warn(script, "the run did not pass, though this file has the headroom that it asked "
                            "for. Check that the switch has taken the file, and run again.");
    if (count == 0)
        result_measured(script->result, "The patch is empty.");
    else
        result_measured(script->result,
                        "The patch has %zu change%s, for the headroom of %zu port%s.", count,
                        count == 1 ? "" : "s", ports, ports == 1 ? "" : "s");
    script_comment(script, "%s", script->result->reason);
    judge_remains(job, after);
    script_comment(script, "%s", script->result->reason);
}

static int write_patch(const struct patch_job *job, json_t *root, struct error *error)
{
    struct audit after = audit_like(&job->before);
    json_t *patch = difference_of(job->before.readings.root, root);
    const int status = audit_tables(&after, json_incref(root), error);
    if (status == 0) {
        explain(job, &after, patch);
        json_dumpf(patch, job->script->lines, JSON_INDENT(4));
        fputc('\n', job->script->lines);
    }
    json_decref(patch);
    audit_release(&after);
    return status;
}

int patch_write(const struct options *options, const struct designs *designs, struct script *script,
                struct error *error)
{
    struct options flags = *options;
    struct patch_job job = {
        designs, {.path = options->given[OPTION_AGAINST], .options = &flags}, script};
    struct mending mending = {0};
    if (designs_are_modelled(designs))
        result_fact(script->result, CALCULATION_MODELLED, CALCULATION_MODELLED_TEXT);
    fill_in_flags(designs, &flags, &job.before.choices);
    int status = read_switch(&job, error);
    if (status == 0)
        status = mend(designs, &job.before, WHOLE_PPM, &mending, error);
    if (status == 0 && mending_fits(&mending))
        status = write_patch(&job, mending.root, error);
    else if (status == 0)
        refuse(&job, &mending);
    json_decref(mending.root);
    audit_release(&job.before);
    return status;
}
