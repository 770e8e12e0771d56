#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "app/command/command.h"
#include "app/patch/patch.h"
#include "app/store/out_folder.h"
#include "app/testbed/testbed.h"
#include "app/text/spelling.h"
#include "app/text/text.h"
#include "app/vendor/changes.h"

static const struct vendor *const vendors[] = {&arista_vendor, &cisco_vendor, &nvue_vendor,
                                               &mlnx_vendor,   &sonic_vendor, &dcb_vendor};

static const struct vendor *find_vendor(const char *name, struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (strcasecmp(vendors[i]->name, name) == 0)
            return vendors[i];
        spelling_consider(&spelling, vendors[i]->name);
    }
    error_set(error, 0, "there is no vendor \"%.80s\". Give one of %s, as in: %s", name,
              spelling.all, config_command.example);
    return NULL;
}

struct config_job {
    const struct options *options;
    const struct vendor *vendor;
    struct designs designs;
    /* What --against declares, for a vendor whose own file is not read. */
    struct profile *declaring;
    struct designs declared;
    struct document document;
};

static bool writes_patch(const struct config_job *job)
{
    return job->vendor == &sonic_vendor && job->options->given[OPTION_AGAINST];
}

static int load_designs(const struct config_job *job, const char *path, size_t setting_count,
                        struct profile *profile, struct designs *designs, struct error *error)
{
    struct options options = *job->options;
    const bool for_audit = job->vendor == &sonic_vendor && !writes_patch(job);
    options.operands = (struct operands){&path, 1};
    options.settings.count = setting_count;
    if (testbed_load_profile(&options, profile, error) != 0)
        return -EINVAL;
    return designs_make(profile, options.given[OPTION_FROM], for_audit, designs, error);
}

/* --set says what is wanted, so it does not apply to what the device has now. */
static int load_declared(struct config_job *job, struct error *error)
{
    job->declaring = profile_create();
    if (load_designs(job, job->options->given[OPTION_AGAINST], 0, job->declaring, &job->declared,
                     error) != 0)
        return error_set(error, -EINVAL,
                         "--against: %s. For %s it takes the profile that declares what the device "
                         "has now",
                         error->text, job->vendor->name);
    changes_prepare(job->vendor, &job->declared, &job->designs);
    vendor_name_ports(job->vendor, &job->declared);
    return job->vendor->is_switch_wide ? designs_merge(&job->declared, error) : 0;
}

static int load(struct config_job *job, struct profile *profile, struct error *error)
{
    const struct options *options = job->options;
    job->vendor = find_vendor(options->operands.items[0], error);
    if (!job->vendor || load_designs(job, options->operands.items[1], options->settings.count,
                                     profile, &job->designs, error) != 0)
        return -EINVAL;
    if (writes_patch(job))
        return 0;
    if (options->given[OPTION_AGAINST] && load_declared(job, error) != 0)
        return -EINVAL;
    vendor_name_ports(job->vendor, &job->designs);
    int status = job->vendor->is_switch_wide ? designs_merge(&job->designs, error) : 0;
    for (size_t i = 0; status == 0 && i < job->designs.count; i++)
        status = vendor_check(job->vendor, &job->designs.items[i], error);
    return status;
}

static struct result *add_result(struct config_job *job, const char *link_name)
{
    struct result *result = results_add(&job->document.results, "config");
    text_append(result->subject, sizeof(result->subject), "%s%s%s", job->vendor->name,
                link_name[0] != '\0' ? " " : "", link_name);
    text_append(result->method, sizeof(result->method),
                "The headroom test's formula. The configuration has not been run on that device.");
    return result;
}

static void write_designs(struct config_job *job, struct script *script)
{
    const struct vendor *vendor = job->vendor;
    for (size_t i = 0; i < job->designs.count; i++) {
        const struct design *design = &job->designs.items[i];
        script->result = add_result(job, design->link_name);
        design_describe(design, script->result);
        vendor_write_heading(vendor, design, script);
        if (job->declaring)
            changes_write(vendor, &job->declared, design, script);
        else
            vendor->write(design, script);
    }
    if (vendor->finish)
        vendor->finish(script);
}

/* The caller frees the text, also after an error. */
static int write_text(struct config_job *job, char **text, struct error *error)
{
    const char *mark = job->vendor->comment_mark;
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    struct script script = {.lines = stream,
                            .comments = mark ? stream : stderr,
                            .mark = mark ? mark : "#",
                            .said = json_object(),
                            .tables = json_object()};
    int status = 0;
    if (writes_patch(job)) {
        script.result = add_result(job, "");
        status = patch_write(job->options, &job->designs, &script, error);
    } else {
        write_designs(job, &script);
    }
    json_decref(script.said);
    json_decref(script.tables);
    *text = text_buffer_close(&buffer);
    return status;
}

static enum exit_status conclude(struct config_job *job, const struct profile *profile, char *text)
{
    struct error error;
    struct document document = job->document;
    const struct result *headline = results_headline(&document.results);
    char title[TEXT_BYTES + 96];
    if (job->options->out && out_folder_prepare(job->options->out, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    snprintf(title, sizeof(title), "%s for %s%s", job->vendor->title, profile->name,
             calculation_provenance(&document.results));
    if (headline->verdict == VERDICT_FAIL) {
        text[0] = '\0';
        text_complain(headline->reason);
    }
    document.name = title;
    document.configuration = text;
    document.profile = profile->resolved;
    document.commands = profile->resolved_commands;
    document.device = profile->declared;
    return command_conclude(job->options, &document);
}

static enum exit_status run(const struct options *options, struct profile *profile)
{
    struct error error;
    struct config_job job = {.options = options, .document.kind = TESTBED_FORMULA};
    char *text = NULL;
    const enum exit_status status =
        load(&job, profile, &error) == 0 && write_text(&job, &text, &error) == 0
            ? conclude(&job, profile, text)
            : command_fail(EXIT_BAD_INPUT, &error);
    free(text);
    results_release(&job.document.results);
    designs_release(&job.designs);
    designs_release(&job.declared);
    if (job.declaring)
        profile_destroy(job.declaring);
    return status;
}

const struct command config_command = {
    .name = "config",
    .operands = "VENDOR PROFILE",
    .summary = "Write a device's configuration: arista, cisco, nvue, mlnx, sonic or dcb.",
    .example = "pfcbench config sonic switch --set device.cell=trident-3",
    .options = OPTIONS(USE(SET), USE(FROM), USE(AGAINST), USE(JSON), USE(OUT), IGNORED_SEED),
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
