/* The input is the payload of an LLDP frame. Its tables are described, judged and written again. */
#include <string.h>

#include "pfc_engine/analyze/dcbx_facts.h"
#include "pfc_engine/procedure/congestion/dcbx_compare.h"
#include "tests/fuzz/fuzz.h"
#include "traffic/frame/dcbx.h"

static void describe(const struct dcbx *dcbx)
{
    struct results results = {0};
    dcbx_describe(dcbx, results_add(&results, "dcbx"));
    results_release(&results);
}

static void judge(const struct dcbx *dcbx)
{
    static struct setup setup = {.traffic = {.priority = 3, .dscp = 26}};
    struct error difference = {0};
    for (int64_t share = 0; share <= 500000; share += 500000) {
        setup.declared.ets.share_ppm[0] = setup.declared.ets.share_ppm[3] = share;
        REQUIRE(!dcbx_compare(&setup, dcbx, &difference) || difference.text[0] != '\0');
    }
}

/* A willing peer sends back what it was told. */
static void write_again(const struct dcbx *dcbx, const char *name)
{
    uint8_t bytes[DCBX_FRAME_BYTES];
    struct ethernet_frame frame;
    struct dcbx again;
    const size_t length = dcbx_write(bytes, &(struct lldp_sender){{{2}}, name, "port", 120}, dcbx);
    REQUIRE(length <= sizeof(bytes) && ethernet_parse(bytes, length, &frame));
    dcbx_parse(&frame, dcbx->dialect, &again);
    REQUIRE(!again.malformed);
    REQUIRE(memcmp(&again.pfc, &dcbx->pfc, sizeof(again.pfc)) == 0);
    REQUIRE(memcmp(&again.ets, &dcbx->ets, sizeof(again.ets)) == 0);
    REQUIRE(memcmp(&again.recommended, &dcbx->recommended, sizeof(again.recommended)) == 0);
}

void fuzz_lldp(const uint8_t *bytes, size_t length)
{
    const struct ethernet_frame frame = {{.ethertype = ETHERTYPE_LLDP}, bytes, length};
    struct foreign_traffic foreign = {0};
    struct dcbx dcbx;
    foreign_note(&foreign, &frame, "leaf");
    const bool is_farewell = foreign.neighbour[0] == '\0' && lldp_is_shutdown(&frame);
    REQUIRE(foreign.wrong_neighbour == (!is_farewell && strcmp(foreign.neighbour, "leaf") != 0));
    for (enum dcbx_dialect dialect = 0; dialect < DCBX_DIALECTS; dialect++) {
        if (!dcbx_parse(&frame, dialect, &dcbx))
            continue;
        describe(&dcbx);
        judge(&dcbx);
        write_again(&dcbx, foreign.neighbour);
    }
}
