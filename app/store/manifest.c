#include "app/store/manifest.h"

#include <fnmatch.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/store/out_file.h"
#include "app/text/text.h"
#include "app/text/text_file.h"

enum {
    DIGEST_DIGITS = SHA256_DIGEST_STRING_LENGTH - 1,
    LARGEST_MANIFEST_MIB = 16
};

static bool is_plain_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* A manifest lists the names that its run wrote. When it was numbered, so were those files, except
 * the captures. A name that has a number already, as version 0.1.0 wrote it, stands. */
static struct out_path present_name(const char *name, int number)
{
    const bool was_numbered =
        number > 0 && fnmatch("+([!.]).!(pcapng|*.*)", name, FNM_EXTMATCH) == 0;
    return was_numbered ? out_path_numbered(name, number) : out_path_of(name);
}

/* Returns whether the line vouches for the result. A file that is absent was only not copied. */
static bool check_line(const char *folder, const char *line, const char *result_name, int number)
{
    char digest[SHA256_DIGEST_STRING_LENGTH];
    if (strlen(line) <= DIGEST_DIGITS + 2)
        return false;
    const char *name = line + DIGEST_DIGITS + 2;
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    /* A calibration is numbered when another replaces it, apart from its run's other files. */
    if (number > 0 && strcmp(name, "calibration.json") == 0)
        return false;
    const struct out_path present = present_name(name, number);
    name = present.text;
    const struct out_path path = out_path_in(folder, name);
    if (strchr(name, '/') || !is_plain_file(path.text) || !SHA256File(path.text, digest))
        return false;
    const bool is_whole = strncasecmp(digest, line, DIGEST_DIGITS) == 0;
    if (strcmp(name, result_name) == 0)
        return is_whole;
    struct error complaint;
    error_set(&complaint, 0, "%s has changed since its manifest was written", path.text);
    if (!is_whole)
        text_complain(complaint.text);
    return false;
}

int manifest_check(const char *result_path, struct error *error)
{
    const char *name = basename(result_path);
    if (fnmatch("result?(.+([0-9])).json", name, FNM_EXTMATCH) != 0)
        return 0;
    const char *number = name + strlen("result");
    const struct out_path folder = out_path_folder(result_path);
    struct out_path manifest = out_path_in(folder.text, "manifest");
    text_append(manifest.text, sizeof(manifest.text), "%.*s.sha256",
                (int)(strlen(number) - strlen(".json")), number);
    if (!is_plain_file(manifest.text) || !is_plain_file(result_path))
        return 0;
    char *text = NULL;
    bool vouched = false;
    const int status =
        text_file_read(manifest.text, LARGEST_MANIFEST_MIB, "a manifest", &text, error);
    for (char *rest = text; rest;)
        vouched |=
            check_line(folder.text, strsep(&rest, "\n"), name, (int)strtol(number + 1, NULL, 10));
    free(text);
    if (status != 0 || vouched)
        return status;
    return error_set(error, -EBADMSG,
                     "%s does not match %s: one of them has changed since the run. Copy the folder "
                     "again or, to read the result as it is, remove the manifest",
                     result_path, manifest.text);
}
