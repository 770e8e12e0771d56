#include "app/report/out_folder.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static int failure(const char *folder, struct error *error)
{
    return error_set(error, -EIO, "cannot write to %s: %s. Give another folder to --out", folder,
                     strerror(errno));
}

static struct path draft_path(const char *folder)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "%s/.result.%ld.tmp", folder, (long)getpid());
    return path;
}

static bool make_folders(const char *folder)
{
    struct path path;
    for (size_t end = 1; end <= strlen(folder); end++) {
        if (folder[end] != '/' && folder[end] != '\0')
            continue;
        snprintf(path.text, sizeof(path.text), "%.*s", (int)end, folder);
        if (mkdir(path.text, 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

/* Without a document it writes one byte, which a full disk refuses. */
static bool write_draft(const struct path *draft, const struct document *document)
{
    FILE *file = fopen(draft->text, "w");
    if (!file)
        return false;
    bool written = document ? json_write_document(document, file) : fputc('\n', file) != EOF;
    written = written && fflush(file) == 0 && fsync(fileno(file)) == 0;
    const int reason = errno;
    const bool closed = fclose(file) == 0;
    if (!written)
        errno = reason;
    return written && closed;
}

int out_folder_prepare(const char *folder, struct error *error)
{
    const struct path draft = draft_path(folder);
    const int status =
        make_folders(folder) && write_draft(&draft, NULL) ? 0 : failure(folder, error);
    unlink(draft.text);
    return status;
}

static bool move_earlier_aside(const char *folder, const struct path *result)
{
    struct path kept;
    int number = 0;
    if (access(result->text, F_OK) != 0)
        return true;
    do
        snprintf(kept.text, sizeof(kept.text), "%s/result.%d.json", folder, ++number);
    while (access(kept.text, F_OK) == 0);
    return rename(result->text, kept.text) == 0;
}

int out_folder_write(const char *folder, const struct document *document, struct error *error)
{
    const struct path draft = draft_path(folder);
    struct path result;
    snprintf(result.text, sizeof(result.text), "%s/result.json", folder);
    if (write_draft(&draft, document) && move_earlier_aside(folder, &result) &&
        rename(draft.text, result.text) == 0)
        return 0;
    const int status = failure(folder, error);
    unlink(draft.text);
    return status;
}
