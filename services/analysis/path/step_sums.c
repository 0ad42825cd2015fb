#include "analysis/path/step_sums.h"

#include "timeline/own_line.h"

/* A sum's first subject is its kind, above its group. */
enum {
	FAULTS  // a figure
};

/* Names are kept once by the capture and the history, so their addresses stand for them. */
static bool find_kind(struct kes_step_sums *sums, const struct kes_step *step, size_t *kind)
{
	const struct kes_timeline *timeline = kes_history_timeline(sums->history);
	const char *other = step->has_other
				    ? kes_timeline_task(timeline, step->other.pid, step->other.time)->name
				    : step->interrupt;
	if (step->arguments && step->arguments != sums->arguments_position)
		kes_scratch_file_text(kes_history_file(sums->history),
				      sums->arguments_position = step->arguments, &sums->arguments);
	sums->key.size = 0;
	kes_buf_add_str(&sums->key,
			KES_KEY_OF((uint64_t)step->state << 32 | step->cause, (uintptr_t)step->name,
				   (uintptr_t)other, (uintptr_t)step->initcall));
	kes_scratch_file_text(kes_history_file(sums->history), step->starters, &sums->starters);
	kes_buf_add_varint(&sums->key, sums->starters.size);
	kes_buf_add_str(&sums->key, kes_buf_str(&sums->starters));
	if (step->arguments)
		kes_buf_add_str(&sums->key, kes_buf_str(&sums->arguments));
	return !sums->key.failed && !sums->arguments.failed && !sums->starters.failed &&
	       kes_intern_add(&sums->kinds, kes_buf_str(&sums->key), kind) &&
	       (*kind < sums->examples.count || KES_VEC_PUSH(&sums->examples, *step));
}

void kes_step_sums_add(struct kes_step_sums *sums, const struct kes_step *step, uint32_t group)
{
	size_t kind;
	sums->sums.failed = sums->sums.failed || !find_kind(sums, step, &kind);
	struct kes_stack_sum *sum =
		sums->sums.failed
			? NULL
			: kes_stack_sums_at(
				  &sums->sums,
				  (struct kes_sum_key){ { (uint64_t)kind << 32 | group }, step->stack, 0 },
				  step->task);
	if (!sum)
		return;
	sum->rank += step->to - step->from;
	sum->figures[FAULTS] += step->faults;
	if (kes_stack_sum_count(sum, step->task, step->from, step->to))
		sum->other_task = step->other;
}

int kes_step_sums_finish(struct kes_step_sums *sums, struct kes_error *err)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(kes_history_timeline(sums->history));
	KES_AUTO(pool) struct kes_pool calls = { 0 };
	for (size_t i = 0; i < sums->sums.all.count; i++) {
		struct kes_sum_key *key = &sums->sums.all.at[i].key;
		if (sums->examples.at[key->subjects[0] >> 32].state == KES_STEP_BLOCKED)
			key->subjects[1] = kes_pool_number(&calls, kes_sleep_cause_of(tree, key->stack));
	}
	kes_stack_sums_join(&sums->sums, tree);
	return sums->sums.failed || calls.failed ? kes_fail_memory(err)
						 : kes_history_check(sums->history, err);
}

struct kes_step_sum kes_step_sums_at(const struct kes_step_sums *sums, size_t index)
{
	const struct kes_stack_sum *sum = &sums->sums.all.at[index];
	struct kes_step step = sums->examples.at[sum->key.subjects[0] >> 32];
	step.from = sum->longest_from;
	step.to = sum->longest_from + sum->longest_ns;
	step.task = sum->task;
	step.other = sum->other_task;
	step.stack = sum->key.stack;
	step.faults = (uint32_t)KES_MIN(sum->figures[FAULTS], (uint64_t)UINT32_MAX);
	return (struct kes_step_sum){ step, (uint32_t)sum->key.subjects[0], sum->rank, sum->count };
}

void kes_auto_step_sums(struct kes_step_sums *sums)
{
	kes_stack_sums_free(&sums->sums);
	kes_intern_free(&sums->kinds);
	KES_VEC_FREE(&sums->examples);
	kes_buf_free(&sums->key);
	kes_buf_free(&sums->arguments);
	kes_buf_free(&sums->starters);
}
