#include "app/report/out_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sha2.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/report/out_file.h"

/* In the order of writing: the report has the result's digest, and the manifest everything's. */
enum part {
    RESULT,
    JUNIT,
    SAMPLES,
    PROFILE,
    REPORT,
    MANIFEST,
    PARTS
};

static const char *const names[PARTS] = {RESULT_FILE,   "junit.xml",
                                         "samples.csv", "resolved-profile.cfg",
                                         "report.html", "manifest.sha256"};

struct bundle {
    const char *folder;
    const struct document *document;
    char digests[PARTS][SHA256_DIGEST_STRING_LENGTH]; /* empty for a part that has no draft */
};

static bool make_folders_above(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct out_path folder = {""};
        text_append(folder.text, sizeof(folder.text), "%.*s", (int)(slash - path), path);
        if (mkdir(folder.text, 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

/* It writes one byte, which a full disk refuses. */
int out_file_prepare(const char *path, struct error *error)
{
    FILE *draft = make_folders_above(path) ? out_draft_open(path) : NULL;
    if (draft)
        fputc('\n', draft);
    if (!out_draft_close(path, draft))
        return out_file_failure(path, error);
    unlink(out_path_of_draft(path).text);
    return 0;
}

int out_folder_prepare(const char *folder, struct error *error)
{
    return out_file_prepare(out_path_in(folder, RESULT_FILE).text, error);
}

/* Only a plain name: that of a stored result could lead anywhere. */
static void list_other_file(const struct bundle *bundle, const char *name, FILE *manifest)
{
    char digest[SHA256_DIGEST_STRING_LENGTH];
    const struct out_path path = out_path_in(bundle->folder, name);
    struct stat file;
    if (!strpbrk(name, "/\\\r\n") && lstat(path.text, &file) == 0 && S_ISREG(file.st_mode) &&
        SHA256File(path.text, digest))
        fprintf(manifest, "%s  %s\n", digest, name);
}

static void write_manifest(const struct bundle *bundle, FILE *manifest)
{
    const struct results *results = &bundle->document->results;
    for (enum part part = RESULT; part < MANIFEST; part++)
        if (bundle->digests[part][0] != '\0')
            fprintf(manifest, "%s  %s\n", bundle->digests[part], names[part]);
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = results->items[i];
        const char *capture = result_find_fact(result, "capture");
        if (capture && result->source[0] == '\0')
            list_other_file(bundle, capture, manifest);
    }
    if (strcmp(results->items[0]->name, "calibrate") == 0 &&
        results->items[0]->verdict == VERDICT_PASS)
        list_other_file(bundle, "calibration.json", manifest);
}

static void write_part(const struct bundle *bundle, enum part part, FILE *stream)
{
    const struct document *document = bundle->document;
    if (part == RESULT)
        json_write_document(document, stream);
    else if (part == JUNIT)
        junit_write_document(document, stream);
    else if (part == SAMPLES)
        csv_write_document(document, stream);
    else if (part == REPORT)
        html_write_document(document, bundle->digests[RESULT], stream);
    else if (part == MANIFEST)
        write_manifest(bundle, stream);
    else if (document_is_modelled(document))
        fprintf(stream, "# %s.\n%s", document_modelled_notice(document), document->profile);
    else
        fputs(document->profile, stream);
}

static int draft_part(struct bundle *bundle, enum part part, struct error *error)
{
    const struct out_path path = out_path_in(bundle->folder, names[part]);
    if (part == PROFILE && !bundle->document->profile)
        return 0;
    FILE *draft = out_draft_open(path.text);
    if (draft)
        write_part(bundle, part, draft);
    if (out_draft_close(path.text, draft) &&
        SHA256File(out_path_of_draft(path.text).text, bundle->digests[part]))
        return 0;
    return out_file_failure(path.text, error);
}

static int free_number(const char *folder)
{
    int number = 1;
    for (enum part part = RESULT; part < PARTS;) {
        const struct out_path path = out_path_in(folder, names[part]);
        const bool taken = out_path_exists(out_path_numbered(path.text, number).text);
        number += taken;
        part = taken ? RESULT : part + 1;
    }
    return number;
}

/* So that an earlier run can still be checked under its new names. */
static void renumber_manifest(const char *path, int number)
{
    char line[PATH_MAX];
    FILE *earlier = fopen(path, "re");
    FILE *draft = earlier ? out_draft_open(path) : NULL;
    while (draft && fgets(line, sizeof(line), earlier)) {
        const char *name = strstr(line, "  ");
        bool moved = false;
        line[strcspn(line, "\n")] = '\0';
        for (enum part part = RESULT; name && part < MANIFEST; part++)
            moved |= strcmp(name + 2, names[part]) == 0;
        fprintf(draft, "%s\n", moved ? out_path_numbered(line, number).text : line);
    }
    if (out_draft_close(path, draft))
        rename(out_path_of_draft(path).text, path);
    if (earlier)
        fclose(earlier);
}

static bool move_earlier_aside(const char *folder)
{
    const int number = free_number(folder);
    for (enum part part = RESULT; part < PARTS; part++) {
        const struct out_path path = out_path_in(folder, names[part]);
        const struct out_path kept = out_path_numbered(path.text, number);
        if (rename(path.text, kept.text) != 0 && errno != ENOENT)
            return false;
        if (part == MANIFEST)
            renumber_manifest(kept.text, number);
    }
    return true;
}

/* A file that has no successor must not stay to show an earlier state. The samples are kept,
 * since the result does not hold them. */
static bool install(const struct bundle *bundle, enum part part)
{
    const struct out_path path = out_path_in(bundle->folder, names[part]);
    if (bundle->digests[part][0] != '\0')
        return rename(out_path_of_draft(path.text).text, path.text) == 0;
    return part == SAMPLES ? out_file_move_aside(path.text)
                           : unlink(path.text) == 0 || errno == ENOENT;
}

/* Whatever could be drafted is put in place, so that a full disk costs the result last. The lock
 * keeps two runs' files from mixing. */
static int save(struct bundle *bundle, enum part last, enum earlier_file earlier,
                struct error *error)
{
    int status = 0;
    for (enum part part = RESULT; status == 0 && part <= last; part++)
        status = draft_part(bundle, part, error);
    if (bundle->digests[RESULT][0] == '\0')
        return status;
    const int lock = open(bundle->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    bool placed = earlier == REPLACE_EARLIER || move_earlier_aside(bundle->folder);
    for (enum part part = RESULT; placed && part < PARTS; part++)
        placed = install(bundle, part);
    if (!placed)
        status = out_file_failure(bundle->folder, error);
    for (enum part part = RESULT; !placed && part < PARTS; part++)
        unlink(out_path_of_draft(out_path_in(bundle->folder, names[part]).text).text);
    if (lock >= 0)
        close(lock);
    return status;
}

int out_folder_save(const char *folder, const struct document *document, enum earlier_file earlier,
                    struct error *error)
{
    return save(&(struct bundle){.folder = folder, .document = document}, MANIFEST, earlier, error);
}

int out_folder_write(const char *folder, const struct document *document, struct error *error)
{
    return out_folder_save(folder, document, document->plan ? REPLACE_EARLIER : KEEP_EARLIER,
                           error);
}

int out_file_write(const char *path, const struct document *document, enum earlier_file earlier,
                   struct error *error)
{
    const char *slash = strrchr(path, '/');
    if (strcmp(slash ? slash + 1 : path, RESULT_FILE) == 0) {
        struct out_path folder = {""};
        text_append(folder.text, sizeof(folder.text), "%s", path);
        return save(&(struct bundle){.folder = dirname(folder.text), .document = document}, RESULT,
                    earlier, error);
    }
    FILE *draft = out_draft_open(path);
    if (draft)
        json_write_document(document, draft);
    if (out_draft_close(path, draft) && (earlier == REPLACE_EARLIER || out_file_move_aside(path)) &&
        rename(out_path_of_draft(path).text, path) == 0)
        return 0;
    const int status = out_file_failure(path, error);
    unlink(out_path_of_draft(path).text);
    return status;
}
