/* How large the top-level buffer may be for its dump to fit into pstore, and how long that dump takes. */
#pragma once

#include "kernel/ring_page.h"

/** Room that is left for an oops and a panic, each with its registers and its stack. */
#define KES_PANIC_MESSAGE_BYTES (12u << 10)

/** How many bytes of the log 100 bytes of such events become. It is an estimate, on the high side. */
uint32_t kes_dump_percent_of(const struct kes_format *format);

/** The same for markers, for the function tracers, and for stacks. */
uint32_t kes_dump_percent_least(bool has_tracer, bool has_stacks, uint32_t long_size);

struct kes_dump_size {
	uint32_t buffer_kb;   // for each CPU
	uint64_t text_bytes;  // of a dump of them all
	bool fits;            // false if even the smallest buffer may not
};

/** @room is what the log and a record of pstore can both hold. The size is no more than @most_kb. */
struct kes_dump_size kes_dump_size_for(uint64_t room, uint32_t percent, size_t cpus, uint32_t most_kb,
				       const struct kes_page_layout *layout);

struct kes_serial_console {
	char name[32];  // empty if there is none
	uint32_t baud;  // 0 if it is not known
};

/** The slowest, given the texts of /proc/consoles and /proc/cmdline. */
struct kes_serial_console kes_serial_console_find(struct kes_str consoles, struct kes_str command_line);
