#include "traffic/pcap/file_set.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traffic/base/memory.h"

enum {
    /* Files of unlike names are joined only if one begins this soon after the other. */
    NEAR_SECONDS = 1,
    BREAK_SECONDS = 5,
    NAME_BYTES_SHOWN = 192,
    COUNT_SENTENCE_BYTES = 80, /* kept free for how many more files are damaged */
};

struct member {
    const struct capture_file *file;
    int descriptor;              /* negative unless it was opened here */
    struct capture_time time;    /* of its next record, with the offset; at the end, of its last */
    struct file_set_record next; /* its reader is NULL while the file is closed */
    bool ended;
};

struct file_set {
    struct member *members; /* in the order in which they begin */
    size_t count;
    size_t begun;
    struct member **reading;
    size_t reading_count;
    struct member **latest; /* of each series */
    size_t series_count;
    bool joins;
    struct member *given; /* whose record the caller has */
    struct file_set_notes notes;
    size_t unnamed_damage; /* files for which the notes had no room */
};

/* The end of a long path, from the start of a UTF-8 character. */
static const char *end_of_path(const char *path)
{
    const char *end = path + max_i64(0, (int64_t)strlen(path) - NAME_BYTES_SHOWN);
    while (end > path && ((unsigned char)*end & 0xc0) == 0x80)
        end++;
    return end;
}

/* A file whose sentence would not fit whole is only counted. */
static void note_damage(struct file_set *set, const char *name, const char *what)
{
    char *damage = set->notes.damage;
    char sentence[sizeof(set->notes.damage) - COUNT_SENTENCE_BYTES] = "";
    const char *shown = end_of_path(name);
    text_append(sentence, sizeof(sentence), "%s%s%s %s.", damage[0] != '\0' ? " " : "",
                shown > name ? "..." : "", shown, what);
    if (strlen(damage) + strlen(sentence) < sizeof(sentence))
        text_append(damage, sizeof(set->notes.damage), "%s", sentence);
    else
        set->unnamed_damage++;
}

static bool advance(struct member *member)
{
    struct file_set_record *next = &member->next;
    next->after_break = false;
    if (!capture_reader_next(next->reader, &next->record))
        return false;
    if (next->record.timestamped)
        member->time = capture_time_plus(next->record.time, next->offset);
    return true;
}

static void close_member(struct member *member)
{
    if (member->descriptor >= 0) {
        capture_reader_close(member->next.reader);
        close(member->descriptor);
    }
    member->descriptor = -1;
    member->next.reader = NULL;
}

static void end_member(struct file_set *set, struct member *member)
{
    const struct capture_notes *notes = capture_reader_notes(member->next.reader);
    set->notes.dropped = min_i64(NEVER, set->notes.dropped + notes->dropped);
    if (notes->damage[0] != '\0')
        note_damage(set, member->file->name, notes->damage);
    close_member(member);
    member->ended = true;
}

/* Reads up to its first record. False, and it has ended, if there is none. */
static bool open_member(struct file_set *set, struct member *member)
{
    struct error error;
    member->next.reader = member->file->reader;
    if (!member->next.reader) {
        const int descriptor = open(member->file->name, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            error_set(&error, 0, "can't be opened: %s", strerror(errno));
        else if (capture_reader_open(descriptor, &member->next.reader, &error) == 0)
            member->descriptor = descriptor;
        else
            close(descriptor);
    }
    member->ended = !member->next.reader;
    if (member->ended)
        note_damage(set, member->file->name, error.text);
    else if (!advance(member))
        end_member(set, member);
    return !member->ended;
}

static int by_beginning(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    const int order =
        capture_time_is_before(b->time, a->time) - capture_time_is_before(a->time, b->time);
    return order != 0 ? order : strverscmp(a->file->name, b->file->name);
}

struct file_set *file_set_open(const struct capture_file *files, size_t count, picos offset)
{
    struct file_set *set = memory_zeroed(1, sizeof(*set));
    set->members = memory_zeroed(count, sizeof(*set->members));
    set->reading = (struct member **)memory_zeroed(count, sizeof(struct member *));
    set->latest = (struct member **)memory_zeroed(count, sizeof(struct member *));
    set->joins = offset == 0;
    for (size_t i = 0; i < count; i++) {
        struct member *member = &set->members[set->count];
        *member = (struct member){&files[i], -1,
                                  .next = {.first_file = i, .offset = i == 1 ? offset : 0}};
        set->count += open_member(set, member);
        if (!files[i].reader)
            close_member(member);
    }
    qsort(set->members, set->count, sizeof(*set->members), by_beginning);
    return set;
}

/* Rotated files differ only in a count or a date, and the older ones may be in gzip. */
static bool names_are_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || *a == '\0')
            return (*a == '\0' || strcmp(a, ".gz") == 0) && (*b == '\0' || strcmp(b, ".gz") == 0);
    }
}

static bool begins_within(const struct member *member, const struct member *before, int seconds)
{
    return capture_time_is_before(member->time, capture_time_plus(before->time, seconds * SECOND));
}

/* Of the series that have ended, that with the likest name. NULL for none. */
static const struct member *predecessor_of(const struct file_set *set, const struct member *member)
{
    const struct member *best = NULL;
    size_t best_likeness = 0;
    for (size_t i = 0; i < set->series_count && set->joins; i++) {
        const struct member *other = set->latest[i];
        const char *names[] = {member->file->name, other->file->name};
        const bool alike = names_are_alike(names[0], names[1]);
        size_t likeness = 0;
        while (alike && names[0][likeness] != '\0' && names[0][likeness] == names[1][likeness])
            likeness++;
        likeness += alike;
        if (other->ended && (alike || begins_within(member, other, NEAR_SECONDS)) &&
            (!best || likeness > best_likeness)) {
            best = other;
            best_likeness = likeness;
        }
    }
    return best;
}

static void begin_member(struct file_set *set, struct member *member)
{
    if (!member->next.reader && !open_member(set, member))
        return;
    const struct member *before = predecessor_of(set, member);
    member->next.series = before ? before->next.series : set->series_count++;
    if (before) {
        member->next.first_file = before->next.first_file;
        member->next.after_break = !begins_within(member, before, BREAK_SECONDS);
        set->notes.joined++;
    }
    set->latest[member->next.series] = member;
    set->reading[set->reading_count++] = member;
}

static struct member *earliest_reading(const struct file_set *set)
{
    struct member *best = NULL;
    for (size_t i = 0; i < set->reading_count; i++)
        if (!best || capture_time_is_before(set->reading[i]->time, best->time))
            best = set->reading[i];
    return best;
}

const struct file_set_record *file_set_next(struct file_set *set)
{
    if (set->given && !advance(set->given)) {
        size_t i = 0;
        while (set->reading[i] != set->given)
            i++;
        set->reading[i] = set->reading[--set->reading_count];
        end_member(set, set->given);
    }
    set->given = earliest_reading(set);
    while (
        set->begun < set->count &&
        (!set->given || capture_time_is_before(set->members[set->begun].time, set->given->time))) {
        begin_member(set, &set->members[set->begun++]);
        set->given = earliest_reading(set);
    }
    return set->given ? &set->given->next : NULL;
}

void file_set_close(struct file_set *set, struct file_set_notes *notes)
{
    for (size_t i = 0; i < set->reading_count; i++)
        end_member(set, set->reading[i]);
    *notes = set->notes;
    if (set->unnamed_damage > 0)
        text_append(notes->damage, sizeof(notes->damage),
                    " %zu more file%s could not be read to the end.", set->unnamed_damage,
                    set->unnamed_damage == 1 ? "" : "s");
    free(set->members);
    free((void *)set->reading);
    free((void *)set->latest);
    free(set);
}
