/* The file is a run of frames, as a device sends them: a table for each part. So each has its checksums. */
#include "client/symbol_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/cache_path.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "base/replacement.h"
#include "client/sha256.h"
#include "format/frame_input.h"
#include "format/frame_reader.h"
#include "format/frame_writer.h"
#include "kernel/kallsyms.h"
#include "kernel/symbol_batch.h"

enum {
	FOLDER_BYTES = 64 << 20,
	// Each id takes 8 bytes of the link at the start of a session.
	PARTS_MAX = 512,
	// A distribution's kernel with its modules takes about a tenth of this in memory.
	MEMORY_BYTES = 128 << 20,
	FRAME_BYTES = 128 << 10,
};

struct part {
	struct kes_symbol_part label;
	struct kes_kallsyms symbols;
};

/* The table that is arriving. */
struct incoming {
	struct kes_symbol_parts parts;  // empty if there is none, or none that is worth keeping
	uint16_t source;
	uint32_t number, count;
	struct kes_kallsyms symbols;
};

struct kes_symbol_cache {
	struct kes_buf path;         // empty if there is no cache
	KES_VEC(struct part) parts;  // the oldest first
	KES_VEC(uint64_t) ids;
	size_t bytes;
	bool has_news;
	struct incoming incoming;
	struct kes_frame_reader reader;
	struct kes_frame_writer writer;
};

static size_t bytes_of(const struct kes_kallsyms *table)
{
	return table->names.size + table->symbols.count * sizeof(struct kes_ksym) +
	       table->module_index.keys.size;
}

static void drop_incoming(struct incoming *incoming)
{
	KES_VEC_FREE(&incoming->parts);
	kes_kallsyms_free(&incoming->symbols);
}

static int seal(struct kes_symbol_cache *cache, struct kes_symbol_sink sink, struct kes_error *err)
{
	struct kes_frame frame = { .frame_class = KES_FRAME_STATE };
	KES_TRY(kes_frame_writer_seal(&cache->writer, &frame, err));
	return sink.write(sink.context, frame, err);
}

static int write_batches(struct kes_symbol_cache *cache, const struct kes_kallsyms *table, uint32_t number,
			 struct kes_symbol_sink sink, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	for (size_t next = 0; next < table->symbols.count;) {
		KES_TRY(kes_symbol_batch_pack(table, number, &next, &packet, err));
		kes_frame_writer_add(&cache->writer, packet.data, packet.size);
		if (cache->writer.plain.size >= FRAME_BYTES)
			KES_TRY(seal(cache, sink, err));
	}
	return cache->writer.plain.size ? seal(cache, sink, err) : 0;
}

/* Writes the table that @heading leaves to the cache. A host that has taken the session over may lack parts.
 */
static int expand(struct kes_symbol_cache *cache, const Kestrace__SymbolBatch *heading,
		  struct kes_symbol_sink sink, struct kes_error *err)
{
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	for (size_t i = 0; i < cache->parts.count; i++) {
		const struct part *part = &cache->parts.at[i];
		for (size_t j = 0; j < heading->n_parts; j++) {
			const Kestrace__SymbolBatch__Part *wanted = heading->parts[j];
			if (wanted->id != part->label.id ||
			    !kes_str_is(kes_message_str(wanted->module), part->label.module))
				continue;
			KES_TRY(kes_kallsyms_append(&table, &part->symbols, KES_OWNERS_ALL,
						    wanted->base_address - part->label.base, err));
			break;
		}
	}
	kes_kallsyms_sort(&table);
	return write_batches(cache, &table, heading->table, sink, err);
}

/*
 * A module's data may lie elsewhere at its next load. So its last function must not reach as far as that, and
 * false is returned if a weak symbol may lie there.
 */
static bool make_movable(struct part *part)
{
	struct kes_ksym *all = part->symbols.symbols.at;
	const size_t count = part->symbols.symbols.count;
	if (!count || !part->label.module[0])
		return true;
	const struct kes_ksym last = all[count - 1];
	for (size_t i = count; i > 0 && all[i - 1].address == last.address; i--)
		all[i - 1].size = KES_MIN(all[i - 1].size,
					  (uint32_t)(KES_SMALLEST_PAGE - last.address % KES_SMALLEST_PAGE));
	return all[0].address >= part->label.base && (last.type == 't' || last.type == 'T');
}

static bool has_part(const struct kes_symbol_cache *cache, uint64_t id)
{
	for (size_t i = 0; i < cache->parts.count; i++)
		if (cache->parts.at[i].label.id == id)
			return true;
	return false;
}

static int keep_part(struct kes_symbol_cache *cache, const struct kes_symbol_part *label,
		     const struct kes_kallsyms *table, struct kes_error *err)
{
	if (has_part(cache, label->id) || cache->parts.count >= 2 * (size_t)PARTS_MAX)
		return 0;
	KES_AUTO(kallsyms) struct kes_kallsyms own = { .address_bytes = table->address_bytes };
	const struct kes_str module = kes_str_of(label->module);
	const uint32_t owner = kes_kallsyms_owner(table, module);
	for (size_t i = 0; (owner || !module.size) && i < table->symbols.count; i++) {
		const struct kes_ksym *symbol = &table->symbols.at[i];
		if (symbol->owner == owner)
			KES_TRY(kes_kallsyms_add(&own, *symbol, kes_str_of(kes_ksym_name(table, symbol)),
						 module, err));
	}
	struct part part = { *label, own };
	if (cache->bytes + bytes_of(&own) > MEMORY_BYTES || !make_movable(&part))
		return 0;
	if (!KES_VEC_PUSH(&cache->parts, part))
		return kes_fail_memory(err);
	cache->bytes += bytes_of(&own);
	cache->has_news = true;
	own = (struct kes_kallsyms){ 0 };
	return 0;
}

static int begin_table(struct incoming *incoming, uint16_t source, const Kestrace__SymbolBatch *heading,
		       struct kes_error *err)
{
	drop_incoming(incoming);
	*incoming = (struct incoming){ .source = source,
				       .number = heading->table,
				       .count = heading->table_symbols };
	for (size_t i = 0; i < KES_MIN(heading->n_parts, (size_t)PARTS_MAX); i++) {
		const Kestrace__SymbolBatch__Part *part = heading->parts[i];
		if (!kes_symbol_parts_add(&incoming->parts, part->id, kes_message_str(part->module),
					  part->base_address))
			return kes_fail_memory(err);
	}
	return 0;
}

/* A table that is damaged, or too large, is not kept. */
static int continue_table(struct kes_symbol_cache *cache, const Kestrace__SymbolBatch *batch,
			  struct kes_error *err)
{
	struct incoming *incoming = &cache->incoming;
	if (!incoming->parts.count || batch->table != incoming->number)
		return 0;
	const bool is_sound = kes_symbol_batch_unpack(batch, &incoming->symbols, err) == 0 &&
			      bytes_of(&incoming->symbols) <= MEMORY_BYTES;
	const size_t count = incoming->symbols.symbols.count;
	if (is_sound && count < incoming->count)
		return 0;
	for (size_t i = 0; is_sound && count == incoming->count && i < incoming->parts.count; i++)
		KES_TRY(keep_part(cache, &incoming->parts.at[i], &incoming->symbols, err));
	drop_incoming(incoming);
	return 0;
}

/* For the cache's own file, @sink has no function. Damage is left for the capture's reader to report. */
static int take_batches(struct kes_symbol_cache *cache, const struct kes_frame *frame,
			struct kes_symbol_sink sink, struct kes_error *err)
{
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	if (kes_frame_reader_unpack(&cache->reader, frame, &body, err) == -ENOMEM)
		return -ENOMEM;
	for (size_t i = 0; body && i < body->n_packets; i++) {
		if (body->packets[i]->kind_case != KESTRACE__PACKET__KIND_SYMBOL_BATCH)
			continue;
		const Kestrace__SymbolBatch *batch = body->packets[i]->symbol_batch;
		if (batch->is_cached) {
			KES_TRY(sink.write ? expand(cache, batch, sink, err) : 0);
			continue;
		}
		if (batch->n_parts)
			KES_TRY(begin_table(&cache->incoming, frame->source, batch, err));
		KES_TRY(continue_table(cache, batch, err));
	}
	return 0;
}

static void load(struct kes_symbol_cache *cache)
{
	KES_AUTO(fd) int fd = open(kes_buf_text(&cache->path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	KES_AUTO(buf) struct kes_buf body = { 0 };
	struct kes_frame frame;
	struct kes_error ignored;
	for (uint64_t offset = 0; kes_frame_read_at(fd, offset, &body, &frame) &&
				  take_batches(cache, &frame, (struct kes_symbol_sink){ 0 }, &ignored) == 0;)
		offset += KES_FRAME_HEADER_SIZE + frame.body_size;
	drop_incoming(&cache->incoming);
	cache->has_news = false;
	// The folder loses those files first that have not been used for the longest time.
	futimens(fd, NULL);
}

static int add_frame(void *file, struct kes_frame frame, struct kes_error *err)
{
	kes_frame_append(&frame, file);
	return kes_buf_check(file, err);
}

/* Of the builds of one module, the file keeps the last. With too many parts, it loses the oldest modules. */
static bool is_superseded(const struct kes_symbol_cache *cache, size_t index)
{
	const char *module = cache->parts.at[index].label.module;
	for (size_t i = index + 1; i < cache->parts.count; i++)
		if (strcmp(cache->parts.at[i].label.module, module) == 0)
			return true;
	return module[0] && cache->parts.count - index >= PARTS_MAX;
}

static int store(struct kes_symbol_cache *cache, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 }, packet = { 0 };
	for (uint32_t i = 0; i < cache->parts.count; i++) {
		struct part *part = &cache->parts.at[i];
		if (is_superseded(cache, i))
			continue;
		Kestrace__SymbolBatch heading = KESTRACE__SYMBOL_BATCH__INIT;
		KES_SET(&heading, table, i);
		KES_SET(&heading, table_symbols, (uint32_t)part->symbols.symbols.count);
		KES_SET(&heading, address_bytes, part->symbols.address_bytes);
		KES_TRY(kes_symbol_heading_pack(&heading, &(struct kes_symbol_parts){ &part->label, 1, 1 },
						&packet, err));
		kes_frame_writer_add(&cache->writer, packet.data, packet.size);
		KES_TRY(write_batches(cache, &part->symbols, i, (struct kes_symbol_sink){ add_frame, &bytes },
				      err));
	}
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	KES_TRY(kes_replacement_open(&file, kes_buf_text(&cache->path), 0600, err));
	KES_TRY(kes_fd_write_all(file.fd, bytes.data, bytes.size));
	KES_TRY(kes_replacement_commit(&file, err));
	kes_cache_trim(kes_buf_text(&cache->path), FOLDER_BYTES);
	return 0;
}

struct kes_symbol_cache *kes_symbol_cache_open(const char *target, struct kes_str kernel_build_id)
{
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = calloc(1, sizeof(*cache));
	const struct kes_build_id id = kes_build_id_of(kernel_build_id);
	if (!cache || !id.size)
		return KES_TAKE(cache);
	// A device may claim any build-id, so what it sends must never name another target's addresses.
	char name[sizeof(struct kes_build_id_text) + 40];
	snprintf(name, sizeof(name), "%s-%.32s", kes_build_id_text(&id).hex,
		 kes_sha256_of(kes_str_of(target)).hex);
	kes_cache_path("symbols", name, &cache->path);
	load(cache);
	for (size_t i = 0; i < cache->parts.count; i++)
		if (!KES_VEC_PUSH(&cache->ids, cache->parts.at[i].label.id))
			return NULL;
	return KES_TAKE(cache);
}

void kes_symbol_cache_free(struct kes_symbol_cache *cache)
{
	for (size_t i = 0; i < cache->parts.count; i++)
		kes_kallsyms_free(&cache->parts.at[i].symbols);
	KES_VEC_FREE(&cache->parts);
	KES_VEC_FREE(&cache->ids);
	drop_incoming(&cache->incoming);
	kes_frame_reader_free(&cache->reader);
	kes_frame_writer_free(&cache->writer);
	kes_buf_free(&cache->path);
	free(cache);
}

uint64_t *kes_symbol_cache_ids(const struct kes_symbol_cache *cache, size_t *count)
{
	*count = cache->ids.count;
	return cache->ids.at;
}

int kes_symbol_cache_take(struct kes_symbol_cache *cache, const struct kes_frame *frame,
			  struct kes_symbol_sink sink, struct kes_error *err)
{
	const struct incoming *incoming = &cache->incoming;
	const bool continues_table =
		incoming->parts.count && frame->source == incoming->source && frame->key == incoming->number;
	if (!cache->path.size || frame->frame_class != KES_FRAME_STATE || !frame->source ||
	    (frame->key != KES_KEY_SYMBOL_HEADINGS && !continues_table))
		return 0;
	KES_TRY(take_batches(cache, frame, sink, err));
	if (cache->has_news && store(cache, &(struct kes_error){ 0 }) < 0)
		kes_frame_writer_free(&cache->writer);
	cache->has_news = false;
	return 0;
}
