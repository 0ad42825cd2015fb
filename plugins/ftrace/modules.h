/* Follows /proc/modules, so that each module's symbols hold only while it was loaded. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/** Spans have keys from here on, one for each symbol table. The tables' own keys are their numbers. */
#define KES_KEY_MODULE_SPANS (1u << 30)

struct kes_module {
	char name[64];
	uint64_t address;
	bool is_live;    // its init has returned, so its symbols are final
	bool is_listed;  // in the last reading
	bool is_sent;
	uint32_t table;
	uint64_t absent_until_ns;
	uint64_t present_from_ns;

	uint32_t load;  // counts the loads of all modules
	uint64_t size;
	bool init_is_over;
	uint64_t init_over_ns;
	bool image_is_sent;
	bool image_is_stale;
};

/** Start from { .host = ... }. */
struct kes_modules {
	const struct kes_host *host;
	KES_VEC(struct kes_module) list;
	uint64_t last_look_ns;
	uint64_t changes;
	uint32_t loads;
	bool sends_images;   // from the time when packets may be written
	bool in_transition;  // one is loading or unloading: look again soon
};

/** Reads the list, says where each new module lies, and ends the span of each that has gone. */
int kes_modules_look(struct kes_modules *modules, struct kes_error *err);

/** Whether a live module's symbols are yet to be sent. */
bool kes_modules_pending(const struct kes_modules *modules);

/** Records that @module's symbols went out in @table, and begins its span. */
int kes_modules_mark_sent(struct kes_modules *modules, struct kes_module *module, uint32_t table,
			  struct kes_error *err);
