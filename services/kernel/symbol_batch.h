/* Symbol tables to and from SymbolBatch packets. */
#pragma once

#include "kallsyms.pb-c.h"
#include "kernel/kallsyms.h"

/**
 * A batch ends at this many symbols, or once its names pass this many bytes. On a slow link, an event may
 * wait for one batch.
 */
#define KES_BATCH_SYMBOLS 2048u
#define KES_BATCH_NAME_BYTES (128u << 10)

/** Replaces @packet with a Packet of the symbols from *@next on, and moves *@next past them. */
int kes_symbol_batch_pack(const struct kes_kallsyms *table, uint32_t table_number, size_t *next,
			  struct kes_buf *packet, struct kes_error *err);

/** Appends the symbols of @batch. A batch that contradicts itself is -EBADMSG, and adds none. */
int kes_symbol_batch_unpack(const Kestrace__SymbolBatch *batch, struct kes_kallsyms *table,
			    struct kes_error *err);

/** The key of the frames that hold tables' headings. The key of a table's other batches is its number. */
#define KES_KEY_SYMBOL_HEADINGS ((1u << 30) - 1)

/** As SymbolBatch.Part. */
struct kes_symbol_part {
	uint64_t id, base;
	char module[64];
};

struct kes_symbol_parts {
	struct kes_symbol_part *at;
	size_t count, capacity;
};

/** Adds nothing if @id is 0. False when memory is out. */
bool kes_symbol_parts_add(struct kes_symbol_parts *parts, uint64_t id, struct kes_str module, uint64_t base);

static inline void kes_auto_symbol_parts(struct kes_symbol_parts *parts)
{
	KES_VEC_FREE(parts);
}

/** Replaces @packet with a Packet of @heading and @parts. */
int kes_symbol_heading_pack(const Kestrace__SymbolBatch *heading, const struct kes_symbol_parts *parts,
			    struct kes_buf *packet, struct kes_error *err);
