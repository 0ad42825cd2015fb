/* Sends tables of symbols: a heading at once, and then the batches, with pauses for the workload between
 * them. */
#pragma once

#include "kernel/symbol_batch.h"

/** Start from { .host }. */
struct kes_table_sender {
	const struct kes_host *host;
	uint32_t next_number;       // of the table that is to begin next
	struct kes_kallsyms table;  // the last that has begun, until all of it is sent
	size_t sent;
};

/** Sends the next table's heading, which says that the host has its @parts. */
int kes_table_sender_refer(struct kes_table_sender *sender, const struct kes_symbol_parts *parts,
			   bool has_successor, struct kes_error *err);

/** Takes @table as the next one, and sends its heading. */
int kes_table_sender_begin(struct kes_table_sender *sender, struct kes_kallsyms *table,
			   const struct kes_symbol_parts *parts, struct kes_error *err);

static inline bool kes_table_sender_is_busy(const struct kes_table_sender *sender)
{
	return sender->sent < sender->table.symbols.count;
}

int kes_table_sender_send_batch(struct kes_table_sender *sender, struct kes_error *err);
int kes_table_sender_send_rest(struct kes_table_sender *sender, struct kes_error *err);
