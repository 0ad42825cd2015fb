/* The kernel's announcements that a module or a CPU has come or gone. */
#pragma once

#include <stdint.h>

#define KES_UEVENT_MODULE 1u
#define KES_UEVENT_CPU 2u

/** Returns a non-blocking socket, or -1 on a kernel without netlink. */
int kes_uevent_open(void);

/** Reads all that is waiting, and returns what it was about; or may have been, if some was lost. */
uint32_t kes_uevent_drain(int fd);
