/* Which of the kernel's allocations were never freed? */
#include "analysis/analysis.h"
#include "analysis/memory/kernel_sites.h"

enum {
	// An allocation that fails gives 0, and one of no bytes gives this.
	ZERO_SIZE_ADDRESS = 16,
	// The kernel requires a block's rcu_head to lie within so many bytes of its start.
	RCU_HEAD_OFFSET_MAX = 4096,
};

enum family {
	KMALLOC,
	CACHE,
	FAMILIES,
};

/* Of the blocks that are left at the end. */
struct totals {
	uint64_t allocations;
	uint64_t live_bytes, live_blocks, unknown_bytes, unknown_blocks;
	double age_ns;  // of all together
	uint64_t oldest_ns;
};

/* One stack that allocates. Its innermost frame is the call site, with no wrapper if the callers are known.
 */
struct origin {
	uint32_t stack;
	enum family family;
	const char *cache;
	bool has_unseen_frees;
	struct totals totals;
};

struct block {
	uint64_t address, bytes, time;
	size_t origin;
};

/* The last allocation of a CPU in one context. */
struct last_allocation {
	struct block block;
	const struct kes_kind *kind;
	uint32_t pid;
};

struct kernel_allocations {
	struct kes_analysis analysis;
	struct kes_map block_index, origin_index;
	KES_VEC(struct block) blocks;
	KES_VEC(struct origin) origins;
	KES_VEC(struct last_allocation) last;  // by CPU and context
	struct kes_pool cache_names;
	uint64_t no_loss_since;
	bool has_frees[FAMILIES], has_agents_frees, has_rcu_frees;
};

static struct block *find_block(const struct kernel_allocations *all, uint64_t address)
{
	size_t index;
	return kes_map_get(&all->block_index, address, &index) ? &all->blocks.at[index] : NULL;
}

/* Counts an allocation, and puts its origin's number into @block. */
static bool charge(struct kernel_allocations *all, struct block *block, struct origin like)
{
	struct origin *origin = KES_MAP_ITEM(
		&all->origin_index, &all->origins, (uint64_t)like.stack * FAMILIES + like.family,
		(struct origin){ .stack = like.stack, .family = like.family, .cache = like.cache });
	if (!origin)
		return false;
	origin->totals.allocations++;
	block->origin = (size_t)(origin - all->origins.at);
	return true;
}

/*
 * An address that is allocated while it is live was freed with no event, unless the events were lost. Or a
 * wrapper and the allocator inside it both report one block.
 */
static void replace(struct kernel_allocations *all, const struct block *old, const struct block *block,
		    bool follows_it)
{
	struct origin *origin = &all->origins.at[old->origin];
	if (follows_it && old->origin != block->origin &&
	    kes_kernel_site_is_wrapper(kes_timeline_stacks(all->analysis.timeline), origin->stack))
		origin->totals.allocations--;
	else if (old->time >= all->no_loss_since)
		origin->has_unseen_frees = true;
}

static bool take_allocation(struct kernel_allocations *all, const struct kes_timeline_record *taken,
			    struct last_allocation *last)
{
	const struct kes_record *record = taken->record;
	const struct kes_known_event *known = taken->known;
	const struct kes_timeline *timeline = all->analysis.timeline;
	struct block block = { .address = kes_known_number(known, record, KES_ALLOCATED_ADDRESS),
			       .bytes = KES_MIN(kes_known_number(known, record, KES_ALLOCATED_BYTES),
						(uint64_t)UINT32_MAX),
			       .time = record->time };
	const bool follows_same =
		last->kind && last->block.address == block.address && last->pid == record->pid;
	struct block *old = find_block(all, block.address);
	last->kind = NULL;
	if (block.address <= ZERO_SIZE_ADDRESS ||
	    !kes_timeline_wants(timeline, record->cpu, record->pid, record->time)) {
		if (old) {
			replace(all, old, old, false);
			KES_MAP_REMOVE_ITEM(&all->block_index, &all->blocks, address, old);
		}
		return true;
	}
	const struct origin like = {
		.stack = kes_timeline_add_call_site(
			timeline, kes_known_number(known, record, KES_ALLOCATED_AT), record->session_ns),
		.family = known->type == KES_KNOWN_KMALLOC ? KMALLOC : CACHE,
		.cache = known->fields[KES_ALLOCATED_CACHE]
				 ? kes_pool_text(&all->cache_names,
						 kes_known_text(known, record, KES_ALLOCATED_CACHE))
				 : NULL
	};
	if (!charge(all, &block, like))
		return false;
	if (old)
		replace(all, old, &block, follows_same);
	struct block *kept = KES_MAP_ITEM(&all->block_index, &all->blocks, block.address, block);
	if (kept)
		*kept = block;
	*last = (struct last_allocation){ block, record->kind, record->pid };
	return kept;
}

/* An event's stack is the next record of its CPU and context, and ends in the event's name. */
static bool take_stack(struct kernel_allocations *all, uint32_t stack, struct last_allocation *last)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(all->analysis.timeline);
	if (!last->kind || strcmp(kes_stack_function_at(tree, stack)->name, last->kind->name) != 0)
		return true;
	struct origin like = all->origins.at[last->block.origin];
	like.stack = kes_kernel_site_in(tree, stack, tree->nodes.at[like.stack].location);
	if (!like.stack)
		return true;
	all->origins.at[last->block.origin].totals.allocations--;
	if (!charge(all, &last->block, like))
		return false;
	struct block *block = find_block(all, last->block.address);
	if (block && block->time == last->block.time)
		block->origin = last->block.origin;
	return true;
}

static void release(struct kernel_allocations *all, uint64_t address)
{
	struct block *block = find_block(all, address);
	if (block)
		KES_MAP_REMOVE_ITEM(&all->block_index, &all->blocks, address, block);
}

/* The block counts as freed from the call on. Before Linux 6.3, the second argument is the head's offset in
 * it. */
static void take_rcu_free(struct kernel_allocations *all, const struct kes_timeline_record *taken)
{
	const uint64_t head = kes_known_number(taken->known, taken->record, 0);
	const uint64_t second = kes_known_number(taken->known, taken->record, 1);
	all->has_rcu_frees = true;
	release(all, second < RCU_HEAD_OFFSET_MAX ? head - second : second);
}

static void take_free(struct kernel_allocations *all, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	all->has_frees[taken->known->type == KES_KNOWN_KFREE ? KMALLOC : CACHE] = true;
	all->has_agents_frees = all->has_agents_frees ||
				(!kes_record_context(record) &&
				 kes_timeline_is_agent(all->analysis.timeline, record->pid, record->time));
	release(all, kes_known_number(taken->known, record, KES_ALLOCATED_ADDRESS));
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct kernel_allocations *all = state;
	const struct kes_record *record = taken->record;
	const enum kes_known_type type = taken->known->type;
	const bool allocates = type == KES_KNOWN_KMALLOC || type == KES_KNOWN_CACHE_ALLOC;
	if ((!allocates && !all->origins.count) || !kes_record_is_ftrace(record) ||
	    record->cpu >= KES_CPUS_MAX)
		return;
	all->no_loss_since = kes_reader_no_loss_since(kes_timeline_reader(all->analysis.timeline));
	if (type == KES_KNOWN_KFREE || type == KES_KNOWN_CACHE_FREE)
		take_free(all, taken);
	if (type == KES_KNOWN_RCU_FREE)
		take_rcu_free(all, taken);
	if (!allocates && !(type == KES_KNOWN_STACK && taken->stack))
		return;
	struct last_allocation *last =
		KES_VEC_AT_GROWN(&all->last, (size_t)record->cpu * KES_CONTEXTS + kes_record_context(record));
	all->analysis.failed |= !last || !(allocates ? take_allocation(all, taken, last)
						     : take_stack(all, taken->stack, last));
}

/* Null if it can. */
static const char *why_it_cannot_be_told(const struct kes_timeline *timeline)
{
	const struct kes_coverage *coverage = kes_timeline_coverage(timeline);
	if (coverage->chooses_tasks || coverage->lacks_cpus)
		return "any task may free a block, on any CPU; record them all, and filter the summary";
	if (coverage->filters_kernel_frees)
		return "the frees were filtered; filter only the allocations";
	return coverage->facts->is_text ? "ftrace's text hides the addresses; use a capture or a trace.dat"
					: NULL;
}

/* One call site, whatever its callers. */
struct site {
	const struct origin *heaviest;
	bool has_unseen_frees;
	struct totals totals;
};

static uint64_t bytes_of(const struct totals *totals)
{
	return totals->live_bytes + totals->unknown_bytes;
}

static void add_blocks(struct kernel_allocations *all)
{
	const uint64_t end = kes_timeline_totals(all->analysis.timeline)->last_time;
	for (size_t i = 0; i < all->blocks.count; i++) {
		const struct block *block = &all->blocks.at[i];
		struct origin *origin = &all->origins.at[block->origin];
		const bool is_known = block->time >= all->no_loss_since && !origin->has_unseen_frees;
		*(is_known ? &origin->totals.live_bytes : &origin->totals.unknown_bytes) += block->bytes;
		++*(is_known ? &origin->totals.live_blocks : &origin->totals.unknown_blocks);
		const uint64_t age_ns = end - KES_MIN(block->time, end);
		origin->totals.age_ns += (double)age_ns;
		origin->totals.oldest_ns = KES_MAX(origin->totals.oldest_ns, age_ns);
	}
}

static void add_origin(struct site *site, const struct origin *origin)
{
	if (bytes_of(&origin->totals) > bytes_of(&site->heaviest->totals))
		site->heaviest = origin;
	site->has_unseen_frees |= origin->has_unseen_frees && origin->totals.unknown_blocks;
	site->totals.allocations += origin->totals.allocations;
	site->totals.live_bytes += origin->totals.live_bytes;
	site->totals.live_blocks += origin->totals.live_blocks;
	site->totals.unknown_bytes += origin->totals.unknown_bytes;
	site->totals.unknown_blocks += origin->totals.unknown_blocks;
	site->totals.age_ns += origin->totals.age_ns;
	site->totals.oldest_ns = KES_MAX(site->totals.oldest_ns, origin->totals.oldest_ns);
}

static void add_row(struct kernel_allocations *all, const struct site *site)
{
	const struct totals *totals = &site->totals;
	const uint64_t blocks = totals->live_blocks + totals->unknown_blocks;
	if (!blocks)
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_kernel_site_add_text(&text, all->analysis.timeline, site->heaviest->stack);
	struct kes_row row = {
		.rank = bytes_of(totals),
		.moment = kes_moment_at(
			kes_timeline_totals(all->analysis.timeline)->last_time - totals->oldest_ns, 0),
		.cells = { kes_number_cell(totals->live_bytes), kes_number_cell(totals->live_blocks),
			   kes_number_cell(totals->unknown_bytes), kes_number_cell(totals->unknown_blocks),
			   kes_number_cell(totals->allocations),
			   kes_number_cell((uint64_t)KES_MIN(totals->age_ns / (double)blocks, 1e19)),
			   kes_text_cell(site->heaviest->cache), kes_text_cell(kes_buf_text(&text)),
			   kes_number_cell(site->heaviest->stack) }
	};
	row.cells[2].is_minor = !totals->unknown_blocks;
	kes_table_add(all->analysis.tables[0], &row);
	all->analysis.failed |= text.failed;
}

struct sites {
	KES_VEC(struct site) all;
};

static void add_notes(const struct kernel_allocations *all, const struct sites *sites)
{
	const struct kes_timeline *timeline = all->analysis.timeline;
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	struct kes_notes *notes = all->analysis.notes;
	const struct site *top = sites->all.at;
	bool has_unseen_frees = false;
	for (size_t i = 0; i < sites->all.count; i++) {
		has_unseen_frees |= sites->all.at[i].has_unseen_frees;
		top = bytes_of(&sites->all.at[i].totals) > bytes_of(&top->totals) ? &sites->all.at[i] : top;
	}
	if (!top || !bytes_of(&top->totals))
		return;
	kes_notes_add(
		notes, "%sbulk frees may leave no event, so their blocks can look never freed%s",
		all->has_rcu_frees ? "" : "kfree_rcu() and ",
		has_unseen_frees
			? "; a call site that was seen to have such frees has its blocks under \"not known\""
			: "");
	if (!all->has_rcu_frees)
		kes_notes_add(notes, "to count the frees of kfree_rcu(), record with --probe "
				     "'kvfree_call_rcu head=$arg1 block=$arg2'");
	for (size_t i = 0; i < all->blocks.count; i++) {
		if (all->blocks.at[i].time >= all->no_loss_since)
			continue;
		kes_notes_add(notes, "the kernel's blocks that are older than the last loss of events are "
				     "under \"not known\", "
				     "since their frees may be lost");
		break;
	}
	const Kestrace__FtraceConfig *config = kes_timeline_coverage(timeline)->config;
	if (!all->has_agents_frees && !(config && config->record_agent))
		kes_notes_add(notes, "the file may lack the frees of the recorder itself, such as those of "
				     "packets that it received");
	if (kes_kernel_site_is_wrapper(tree, top->heaviest->stack))
		kes_notes_add(notes,
			      "%s allocates for its callers; to see those, record with -e memory -e "
			      "'kmem/k*alloc*' --stack=kernel",
			      kes_stack_function_at(tree, top->heaviest->stack)->name);
}

static void finish(void *state)
{
	struct kernel_allocations *all = state;
	if (!all->has_frees[KMALLOC] && !all->has_frees[CACHE])
		return;
	const char *why = why_it_cannot_be_told(all->analysis.timeline);
	if (why) {
		kes_notes_add(all->analysis.notes,
			      "the kernel's allocations that were never freed are not known: %s", why);
		return;
	}
	add_blocks(all);
	const struct kes_stack_tree *tree = kes_timeline_stacks(all->analysis.timeline);
	KES_AUTO(map) struct kes_map index = { 0 };
	struct sites sites = { 0 };
	for (size_t i = 0; i < all->origins.count && !all->analysis.failed; i++) {
		const struct origin *origin = &all->origins.at[i];
		if (!all->has_frees[origin->family]) {
			kes_notes_add(all->analysis.notes,
				      "the blocks of %s are left out, for the file has no %s",
				      origin->family == KMALLOC ? "kmalloc" : "kmem_cache_alloc",
				      origin->family == KMALLOC ? "kfree" : "kmem_cache_free");
			continue;
		}
		struct site *site = KES_MAP_ITEM(&index, &sites.all, tree->nodes.at[origin->stack].location,
						 (struct site){ .heaviest = origin });
		all->analysis.failed |= !site;
		if (site)
			add_origin(site, origin);
	}
	for (size_t i = 0; i < sites.all.count; i++)
		add_row(all, &sites.all.at[i]);
	add_notes(all, &sites);
	all->analysis.failed |= all->cache_names.failed;
	KES_VEC_FREE(&sites.all);
}

static void free_state(void *state)
{
	struct kernel_allocations *all = state;
	kes_map_free(&all->block_index);
	kes_map_free(&all->origin_index);
	KES_VEC_FREE(&all->blocks);
	KES_VEC_FREE(&all->origins);
	KES_VEC_FREE(&all->last);
	kes_pool_free(&all->cache_names);
}

static const struct kes_column columns[] = {
	{ "live_bytes", "live", KES_COLUMN_BYTES, KES_ROLE_LEVEL },
	{ "live_blocks", "blocks", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "unknown_bytes", "not known", KES_COLUMN_BYTES, KES_ROLE_DETAIL },
	{ "unknown_blocks", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "allocations", "allocations", KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ "mean_age_ns", "mean age", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "cache", "cache", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "call_site", "at", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "stack", NULL, KES_COLUMN_LINE, KES_ROLE_NAME },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_kernel_allocations = {
	.layouts = { { "kernel_allocations", "Kernel allocations that were never freed", columns,
		       KES_SCREEN_TOP } },
	.state_size = sizeof(struct kernel_allocations),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
