/* Which stacks share a row. */
#include "analysis/stack_sums.h"
#include "support/unit.h"

enum {
	TASKS = 6
};

/* Each task is at the same line of one function, and has 10 times the count of the one before. */
static void assert_counts(bool keeps_tasks_apart, const char *expected)
{
	struct kes_stack_function functions[TASKS + 1] = { { "await_message", "app", KES_ORIGIN_USER, false },
							   { "uplink", "", KES_ORIGIN_TASK, false },
							   { "sensors", "", KES_ORIGIN_TASK, false },
							   { "pool-9", "", KES_ORIGIN_TASK, false },
							   { "pool-10", "", KES_ORIGIN_TASK, false },
							   { "kworker/0:1H", "", KES_ORIGIN_TASK, false },
							   { "kworker/u4:2", "", KES_ORIGIN_TASK, false } };
	struct kes_stack_mapping mappings[] = { { .path = "" }, { .path = "/bin/app" } };
	struct kes_stack_line lines[TASKS + 1] = { { .line = 17, .file = "app.c" } };
	struct kes_stack_location locations[TASKS + 1] = { { .mapping = 1, .line_count = 1 } };
	struct kes_stack_node nodes[2 * TASKS + 1] = { 0 };
	struct kes_stack_sums sums = { .keeps_tasks_apart = keeps_tasks_apart };
	for (uint32_t task = 1, count = 1; task <= TASKS; task++, count *= 10) {
		lines[task] = (struct kes_stack_line){ .function = task, .file = "" };
		locations[task] = (struct kes_stack_location){ .first_line = task, .line_count = 1 };
		nodes[task].location = task;
		nodes[TASKS + task].parent = task;
		struct kes_stack_sum *sum =
			kes_stack_sums_at(&sums, (struct kes_sum_key){ .stack = TASKS + task },
					  (struct kes_task_ref){ .pid = task });
		sum->rank = sum->count = count;
	}
	const struct kes_stack_tree tree = { .functions.at = functions,
					     .lines.at = lines,
					     .mappings.at = mappings,
					     .locations.at = locations,
					     .nodes.at = nodes };
	kes_stack_sums_join(&sums, &tree);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t i = 0; i < sums.all.count; i++)
		kes_buf_printf(&text, "%u:%u ", sums.all.at[i].task.pid, (uint32_t)sums.all.at[i].count);
	assert_string_equal(kes_buf_text(&text), expected);
	kes_stack_sums_free(&sums);
}

TEST(one_line_is_one_row)
{
	assert_counts(false, "6:111111 ");
}

TEST(a_row_that_names_a_task_counts_only_the_tasks_of_that_name_or_its_pool)
{
	assert_counts(true, "6:110000 4:1100 2:10 1:1 ");
}

RUN_TESTS(T(one_line_is_one_row), T(a_row_that_names_a_task_counts_only_the_tasks_of_that_name_or_its_pool))
