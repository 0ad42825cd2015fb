#include "analysis/stack_sums.h"

#include "analysis/row_key.h"
#include "timeline/own_line.h"

struct kes_stack_sum *kes_stack_sums_at(struct kes_stack_sums *sums, struct kes_sum_key key,
					struct kes_task_ref task)
{
	if (sums->failed)
		return NULL;
	struct kes_stack_sum *sum = KES_INTERN_ITEM(
		&sums->keys, &sums->all,
		KES_KEY_OF(key.subjects[0], key.subjects[1], (uint64_t)key.stack << 32 | key.other_stack),
		(struct kes_stack_sum){ .key = key, .task = task });
	sums->failed = !sum;
	return sum;
}

bool kes_stack_sum_count(struct kes_stack_sum *sum, struct kes_task_ref task, uint64_t from, uint64_t to)
{
	if (sum->count++ && to - from <= sum->longest_ns)
		return false;
	sum->task = task;
	sum->longest_ns = to - from;
	sum->longest_from = from;
	return true;
}

void kes_stack_sums_add_error(struct kes_stack_sums *sums, struct kes_stack_sum *sum,
			      struct kes_error_count error)
{
	for (size_t i = 0; i < sum->errors.count; i++) {
		if (sum->errors.at[i].number == error.number) {
			sum->errors.at[i].count += error.count;
			return;
		}
	}
	sums->failed |= !KES_VEC_PUSH(&sum->errors, error);
}

static int highest_first(const void *left, const void *right)
{
	const struct kes_stack_sum *a = left, *b = right;
	if (a->rank != b->rank)
		return KES_COMPARE(b->rank, a->rank);
	return a->key.stack != b->key.stack ? KES_COMPARE(a->key.stack, b->key.stack)
					    : KES_COMPARE(a->longest_from, b->longest_from);
}

static int commonest_first(const void *left, const void *right)
{
	const struct kes_error_count *a = left, *b = right;
	return a->count != b->count ? KES_COMPARE(b->count, a->count) : KES_COMPARE(a->number, b->number);
}

static void add_line_key(const struct kes_stack_tree *tree, uint32_t stack, struct kes_buf *key)
{
	kes_own_line_add_key(tree, kes_own_line_of(tree, stack), key);
}

/* The threads of a pool differ only in their numbers, and share a row. */
static void add_task_key(const struct kes_stack_tree *tree, uint32_t stack, struct kes_buf *key)
{
	const uint32_t task = kes_stack_find(tree, stack, KES_ORIGIN_TASK);
	const struct kes_str name =
		kes_task_key(kes_str_of(task ? kes_stack_function_at(tree, task)->name : ""));
	for (size_t i = 0; i < name.size; i++)
		if (!kes_is_digit(name.at[i]))
			kes_buf_add_char(key, name.at[i]);
	kes_buf_add_char(key, '\0');
}

static void add_to(struct kes_stack_sums *sums, struct kes_stack_sum *sum,
		   const struct kes_stack_sum *lighter)
{
	sum->rank += lighter->rank;
	sum->count += lighter->count;
	if (lighter->longest_ns > sum->longest_ns) {
		sum->longest_ns = lighter->longest_ns;
		sum->longest_from = lighter->longest_from;
		sum->task = lighter->task;
		sum->other_task = lighter->other_task;
	}
	for (size_t i = 0; i < KES_COUNT(sum->figures); i++)
		sum->figures[i] += lighter->figures[i];
	for (size_t i = 0; i < lighter->errors.count; i++)
		kes_stack_sums_add_error(sums, sum, lighter->errors.at[i]);
}

void kes_stack_sums_join(struct kes_stack_sums *sums, const struct kes_stack_tree *tree)
{
	kes_stack_sums_join_by(sums, tree, add_line_key);
}

void kes_stack_sums_join_by(struct kes_stack_sums *sums, const struct kes_stack_tree *tree,
			    kes_stack_key_adder *add_key)
{
	KES_AUTO(buf) struct kes_buf key = { 0 };
	kes_intern_free(&sums->keys);
	KES_VEC_SORT(&sums->all, highest_first);
	size_t kept = 0;
	for (size_t i = 0, index = 0; i < sums->all.count; i++) {
		struct kes_stack_sum sum = sums->all.at[i];
		key.size = 0;
		kes_buf_add(&key, sum.key.subjects, sizeof(sum.key.subjects));
		if (sums->keeps_tasks_apart)
			add_task_key(tree, sum.key.stack, &key);
		add_key(tree, sum.key.stack, &key);
		add_key(tree, sum.key.other_stack, &key);
		sums->failed =
			sums->failed || key.failed || !kes_intern_add(&sums->keys, kes_buf_str(&key), &index);
		if (sums->failed || index == kept) {
			sums->all.at[kept++] = sum;
			continue;
		}
		add_to(sums, &sums->all.at[index], &sum);
		KES_VEC_FREE(&sum.errors);
	}
	sums->all.count = kept;
	KES_VEC_SORT(&sums->all, highest_first);
	for (size_t i = 0; i < kept; i++)
		KES_VEC_SORT(&sums->all.at[i].errors, commonest_first);
}

uint64_t kes_stack_sum_error_count(const struct kes_stack_sum *sum)
{
	uint64_t count = 0;
	for (size_t i = 0; i < sum->errors.count; i++)
		count += sum->errors.at[i].count;
	return count;
}

struct kes_cell kes_stack_sum_errors_cell(const struct kes_stack_sum *sum)
{
	return kes_list_cell(sum->errors.at, sum->errors.count * sizeof(*sum->errors.at));
}

void kes_stack_sums_free(struct kes_stack_sums *sums)
{
	for (size_t i = 0; i < sums->all.count; i++)
		KES_VEC_FREE(&sums->all.at[i].errors);
	KES_VEC_FREE(&sums->all);
	kes_intern_free(&sums->keys);
}
