#include "app/report/out_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct out_path out_path_in(const char *folder, const char *name)
{
    struct out_path path = {""};
    text_append(path.text, sizeof(path.text), "%s/%s", folder, name);
    return path;
}

struct out_path out_path_numbered(const char *path, int number)
{
    const char *dot = strrchr(basename(path), '.');
    const char *ending = dot ? dot : path + strlen(path);
    struct out_path numbered = {""};
    text_append(numbered.text, sizeof(numbered.text), "%.*s.%d%s", (int)(ending - path), path,
                number, ending);
    return numbered;
}

struct out_path out_path_of_draft(const char *path)
{
    struct out_path draft = {""};
    text_append(draft.text, sizeof(draft.text), "%s.%ld.tmp", path, (long)getpid());
    return draft;
}

bool out_path_exists(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0;
}

FILE *out_draft_open(const char *path)
{
    const struct out_path draft = out_path_of_draft(path);
    unlink(draft.text);
    return fopen(draft.text, "wxe");
}

bool out_draft_close(const char *path, FILE *draft)
{
    if (!draft)
        return false;
    const bool written = fflush(draft) == 0 && !ferror(draft) && fsync(fileno(draft)) == 0;
    int reason = errno;
    if (fclose(draft) == 0 && written)
        return true;
    reason = written ? errno : reason;
    unlink(out_path_of_draft(path).text);
    errno = reason;
    return false;
}

bool out_file_move_aside(const char *path)
{
    int number = 1;
    if (!out_path_exists(path))
        return true;
    while (out_path_exists(out_path_numbered(path, number).text))
        number++;
    return rename(path, out_path_numbered(path, number).text) == 0;
}

int out_file_failure(const char *path, struct error *error)
{
    return error_set(error, -EIO, "cannot write to %s: %s. Give another folder to --out", path,
                     strerror(errno));
}
