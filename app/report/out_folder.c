#include "app/report/out_folder.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static int failure(const char *path, struct error *error)
{
    return error_set(error, -EIO, "cannot write to %s: %s. Give another folder to --out", path,
                     strerror(errno));
}

static struct path result_path(const char *folder)
{
    struct path path = {""};
    text_append(path.text, sizeof(path.text), "%s/result.json", folder);
    return path;
}

static struct path draft_path(const char *path)
{
    struct path draft = {""};
    text_append(draft.text, sizeof(draft.text), "%s.%ld.tmp", path, (long)getpid());
    return draft;
}

static bool make_folders_above(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct path folder = {""};
        text_append(folder.text, sizeof(folder.text), "%.*s", (int)(slash - path), path);
        if (mkdir(folder.text, 0777) != 0 && errno != EEXIST)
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

int out_file_prepare(const char *path, struct error *error)
{
    const struct path draft = draft_path(path);
    const int status =
        make_folders_above(path) && write_draft(&draft, NULL) ? 0 : failure(path, error);
    unlink(draft.text);
    return status;
}

int out_folder_prepare(const char *folder, struct error *error)
{
    return out_file_prepare(result_path(folder).text, error);
}

static bool move_earlier_aside(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    const char *ending = dot ? dot : path + strlen(path);
    struct path kept;
    int number = 0;
    if (access(path, F_OK) != 0)
        return true;
    do {
        kept.text[0] = '\0';
        text_append(kept.text, sizeof(kept.text), "%.*s.%d%s", (int)(ending - path), path, ++number,
                    ending);
    } while (access(kept.text, F_OK) == 0);
    return rename(path, kept.text) == 0;
}

int out_file_write(const char *path, const struct document *document, enum earlier_file earlier,
                   struct error *error)
{
    const struct path draft = draft_path(path);
    if (write_draft(&draft, document) && (earlier == REPLACE_EARLIER || move_earlier_aside(path)) &&
        rename(draft.text, path) == 0)
        return 0;
    const int status = failure(path, error);
    unlink(draft.text);
    return status;
}

int out_folder_write(const char *folder, const struct document *document, struct error *error)
{
    return out_file_write(result_path(folder).text, document,
                          document->plan ? REPLACE_EARLIER : KEEP_EARLIER, error);
}
