/* The kernel's "%p" family: symbols, network addresses, UUIDs, hex dumps and bitmaps. */
#pragma once

#include "capture/print/printf.h"
#include "capture/string_table.h"
#include "kernel/event_format.h"
#include "symbols/kernel/resolver.h"

struct kes_prototypes;

/** What printing a record needs besides the record. */
struct kes_print_context {
	struct kes_resolver *resolver;
	const struct kes_string_table *strings;
	uint64_t time_ns;
	struct kes_abi abi;
	uint64_t probe_address;  // in a stack, the one frame that is no return address; or 0
	struct kes_buf *scratch;
	const struct kes_prototypes *prototypes;  // may be null
	uint32_t linux_version;                   // as in the capture's facts
	// Its address is in code that has been freed, where another module may lie by now.
	bool names_core_only;
};

/** Names an address of the record. */
static inline bool kes_print_find_symbol(const struct kes_print_context *context, uint64_t address,
					 struct kes_symbol *out)
{
	return kes_resolver_name(context->resolver, address, context->time_ns, out) &&
	       !(context->names_core_only && out->module);
}

enum kes_symbol_style {
	KES_SYMBOL_NAME,    // "f [module]"
	KES_SYMBOL_OFFSET,  // "f+0x1c/0x80 [module]"
	KES_SYMBOL_BARE,    // "f"
};

void kes_print_known_symbol(struct kes_buf *out, const struct kes_symbol *symbol,
			    enum kes_symbol_style style);

/**
 * A return address is looked up one byte earlier: its call may end the function. One with no name gives
 * "0x...", and false.
 */
bool kes_print_symbol(struct kes_buf *out, const struct kes_print_context *context, uint64_t address,
		      enum kes_symbol_style style, bool is_return_address);

/** Whether this "%p..." prints the pointer's own value, and not what it points to. */
bool kes_pointer_is_printed_by_value(struct kes_str extension);
void kes_print_pointer_value(struct kes_buf *out, const struct kes_print_context *context,
			     const struct kes_conversion *conversion, uint64_t value);

/** Prints what a pointer points to. False for an extension that we do not know, or too few bytes. */
bool kes_print_pointer_target(struct kes_buf *out, struct kes_abi abi,
			      const struct kes_conversion *conversion, struct kes_str bytes);

/** @separator may be 0. */
void kes_print_hex_bytes(struct kes_buf *out, struct kes_str bytes, char separator);
bool kes_print_bitmap(struct kes_buf *out, struct kes_str bytes, size_t bits, struct kes_abi abi);
