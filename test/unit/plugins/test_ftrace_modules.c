/* The spans of modules, and when their symbols are sent, from a series of texts of /proc/modules. */
#include "fake_host.h"
#include "ftrace/kallsyms/module_tracker.h"
#include "support/unit.h"

#define LOOP "loop 4096 0 - Live 0xbf001000\n"

struct fixture {
	struct kes_fake_host fake;
	struct kes_module_tracker *tracker;
};

static void start(struct fixture *fixture)
{
	fixture->fake = kes_fake_host();
	fixture->tracker = kes_module_tracker_new(&fixture->fake.host);
}

static void kes_auto_fixture(struct fixture *fixture)
{
	kes_auto_module_tracker(&fixture->tracker);
	kes_auto_fake_host(&fixture->fake);
}

/* The read takes from @time_ns to one later. */
static void update(struct fixture *fixture, uint64_t time_ns, const char *text)
{
	struct kes_error err;
	assert_ok(kes_module_tracker_update(fixture->tracker, kes_str_of(text), time_ns, time_ns + 1, &err));
}

static void assert_sends(struct fixture *fixture, uint32_t number, bool is_whole, const char *names)
{
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	assert_ok(kes_kallsyms_feed(&table,
				    kes_str_of("bf001000 t in_loop\t[loop]\nbf002000 t in_fuse\t[fuse]\n"
					       "bf003000 t in_bpf\t[bpf]\nc0100000 T in_core\n"),
				    &err));
	assert_ok(kes_kallsyms_finish(&table, &err));
	KES_AUTO(symbol_parts) struct kes_symbol_parts parts = { 0 };
	assert_ok(kes_module_tracker_select_symbols(fixture->tracker, &table, number,
						    (struct kes_symbols_due){ is_whole, is_whole }, &parts,
						    &err));
	KES_AUTO(buf) struct kes_buf kept = { 0 };
	for (size_t i = 0; i < table.symbols.count; i++)
		kes_buf_printf(&kept, "%s ", kes_ksym_name(&table, &table.symbols.at[i]));
	assert_string_equal(kes_buf_text(&kept), names);
}

/* Each is "MODULE@TABLE absent-until present-from present-until absent-from". */
static void assert_spans(const struct fixture *fixture, const char *expected)
{
	KES_AUTO(buf) struct kes_buf spans = { 0 };
	for (size_t i = 0; i < fixture->fake.state.count; i++) {
		const Kestrace__ModuleSpan *span = fixture->fake.state.at[i].packet->module_span;
		kes_buf_printf(&spans, "%.*s@%u %u %u %u %u; ", KES_STR_ARG(kes_message_str(span->module)),
			       span->table, (uint32_t)span->absent_until_ns, (uint32_t)span->present_from_ns,
			       (uint32_t)span->present_until_ns, (uint32_t)span->absent_from_ns);
	}
	assert_string_equal(kes_buf_text(&spans), expected);
}

TEST(a_module_that_was_there_from_the_start_has_a_span_only_once_it_is_unloaded)
{
	KES_AUTO(fixture) struct fixture fixture = { 0 };
	start(&fixture);
	update(&fixture, 10, LOOP);
	assert_sends(&fixture, 0, true, "in_loop in_fuse in_bpf in_core ");
	update(&fixture, 20, LOOP);
	assert_spans(&fixture, "");
	update(&fixture, 30, "");
	assert_spans(&fixture, "loop@0 0 0 20 31; ");
}

TEST(a_new_modules_symbols_are_sent_alone_once_its_init_has_returned)
{
	KES_AUTO(fixture) struct fixture fixture = { 0 };
	start(&fixture);
	update(&fixture, 10, LOOP);
	update(&fixture, 20, "fuse 4096 1 - Loading 0xbf002000\n" LOOP);
	assert_true(kes_module_tracker_is_in_transition(fixture.tracker));
	assert_sends(&fixture, 0, true, "in_loop in_bpf in_core ");
	assert_false(kes_module_tracker_has_unsent_symbols(fixture.tracker));

	update(&fixture, 30, "fuse 4096 0 - Live 0xbf002000\n" LOOP);
	assert_false(kes_module_tracker_is_in_transition(fixture.tracker));
	assert_true(kes_module_tracker_has_unsent_symbols(fixture.tracker));
	assert_sends(&fixture, 1, false, "in_fuse ");
	assert_false(kes_module_tracker_has_unsent_symbols(fixture.tracker));
	assert_spans(&fixture, "fuse@1 10 21 0 0; ");
}

TEST(a_module_at_a_new_address_is_another_load_but_one_whose_address_is_hidden_is_not)
{
	KES_AUTO(fixture) struct fixture fixture = { 0 };
	start(&fixture);
	update(&fixture, 10, LOOP);
	assert_sends(&fixture, 0, false, "in_loop ");
	const uint64_t changes = kes_module_tracker_changes(fixture.tracker);
	update(&fixture, 20, "loop 4096 0 - Live 0x00000000\n");
	assert_int_equal(kes_module_tracker_changes(fixture.tracker), changes);

	update(&fixture, 30, "loop 4096 0 - Live 0xbf009000\n");
	assert_true(kes_module_tracker_changes(fixture.tracker) > changes);
	assert_sends(&fixture, 1, false, "in_loop ");
	assert_spans(&fixture, "loop@0 0 0 20 31; loop@1 20 31 0 0; ");
}

TEST(a_module_that_is_unloaded_before_its_symbols_are_read_is_named_in_a_warning)
{
	KES_AUTO(fixture) struct fixture fixture = { 0 };
	start(&fixture);
	update(&fixture, 10, "");
	update(&fixture, 20, LOOP);
	update(&fixture, 30, "");
	assert_spans(&fixture, "");
	assert_non_null(strstr(kes_buf_text(&fixture.fake.warnings),
			       "the module loop was unloaded before its symbols"));
}

static bool misses_load(const struct fixture *fixture, const char *kallsyms)
{
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	assert_ok(kes_kallsyms_feed(&table, kes_str_of(kallsyms), &err));
	assert_ok(kes_kallsyms_finish(&table, &err));
	return kes_module_tracker_missed_load(fixture->tracker, &table);
}

TEST(a_module_that_came_and_went_during_a_read_shows_by_its_own_lines_or_by_repeated_ones)
{
	KES_AUTO(fixture) struct fixture fixture;
	start(&fixture);
	update(&fixture, 100, "loop 4096 0 - Live 0xbf001000\n");
#define USUAL                                                                                                \
	"c0100000 T in_core\nbf001000 t in_loop\t[loop]\nbf001000 t alias\t[loop]\nbf003000 t "              \
	"in_bpf\t[bpf]\n"
	assert_false(misses_load(&fixture, USUAL));
	assert_true(misses_load(&fixture, USUAL "bf009000 d its_data\t[failing]\n"));
	assert_true(misses_load(&fixture, USUAL "bf001000 t in_loop\t[loop]\n"));
}

RUN_TESTS(T(a_module_that_came_and_went_during_a_read_shows_by_its_own_lines_or_by_repeated_ones),
	  T(a_module_that_was_there_from_the_start_has_a_span_only_once_it_is_unloaded),
	  T(a_new_modules_symbols_are_sent_alone_once_its_init_has_returned),
	  T(a_module_at_a_new_address_is_another_load_but_one_whose_address_is_hidden_is_not),
	  T(a_module_that_is_unloaded_before_its_symbols_are_read_is_named_in_a_warning))
