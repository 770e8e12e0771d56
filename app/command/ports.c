#include "app/command/command.h"
#include "app/host/listing.h"

static enum exit_status list_ports(const struct options *options, struct profile *profile)
{
    (void)profile;
    json_t *listing = listing_create();
    if (options->json) {
        json_dumpf(listing, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        listing_write(listing, stdout);
    }
    json_decref(listing);
    return EXIT_PASS;
}

const struct command ports_command = {
    .name = "ports",
    .operands = "",
    .summary = "List the NICs, what each can do, and how to fix the host. Changes nothing.",
    .example = "pfcbench ports",
    .options = OPTION_BIT(OPTION_JSON),
    .run = list_ports,
};
