/* A cure for af_packet's choice of fanout group.
 *
 * The driver joins the group (process id xor interface index), even with one queue. Two processes
 * started together, such as a tester and an emulator, often pick the same number for different
 * interfaces, and the second then fails to start. No device argument changes it, so this stands in
 * for the C library's setsockopt(), and asks the kernel for a free group if that one is taken. */
#pragma once

/* Before the EAL starts. Until then, setsockopt() does nothing unusual. */
void packet_fanout_avoid_clashes(void);
