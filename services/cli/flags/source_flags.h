/* The flags of `record` for the cpu, faults, heap, logs and stats sources. */
#pragma once

#include "base/options.h"
#include "config.pb-c.h"
#include "config/message_field.h"

enum kes_source_flag {
	KES_FLAG_CPU = 180,
	KES_FLAG_STATS,
	KES_FLAG_FAULTS,
	KES_FLAG_LOGS,
	KES_FLAG_LOG,
	KES_FLAG_HEAP,
};

#define KES_SOURCE_FLAGS                                                                                     \
	{ KES_FLAG_CPU, 0, "cpu", "[=HZ]",                                                                   \
	  "samples of what each CPU runs, with whole stacks (default 99 a second)" },                        \
		{ KES_FLAG_FAULTS, 0, "faults", NULL,                                                        \
		  "page faults, minor and major, with the lines that cause them" },                          \
		{ KES_FLAG_HEAP, 0, "heap", "[=BYTES]",                                                      \
		  "allocations and leaks, with one sample in so many bytes (default 32K); =1 takes every "   \
		  "call" },                                                                                  \
		{ KES_FLAG_LOGS, 0, "logs", NULL, "the kernel's log and the system's, beside the events" },  \
		{ KES_FLAG_LOG, 0, "log", "FILE",                                                            \
		  "the lines of a file on the device, across rotation; may be repeated" },                   \
	{                                                                                                    \
		KES_FLAG_STATS, 0, "stats", "[=TIME]",                                                       \
			"load, memory, temperatures, disk and network rates (default every 250ms)"           \
	}

/** All zeros asks for none. */
struct kes_source_options {
	bool cpu, stats, faults, heap;
	uint32_t frequency_hz, interval_ms, interval_bytes;  // 0 if not given
};

static inline bool kes_is_source_flag(int id)
{
	return id >= KES_FLAG_CPU && id <= KES_FLAG_HEAP;
}

int kes_source_flags_take(struct kes_source_options *options, const struct kes_argument *argument,
			  struct kes_error *err);

/**
 * Adds to @session the sources that @options ask for, or that @named, the config so far, has. They get the
 * tasks and CPUs of --pid, --comm and --on-cpus, which are in @chosen.
 */
void kes_source_flags_put(const struct kes_source_options *options, const Kestrace__SessionConfig *named,
			  const Kestrace__FtraceConfig *chosen, struct kes_message_builder *session);
