/* The ends of the kernel's log that pstore has kept from panics and oopses. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct kes_pstore_record {
	char path[320];  // from @folder of the list; or absolute
	struct kes_buf text;
	uint64_t time_s;  // by the device's calendar clock
	bool is_moved;    // systemd-pstore has taken it out of pstore
};

/** Start from { .folder = -1 }. */
struct kes_pstore_records {
	int folder;
	KES_VEC(struct kes_pstore_record) all;
};

/**
 * Reads those that pstore has, and those that systemd-pstore has moved during this boot. If pstore is not
 * mounted, it is mounted for a moment in @state_dir. A device without pstore has none.
 */
int kes_pstore_records_read(const char *state_dir, struct kes_pstore_records *out, struct kes_error *err);
void kes_auto_pstore_records(struct kes_pstore_records *records);

/** How many bytes of the log's text a record can take. 0 unless pstore writes to ramoops. */
uint64_t kes_pstore_record_capacity(void);
