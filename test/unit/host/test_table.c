/* Tables, and the JSON writer. */
#include "analysis/table.h"
#include "render/json.h"
#include "support/unit.h"

static const struct kes_column columns[] = {
	{ "number", "number", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "share", "share", KES_COLUMN_SHARE, KES_ROLE_DETAIL },
	{ "real", "real", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ "waker", "waker", KES_COLUMN_WAKER, KES_ROLE_DETAIL },
	{ "rivals", "rivals", KES_COLUMN_RIVALS, KES_ROLE_DETAIL },
	{ "text", "text", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "priority", "priority", KES_COLUMN_PRIORITY, KES_ROLE_DETAIL },
	{ "cleared", "cleared", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ 0 },
};

TEST(a_row_comes_back_as_it_was_added)
{
	struct kes_error err;
	const struct kes_table_layout layout = { "all", "All", columns, KES_SCREEN_TOP };
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 0);
	struct kes_row row = {
		.is_notable = true,
		.cells = { kes_number_cell(UINT64_MAX),
			   kes_number_cell(50),
			   kes_real_cell(-1e300),
			   { .is_set = true, .is_minor = true, .text = { "a\0b", 3 }, .task = { 7, -1, 9 } },
			   { .is_set = true },
			   kes_text_cell(NULL),
			   kes_priority_cell(0),
			   kes_number_cell(1) },
		.rivals = { 2, { { { 1, KES_NO_PRIORITY, 2 }, 3 }, { { UINT32_MAX, 139, 5 }, 6 } } }
	};
	const struct kes_rivals rivals = row.rivals;
	kes_table_add(table, &row);
	kes_table_set_whole(table, 1, 200);
	kes_table_clear_column(table, 7);
	assert_ok(kes_table_finish(table, &err));
	kes_table_row(table, 0, &row);
	assert_true(row.is_notable && row.cells[0].number == UINT64_MAX && row.cells[1].real == 25 &&
		    row.cells[2].real == -1e300);
	const struct kes_cell *waker = &row.cells[3];
	assert_true(waker->is_minor && kes_str_equal(waker->text, (struct kes_str){ "a\0b", 3 }));
	assert_true(waker->task.pid == 7 && waker->task.priority == -1 && waker->task.time == 9);
	assert_memory_equal(&row.rivals, &rivals, sizeof(rivals));
	assert_true(!row.cells[5].is_set && row.cells[6].is_set && row.cells[6].task.priority == 0 &&
		    !row.cells[7].is_set);
}

/* Row N has the rank N / 2, and is notable if 1000 divides N. They are added in an order that jumps about. */
static const char *shown_of_many(enum kes_screen_rows rule, struct kes_buf *out)
{
	enum {
		ROWS = 20000,
		STRIDE = 7919
	};
	struct kes_error err;
	const struct kes_table_layout layout = { "many", "Many", columns, rule };
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 2);
	for (uint32_t i = 0, number = 0; i < ROWS; i++, number = (number + STRIDE) % ROWS)
		kes_table_add(table, &(struct kes_row){ .rank = number / 2,
							.order = number + 1,
							.is_notable = number % 1000 == 0,
							.cells = { kes_number_cell(number) } });
	assert_ok(kes_table_finish(table, &err));
	out->size = 0;
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		kes_buf_printf(out, "%u ", (uint32_t)row.cells[0].number);
	}
	kes_buf_printf(out, "of %zu", kes_table_full_count(table));
	return kes_buf_text(out);
}

TEST(a_terminals_table_keeps_the_first_rows_and_notable_ones_and_counts_all)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_string_equal(shown_of_many(KES_SCREEN_TOP, &text), "19998 19999 19000 18000 of 20000");
	assert_string_equal(shown_of_many(KES_SCREEN_NOTABLE, &text), "19000 18000 17000 16000 of 20");
}

TEST(json_has_commas_only_between_values_and_escapes_keys)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_json json = { .out = &text };
	for (int line = 0; line < 2; line++) {
		kes_json_begin_object(&json, NULL);
		kes_json_begin_array(&json, "a\"");
		kes_json_begin_object(&json, NULL);
		kes_json_end_object(&json);
		kes_json_signed(&json, NULL, -1);
		kes_json_text(&json, NULL, line ? "\n" : NULL);
		kes_json_end_array(&json);
		kes_json_address(&json, "at", 255);
		kes_json_end_line(&json);
	}
	assert_string_equal(
		kes_buf_text(&text),
		"{\"a\\\"\":[{},-1,null],\"at\":\"0xff\"}\n{\"a\\\"\":[{},-1,\"\\n\"],\"at\":\"0xff\"}\n");
}

RUN_TESTS(T(a_row_comes_back_as_it_was_added),
	  T(a_terminals_table_keeps_the_first_rows_and_notable_ones_and_counts_all),
	  T(json_has_commas_only_between_values_and_escapes_keys))
