#include "symbols/kernel/stored_places.h"

#include "base/protobuf.h"
#include "base/scope.h"
#include "packet.pb-c.h"
#include "symbols/kernel/module_loads.h"

enum {
	PACKET_PLACES = 2048,
	PACKET_TEXT_BYTES = 1 << 20,
};

static struct kes_stored_place *latest(const struct kes_stored_places *places, uint64_t address)
{
	size_t index;
	return places->all.at && kes_map_get(&places->latest, address, &index) ? &places->all.at[index]
									       : NULL;
}

static bool same_symbol(const struct kes_symbol *a, const struct kes_symbol *b)
{
	return strcmp(a->name, b->name) == 0 && a->offset == b->offset &&
	       kes_str_equal(kes_str_of(a->module), kes_str_of(b->module));
}

const struct kes_stored_place *kes_stored_places_find(const struct kes_stored_places *places,
						      uint64_t address, uint64_t time_ns)
{
	const struct kes_stored_place *newest = latest(places, address);
	for (const struct kes_stored_place *place = newest; place;
	     place = place->earlier_plus_one ? &places->all.at[place->earlier_plus_one - 1] : NULL) {
		if (time_ns == KES_ANY_TIME && !same_symbol(&place->symbol, &newest->symbol))
			return NULL;
		if (time_ns != KES_ANY_TIME && time_ns >= place->first_ns && time_ns <= place->last_ns)
			return place;
	}
	return time_ns == KES_ANY_TIME ? newest : NULL;
}

void kes_stored_place_copy(const struct kes_stored_place *stored, struct kes_place *out)
{
	out->symbol = stored->symbol;
	out->frames = stored->frames;
	out->reason =
		stored->frames.count ? NULL : "the files that it was symbolized with have no line for it";
}

static const char *keep(struct kes_stored_places *places, const char *text)
{
	return text ? kes_pool_text(&places->pool, kes_str_of(text)) : NULL;
}

static void add(struct kes_stored_places *places, struct kes_stored_place place)
{
	const struct kes_stored_place *earlier = latest(places, place.address);
	place.earlier_plus_one = earlier ? (size_t)(earlier - places->all.at) + 1 : 0;
	if (!KES_VEC_PUSH(&places->all, place) ||
	    !kes_map_put(&places->latest, place.address, places->all.count - 1))
		places->pool.failed = true;
}

void kes_stored_places_note(struct kes_stored_places *places, const struct kes_place *place, uint64_t time_ns)
{
	struct kes_stored_place *known = latest(places, place->address);
	if (known && !place->symbol.name)
		known->is_closed = true;
	if (!place->symbol.name)
		return;
	if (known && !known->is_closed && same_symbol(&known->symbol, &place->symbol) &&
	    known->frames.at == place->frames.at) {
		known->first_ns = KES_MIN(known->first_ns, time_ns);
		known->last_ns = KES_MAX(known->last_ns, time_ns);
		return;
	}
	const struct kes_symbol symbol = { .name = keep(places, place->symbol.name),
					   .module = keep(places, place->symbol.module),
					   .offset = place->symbol.offset,
					   .size = place->symbol.size };
	add(places, (struct kes_stored_place){ .address = place->address,
					       .first_ns = symbol.module ? time_ns : 0,
					       .last_ns = symbol.module ? time_ns : UINT64_MAX,
					       .symbol = symbol,
					       .frames = place->frames });
}

struct packer {
	struct kes_pool pool;
	struct kes_map numbers;  // by a text's pointer; texts come from pools, so equal ones mostly share it
	KES_VEC(ProtobufCBinaryData) strings;
	size_t text_bytes;
};

static void kes_auto_packer(struct packer *packer)
{
	kes_pool_free(&packer->pool);
	kes_map_free(&packer->numbers);
	KES_VEC_FREE(&packer->strings);
}

static uint32_t number_of(struct packer *packer, const char *text)
{
	size_t number = text ? packer->strings.count + 1 : 0;
	if (text && !kes_map_get(&packer->numbers, (uintptr_t)text, &number)) {
		packer->text_bytes += strlen(text);
		packer->pool.failed |= !KES_VEC_PUSH(&packer->strings, kes_message_bytes(kes_str_of(text))) ||
				       !kes_map_put(&packer->numbers, (uintptr_t)text, number);
	}
	return (uint32_t)number;
}

static Kestrace__ResolvedAddresses__Address *pack_place(struct packer *packer,
							const struct kes_stored_place *place)
{
	Kestrace__ResolvedAddresses__Address out = KESTRACE__RESOLVED_ADDRESSES__ADDRESS__INIT;
	KES_SET(&out, address, place->address);
	KES_SET(&out, symbol, number_of(packer, place->symbol.name));
	KES_SET(&out, offset, place->symbol.offset);
	KES_SET(&out, size, place->symbol.size);
	if (place->symbol.module) {
		KES_SET(&out, module, number_of(packer, place->symbol.module));
		KES_SET(&out, first_ns, place->first_ns);
		KES_SET(&out, last_ns, place->last_ns);
	}
	out.frames = kes_pool_copy(&packer->pool, NULL, place->frames.count * sizeof(*out.frames));
	for (size_t i = 0; out.frames && i < place->frames.count; i++) {
		const struct kes_source_line *line = &place->frames.at[i];
		Kestrace__ResolvedAddresses__Frame frame = KESTRACE__RESOLVED_ADDRESSES__FRAME__INIT;
		KES_SET(&frame, function, number_of(packer, line->function));
		KES_SET(&frame, file, number_of(packer, line->file));
		KES_SET(&frame, brief_offset, line->file ? (uint32_t)(line->short_path - line->file) : 0);
		KES_SET(&frame, line, line->line);
		KES_SET(&frame, column, line->column);
		frame.has_approximate = frame.approximate = line->is_approximate;
		if (line->returns)
			KES_SET(&frame, returns, line->returns);
		out.frames[out.n_frames++] = kes_pool_copy(&packer->pool, &frame, sizeof(frame));
	}
	return kes_pool_copy(&packer->pool, &out, sizeof(out));
}

int kes_stored_places_pack(const struct kes_stored_places *places, size_t *next, struct kes_buf *packet,
			   struct kes_error *err)
{
	KES_AUTO(packer) struct packer packer = { 0 };
	Kestrace__ResolvedAddresses__Address *addresses[PACKET_PLACES];
	Kestrace__ResolvedAddresses message = KESTRACE__RESOLVED_ADDRESSES__INIT;
	while (*next < places->all.count && message.n_addresses < PACKET_PLACES &&
	       packer.text_bytes < PACKET_TEXT_BYTES)
		addresses[message.n_addresses++] = pack_place(&packer, &places->all.at[(*next)++]);
	if (packer.pool.failed || places->pool.failed)
		return kes_fail_memory(err);
	message.addresses = addresses;
	message.strings = packer.strings.at;
	message.n_strings = packer.strings.count;
	packet->size = 0;
	kes_message_pack(&KES_PACKET(RESOLVED_ADDRESSES, resolved_addresses, &message)->base, packet);
	return kes_buf_check(packet, err);
}

int kes_stored_places_unpack(struct kes_stored_places *places, const Kestrace__ResolvedAddresses *message,
			     struct kes_error *err)
{
	const size_t count = message->n_strings;
	KES_AUTO(free) const char **texts = calloc(count + 1, sizeof(*texts));
	if (!texts)
		return kes_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		texts[i + 1] = kes_pool_text(&places->pool, kes_message_str(message->strings[i]));
	for (size_t i = 0; i < message->n_addresses; i++) {
		const Kestrace__ResolvedAddresses__Address *in = message->addresses[i];
		struct kes_source_line *lines =
			kes_pool_copy(&places->pool, NULL, in->n_frames * sizeof(*lines));
		if (!lines)
			return kes_fail_memory(err);
		bool is_valid = in->symbol && in->symbol <= count && in->module <= count;
		for (size_t j = 0; is_valid && j < in->n_frames; j++) {
			const Kestrace__ResolvedAddresses__Frame *frame = in->frames[j];
			is_valid = frame->function <= count && frame->file <= count;
			const char *file = is_valid ? texts[frame->file] : NULL;
			lines[j] = (struct kes_source_line){ is_valid ? texts[frame->function] : NULL,
							     file,
							     file ? file + strnlen(file, frame->brief_offset)
								  : NULL,
							     frame->line,
							     frame->column,
							     frame->approximate,
							     frame->returns <= KES_RETURNS_MEMORY
								     ? (enum kes_return_kind)frame->returns
								     : KES_RETURNS_NOT_KNOWN };
		}
		if (!is_valid)
			return kes_fail(err, -EBADMSG, "a resolved address names a string that is not there");
		add(places, (struct kes_stored_place){ .address = in->address,
						       .first_ns = in->first_ns,
						       .last_ns = in->has_last_ns ? in->last_ns : UINT64_MAX,
						       .symbol = { .name = texts[in->symbol],
								   .module = texts[in->module],
								   .offset = in->offset,
								   .size = in->size },
						       .frames = { lines, in->n_frames } });
	}
	return places->pool.failed ? kes_fail_memory(err) : 0;
}

void kes_stored_places_free(struct kes_stored_places *places)
{
	KES_VEC_FREE(&places->all);
	kes_map_free(&places->latest);
	kes_pool_free(&places->pool);
}
