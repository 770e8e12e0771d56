/* Replays each file under inputs/TARGET/. Most once showed a fault, and many of those show it only
 * to a sanitizer. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/check.h"

enum {
    LARGEST_INPUT_BYTES = 16384,
    LONGEST_SECONDS = 30
};

static _Noreturn void replay(const struct fuzz_target *target, const char *path)
{
    static uint8_t bytes[LARGEST_INPUT_BYTES];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(file >= 0);
    const ssize_t length = read(file, bytes, sizeof(bytes));
    REQUIRE(length >= 0 && length < LARGEST_INPUT_BYTES);
    dup2(fileno(fuzz_drain()), STDOUT_FILENO);
    /* cmocka would catch these, and go on with the tests in the child. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGFPE, SIG_DFL);
    signal(SIGILL, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    alarm(LONGEST_SECONDS);
    uint8_t *copy = fuzz_copy(bytes, (size_t)length);
    target->run(copy, (size_t)length);
    free(copy);
    exit(EXIT_SUCCESS);
}

static bool survives(const struct fuzz_target *target, const char *path)
{
    int status = -1;
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0)
        replay(target, path);
    if (child > 0)
        waitpid(child, &status, 0);
    if (status != 0)
        print_error("%s shows a fault\n", path);
    return status == 0;
}

TEST(no_kept_input_shows_a_fault)
{
    size_t faults = 0;
    for (size_t i = 0; i < fuzz_target_count; i++) {
        char pattern[PATH_MAX] = "";
        glob_t found;
        text_append(pattern, sizeof(pattern), "%s/tests/fuzz/inputs/%s/*",
                    getenv("PFCBENCH_SOURCE"), fuzz_targets[i].name);
        assert_int_equal(glob(pattern, 0, NULL, &found), 0);
        for (size_t k = 0; k < found.gl_pathc; k++)
            faults += !survives(&fuzz_targets[i], found.gl_pathv[k]);
        globfree(&found);
    }
    assert_int_equal(faults, 0);
}

RUN_TESTS(CASE(no_kept_input_shows_a_fault))
