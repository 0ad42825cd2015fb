/* kallsyms text, fed in two pieces. The table must be sorted, and survive the way to the host. */
#include "base/protobuf.h"
#include "fuzz/fuzz.h"
#include "kernel/symbol_batch.h"
#include "packet.pb-c.h"

static void ship(const struct kes_kallsyms *table, struct kes_kallsyms *arrived)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	for (size_t next = 0; next < table->symbols.count;) {
		KES_FUZZ_CHECK(kes_symbol_batch_pack(table, 0, &next, &bytes, &err) == 0);
		KES_AUTO(message)
		Kestrace__Packet *packet = kestrace__packet__unpack(NULL, bytes.size, bytes.data);
		KES_FUZZ_CHECK(packet && kes_symbol_batch_unpack(packet->symbol_batch, arrived, &err) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 }, arrived = { 0 };
	if (kes_kallsyms_feed(&table, kes_str_bytes(data, size / 2), &err) < 0 ||
	    kes_kallsyms_feed(&table, kes_str_skip(kes_str_bytes(data, size), size / 2), &err) < 0 ||
	    kes_kallsyms_finish(&table, &err) < 0)
		return 0;

	ship(&table, &arrived);
	KES_FUZZ_CHECK(arrived.symbols.count == table.symbols.count);
	for (size_t i = 0; i < table.symbols.count; i++) {
		const struct kes_ksym *sent = &table.symbols.at[i], *got = &arrived.symbols.at[i];
		KES_FUZZ_CHECK(i == 0 || sent[-1].address <= sent->address);
		KES_FUZZ_CHECK(got->address == sent->address && got->size == sent->size);
		KES_FUZZ_CHECK(strcmp(kes_ksym_name(&arrived, got), kes_ksym_name(&table, sent)) == 0);
	}
	return 0;
}
