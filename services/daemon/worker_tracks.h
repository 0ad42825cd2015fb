/* The host services for counters, slices and instants. plugin.h describes them. */
#pragma once

#include <kestrace/plugin.h>

int kes_worker_counter(const struct kes_host *host, const char *track, const char *unit, uint64_t time_ns,
		       double value);
int kes_worker_slice(const struct kes_host *host, const char *track, const char *name, uint64_t begin_ns,
		     uint64_t end_ns);
int kes_worker_instant(const struct kes_host *host, const char *track, const char *name, uint64_t time_ns);
