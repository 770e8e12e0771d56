#include "traffic/port/host/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "traffic/port/host/namespace.h"

/* Always written whole and in one call, so that a kill can't leave half of it. */
enum {
    FILE_BYTES = 512
};

/* Someone who may not write to /run, but has the capabilities to open a port, gets their own. */
static struct host_path folder_path(void)
{
    const struct host_path shared = host_path("/run/pfcbench");
    if (access(host_exists(shared) ? shared.text : host_path("/run").text, W_OK) == 0)
        return shared;
    return host_path("/tmp/pfcbench-%u", (unsigned)geteuid());
}

/* Whoever can write a journal can have us change an interface. */
static bool is_own_folder(struct host_path folder)
{
    struct stat found;
    return lstat(folder.text, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
           (found.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/* Not every /run is emptied by a reboot, and a namespace's number starts again at one. */
static uint64_t boot_number(void)
{
    return strtoull(host_first_line(host_path("/proc/sys/kernel/random/boot_id")).text, NULL, 16);
}

static int save(const struct journal *journal)
{
    char text[FILE_BYTES] = "";
    if (!journal->is_open)
        return -EBADF;
    text_append(text, sizeof(text), "boot %" PRIu64 "\n", boot_number());
    text_append(text, sizeof(text),
                "port %s\nprocess %u\nnamespace %" PRIu64 "\nindex %u\nown-xdp-program %u\n",
                journal->port, journal->process, journal->namespace, journal->interface_index,
                journal->own_xdp_program);
    for (enum setting each = 0; each < SETTINGS; each++)
        if (journal_has(journal, each))
            text_append(text, sizeof(text), "%s %u\n", setting_name(each),
                        journal->originals[each]);
    const size_t used = strlen(text);
    memset(text + used, ' ', sizeof(text) - used);
    text[sizeof(text) - 1] = '\n';
    return pwrite(journal->file, text, sizeof(text), 0) == (ssize_t)sizeof(text) ? 0 : -ENOSPC;
}

static void take_line(struct journal *journal, const char *key, const char *value)
{
    const uint64_t number = strtoull(value, NULL, 10);
    if (strcmp(key, "port") == 0)
        snprintf(journal->port, sizeof(journal->port), "%s", value);
    if (strcmp(key, "process") == 0)
        journal->process = (uint32_t)number;
    if (strcmp(key, "namespace") == 0)
        journal->namespace = number;
    if (strcmp(key, "index") == 0)
        journal->interface_index = (uint32_t)number;
    if (strcmp(key, "own-xdp-program") == 0)
        journal->own_xdp_program = (uint32_t)number;
    for (enum setting each = 0; each < SETTINGS; each++) {
        if (strcmp(key, setting_name(each)) == 0) {
            journal->noted |= 1U << each;
            journal->originals[each] = (uint32_t)number;
        }
    }
}

static void load(struct journal *journal)
{
    char text[FILE_BYTES + 1] = "";
    if (pread(journal->file, text, FILE_BYTES, 0) <= 0)
        return;
    char *rest = text;
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        const char *key = strsep(&line, " ");
        if (line && strcmp(key, "boot") == 0 && strtoull(line, NULL, 10) != boot_number())
            return;
        if (line)
            take_line(journal, key, line);
    }
}

/* A process that closes its journal removes the file, perhaps after we opened it. */
static int lock(struct journal *journal)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat found = {0};
    while (found.st_nlink == 0) {
        journal->file = open(journal->path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
        if (journal->file < 0)
            return -errno;
        const bool locked =
            fcntl(journal->file, F_OFD_SETLK, &whole) == 0 && fstat(journal->file, &found) == 0;
        if (!locked || found.st_nlink > 0)
            load(journal);
        if (!locked || found.st_nlink == 0)
            close(journal->file);
        if (!locked)
            return -EBUSY;
    }
    return 0;
}

int journal_open_file(struct journal *journal, const char *name, struct error *error)
{
    const struct host_path folder = folder_path();
    *journal = (struct journal){.path = host_path_in(folder, name)};
    mkdir(folder.text, 0755);
    const int status = is_own_folder(folder) ? lock(journal) : -EACCES;
    if (status == -EBUSY && journal->process == (uint32_t)getpid())
        return error_set(error, status, "%s is also another port's device. Give each port its own",
                         journal->port);
    if (status == -EBUSY)
        return error_set(error, status,
                         "%s is in use by another pfcbench (process %u). Wait for it to end, or "
                         "use another port",
                         journal->port[0] != '\0' ? journal->port : "it", journal->process);
    if (status != 0)
        return error_set(error, status,
                         "cannot keep a journal in %s: %s. It must be a folder that only this "
                         "user can write to",
                         folder.text, strerror(-status));
    journal->is_open = true;
    journal->process = (uint32_t)getpid();
    return 0;
}

static int claim(struct journal *journal, const char *name, const char *port, uint32_t index,
                 struct error *error)
{
    const int status = journal_open_file(journal, name, error);
    if (status != 0)
        return status;
    snprintf(journal->port, sizeof(journal->port), "%s", port);
    journal->namespace = namespace_current();
    journal->interface_index = index;
    if (save(journal) != 0)
        return error_set(error, -ENOSPC, "cannot write %s. Make room there", journal->path.text);
    return 0;
}

/* By its index, which a renamed interface keeps and a new one of the same name does not get. */
int journal_open_interface(struct journal *journal, const struct interface_state *interface,
                           struct error *error)
{
    char name[64];
    snprintf(name, sizeof(name), "net-%" PRIu64 "-%u.journal", namespace_current(),
             interface->index);
    return claim(journal, name, interface->name, interface->index, error);
}

int journal_open_card(struct journal *journal, const char *address, struct error *error)
{
    char name[96];
    snprintf(name, sizeof(name), "pci-%.64s.journal", address);
    return claim(journal, name, address, 0, error);
}

struct visitor {
    void (*visit)(void *context, const char *name);
    void *context;
};

static void visit_if_journal(void *context, const char *name)
{
    const struct visitor *visitor = context;
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".journal") == 0)
        visitor->visit(visitor->context, name);
}

void journal_visit(void (*visit)(void *context, const char *name), void *context)
{
    const struct host_path shared = host_path("/run/pfcbench");
    struct visitor visitor = {visit, context};
    host_visit(shared, visit_if_journal, &visitor);
    if (strcmp(folder_path().text, shared.text) != 0)
        host_visit(folder_path(), visit_if_journal, &visitor);
}

/* Returns whether a process has it. Leaves `file` negative if it can't be read. */
static bool peek_at(struct host_path path, struct journal *journal)
{
    struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    *journal = (struct journal){.path = path};
    journal->file = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (journal->file < 0)
        return false;
    load(journal);
    const bool held = fcntl(journal->file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    close(journal->file);
    return held;
}

bool journal_peek(const char *name, struct journal *journal)
{
    const struct host_path own = host_path_in(folder_path(), name);
    return peek_at(host_exists(own) ? own : host_path("/run/pfcbench/%s", name), journal);
}

struct foreign_search {
    void (*visit)(void *context, const struct foreign_journal *found);
    void *context;
    struct host_path folder;
    uint32_t owner;
};

static void visit_foreign_file(void *context, const char *name)
{
    const struct foreign_search *search = context;
    struct foreign_journal found = {.owner = search->owner};
    found.is_held = peek_at(host_path_in(search->folder, name), &found.journal);
    found.is_read = found.journal.file >= 0;
    if (found.is_read || errno == EACCES)
        search->visit(search->context, &found);
}

static void visit_foreign_folder(struct foreign_search *search, struct host_path folder)
{
    struct stat about;
    if (strcmp(folder.text, folder_path().text) == 0 || lstat(folder.text, &about) != 0 ||
        !S_ISDIR(about.st_mode))
        return;
    search->folder = folder;
    search->owner = about.st_uid;
    if (access(folder.text, R_OK | X_OK) == 0)
        host_visit(folder, visit_if_journal, &(struct visitor){visit_foreign_file, search});
    else
        search->visit(search->context,
                      &(struct foreign_journal){{.path = folder}, .owner = about.st_uid});
}

static void visit_if_users_folder(void *context, const char *name)
{
    if (fnmatch("pfcbench-+([0-9])", name, FNM_EXTMATCH) == 0)
        visit_foreign_folder(context, host_path("/tmp/%s", name));
}

void journal_visit_foreign(void (*visit)(void *context, const struct foreign_journal *found),
                           void *context)
{
    struct foreign_search search = {.visit = visit, .context = context};
    visit_foreign_folder(&search, host_path("/run/pfcbench"));
    host_visit(host_path("/tmp"), visit_if_users_folder, &search);
}

void journal_visit_own(void (*visit)(void *context, const char *name), void *context)
{
    host_visit(folder_path(), visit_if_journal, &(struct visitor){visit, context});
}

bool journal_has(const struct journal *journal, enum setting setting)
{
    return (journal->noted & 1U << setting) != 0;
}

int journal_note(struct journal *journal, enum setting setting, uint32_t original)
{
    if (journal_has(journal, setting))
        return 0;
    journal->noted |= 1U << setting;
    journal->originals[setting] = original;
    const int status = save(journal);
    if (status != 0)
        journal->noted &= ~(1U << setting);
    return status;
}

void journal_note_own_xdp_program(struct journal *journal, uint32_t program)
{
    journal->own_xdp_program = program;
    save(journal);
}

int journal_change(struct journal *journal, enum setting setting, uint32_t value)
{
    struct interface_state interface;
    uint32_t present = value; /* which tells SETTING_DSCP the DSCP to read */
    int status = interface_read_by_index(journal->interface_index, &interface);
    if (status == 0)
        status = setting_read(interface.name, setting, &present);
    if (status != 0 || present == value)
        return status;
    status = journal_note(journal, setting, present);
    return status == 0 ? setting_write(interface.name, setting, value) : status;
}

void journal_forget(struct journal *journal, enum setting setting)
{
    journal->noted &= ~(1U << setting);
    if (setting == SETTING_XDP)
        journal->own_xdp_program = 0;
    save(journal);
}

static int put_back(struct journal *journal, enum setting setting)
{
    struct interface_state interface;
    /* An interface that is gone took its settings with it. */
    if (interface_read_by_index(journal->interface_index, &interface) == -ENODEV)
        return 0;
    if (setting == SETTING_XDP && journal->own_xdp_program != 0 &&
        journal->own_xdp_program != interface.xdp_program)
        return 0;
    const int status = journal_change(journal, setting, journal->originals[setting]);
    /* PFC may be on again by now, and is put back next. */
    if (status != 0 && setting == SETTING_PAUSE && journal_has(journal, SETTING_PFC) &&
        journal_change(journal, SETTING_PFC, 0) == 0)
        return journal_change(journal, setting, journal->originals[setting]);
    return status;
}

int journal_restore(struct journal *journal, struct error *error)
{
    int worst = 0;
    for (int i = KERNEL_SETTINGS - 1; i >= 0; i--) {
        const enum setting setting = (enum setting)i;
        if (!journal_has(journal, setting))
            continue;
        const int status = put_back(journal, setting);
        if (status == 0)
            journal_forget(journal, setting);
        else
            worst = error_set(error, status, "cannot put %s of %s back to %u: %s",
                              setting_name(setting), journal->port, journal->originals[setting],
                              strerror(-status));
    }
    return worst;
}

void journal_close(struct journal *journal)
{
    if (!journal->is_open)
        return;
    if (journal->noted == 0)
        unlink(journal->path.text);
    close(journal->file);
    journal->is_open = false;
}
