/* The headers that capture cards, taps and switches put in front of a frame or after its addresses.
 */
#pragma once

#include "traffic/frame/captured_frame.h"

/* These take a record of `present` bytes. `length` is what it had before any cut. */
enum layer erf_unwrap(const uint8_t *bytes, size_t present, struct captured_frame *captured,
                      struct tap_report *report);
enum layer netanalyzer_unwrap(const uint8_t *bytes, size_t present, size_t length,
                              struct captured_frame *captured, struct tap_report *report);

/* Arista's timestamp header, or a tag that ethernet_parse() leaves, and any VLAN tags behind it. */
enum layer inserted_header_unwrap(struct captured_frame *captured, struct tap_report *report);
