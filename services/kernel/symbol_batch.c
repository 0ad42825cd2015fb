#include "kernel/symbol_batch.h"

#include "base/protobuf.h"
#include "base/scope.h"
#include "packet.pb-c.h"

struct columns {
	uint64_t address_deltas[KES_BATCH_SYMBOLS];
	uint32_t sizes[KES_BATCH_SYMBOLS];
	uint32_t owners[KES_BATCH_SYMBOLS];
	char types[KES_BATCH_SYMBOLS];
	ProtobufCBinaryData modules[KES_BATCH_SYMBOLS];
	size_t module_count;
};

static uint32_t batch_owner(struct columns *columns, const char *module)
{
	if (!module)
		return 0;
	for (size_t i = columns->module_count; i > 0; i--)
		if ((const char *)columns->modules[i - 1].data == module)
			return (uint32_t)i;
	columns->modules[columns->module_count++] = kes_message_bytes(kes_str_of(module));
	return (uint32_t)columns->module_count;
}

int kes_symbol_batch_pack(const struct kes_kallsyms *table, uint32_t table_number, size_t *next,
			  struct kes_buf *packet, struct kes_error *err)
{
	KES_AUTO(free) struct columns *columns = calloc(1, sizeof(*columns));
	if (!columns)
		return kes_fail_memory(err);

	KES_AUTO(buf) struct kes_buf names = { 0 };
	size_t count = 0;
	for (uint64_t previous = 0;
	     *next < table->symbols.count && count < KES_BATCH_SYMBOLS && names.size < KES_BATCH_NAME_BYTES;
	     count++) {
		const struct kes_ksym *symbol = &table->symbols.at[(*next)++];
		const char *name = kes_ksym_name(table, symbol);
		columns->address_deltas[count] = symbol->address - previous;
		columns->sizes[count] = symbol->size;
		columns->owners[count] = batch_owner(columns, kes_ksym_module(table, symbol));
		columns->types[count] = symbol->type;
		kes_buf_add(&names, name, strlen(name) + 1);
		previous = symbol->address;
	}
	KES_TRY(kes_buf_check(&names, err));

	Kestrace__SymbolBatch batch = KESTRACE__SYMBOL_BATCH__INIT;
	KES_SET(&batch, table, table_number);
	KES_SET(&batch, table_symbols, (uint32_t)table->symbols.count);
	KES_SET(&batch, address_bytes, table->address_bytes);
	KES_SET(&batch, types, kes_message_bytes((struct kes_str){ columns->types, count }));
	KES_SET(&batch, names, kes_message_bytes(kes_buf_str(&names)));
	batch.n_address_deltas = batch.n_sizes = batch.n_owners = count;
	batch.address_deltas = columns->address_deltas;
	batch.sizes = columns->sizes;
	batch.owners = columns->owners;
	batch.n_modules = columns->module_count;
	batch.modules = columns->modules;

	packet->size = 0;
	kes_message_pack(&KES_PACKET(SYMBOL_BATCH, symbol_batch, &batch)->base, packet);
	return kes_buf_check(packet, err);
}

static bool is_consistent(const Kestrace__SymbolBatch *batch)
{
	const size_t count = batch->n_address_deltas;
	size_t names = 0;
	for (size_t i = 0; i < batch->names.len; i++)
		names += batch->names.data[i] == 0;
	for (size_t i = 0; i < batch->n_owners; i++)
		if (batch->owners[i] > batch->n_modules)
			return false;
	return batch->n_sizes == count && batch->n_owners == count && batch->types.len == count &&
	       names == count;
}

int kes_symbol_batch_unpack(const Kestrace__SymbolBatch *batch, struct kes_kallsyms *table,
			    struct kes_error *err)
{
	if (!is_consistent(batch))
		return kes_fail(err, -EBADMSG, "a symbol batch's columns do not agree");
	table->address_bytes = batch->address_bytes == 4 ? 4 : 8;

	struct kes_str names = kes_message_str(batch->names);
	uint64_t address = 0;
	for (size_t i = 0; i < batch->n_address_deltas; i++) {
		address += batch->address_deltas[i];
		const struct kes_ksym symbol = { .address = address,
						 .size = batch->sizes[i],
						 .type = (char)batch->types.data[i] };
		const struct kes_str module = batch->owners[i]
						      ? kes_message_str(batch->modules[batch->owners[i] - 1])
						      : kes_str_of("");
		KES_TRY(kes_kallsyms_add(table, symbol, kes_str_cut(&names, '\0'), module, err));
	}
	return 0;
}

bool kes_symbol_parts_add(struct kes_symbol_parts *parts, uint64_t id, struct kes_str module, uint64_t base)
{
	struct kes_symbol_part part = { .id = id, .base = base };
	kes_str_copy(part.module, sizeof(part.module), module);
	return !id || KES_VEC_PUSH(parts, part);
}

int kes_symbol_heading_pack(const Kestrace__SymbolBatch *heading, const struct kes_symbol_parts *parts,
			    struct kes_buf *packet, struct kes_error *err)
{
	KES_AUTO(free) Kestrace__SymbolBatch__Part *messages = calloc(parts->count + 1, sizeof(*messages));
	KES_AUTO(free) Kestrace__SymbolBatch__Part **pointers = calloc(parts->count + 1, sizeof(*pointers));
	if (!messages || !pointers)
		return kes_fail_memory(err);
	for (size_t i = 0; i < parts->count; i++) {
		pointers[i] = &messages[i];
		kestrace__symbol_batch__part__init(pointers[i]);
		KES_SET(pointers[i], id, parts->at[i].id);
		KES_SET(pointers[i], module, kes_message_bytes(kes_str_of(parts->at[i].module)));
		KES_SET(pointers[i], base_address, parts->at[i].base);
	}
	Kestrace__SymbolBatch batch = *heading;
	batch.n_parts = parts->count;
	batch.parts = pointers;
	packet->size = 0;
	kes_message_pack(&KES_PACKET(SYMBOL_BATCH, symbol_batch, &batch)->base, packet);
	return kes_buf_check(packet, err);
}
