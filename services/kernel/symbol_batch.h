/* Symbol tables to and from SymbolBatch packets. */
#pragma once

#include "kallsyms.pb-c.h"
#include "kernel/kallsyms.h"

/** A batch ends at this many symbols, or once its names pass this many bytes. */
#define KES_BATCH_SYMBOLS 4096u
#define KES_BATCH_NAME_BYTES (128u << 10)

/** Replaces @packet with a Packet of the symbols from *@next on, and moves *@next past them. */
int kes_symbol_batch_pack(const struct kes_kallsyms *table, uint32_t table_number, size_t *next,
			  struct kes_buf *packet, struct kes_error *err);

/** Appends the symbols of @batch. A batch that contradicts itself is -EBADMSG, and adds none. */
int kes_symbol_batch_unpack(const Kestrace__SymbolBatch *batch, struct kes_kallsyms *table,
			    struct kes_error *err);
