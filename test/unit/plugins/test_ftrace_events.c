/* Which events a config selects, their filters, and its triggers. docs/recording.md has the rules. */
#include "fake_host.h"
#include "ftrace/events/filter.h"
#include "ftrace/events/requests.h"
#include "ftrace/triggers/trigger_rules.h"
#include "ftrace_config.h"
#include "kernel/event_names.h"
#include "support/pages.h"

#define AVAILABLE "sched:sched_switch sched:sched_stat_wait irq:irq_handler_entry kestrace_7:open_0"
#define FIELD(declaration, offset, size)                                                                     \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define COMMON_FIELDS FIELD("unsigned short common_type", 0, 2) FIELD("int common_pid", 4, 4)

struct selection {
	struct kes_fake_host fake;
	struct kes_event_requests requests;
	struct kes_buf events;  // "EVENT*REQUESTS" for each that is selected
};

static void kes_auto_selection(struct selection *selection)
{
	kes_auto_fake_host(&selection->fake);
	kes_auto_event_requests(&selection->requests);
	kes_buf_free(&selection->events);
}

static int select_events(const Kestrace__FtraceConfig *config, struct selection *out, struct kes_error *err)
{
	*out = (struct selection){ .fake = kes_fake_host() };
	KES_AUTO(strings) struct kes_strings available = { 0 };
	KES_TRY(kes_event_names_parse(kes_str_of(AVAILABLE), &available, err));
	KES_TRY(kes_event_requests_read(&out->requests, config, &available, &out->fake.host, err));
	struct kes_matching_requests matching = { 0 };
	for (size_t i = 0; i < available.count; i++) {
		kes_event_requests_match(&out->requests, available.at[i], &matching);
		if (matching.count)
			kes_buf_printf(&out->events, "%s*%zu ", available.at[i], matching.count);
	}
	KES_VEC_FREE(&matching);
	return 0;
}

static void assert_selects(const char *text, const char *events)
{
	struct kes_error err;
	CONFIG(text);
	KES_AUTO(selection) struct selection selection = { 0 };
	assert_ok(select_events(config, &selection, &err));
	assert_string_equal(kes_buf_text(&selection.events), events);
}

static void assert_selection_refused(const char *text, const char *words)
{
	struct kes_error err;
	CONFIG(text);
	KES_AUTO(selection) struct selection selection = { 0 };
	assert_refused(select_events(config, &selection, &err), words);
}

TEST(an_exclusion_holds_wherever_it_stands)
{
	assert_selects("events: 'sched' events: '!sched_stat_*'", "sched/sched_switch*1 ");
	assert_selects("events: '!sched_stat_*' events: 'sched'", "sched/sched_switch*1 ");
}

TEST(no_pattern_selects_a_sessions_probes)
{
	assert_selects("events: 'all' events: '!sched'", "irq/irq_handler_entry*1 ");
}

TEST(a_triggers_event_is_recorded_too_unless_it_is_a_probe_or_a_marker)
{
	assert_selects(
		"events: 'irq' trigger { event: 'irq_handler_entry' } trigger { event: 'sched_switch' }",
		"irq/irq_handler_entry*2 sched/sched_switch*1 ");
	assert_selects(
		"probe { name: 'sched_switch' } trigger { event: 'sched_switch' } trigger { marker: '*' }",
		"");
}

TEST(an_entry_that_cannot_be_an_event_is_refused)
{
	assert_selection_refused("events: 'sched/swich'", "did you mean sched/sched_switch?");
	assert_selection_refused("trigger { event: 'zzzz' }", "the trigger: no event \"zzzz\"");
	assert_selection_refused("event { stack: true }", "needs a name");
	assert_selection_refused("events: 'function_graph'", "is a tracer");
	assert_selection_refused("event { name: 'markers' filter: 'ip' }", "markers take no filter");
}

TEST(an_absent_category_or_optional_event_only_warns)
{
	struct kes_error err;
	CONFIG("events: 'gpio' event { name: 'vendor/boost' if_present: true } event { name: 'markers' "
	       "filter: ' ' }");
	KES_AUTO(selection) struct selection selection = { 0 };
	assert_ok(select_events(config, &selection, &err));
	assert_non_null(strstr(kes_buf_text(&selection.fake.warnings),
			       "category \"gpio\"\nno event \"vendor/boost\""));
	assert_non_null(strstr(selection.requests.last_skipped.text, "vendor/boost"));
	assert_true(selection.requests.wants_markers);
	assert_int_equal(selection.requests.list.count, 0);
}

TEST(a_request_fails_with_none_of_its_events_enabled_and_warns_with_some)
{
	struct kes_error err;
	CONFIG("events: 'sched'");
	KES_AUTO(selection) struct selection selection = { 0 };
	assert_ok(select_events(config, &selection, &err));
	const struct kes_host *host = &selection.fake.host;
	struct kes_event_request *request = &selection.requests.list.at[0];
	request->refusal = (struct kes_error){ -EINVAL, "no such field" };
	assert_refused(kes_event_requests_report(&selection.requests, host, &err), "no such field");
	for (request->enabled = 1; request->enabled <= 2; request->enabled++)
		assert_ok(kes_event_requests_report(&selection.requests, host, &err));
	assert_string_equal(kes_buf_text(&selection.fake.warnings),
			    "left out 1 of the 2 events of \"sched\". The first: no such field\n");
}

TEST(a_request_whose_events_are_all_excluded_fails)
{
	struct kes_error err;
	CONFIG("events: 'irq' events: '!*_entry'");
	KES_AUTO(selection) struct selection selection = { 0 };
	assert_ok(select_events(config, &selection, &err));
	assert_refused(kes_event_requests_report(&selection.requests, &selection.fake.host, &err),
		       "also excluded");
}

static struct kes_format *format_of(const char *group, const char *text)
{
	struct kes_error err;
	struct kes_format *format;
	assert_ok(kes_format_parse(kes_str_of(group), kes_str_of(text), 8, &format, &err));
	return format;
}

static struct kes_format *switch_format(const char *group)
{
	return format_of(group,
			 "name: sched_switch\nID: 1\n" COMMON_FIELDS FIELD("char next_comm[16]", 8, 16));
}

static void assert_filter(const char *text, const char *group, struct kes_filter_parts parts,
			  const char *expected)
{
	struct kes_error err;
	CONFIG(text);
	KES_AUTO(format) struct kes_format *format = switch_format(group);
	KES_AUTO(buf) struct kes_buf filter = { 0 };
	assert_ok(kes_filter_compose(config, &parts, format, &filter, &err));
	assert_string_equal(kes_buf_text(&filter), expected);
}

TEST(an_event_passes_any_of_its_filters_and_always_if_one_is_blank)
{
	KES_AUTO(filter_union) struct kes_filter_union filters = { 0 };
	kes_filter_union_add(&filters, "a && b");
	kes_filter_union_add(&filters, "c");
	assert_true(kes_str_is(kes_filter_union_text(&filters), "(a && b) || (c)"));
	kes_filter_union_add(&filters, " ");
	kes_filter_union_add(&filters, "d");
	assert_int_equal(kes_filter_union_text(&filters).size, 0);
}

TEST(a_filter_needs_the_users_condition_and_the_task_name_and_not_the_agent)
{
	assert_filter("", "kmem", (struct kes_filter_parts){ 0 }, "");
	assert_filter("comms: 'sh'", "kmem",
		      (struct kes_filter_parts){ .own = kes_str_of("a || b"), .hides_agent = true },
		      "(a || b) && (COMM == \"sh\") && (COMM != \"kestraced\" || common_flags & 24)");
}

TEST(a_task_name_also_keeps_the_switches_to_that_task)
{
	assert_filter("comms: 'sh'", "sched", (struct kes_filter_parts){ 0 },
		      "(COMM == \"sh\" || next_comm == \"sh\")");
}

TEST(a_task_name_is_cut_to_15_bytes_and_quoted_and_a_glob_is_matched)
{
	assert_filter("comms: '0123456789abcdefgh' comms: 'a\"b' comms: 'kworker/*'", "kmem",
		      (struct kes_filter_parts){ 0 },
		      "(COMM == \"0123456789abcde\" || COMM == 'a\"b' || COMM ~ \"kworker/*\")");
}

TEST(a_filter_of_a_whole_page_is_refused)
{
	struct kes_error err;
	CONFIG("");
	KES_AUTO(buf) struct kes_buf own = { 0 }, filter = { 0 };
	kes_buf_fill(&own, 'a', 4096);
	const struct kes_filter_parts parts = { .event = "a/b", .own = kes_buf_str(&own) };
	assert_refused(kes_filter_compose(config, &parts, NULL, &filter, &err), "filters of a/b are longer");
}

TEST(the_agent_is_hidden_but_from_scheduling_and_interrupts)
{
	CONFIG("");
	assert_true(kes_filter_hides_agent(config, "raw_syscalls/sys_enter"));
	assert_true(kes_filter_hides_agent(config, "irq_matrix/irq_matrix_alloc"));
	assert_false(kes_filter_hides_agent(config, "sched/sched_switch"));
	assert_false(kes_filter_hides_agent(config, "irq/softirq_entry"));
	config->record_agent = true;
	assert_false(kes_filter_hides_agent(config, "raw_syscalls/sys_enter"));
}

TEST(the_agents_frees_are_kept_only_beside_allocations)
{
	CONFIG("events: 'memory'");
	assert_false(kes_filter_hides_agent(config, "kmem/kfree"));
	assert_false(kes_filter_hides_agent(config, "kmem/kmem_cache_free"));
	assert_true(kes_filter_hides_agent(config, "kmem/kmalloc"));
	KES_AUTO(message) Kestrace__FtraceConfig *of_frees = kes_test_ftrace_config("events: 'kfree'");
	assert_true(kes_filter_hides_agent(of_frees, "kmem/kfree"));
}

TEST(a_refused_filter_has_the_kernels_reason_and_the_events_fields)
{
	struct kes_error err;
	KES_AUTO(format) struct kes_format *format = switch_format("sched");
	const struct kes_str filter = kes_str_of("x == 1");
	assert_refused(kes_filter_explain("a/b", filter,
					  kes_str_of("x == 1\n^\nparse_error: Field not found\n"), format,
					  &err),
		       "x == 1 for a/b: Field not found; its fields are common_pid, next_comm");
	assert_refused(kes_filter_explain("a/b", filter, kes_str_of("none\n"), NULL, &err),
		       "for a/b: it is not valid");
}

static int check_triggers(const char *text, struct kes_error *err)
{
	CONFIG(text);
	return kes_trigger_check_all(config, &(struct kes_trigger_kinds){ 0 }, err);
}

TEST(a_trigger_is_of_one_kind_and_a_latency_needs_a_limit)
{
	struct kes_error err;
	assert_ok(check_triggers("trigger { marker: 'a' } trigger { event: 'b' filter: 'c' }", &err));
	assert_ok(
		check_triggers("trigger { late: 'a' limit_ns: 1 } trigger { slow: 'b' limit_ns: 1 }", &err));
	assert_refused(check_triggers("trigger { late: 'a' }", &err), "with a limit_ns");
	assert_refused(check_triggers("trigger { marker: 'a' limit_ns: 1 }", &err), "with a limit_ns");
	assert_refused(check_triggers("trigger { }", &err), "either an event");
	assert_refused(check_triggers("trigger { marker: 'a' event: 'b' }", &err), "either an event");
	assert_refused(check_triggers("trigger { marker: 'a' filter: 'b' }", &err), "either an event");
	assert_refused(check_triggers("probe { name: 'f' latency: true } trigger { event: 'f' }", &err),
		       "names a latency");
}

TEST(the_kinds_of_a_configs_triggers_are_found)
{
	struct kes_error err;
	struct kes_trigger_kinds kinds;
	CONFIG("trigger { marker: 'a' } trigger { slow: 'b' limit_ns: 1 }");
	assert_ok(kes_trigger_check_all(config, &kinds, &err));
	assert_true(kinds.markers && kinds.slow && kinds.slow_slices && !kinds.events && !kinds.late);
}

TEST(a_session_takes_64_triggers)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t i = 0; i < 64; i++)
		kes_buf_add_text(&text, "trigger { marker: 'a' }");
	assert_ok(check_triggers(kes_buf_text(&text), &err));
	kes_buf_add_text(&text, "trigger { marker: 'a' }");
	assert_refused(check_triggers(kes_buf_text(&text), &err), "at most 64");
}

TEST(a_trigger_on_a_probe_takes_only_its_sites_and_a_pattern_takes_none)
{
	CONFIG("probe { name: 'open' } probe { name: 'read' } trigger { event: 'open' } trigger { event: "
	       "'*open*' }");
	const Kestrace__FtraceConfig__Trigger *by_probe = config->trigger[0], *by_glob = config->trigger[1];
	assert_true(kes_trigger_selects(config, by_probe, "kestrace_7/open_0", config->probe[0]));
	assert_false(kes_trigger_selects(config, by_probe, "kestrace_7/read_1", config->probe[1]));
	assert_false(kes_trigger_selects(config, by_probe, "fs/open", NULL));
	assert_true(kes_trigger_selects(config, by_glob, "fs/open", NULL));
	assert_false(kes_trigger_selects(config, by_glob, "kestrace_7/open_0", config->probe[0]));
}

static void add_text_record(struct kes_test_page *page, uint32_t id, const char *text)
{
	char padded[16] = "";
	kes_str_copy(padded, sizeof(padded), kes_str_of(text));
	kes_test_page_header(page, 6, 10);
	kes_test_page_word(page, 8, id);
	kes_buf_add(&page->bytes, padded, sizeof(padded));
}

TEST(the_first_marker_whose_whole_text_matches_is_the_trigger)
{
	CONFIG("trigger { event: 'sched' } trigger { marker: 'late ?' }");
	KES_AUTO(format)
	struct kes_format *format =
		format_of("ftrace", "name: print\nID: 5\n" COMMON_FIELDS FIELD("char buf[]", 8, 0));
	KES_AUTO(test_page) struct kes_test_page built = { .abi = { .long_size = 8 } };
	kes_test_page_begin(&built, 1000);
	add_text_record(&built, 6, "late 1");
	add_text_record(&built, 5, "too late 2\n");
	add_text_record(&built, 5, "late 3\n");
	add_text_record(&built, 5, "late 4\n");
	kes_test_page_end(&built, 0);
	const struct kes_page_layout layout = kes_test_layout(built.abi, 4096);
	struct kes_page page;
	assert_true(kes_page_open(&layout, built.bytes.data, built.bytes.size, &page));

	struct kes_trigger_hit hit;
	assert_true(kes_trigger_find_marker(config, format, page, &hit));
	assert_string_equal(hit.cause, "the marker late 3");
	assert_int_equal(hit.time_ns, 1030);
	config->trigger[1]->marker[0] = 'g';
	assert_false(kes_trigger_find_marker(config, format, page, &hit));
}

RUN_TESTS(T(an_exclusion_holds_wherever_it_stands), T(no_pattern_selects_a_sessions_probes),
	  T(a_triggers_event_is_recorded_too_unless_it_is_a_probe_or_a_marker),
	  T(an_entry_that_cannot_be_an_event_is_refused), T(an_absent_category_or_optional_event_only_warns),
	  T(a_request_fails_with_none_of_its_events_enabled_and_warns_with_some),
	  T(a_request_whose_events_are_all_excluded_fails),
	  T(an_event_passes_any_of_its_filters_and_always_if_one_is_blank),
	  T(a_filter_needs_the_users_condition_and_the_task_name_and_not_the_agent),
	  T(a_task_name_also_keeps_the_switches_to_that_task),
	  T(a_task_name_is_cut_to_15_bytes_and_quoted_and_a_glob_is_matched),
	  T(a_filter_of_a_whole_page_is_refused), T(the_agent_is_hidden_but_from_scheduling_and_interrupts),
	  T(the_agents_frees_are_kept_only_beside_allocations),
	  T(a_refused_filter_has_the_kernels_reason_and_the_events_fields),
	  T(a_trigger_is_of_one_kind_and_a_latency_needs_a_limit), T(a_session_takes_64_triggers),
	  T(the_kinds_of_a_configs_triggers_are_found),
	  T(a_trigger_on_a_probe_takes_only_its_sites_and_a_pattern_takes_none),
	  T(the_first_marker_whose_whole_text_matches_is_the_trigger))
