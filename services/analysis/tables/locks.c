/* Which locks were waited for, at which lines, and at which lines did their holders let go? */
#include "timeline/locks.h"
#include "analysis/analysis.h"
#include "analysis/stack_sums.h"

/* The second subject of a sum. The first is the lock's number. */
enum side {
	WAITERS,
	HOLDERS,
	SIDES,
};

struct lock {
	struct kes_lock lock;
	uint64_t wait_ns, count, longest_ns, longest_from;
	uint32_t longest_pid;
	struct kes_distribution durations;
	KES_VEC(struct kes_stack_share) shares[SIDES];
};

struct locks {
	struct kes_analysis analysis;
	struct kes_stack_sums sums;
	struct kes_map index;
	KES_VEC(struct lock) all;
	bool has_stacks;
};

static void add(struct locks *locks, struct kes_sum_key key, struct kes_task_ref task, uint64_t ns)
{
	struct kes_stack_sum *sum = kes_stack_sums_at(&locks->sums, key, task);
	if (sum) {
		sum->rank += ns;
		sum->count++;
	}
}

static void on_lock_wait(void *state, const struct kes_lock_wait *wait)
{
	struct locks *locks = state;
	const struct kes_span *span = wait->span;
	const uint64_t ns = span->to - span->from;
	struct lock *lock = KES_MAP_ITEM(&locks->index, &locks->all, wait->lock->number, (struct lock){ 0 });
	locks->analysis.failed |= !lock;
	if (!lock)
		return;
	locks->has_stacks |= span->stack != 0;
	lock->lock = *wait->lock;
	lock->wait_ns += ns;
	if (!lock->count++ || ns > lock->longest_ns) {
		lock->longest_ns = ns;
		lock->longest_from = span->from;
		lock->longest_pid = span->pid;
	}
	if (locks->analysis.keeps_details)
		locks->analysis.failed |= !kes_distribution_add(&lock->durations, ns);
	add(locks, (struct kes_sum_key){ { wait->lock->number, WAITERS }, wait->stack, 0 },
	    (struct kes_task_ref){ span->pid, KES_NO_PRIORITY, span->since }, ns);
}

static void on_lock_charge(void *state, const struct kes_lock_charge *charge)
{
	add(state, (struct kes_sum_key){ { charge->lock->number, HOLDERS }, charge->stack, 0 },
	    charge->holder, charge->ns);
}

static struct kes_cell shares_cell(const struct lock *lock, enum side side)
{
	return kes_list_cell(lock->shares[side].at,
			     lock->shares[side].count * sizeof(*lock->shares[side].at));
}

static void add_row(struct kes_analysis *analysis, const struct lock *lock)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	const bool has_name = kes_lock_add_name(kes_reader_capture(kes_timeline_reader(analysis->timeline)),
						&lock->lock, &name);
	const uint32_t process = lock->lock.process;
	const struct kes_row row = {
		.rank = lock->wait_ns,
		.moment = kes_moment_of_task(lock->longest_pid, lock->longest_from, lock->longest_ns),
		.durations = &lock->durations,
		.cells = { kes_number_cell(lock->wait_ns),
			   kes_number_cell(lock->count),
			   kes_number_cell(lock->longest_ns),
			   { .is_set = has_name, .text = kes_buf_str(&name) },
			   { .is_set = true, .is_minor = has_name, .number = lock->lock.address },
			   kes_text_cell(process ? kes_timeline_task(analysis->timeline, process,
								     lock->lock.first_time)
							   ->name
						 : "[kernel]"),
			   shares_cell(lock, HOLDERS),
			   shares_cell(lock, WAITERS),
			   kes_number_cell_if(process, process),
			   kes_number_cell(lock->longest_from) }
	};
	analysis->failed |= name.failed;
	kes_table_add(analysis->tables[0], &row);
}

static void finish(void *state)
{
	struct locks *locks = state;
	kes_stack_sums_join(&locks->sums, kes_timeline_stacks(locks->analysis.timeline));
	locks->analysis.failed |= locks->sums.failed;
	for (size_t i = 0, index; i < locks->sums.all.count; i++) {
		const struct kes_stack_sum *sum = &locks->sums.all.at[i];
		const struct kes_stack_share share = { sum->task, sum->key.stack, sum->rank, sum->count };
		if (kes_map_get(&locks->index, sum->key.subjects[0], &index))
			locks->analysis.failed |=
				!KES_VEC_PUSH(&locks->all.at[index].shares[sum->key.subjects[1]], share);
	}
	for (size_t i = 0; i < locks->all.count; i++)
		add_row(&locks->analysis, &locks->all.at[i]);
	const struct kes_coverage *coverage = kes_timeline_coverage(locks->analysis.timeline);
	if (locks->all.count && !locks->has_stacks)
		kes_notes_add(locks->analysis.notes,
			      "for the lines at which locks are held and waited for, record with --off-cpu");
	if (locks->all.count && (coverage->lacks_cpus || (coverage->config && coverage->config->n_comms)))
		kes_notes_add(locks->analysis.notes, "a lock's release by a thread or on a CPU that was not "
						     "recorded is charged to the next holder");
}

static void free_state(void *state)
{
	struct locks *locks = state;
	for (size_t i = 0; i < locks->all.count; i++) {
		kes_distribution_free(&locks->all.at[i].durations);
		for (size_t side = 0; side < SIDES; side++)
			KES_VEC_FREE(&locks->all.at[i].shares[side]);
	}
	KES_VEC_FREE(&locks->all);
	kes_map_free(&locks->index);
	kes_stack_sums_free(&locks->sums);
}

static const struct kes_column columns[] = {
	{ "wait_ns", "waited", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "name", "lock", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "address", "address", KES_COLUMN_ADDRESS, KES_ROLE_DETAIL },
	{ "comm", "process", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "holders", "held until", KES_COLUMN_SHARES, KES_ROLE_DETAIL },
	{ "waiters", "waited for at", KES_COLUMN_SHARES, KES_ROLE_NAME },
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "longest_from_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_locks = {
	.layouts = { { "locks", "Locks", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct locks),
	.observer = { .on_lock_wait = on_lock_wait, .on_lock_charge = on_lock_charge },
	.finish = finish,
	.free = free_state,
};
