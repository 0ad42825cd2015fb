/* The kernel's allocations that were never freed, in made-up sessions. */
#include "base/protobuf.h"
#include "support/recording.h"
#include "support/summarized.h"

enum event {
	KMALLOC = 100,
	KMALLOC_NODE,
	CACHE_ALLOC,
	KFREE,
	CACHE_FREE,
	RCU_FREE,
};

enum function {
	ALLOCATOR,
	WRAPPER,
	LEAKING,
	TIDY,
};

#define CALL_IN(function) ((uint32_t)KES_TEST_FUNCTION(function) + 8)

struct scene {
	struct kes_test_recording recording;
	uint64_t time;
	struct kes_buf text;
};

static void add_format(struct scene *scene, enum event id, const char *name)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const bool is_probe = id == RCU_FREE;
	kes_buf_printf(&text,
		       "name: %s\nID: %d\nfield:unsigned short common_type; offset:0; size:2; signed:0;\n"
		       "field:int common_pid; offset:4; size:4; signed:1;\n"
		       "field:u32 %s; offset:8; size:4; signed:0;\n"
		       "field:u32 %s; offset:12; size:4; signed:0;\n"
		       "field:u32 call_site; offset:16; size:4; signed:0;\nprint fmt: \"\"\n",
		       name, (int)id, is_probe ? "head" : "ptr", is_probe ? "block" : "bytes_alloc");
	Kestrace__FtraceFormat format = KESTRACE__FTRACE_FORMAT__INIT;
	format.group = kes_message_text(is_probe ? "kestrace" : "kmem");
	KES_SET(&format, text, kes_message_bytes(kes_buf_str(&text)));
	kes_test_state(&scene->recording, KES_PACKET(FTRACE_FORMAT, ftrace_format, &format));
}

/* @ftrace may be null. */
static struct scene begin(Kestrace__FtraceConfig *ftrace)
{
	static const char *const names[] = { "__kmalloc", "kvmalloc_node", "leaking", "tidy" };
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.ftrace = ftrace;
	struct scene scene = {
		.recording = { .functions = KES_COUNT(names), .function_names = names, .config = &config },
		.time = 1000
	};
	kes_test_recording_begin(&scene.recording);
	scene.recording.config = NULL;
	add_format(&scene, KMALLOC, "kmalloc");
	add_format(&scene, KMALLOC_NODE, "kmalloc_node");
	add_format(&scene, CACHE_ALLOC, "kmem_cache_alloc");
	add_format(&scene, KFREE, "kfree");
	add_format(&scene, CACHE_FREE, "kmem_cache_free");
	add_format(&scene, RCU_FREE, "kvfree_call_rcu");
	return scene;
}

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_recording(&scene->recording);
	kes_buf_free(&scene->text);
}

static void allocate(struct scene *scene, enum event event, uint32_t address, uint32_t bytes,
		     enum function caller)
{
	kes_test_event(&scene->recording, 0, scene->time += 10, (enum kes_test_event)event,
		       (const uint32_t[KES_TEST_WORDS]){ address, bytes, CALL_IN(caller) });
}

/* On the other CPU. */
static void release(struct scene *scene, enum event event, uint32_t address)
{
	kes_test_event(&scene->recording, 1, scene->time += 10, (enum kes_test_event)event,
		       (const uint32_t[KES_TEST_WORDS]){ address });
}

static void allocate_through_wrapper(struct scene *scene, uint32_t address, enum function caller)
{
	allocate(scene, KMALLOC, address, 64, WRAPPER);
	kes_test_event(
		&scene->recording, 0, scene->time, KES_TEST_STACK,
		(const uint32_t[KES_TEST_WORDS]){ 3, CALL_IN(ALLOCATOR), CALL_IN(WRAPPER), CALL_IN(caller) });
}

static const char *summary(struct scene *scene)
{
	struct kes_error err;
	kes_test_recording_end(&scene->recording);
	const struct kes_filter filter = { .to = UINT64_MAX };
	KES_AUTO(test_opened) struct kes_test_opened opened = { 0 };
	assert_ok(kes_test_open(kes_buf_str(&scene->recording.capture.bytes), &opened.capture, &err));
	assert_ok(kes_timeline_open_reader(opened.capture, &filter, KES_READER_OPTIONS_INIT, &opened.reader,
					   &err));
	return kes_test_summarize(
		opened.reader,
		(struct kes_summary_options){ .filter = &filter, .top = 5, .keeps_all_rows = true }, false,
		&scene->text);
}

TEST(only_blocks_that_no_cpu_has_freed_are_live)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	allocate(&scene, KMALLOC, 0x100, 32, TIDY);
	allocate(&scene, CACHE_ALLOC, 0x200, 32, TIDY);
	release(&scene, KFREE, 0x100);
	release(&scene, CACHE_FREE, 0x200);
	allocate(&scene, KMALLOC, 0x100, 64, LEAKING);
	allocate(&scene, KMALLOC_NODE, 0x300, 128, LEAKING);
	allocate(&scene, KMALLOC, 0, 4096, TIDY);
	allocate(&scene, KMALLOC, 16, 4096, TIDY);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(text, "'kernel_allocations':[{'live_bytes':192,'live_blocks':2,'unknown_bytes':0,'unknown_"
			 "blocks':0,"
			 "'allocations':2,'mean_age_ns':35,'cache':null,'call_site':'leaking+0x8'");
	assert_null(strstr(text, "tidy"));
	assert_has(text, "may lack the frees of the recorder");
}

TEST(a_block_from_before_a_loss_on_any_cpu_is_not_known)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	release(&scene, KFREE, 0x900);
	allocate(&scene, KMALLOC, 0x100, 32, LEAKING);
	allocate(&scene, KMALLOC, 0x200, 32, LEAKING);
	kes_test_lose(&scene.recording, 1, 5);
	release(&scene, KFREE, 0x900);
	// The loss explains why this address is free again.
	allocate(&scene, KMALLOC, 0x200, 64, LEAKING);
	const char *text = summary(&scene);
	assert_has(
		text,
		"[{'live_bytes':64,'live_blocks':1,'unknown_bytes':32,'unknown_blocks':1,'allocations':3,");
	assert_has(text, "older than the last loss");
}

TEST(an_address_that_is_allocated_again_shows_that_its_site_has_unseen_frees)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	allocate(&scene, KMALLOC, 0x200, 32, TIDY);
	allocate(&scene, KMALLOC, 0x100, 32, TIDY);
	allocate(&scene, KMALLOC, 0x100, 64, LEAKING);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(text, "[{'live_bytes':64,'live_blocks':1,'unknown_bytes':0,");
	assert_has(text,
		   "{'live_bytes':0,'live_blocks':0,'unknown_bytes':32,'unknown_blocks':1,'allocations':2,");
	assert_has(text, "seen to have such frees");
}

TEST(a_probe_on_kfree_rcu_frees_a_block_with_the_arguments_of_old_and_new_kernels)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	static const uint32_t calls[][KES_TEST_WORDS] = { { 0x10018, 0x18 },
							  { 0x20018, 0x20000 },
							  { 0, 0x30000 } };
	for (uint32_t i = 1; i <= 4; i++)
		allocate(&scene, KMALLOC, i * 0x10000, 32 * i, LEAKING);
	for (size_t i = 0; i < KES_COUNT(calls); i++)
		kes_test_event(&scene.recording, 0, scene.time += 10, (enum kes_test_event)RCU_FREE,
			       calls[i]);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(
		text,
		"[{'live_bytes':128,'live_blocks':1,'unknown_bytes':0,'unknown_blocks':0,'allocations':4,");
	assert_null(strstr(text, "kfree_rcu"));
}

TEST(a_block_that_a_wrapper_reports_again_counts_once)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	allocate(&scene, KMALLOC, 0x200, 128, WRAPPER);
	allocate(&scene, KMALLOC, 0x100, 64, WRAPPER);
	allocate(&scene, KMALLOC, 0x100, 64, LEAKING);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(
		text,
		"[{'live_bytes':128,'live_blocks':1,'unknown_bytes':0,'unknown_blocks':0,'allocations':1,");
	assert_has(text, "kvmalloc_node allocates for its callers");
}

TEST(with_stacks_a_wrappers_callers_have_rows_of_their_own)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	allocate_through_wrapper(&scene, 0x100, LEAKING);
	allocate_through_wrapper(&scene, 0x200, TIDY);
	allocate_through_wrapper(&scene, 0x300, LEAKING);
	release(&scene, KFREE, 0x200);
	const char *text = summary(&scene);
	assert_has(text,
		   "[{'live_bytes':128,'live_blocks':2,'unknown_bytes':0,'unknown_blocks':0,'allocations':2,"
		   "'mean_age_ns':20,'cache':null,'call_site':'leaking+0x8'");
	assert_null(strstr(text, "'call_site':'tidy"));
	assert_null(strstr(text, "'call_site':'kvmalloc"));
}

TEST(blocks_whose_frees_were_not_recorded_are_left_out)
{
	KES_AUTO(scene) struct scene scene = begin(NULL);
	allocate(&scene, CACHE_ALLOC, 0x100, 32, TIDY);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(text, "'kernel_allocations':[]");
	assert_has(text, "the file has no kmem_cache_free");
}

static void assert_not_known(Kestrace__FtraceConfig config, const char *reason)
{
	KES_AUTO(scene) struct scene scene = begin(&config);
	allocate(&scene, KMALLOC, 0x100, 32, TIDY);
	release(&scene, KFREE, 0x900);
	const char *text = summary(&scene);
	assert_has(text, "'kernel_allocations':[]");
	assert_has(text, reason);
}

TEST(a_filter_that_hides_frees_gives_a_note_and_no_rows)
{
	Kestrace__FtraceConfig of_task = KESTRACE__FTRACE_CONFIG__INIT, of_cpu = of_task, of_frees = of_task;
	of_task.pids = &(uint32_t){ 7 };
	of_task.n_pids = 1;
	assert_not_known(of_task, "any task may free a block");
	of_cpu.cpus = kes_message_text("0");
	assert_not_known(of_cpu, "any task may free a block");
	Kestrace__FtraceConfig__Event event = KESTRACE__FTRACE_CONFIG__EVENT__INIT;
	event.name = kes_message_text("memory");
	event.filter = kes_message_text("common_pid == 7");
	of_frees.event = (Kestrace__FtraceConfig__Event *[]){ &event };
	of_frees.n_event = 1;
	assert_not_known(of_frees, "the frees were filtered");
}

RUN_TESTS(T(only_blocks_that_no_cpu_has_freed_are_live),
	  T(a_block_from_before_a_loss_on_any_cpu_is_not_known),
	  T(an_address_that_is_allocated_again_shows_that_its_site_has_unseen_frees),
	  T(a_probe_on_kfree_rcu_frees_a_block_with_the_arguments_of_old_and_new_kernels),
	  T(a_block_that_a_wrapper_reports_again_counts_once),
	  T(with_stacks_a_wrappers_callers_have_rows_of_their_own),
	  T(blocks_whose_frees_were_not_recorded_are_left_out),
	  T(a_filter_that_hides_frees_gives_a_note_and_no_rows))
