#include "ftrace/kallsyms/table_sender.h"

#include "base/scope.h"
#include "common/emit.h"

static int send_heading(struct kes_table_sender *sender, Kestrace__SymbolBatch *heading,
			const struct kes_symbol_parts *parts, struct kes_error *err)
{
	KES_SET(heading, table, sender->next_number++);
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	KES_TRY(kes_symbol_heading_pack(heading, parts, &packet, err));
	const struct kes_state_label label = { .size = sizeof(label), .key = KES_KEY_SYMBOL_HEADINGS };
	return kes_emit_result(sender->host->write_state(sender->host, &label, packet.data, packet.size),
			       err);
}

int kes_table_sender_refer(struct kes_table_sender *sender, const struct kes_symbol_parts *parts,
			   bool has_successor, struct kes_error *err)
{
	KES_TRY(kes_table_sender_send_rest(sender, err));
	Kestrace__SymbolBatch heading = KESTRACE__SYMBOL_BATCH__INIT;
	KES_SET(&heading, is_cached, true);
	KES_SET(&heading, has_successor, has_successor);
	return send_heading(sender, &heading, parts, err);
}

int kes_table_sender_begin(struct kes_table_sender *sender, struct kes_kallsyms *table,
			   const struct kes_symbol_parts *parts, struct kes_error *err)
{
	KES_TRY(kes_table_sender_send_rest(sender, err));
	kes_kallsyms_free(&sender->table);
	sender->sent = 0;
	if (table->symbols.count) {
		sender->table = *table;
		*table = (struct kes_kallsyms){ 0 };
	}
	Kestrace__SymbolBatch heading = KESTRACE__SYMBOL_BATCH__INIT;
	KES_SET(&heading, table_symbols, (uint32_t)sender->table.symbols.count);
	KES_SET(&heading, address_bytes, KES_MAX(sender->table.address_bytes, table->address_bytes));
	return send_heading(sender, &heading, parts, err);
}

int kes_table_sender_send_batch(struct kes_table_sender *sender, struct kes_error *err)
{
	if (!kes_table_sender_is_busy(sender))
		return 0;
	const struct kes_state_label label = { .size = sizeof(label),
					       .flags = KES_STATE_YIELDS,
					       .key = sender->next_number - 1 };
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	KES_TRY(kes_symbol_batch_pack(&sender->table, label.key, &sender->sent, &packet, err));
	if (!kes_table_sender_is_busy(sender))
		kes_kallsyms_free(&sender->table);
	return kes_emit_result(sender->host->write_state(sender->host, &label, packet.data, packet.size),
			       err);
}

int kes_table_sender_send_rest(struct kes_table_sender *sender, struct kes_error *err)
{
	while (kes_table_sender_is_busy(sender))
		KES_TRY(kes_table_sender_send_batch(sender, err));
	return 0;
}
