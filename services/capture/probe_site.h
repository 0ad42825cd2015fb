/* One place of one of a session's probes, and the values that it reads there. */
#pragma once

#include "kernel/event_format.h"
#include "kernel/formula.h"

struct kes_probe_value {
	char *name;
	const struct kes_field *field;  // as fetched; null if it has a formula
	struct kes_formula formula;
	KES_VEC(const struct kes_field *) guards;
	KES_VEC(const struct kes_field *) checks;  // texts that are empty if its read has faulted
	uint32_t size;                             // of a formula's result
	uint32_t max_length;                       // of a string; 0 if it has no bound
	bool is_signed, is_hex, is_address;
};

/** Its event's kind owns it. */
struct kes_probe_site {
	char *name, *line;
	char *label;     // as it is shown: "geo::norm(int)+0x0"
	char *function;  // the same without the offset
	bool is_return, is_latency, has_filter, is_in_program;
	uint64_t slower_than_ns;
	const struct kes_format *format;
	const struct kes_field *stack_pointer;
	KES_VEC(struct kes_probe_value) values;
	struct kes_kind *shown;  // of a latency, only its entries have one, and only if a return was placed

	// probe.proto describes these.
	bool is_return_instruction, is_for_pairing;
	int32_t starts;
	uint32_t frame_bytes;
	int64_t distance;
	const struct kes_field *return_address;  // null unless it is a return instruction that records that
	const struct kes_field *caller;          // in the kernel, where it is recorded; see probe_stacks.h

	const struct kes_probe_site *first;  // of a latency's sites that have this name, label and line
};

void kes_probe_site_free(struct kes_probe_site *site);
