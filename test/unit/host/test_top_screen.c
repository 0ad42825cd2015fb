/* The screen of `top`, from made-up pages and keys. */
#include "cli/top/screen.h"
#include "support/opened.h"

static const char last_pages[] =
	"\fCPUs\nheading\n\nCPUs\n  cpu 0\n\fLocks\n\fTasks\nheading\n\nTasks\n  last-a\n  last-b\n"
	"\fOverview\nheading\n\nTasks\n  last-a 0123456789 0123456789 0123456789 end\n\n"
	"Note: one two three four five six seven\n";
static const char all_pages[] = "7 events in 1 gaps\fCPUs\n\fLocks\n\fTasks\n\fOverview\nall-a\n";

struct scene {
	struct kes_screen screen;
	size_t rows, columns;
	struct kes_buf bytes, text;
};

static struct scene begin(size_t rows, size_t columns)
{
	struct scene scene = { .rows = rows, .columns = columns };
	kes_screen_set_pages(&scene.screen, kes_str_of(last_pages), kes_str_of(all_pages));
	return scene;
}

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_screen(&scene->screen);
	kes_buf_free(&scene->bytes);
	kes_buf_free(&scene->text);
}

/* The screen after those keys, without its control sequences. It must fill the rows, and overrun none. */
static const char *after(struct scene *scene, const char *keys)
{
	for (struct kes_str typed = kes_str_of(keys); typed.size;)
		kes_screen_take_key(&scene->screen, kes_keys_take(&typed));
	kes_screen_draw(&scene->screen, scene->rows, scene->columns, &scene->bytes);
	scene->text.size = 0;
	size_t rows = 1, width = 0;
	for (const char *at = kes_buf_text(&scene->bytes); *at; at++) {
		if (*at == '\033') {
			at += strcspn(at, "HKm");
		} else if (*at != '\r') {
			kes_buf_add_char(&scene->text, *at);
			rows += *at == '\n';
			width = *at == '\n' ? 0 : width + ((*at & 0xc0) != 0x80);
			assert_true(width <= scene->columns);
		}
	}
	assert_int_equal(rows, scene->rows > 3 ? scene->rows : 1);
	return kes_buf_text(&scene->text);
}

TEST(rows_are_cut_and_scrolled_sideways_and_sentences_are_wrapped)
{
	KES_AUTO(scene) struct scene scene = begin(14, 24);
	assert_has(after(&scene, ""),
		   "\n  last-a 0123456789 0123\n\nNote: one two three four\nfive six seven\n");
	assert_has(after(&scene, "\033[C\033[C\033[C"), "\nTasks\n123456789 0123456789 end\n");
	assert_has(after(&scene, "\033OD\033OD"), "\n  last-a");
}

TEST(tab_goes_round_the_tables_that_have_rows)
{
	KES_AUTO(scene) struct scene scene = begin(20, 80);
	assert_has(after(&scene, "\t"), "  cpu 0\n");
	assert_has(after(&scene, "\t"), "  last-b\n");
	assert_has(after(&scene, "s"), "Tasks\n  no rows in this time\n");
	assert_has(after(&scene, "s\t"), "| Overview");
	assert_has(after(&scene, "\033[Z"), "| Tasks");
	assert_has(after(&scene, "\033[Z"), "| CPUs");
	assert_has(after(&scene, "\033"), "| Overview");
}

TEST(a_pause_keeps_both_summaries_but_not_the_alerts)
{
	KES_AUTO(scene) struct scene scene = begin(20, 80);
	assert_has(after(&scene, " "), "PAUSED");
	kes_screen_set_pages(&scene.screen, kes_str_of("\fOverview\nlast-new\n"),
			     kes_str_of("9 events in 2 gaps\fOverview\nall-new\n"));
	kes_screen_set_state(&scene.screen, KES_PHASE_RECONNECTING, "gone\033[2J");
	assert_has(after(&scene, ""), "\ngone\\x1b[2J\nLost since the start: 9 events in 2 gaps\nheading\n");
	assert_has(after(&scene, "s"), "\nall-a\n");
	assert_true(kes_str_is(kes_screen_last_text(&scene.screen), "all-a\n"));
	assert_has(after(&scene, "sp"), "\nlast-new\n");
	assert_true(kes_str_is(kes_screen_last_text(&scene.screen), "all-new\n"));
}

TEST(scrolling_stops_at_both_ends)
{
	KES_AUTO(scene) struct scene scene = begin(7, 80);
	assert_has(after(&scene, "kk"), "| 3 more lines");
	assert_has(after(&scene, "j"), "| 2 more lines");
	assert_has(after(&scene, "\033[6~\033[6~"), "\nNote: one");
	assert_has(after(&scene, "k"), "| 1 more lines");
	assert_has(after(&scene, "g"), "\nheading\n");
}

TEST(an_unknown_sequence_is_not_taken_for_its_letters)
{
	struct kes_str typed = kes_str_of("\033[1;5Q\033OQq\033[");
	assert_int_equal(kes_keys_take(&typed), KES_KEY_NONE);
	assert_int_equal(kes_keys_take(&typed), KES_KEY_NONE);
	assert_int_equal(kes_keys_take(&typed), KES_KEY_QUIT);
	assert_int_equal(kes_keys_take(&typed), KES_KEY_NONE);
	assert_int_equal(typed.size, 0);
}

TEST(a_flood_of_output_is_bounded_and_pushes_no_warning_out)
{
	KES_AUTO(scene) struct scene scene = begin(10, 80);
	kes_screen_add_messages(&scene.screen, kes_str_of("kestrace: warning: early\n"));
	after(&scene, "m");
	for (int i = 0; i < 200000; i++)
		kes_screen_add_messages(&scene.screen, kes_str_of("some output\n"));
	kes_screen_add_messages(&scene.screen, kes_str_of("the newest\n"));
	assert_true(scene.screen.messages.size < 300000);
	assert_has(after(&scene, ""), "\nthe newest\nthe newest\n");
	assert_has(after(&scene, "g"),
		   "\nkestrace: warning: early\nkestrace: older messages and output are left out");
}

TEST(any_keys_on_any_size_fill_the_screen_exactly)
{
	static const char *const keys[] = {
		" ", "s", "\t", "N", "m", "?", "j", "G", "\033[C", "\033[5~", "o"
	};
	uint64_t seed = 1;
	KES_AUTO(scene) struct scene scene = begin(1, 1);
	kes_screen_add_messages(&scene.screen, kes_str_of("größer\tals ▌▌▌▌▌▌▌▌▌▌▌▌▌▌▌▌▌▌\r\n  indented"));
	for (int i = 0; i < 3000; i++) {
		scene.rows = 1 + kes_test_random(&seed, 12);
		scene.columns = 1 + kes_test_random(&seed, 30);
		after(&scene, keys[kes_test_random(&seed, KES_COUNT(keys))]);
	}
}

RUN_TESTS(T(rows_are_cut_and_scrolled_sideways_and_sentences_are_wrapped),
	  T(tab_goes_round_the_tables_that_have_rows), T(a_pause_keeps_both_summaries_but_not_the_alerts),
	  T(scrolling_stops_at_both_ends), T(an_unknown_sequence_is_not_taken_for_its_letters),
	  T(a_flood_of_output_is_bounded_and_pushes_no_warning_out),
	  T(any_keys_on_any_size_fill_the_screen_exactly))
