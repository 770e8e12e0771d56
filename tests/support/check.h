/* cmocka, with the headers that it needs first, and a few more assertions. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }
#define CASE(name) cmocka_unit_test(name)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

#define assert_between(value, low, high)                                                           \
    do {                                                                                           \
        if (!((double)(value) >= (double)(low) && (double)(value) <= (double)(high)))              \
            fail_msg("%s is %g, outside %g to %g", #value, (double)(value), (double)(low),         \
                     (double)(high));                                                              \
    } while (0)
