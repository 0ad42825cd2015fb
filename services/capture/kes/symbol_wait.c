#include "capture/kes/symbol_wait.h"

#include "base/clock.h"

bool kes_symbols_are_due(const struct kes_metadata *metadata)
{
	for (size_t i = 0; i < metadata->sources.count; i++) {
		const struct kes_source_state *source = &metadata->sources.at[i];
		if (strcmp(source->name, "kallsyms") == 0)
			return !source->end_sequence && !source->has_warned &&
			       !kes_kernel_symbols_have_come(&metadata->resolver.symbols);
	}
	return false;
}

/* A stack is shown with its event, which is a little earlier. */
static void hold_from(struct kes_symbol_wait *wait, uint64_t time)
{
	const uint64_t limit = time - KES_MIN(time, KES_NS_PER_MS);
	wait->limit = wait->has_record ? KES_MIN(wait->limit, limit) : limit;
	wait->has_record = true;
}

static bool needs_symbols(const struct kes_kind *kind)
{
	static const char *const signs[] = { "%ps", "%pS", "%pf", "%pF", "%pB", "call_site", "lock_addr" };
	for (size_t i = 0; i < KES_COUNT(signs); i++)
		if (kes_str_find(kes_str_of(kind->text), signs[i], NULL))
			return true;
	return kind->has_user_stacks || kind->fetched_for ||
	       (kind->role != KES_ROLE_PLAIN && kind->role != KES_ROLE_SYSCALL_ENTER &&
		kind->role != KES_ROLE_SYSCALL_EXIT);
}

void kes_symbol_wait_note_page(struct kes_symbol_wait *wait, struct kes_metadata *metadata,
			       const struct kes_page_layout *layout, struct kes_str bytes)
{
	struct kes_page page;
	if (!kes_page_open(layout, (const uint8_t *)bytes.at, bytes.size, &page))
		return;
	struct kes_ring_record record;
	while (!(wait->has_record && page.time > wait->limit + KES_NS_PER_MS) &&
	       kes_page_next(&page, &record) == KES_PAGE_RECORD) {
		struct kes_kind *kind;
		struct kes_error ignored;
		const uint64_t time_ns = kes_facts_session_ns(
			&metadata->facts, page.time + (uint64_t)metadata->facts.time_scale.offset);
		size_t is_needed = true;
		if (kes_kinds_find(&metadata->kinds, &record, time_ns, &kind, &ignored) == 0 &&
		    !kes_map_get(&wait->by_kind, kind->index, &is_needed))
			kes_map_put(&wait->by_kind, kind->index, is_needed = needs_symbols(kind));
		if (is_needed)
			hold_from(wait, page.time);
	}
}

/* Even a stack with no frame in the kernel waits, since debug files are opened once the symbols have come. */
void kes_symbol_wait_note_record(struct kes_symbol_wait *wait, const struct kes_record *record, uint64_t time)
{
	if (kes_record_is_sampled(record) || kes_record_is_of_heap(record))
		hold_from(wait, time);
}
