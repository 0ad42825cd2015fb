/*
 * Reads /proc/kallsyms on a thread that runs only while a CPU has nothing else to do. The read takes hundreds
 * of millions of instructions, which would otherwise be taken from the workload that is being measured.
 */
#pragma once

#include "base/scope.h"
#include "kernel/kallsyms.h"

#define KES_KALLSYMS_PATH "/proc/kallsyms"

/** Feeds @table the next piece of @fd. Returns 0 once there is no more, or the addresses are hidden. */
int kes_kallsyms_read_more(int fd, struct kes_kallsyms *table, struct kes_error *err);

struct kes_idle_read;

/** Null if it cannot start. The file is open on return, and the kernel has decided whether to hide addresses.
 */
struct kes_idle_read *kes_idle_read_start(void);
void kes_idle_read_free(struct kes_idle_read *reading);
KES_DEFINE_AUTO(idle_read, struct kes_idle_read, kes_idle_read_free)

/** It is readable once the thread has ended. */
int kes_idle_read_fd(const struct kes_idle_read *reading);

/** For a board that is never idle: from now on the thread gets about a tenth of a CPU that one task keeps
 * busy. */
void kes_idle_read_raise_priority(struct kes_idle_read *reading);

/** Reads what is left on the caller's thread, and moves the finished table to @out, which must be empty. */
int kes_idle_read_finish(struct kes_idle_read *reading, struct kes_kallsyms *out, struct kes_error *err);
