/*
 * Adds up figures by stack, and then joins the stacks that have the same line of the user's own code. One
 * line that many callers reach thus makes one row, which shows its heaviest stack.
 */
#pragma once

#include "analysis/table.h"
#include "base/intern.h"
#include "timeline/stacks.h"

/** Sums are kept apart by all of this. */
struct kes_sum_key {
	uint64_t subjects[2];  // the table's own, such as a file and an operation
	uint32_t stack, other_stack;
};

struct kes_stack_sum {
	struct kes_sum_key key;
	struct kes_task_ref task, other_task;  // of the longest
	uint64_t rank;                         // what the rows are sorted by
	uint64_t count;
	uint64_t longest_ns, longest_from;
	uint64_t figures[3];  // the table's own
	KES_VEC(struct kes_error_count) errors;
};

/** All zeros is an empty one. */
struct kes_stack_sums {
	struct kes_intern keys;
	KES_VEC(struct kes_stack_sum) all;
	bool keeps_tasks_apart;  // for a table that names a task: a join leaves a row for each name
	bool failed;             // memory ran out
};

/** Finds one, or adds it with @task. It is valid until the next call. Null when memory is out. */
struct kes_stack_sum *kes_stack_sums_at(struct kes_stack_sums *sums, struct kes_sum_key key,
					struct kes_task_ref task);

/** Counts something that took a time. True if it is the longest so far. */
bool kes_stack_sum_count(struct kes_stack_sum *sum, struct kes_task_ref task, uint64_t from, uint64_t to);

void kes_stack_sums_add_error(struct kes_stack_sums *sums, struct kes_stack_sum *sum,
			      struct kes_error_count error);

/** After the last addition. The sums are then in order of rank, and so are the errors of each. */
void kes_stack_sums_join(struct kes_stack_sums *sums, const struct kes_stack_tree *tree);

/** Adds to @key what the stacks of one row have in common. */
typedef void kes_stack_key_adder(const struct kes_stack_tree *tree, uint32_t stack, struct kes_buf *key);

/** The same, for rows that stand for something other than a line. */
void kes_stack_sums_join_by(struct kes_stack_sums *sums, const struct kes_stack_tree *tree,
			    kes_stack_key_adder *add_key);

/** Its longest; or its first, if it is not of things that take time. */
static inline struct kes_moment kes_stack_sum_moment(const struct kes_stack_sum *sum)
{
	return kes_moment_of_task(sum->task.pid, sum->longest_from ? sum->longest_from : sum->task.time,
				  sum->longest_ns);
}

/** The number of a sum's errors, and a KES_COLUMN_ERRORS cell of them. */
uint64_t kes_stack_sum_error_count(const struct kes_stack_sum *sum);
struct kes_cell kes_stack_sum_errors_cell(const struct kes_stack_sum *sum);

void kes_stack_sums_free(struct kes_stack_sums *sums);
