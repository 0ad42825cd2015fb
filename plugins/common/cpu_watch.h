/*
 * Tells when the CPUs' perf events must be opened again. An event ends for good when its CPU goes offline. A
 * suspend takes all CPUs but one offline, even if it then fails, and sends no uevent.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct kes_cpu_watch {
	const struct kes_host *host;
	int resumes;          // readable after a resume, and when the time is set
	int online_fd;        // it stays open, since closing a file gives the kernel work for later
	char online[1024];    // the kernel's list at the last check; empty without /sys
	KES_VEC(int) files;   // one of each online CPU, which the kernel removes when it goes offline
	uint64_t checked_ns;  // on the session's clock
};

/** Call it before the events are opened. The host calls @on_resume, which must lead to a check. */
int kes_cpu_watch_open(struct kes_cpu_watch *watch, const struct kes_host *host, kes_callback on_resume,
		       struct kes_error *err);

/**
 * Returns 0 if the CPUs have stayed as they were. Otherwise the caller must open its events again, and this
 * returns the last time at which the old ones were known to work. @has_uevent says that one came for a CPU.
 */
uint64_t kes_cpu_watch_check(struct kes_cpu_watch *watch, bool has_uevent);

/** It may be all zeros. */
void kes_cpu_watch_close(struct kes_cpu_watch *watch);
