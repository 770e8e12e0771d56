/* The parameters of the conformance tests. */
#include "pfc_engine/procedure/conformance/conformance.h"

#include "app/profile/keys/rows.h"

/* clang-format off */
static const struct key rows[] = {
    {"priorities",
     IN_TEST(priorities, &pause_duration_procedure, &pause_resume_procedure,
             &pause_override_procedure, &enable_vector_procedure, &priority_isolation_procedure,
             &global_pause_procedure, &pfc_format_procedure, &watchdog_procedure,
             &pause_response_procedure, &headroom_procedure, &lossless_procedure),
     .type = KEY_LIST, COUNT(0, 7),
     .unless_set = "device.lossless; for pause-response or a NIC, traffic.priority",
     .help = "The lossless priorities to test, one after another."},
    {"tolerance",
     IN_TEST(conformance.tolerance_ppm, &pause_duration_procedure, &priority_isolation_procedure,
             &watchdog_procedure),
     .quantity = QUANTITY_SHARE, .least = 1000, .most = WHOLE_PPM / 2, .preset = "10%",
     .help = "How far the slope, the rate or the watchdog's times may be off."},
    {"max_offset", IN_TEST(conformance.max_offset, &pause_duration_procedure), TIME(0, 10 * SECOND),
     .unless_set = "not judged",
     .help = "The limit on how much longer or shorter than asked every silence is."},
    {"trials", IN_TEST(trials, &pause_resume_procedure), COUNT(1, 1000000),
     .unless_set = "200, or 20 below 1G", .help = "XONs to time."},
    {"max_resume", IN_TEST(conformance.max_resume, &pause_resume_procedure), TIME(0, 10 * SECOND),
     .unless_set = "not judged", .help = "The limit on the slowest resume."},
    {"repeats", IN_TEST(repeats, &pfc_format_procedure, &lossy_priority_procedure), COUNT(1, 1000),
     .preset = "1", .help = "How often the drop point and the XOFF point are found."},
    {"max_buffer", IN_TEST(max_buffer_bytes, &pfc_format_procedure, &lossy_priority_procedure),
     BUFFER_SIZE(KIB), .preset = "128MiB", .help = "The most to send in search of the drop point."},
    {"max_storm", IN_TEST(conformance.max_storm, &watchdog_procedure),
     TIME(MILLISECOND, 600 * SECOND), .unless_set = "4 x device.watchdog, or 4s",
     .help = "The longest storm. A watchdog that has not fired by then fails."},
    {"max_restore", IN_TEST(conformance.max_restore, &watchdog_procedure),
     TIME(MILLISECOND, 600 * SECOND), .unless_set = "4 x device.watchdog_restore, or 5s",
     .help = "A watchdog that has not restored by then fails."},
    {0},
};
/* clang-format on */

/* To test a priority is to declare it lossless. */
static int resolve(struct profile *profile, struct error *error)
{
    (void)error;
    struct setup *setup = &profile->setup;
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct number_list *tested = &profile->tests[i].priorities;
        for (size_t each = 0; each < tested->count; each++) {
            number_list_insert(&setup->declared.lossless, tested->items[each]);
            profile->given_lossless |= 1U << tested->items[each];
        }
    }
    if (setup->device_kind == DEVICE_NIC || setup->flow_control == PAUSE_WHOLE_LINK)
        return 0;
    for (size_t i = 0; i < profile->test_count; i++) {
        struct test_setup *test = &profile->tests[i];
        if (test->priorities.count == 0 && test->procedure != &pause_response_procedure &&
            key_applies(&rows[0], SCOPE_TEST, test->procedure))
            test->priorities = setup->declared.lossless;
    }
    return 0;
}

const struct key_table conformance_keys = {rows, resolve};
