#include "support/recording.h"

#include "base/proto_writer.h"
#include "base/protobuf.h"
#include "kernel/symbol_batch.h"
#include "kernel/system_calls.h"

enum source {
	SESSION,
	FTRACE,
	CPU,
	STATS,
};

enum {
	PAGE_BYTES = 4096,
	EVENT_BYTES = 4 * (3 + KES_TEST_WORDS),
	// Field numbers, of proto/tasks.proto.
	NAMES_TASK = 1,
};

static const struct {
	const char *group, *name, *fields, *print;
} kinds[] = {
	[KES_TEST_SWITCH] = { "sched", "sched_switch",
			      "prev_pid prev_state next_pid prev_prio next_prio prev_comm next_comm",
			      "\"prev_pid=%d prev_prio=%d prev_state=%s ==> next_pid=%d\", REC->prev_pid, "
			      "REC->prev_prio, "
			      "REC->prev_state == 16 ? \"X\" : REC->prev_state ? \"S\" : \"R\", "
			      "REC->next_pid" },
	[KES_TEST_WAKING] = { "sched", "sched_waking", "pid prio target_cpu comm", "\"pid=%d\", REC->pid" },
	[KES_TEST_CALL] = { "ftrace", "funcgraph_entry", "func depth", "\"\"" },
	[KES_TEST_MARKER] = { "ftrace", "print", "buf", "\"\"" },
	[KES_TEST_RETURN] = { "ftrace", "funcgraph_exit", "func depth", "\"\"" },
	[KES_TEST_STACK] = { "ftrace", "kernel_stack", "size caller", "\"\"" },
	[KES_TEST_IRQ_ENTRY] = { "irq", "irq_handler_entry", "irq name", "\"irq=%d\", REC->irq" },
	[KES_TEST_IRQ_EXIT] = { "irq", "irq_handler_exit", "irq ret", "\"irq=%d\", REC->irq" },
	[KES_TEST_PROBE_ENTRY] = { "probe", "entry", "__probe_ip v _sp", "\"\"" },
	[KES_TEST_PROBE_RETURN] = { "probe", "return", "__probe_func v _sp", "\"\"" },
	[KES_TEST_TIMER_START] = { "timer", "hrtimer_start", "hrtimer function softexpires", "\"\"" },
	[KES_TEST_TIMER_CANCEL] = { "timer", "hrtimer_cancel", "hrtimer", "\"\"" },
	[KES_TEST_TIMER_ENTRY] = { "timer", "hrtimer_expire_entry", "hrtimer now", "\"\"" },
	[KES_TEST_TIMER_EXIT] = { "timer", "hrtimer_expire_exit", "hrtimer", "\"\"" },
	[KES_TEST_CALL_ENTRY] = { "raw_syscalls", "sys_enter", "id args", "\"\"" },
	[KES_TEST_CALL_EXIT] = { "raw_syscalls", "sys_exit", "id ret", "\"\"" },
	[KES_TEST_NEW_TASK] = { "task", "task_newtask", "pid clone_flags", "\"\"" },
	[KES_TEST_EXEC] = { "sched", "sched_process_exec", "pid old_pid", "\"\"" },
	[KES_TEST_TASK_EXIT] = { "sched", "sched_process_exit", "pid", "\"\"" },
	[KES_TEST_LOCK_WAIT] = { "lock", "contention_begin", "lock_addr flags", "\"\"" },
	[KES_TEST_LOCK_TAKEN] = { "lock", "contention_end", "lock_addr", "\"\"" },
	[KES_TEST_BLOCK_ISSUE] = { "block", "block_rq_issue", "dev sector nr_sector rwbs", "\"\"" },
	[KES_TEST_BLOCK_DONE] = { "block", "block_rq_complete", "dev sector nr_sector rwbs", "\"\"" },
	[KES_TEST_STACKED_PROBE] = { "probe", "stacked", "__probe_ip v", "\"\"" },
	[KES_TEST_PATH] = { "probe", KES_PROBE_CALL_PATH, "__probe_ip address path", "\"\"" },
	[KES_TEST_DESCRIPTOR] = { "probe", KES_PROBE_CALL_DESCRIPTOR, "__probe_ip fd", "\"\"" },
};

static void must(bool holds)
{
	if (!holds)
		abort();
}

static void write_frame(struct kes_test_recording *recording, const Kestrace__Packet *packet,
			struct kes_frame frame)
{
	if (packet) {
		recording->capture.packet.size = 0;
		kes_message_pack(&packet->base, &recording->capture.packet);
	}
	kes_test_capture_add_frame(&recording->capture, frame);
}

/* A null @packet stands for the one that is encoded in the capture already. */
static void write_state(struct kes_test_recording *recording, enum source source,
			const Kestrace__Packet *packet)
{
	write_frame(recording, packet,
		    (struct kes_frame){ .frame_class = KES_FRAME_STATE, .source = (uint16_t)source });
}

static void write_data(struct kes_test_recording *recording, enum source source,
		       const Kestrace__Packet *packet, uint64_t first_ns, uint64_t last_ns)
{
	write_frame(recording, packet,
		    (struct kes_frame){ .frame_class = KES_FRAME_DATA,
					.source = (uint16_t)source,
					.first_ns = first_ns,
					.last_ns = last_ns,
					.watermark_ns = recording->watermark });
}

static void add_fields(uint32_t id, struct kes_buf *text)
{
	struct kes_str fields = kes_str_of(kinds[id].fields);
	for (uint32_t offset = 8; fields.size; offset += 4) {
		const struct kes_str name = kes_str_word(&fields);
		const bool has_words = kes_str_is(name, "caller") || kes_str_is(name, "args");
		const uint32_t size =
			id == KES_TEST_MARKER || has_words ? 8 + 4 * KES_TEST_WORDS - offset : 4;
		if (has_words)
			kes_buf_printf(text, "field:u32 %.*s[%u];", KES_STR_ARG(name), size / 4);
		else if (kes_str_is(name, "path"))
			kes_buf_add_text(text, "field:__data_loc char[] path;");
		else if (id == KES_TEST_MARKER || kes_str_ends(name, "comm") || kes_str_is(name, "name") ||
			 kes_str_is(name, "rwbs"))
			kes_buf_printf(text, "field:char %.*s[%u];", KES_STR_ARG(name), size);
		else
			kes_buf_printf(text, "field:int %.*s;", KES_STR_ARG(name));
		kes_buf_printf(text, " offset:%u; size:%u; signed:1;\n", offset, size);
	}
}

static bool has_user_stacks(uint32_t id)
{
	return id == KES_TEST_SWITCH || id == KES_TEST_WAKING || id == KES_TEST_CALL_ENTRY ||
	       id == KES_TEST_EXEC || id == KES_TEST_STACKED_PROBE;
}

static void write_format(struct kes_test_recording *recording, uint32_t id)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text,
		       "name: %s\nID: %u\nfield:unsigned short common_type; offset:0; size:2; signed:0;\n"
		       "field:int common_pid; offset:4; size:4; signed:1;\n",
		       kinds[id].name, id);
	if (recording->machine)
		kes_buf_add_text(&text, "field:unsigned char common_flags; offset:2; size:1; signed:0;\n");
	add_fields(id, &text);
	kes_buf_printf(&text, "print fmt: %s\n", kinds[id].print);
	Kestrace__Probe probe = KESTRACE__PROBE__INIT;
	Kestrace__Probe__Site site = KESTRACE__PROBE__SITE__INIT;
	const bool is_latency = id == KES_TEST_PROBE_ENTRY || id == KES_TEST_PROBE_RETURN;
	probe.name = kes_message_text(is_latency ? "slow" : kinds[id].name);
	KES_SET(&probe, latency, is_latency);
	KES_SET(&probe, on_return, id == KES_TEST_PROBE_RETURN);
	probe.sites = (Kestrace__Probe__Site *[]){ &site };
	probe.n_sites = 1;
	Kestrace__FtraceFormat format = KESTRACE__FTRACE_FORMAT__INIT;
	format.group = kes_message_text(kinds[id].group);
	KES_SET(&format, text, kes_message_bytes(kes_buf_str(&text)));
	format.probe = strcmp(kinds[id].group, "probe") == 0 ? &probe : NULL;
	format.has_has_user_stacks = format.has_user_stacks = recording->machine && has_user_stacks(id);
	write_state(recording, FTRACE, KES_PACKET(FTRACE_FORMAT, ftrace_format, &format));
}

static void write_symbols(struct kes_test_recording *recording)
{
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	// One more gives the last its size.
	for (uint32_t i = 0; i <= recording->functions; i++) {
		kes_buf_printf(&text, "%08llx t ", (unsigned long long)KES_TEST_FUNCTION(i));
		if (recording->function_names && i < recording->functions)
			kes_buf_printf(&text, "%s\n", recording->function_names[i]);
		else
			kes_buf_printf(&text, "f%u\n", i);
	}
	must(kes_kallsyms_feed(&table, kes_buf_str(&text), &err) == 0 &&
	     kes_kallsyms_finish(&table, &err) == 0);
	for (size_t next = 0; next < table.symbols.count;) {
		must(kes_symbol_batch_pack(&table, 0, &next, &recording->capture.packet, &err) >= 0);
		write_state(recording, FTRACE, NULL);
	}
}

static void write_begin(struct kes_test_recording *recording)
{
	const char *const names[] = { [FTRACE] = "ftrace",
				      [CPU] = "cpu",
				      [STATS] = recording->counter_source ? recording->counter_source
									  : "stats" };
	Kestrace__SessionBegin__Source sources[STATS], *pointers[STATS];
	for (uint32_t id = FTRACE; id <= STATS; id++) {
		Kestrace__SessionBegin__Source *source = pointers[id - 1] = &sources[id - 1];
		kestrace__session_begin__source__init(source);
		KES_SET(source, id, id);
		KES_SET(source, has_data, true);
		source->name = kes_message_text(names[id]);
	}
	Kestrace__SessionBegin begin = KESTRACE__SESSION_BEGIN__INIT;
	begin.sources = pointers;
	begin.n_sources = STATS;
	Kestrace__Device device = KESTRACE__DEVICE__INIT;
	KES_SET(&device, cpus, KES_TEST_CPUS);
	device.machine = kes_message_text(recording->machine);
	device.kernel_release = kes_message_text(recording->release);
	begin.config = recording->config;
	begin.device = recording->config ? &device : NULL;
	write_state(recording, SESSION, KES_PACKET(SESSION_BEGIN, session_begin, &begin));
}

void kes_test_recording_begin(struct kes_test_recording *recording)
{
	if (!recording->abi.long_size)
		recording->abi.long_size = 8;
	write_begin(recording);
	KES_AUTO(buf) struct kes_buf header_page = { 0 };
	kes_test_header_page(recording->abi, PAGE_BYTES, &header_page);
	Kestrace__FtraceBuffer buffer = KESTRACE__FTRACE_BUFFER__INIT;
	KES_SET(&buffer, header_page, kes_message_bytes(kes_buf_str(&header_page)));
	KES_SET(&buffer, big_endian, recording->abi.big_endian);
	buffer.clock = kes_message_text(recording->clock ? recording->clock : "boot");
	write_state(recording, FTRACE, KES_PACKET(FTRACE_BUFFER, ftrace_buffer, &buffer));
	for (uint32_t id = KES_TEST_SWITCH;
	     id <= (recording->has_latency_probe ? KES_TEST_PROBE_RETURN : KES_TEST_IRQ_EXIT); id++)
		write_format(recording, id);
	for (uint32_t id = KES_TEST_TIMER_START; recording->has_timers && id <= KES_TEST_TIMER_EXIT; id++)
		write_format(recording, id);
	for (uint32_t id = KES_TEST_CALL_ENTRY; recording->machine && id < KES_COUNT(kinds); id++)
		write_format(recording, id);
	if (recording->functions)
		write_symbols(recording);
	Kestrace__CpuSampling sampling = KESTRACE__CPU_SAMPLING__INIT;
	KES_SET(&sampling, frequency_hz, recording->sampling_hz);
	KES_SET(&sampling, event,
		recording->samples_cycles ? KESTRACE__CPU_EVENT__CYCLES : KESTRACE__CPU_EVENT__CPU_CLOCK);
	write_state(recording, CPU, KES_PACKET(CPU_SAMPLING, cpu_sampling, &sampling));
	kes_test_name(recording, 1, 0, "init");

	const struct kes_page_layout layout = kes_test_layout(recording->abi, PAGE_BYTES);
	recording->encoder = recording->packs ? kes_page_encoder_new(&layout) : NULL;
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++)
		recording->cpus[cpu].page.abi = recording->abi;
}

static uint64_t last_time_of(const struct kes_test_recording *recording)
{
	return KES_MAX(recording->cpus[0].last_time, recording->cpus[1].last_time);
}

/* Each page is a run of its own, whose CPU is a byte of @runs. */
static void write_pack(struct kes_test_recording *recording)
{
	struct kes_error err;
	const size_t count = recording->runs.size;
	if (!count)
		return;
	KES_AUTO(buf) struct kes_buf pack = { 0 };
	KES_AUTO(free) Kestrace__FtracePackedPages__Run **runs = calloc(count, sizeof(*runs));
	must(runs && kes_page_encoder_finish(recording->encoder, &pack, &err) == 0);
	Kestrace__FtracePackedPages__Run of_cpu[KES_TEST_CPUS];
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++) {
		kestrace__ftrace_packed_pages__run__init(&of_cpu[cpu]);
		KES_SET(&of_cpu[cpu], cpu, cpu);
		KES_SET(&of_cpu[cpu], pages, 1);
	}
	for (size_t i = 0; i < count; i++)
		runs[i] = &of_cpu[recording->runs.data[i]];
	Kestrace__FtracePackedPages message = KESTRACE__FTRACE_PACKED_PAGES__INIT;
	KES_SET(&message, pack, kes_message_bytes(kes_buf_str(&pack)));
	message.runs = runs;
	message.n_runs = count;
	write_data(recording, FTRACE, KES_PACKET(FTRACE_PACKED_PAGES, ftrace_packed_pages, &message),
		   recording->first_time, last_time_of(recording));
	recording->runs.size = 0;
}

static void end_page(struct kes_test_recording *recording, uint32_t number)
{
	struct kes_error err;
	struct kes_test_cpu *cpu = &recording->cpus[number];
	if (!cpu->page.bytes.size)
		return;
	kes_test_page_end(&cpu->page, cpu->page_flags);
	if (cpu->page_lost)
		kes_test_page_word(&cpu->page, recording->abi.long_size, cpu->page_lost);
	if (recording->encoder) {
		recording->first_time = recording->runs.size ? KES_MIN(recording->first_time, cpu->page_time)
							     : cpu->page_time;
		kes_buf_add_char(&recording->runs, (char)number);
		must(kes_page_encoder_add(recording->encoder, kes_buf_str(&cpu->page.bytes), &err) == 0);
		if (kes_page_encoder_is_full(recording->encoder))
			write_pack(recording);
	} else {
		kes_test_packet_page(number, kes_buf_str(&cpu->page.bytes), &recording->capture.packet);
		write_data(recording, FTRACE, NULL, cpu->page_time, cpu->last_time);
	}
	cpu->page.bytes.size = 0;
}

void kes_test_event(struct kes_test_recording *recording, uint32_t number, uint64_t time,
		    enum kes_test_event id, const uint32_t words[KES_TEST_WORDS])
{
	struct kes_test_cpu *cpu = &recording->cpus[number];
	if (cpu->follows_loss || time < cpu->last_time || (time - cpu->last_time) >> KES_DELTA_BITS ||
	    cpu->page.bytes.size + EVENT_BYTES + 8 > PAGE_BYTES)
		end_page(recording, number);
	if (!cpu->page.bytes.size) {
		kes_test_page_begin(&cpu->page, time);
		cpu->page_time = cpu->last_time = time;
		cpu->page_flags = (cpu->follows_loss ? KES_COMMIT_FOLLOWS_LOSS : 0) |
				  (cpu->unreported ? KES_COMMIT_HAS_LOST_COUNT : 0);
		cpu->page_lost = cpu->unreported;
		cpu->unreported = 0;
		cpu->follows_loss = false;
	}
	kes_test_page_header(&cpu->page, 2 + KES_TEST_WORDS, (uint32_t)(time - cpu->last_time));
	kes_test_page_word(&cpu->page, 2, id);
	kes_test_page_word(&cpu->page, 1, cpu->flags);
	kes_test_page_word(&cpu->page, 1, 0);
	kes_test_page_word(&cpu->page, 4, cpu->running);
	for (size_t i = 0; i < KES_TEST_WORDS; i++)
		kes_test_page_word(&cpu->page, 4, words[i]);
	cpu->last_time = time;
	cpu->events++;
}

void kes_test_marker(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, const char *text)
{
	uint8_t bytes[4 * KES_TEST_WORDS] = { 0 };
	uint32_t words[KES_TEST_WORDS];
	kes_str_copy((char *)bytes, sizeof(bytes), kes_str_of(text));
	for (size_t i = 0; i < KES_TEST_WORDS; i++)
		words[i] = (uint32_t)kes_load(bytes + 4 * i, 4, recording->abi.big_endian);
	kes_test_event(recording, cpu, time, KES_TEST_MARKER, words);
}

static uint32_t priority_of(uint32_t pid)
{
	return pid < 140 ? pid : 120;
}

void kes_test_switch(struct kes_test_recording *recording, uint32_t cpu, uint64_t time,
		     enum kes_test_state state, uint32_t next)
{
	const uint32_t prev = recording->cpus[cpu].running;
	kes_test_event(recording, cpu, time, KES_TEST_SWITCH,
		       (uint32_t[KES_TEST_WORDS]){ prev, state, next, priority_of(prev), priority_of(next) });
	recording->cpus[cpu].running = next;
}

void kes_test_wake(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, uint32_t pid)
{
	kes_test_event(recording, cpu, time, KES_TEST_WAKING,
		       (uint32_t[KES_TEST_WORDS]){ pid, priority_of(pid), 0 });
}

void kes_test_lose(struct kes_test_recording *recording, uint32_t cpu, uint64_t count)
{
	recording->cpus[cpu].follows_loss = true;
	recording->cpus[cpu].unreported += count;
	recording->cpus[cpu].lost += count;
}

void kes_test_state(struct kes_test_recording *recording, const Kestrace__Packet *packet)
{
	write_state(recording, SESSION, packet);
}

void kes_test_data(struct kes_test_recording *recording, uint64_t time, const Kestrace__Packet *packet)
{
	write_data(recording, FTRACE, packet, time, time);
}

void kes_test_name(struct kes_test_recording *recording, uint32_t pid, uint64_t time, const char *name)
{
	Kestrace__TaskNames__Task task = KESTRACE__TASK_NAMES__TASK__INIT;
	KES_SET(&task, pid, pid);
	KES_SET(&task, tgid, pid);
	KES_SET(&task, time_ns, time);
	if (name)
		KES_SET(&task, name, kes_message_bytes(kes_str_of(name)));
	else
		KES_SET(&task, forked_from, 1);
	const size_t mark = kes_proto_begin(&recording->names, NAMES_TASK);
	kes_message_pack(&task.base, &recording->names);
	kes_proto_end(&recording->names, mark);
}

static void write_names(struct kes_test_recording *recording)
{
	struct kes_buf *packet = &recording->capture.packet;
	Kestrace__TaskNames rest = KESTRACE__TASK_NAMES__INIT;
	KES_SET(&rest, exact, recording->has_exact_names);
	packet->size = 0;
	const size_t mark = kes_proto_begin(packet, KESTRACE__PACKET__KIND_TASK_NAMES);
	kes_buf_add_str(packet, kes_buf_str(&recording->names));
	kes_message_pack(&rest.base, packet);
	kes_proto_end(packet, mark);
	write_state(recording, FTRACE, NULL);
	recording->names.size = 0;
}

void kes_test_samples(struct kes_test_recording *recording, const struct kes_test_sample *samples,
		      size_t count)
{
	size_t nodes = 0;
	for (size_t i = 0; i < count; i++)
		nodes += samples[i].depth;
	KES_AUTO(free) uint32_t *words = calloc(nodes + 6 * count + 1, sizeof(*words));
	KES_AUTO(free) int64_t *longs = calloc(nodes + count + 1, sizeof(*longs));
	must(words && longs);
	Kestrace__CpuSamples all = KESTRACE__CPU_SAMPLES__INIT;
	all.n_time_ns = all.n_cpu = all.n_pid = all.n_node = all.n_kernel_depth = all.n_space = all.n_flags =
		count;
	all.n_node_back = all.n_node_address = nodes;
	uint32_t **const columns[] = { &all.cpu,   &all.pid,   &all.node,     &all.kernel_depth,
				       &all.space, &all.flags, &all.node_back };
	for (size_t i = 0; i < KES_COUNT(columns); i++)
		*columns[i] = words + i * count;
	all.time_ns = longs;
	all.node_address = longs + count;
	for (size_t i = 0, node = 0; i < count; i++) {
		const struct kes_test_sample *sample = &samples[i];
		for (uint32_t at = 0; at < sample->depth; at++, node++) {
			all.node_back[node] = at > 0;
			all.node_address[node] =
				(int64_t)(KES_TEST_FUNCTION(sample->functions[at]) + 8 -
					  (at ? KES_TEST_FUNCTION(sample->functions[at - 1]) + 8 : 0));
		}
		all.time_ns[i] = (int64_t)(sample->time - (i ? sample[-1].time : 0));
		all.cpu[i] = sample->cpu;
		all.pid[i] = sample->pid;
		all.node[i] = sample->depth ? (uint32_t)node : 0;
		all.kernel_depth[i] = sample->depth;
		all.flags[i] = recording->samples_guest ? KESTRACE__CPU_MODE__GUEST_KERNEL
							: KESTRACE__CPU_MODE__KERNEL;
	}
	write_data(recording, CPU, KES_PACKET(CPU_SAMPLES, cpu_samples, &all), samples[0].time,
		   samples[count - 1].time);
}

void kes_test_sample_gap(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, uint64_t lost)
{
	Kestrace__CpuGap gap = KESTRACE__CPU_GAP__INIT;
	KES_SET(&gap, time_ns, time);
	KES_SET(&gap, cpu, cpu);
	KES_SET(&gap, lost, lost);
	write_data(recording, CPU, KES_PACKET(CPU_GAP, cpu_gap, &gap), time, time);
}

void kes_test_counter(struct kes_test_recording *recording, uint64_t time, const char *track,
		      const char *unit, double value)
{
	Kestrace__TrackEvent event = KESTRACE__TRACK_EVENT__INIT;
	KES_SET(&event, time_ns, time);
	KES_SET(&event, track, kes_message_bytes(kes_str_of(track)));
	KES_SET(&event, text, kes_message_bytes(kes_str_of(unit)));
	KES_SET(&event, value, value);
	write_data(recording, STATS, KES_PACKET(TRACK_EVENT, track_event, &event), time, time);
}

void kes_test_recording_flush(struct kes_test_recording *recording, uint64_t time)
{
	write_names(recording);
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++)
		end_page(recording, cpu);
	write_pack(recording);
	recording->watermark = time;
	recording->capture.packet.size = 0;
	for (enum source source = FTRACE; source <= STATS; source++)
		write_data(recording, source, NULL, 0, 0);
}

void kes_test_recording_end(struct kes_test_recording *recording)
{
	kes_test_recording_flush(recording, last_time_of(recording));
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++) {
		Kestrace__FtraceTotals totals = KESTRACE__FTRACE_TOTALS__INIT;
		KES_SET(&totals, cpu, cpu);
		KES_SET(&totals, read, recording->cpus[cpu].events);
		KES_SET(&totals, overrun, recording->cpus[cpu].lost);
		write_state(recording, FTRACE, KES_PACKET(FTRACE_TOTALS, ftrace_totals, &totals));
	}
	Kestrace__SessionEnd end = KESTRACE__SESSION_END__INIT;
	KES_SET(&end, started_ns, recording->started_ns);
	KES_SET(&end, time_ns, recording->end_ns);
	write_state(recording, SESSION, KES_PACKET(SESSION_END, session_end, &end));
}

void kes_auto_test_recording(struct kes_test_recording *recording)
{
	kes_auto_test_capture(&recording->capture);
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++)
		kes_auto_test_page(&recording->cpus[cpu].page);
	kes_auto_page_encoder(&recording->encoder);
	kes_buf_free(&recording->names);
	kes_buf_free(&recording->runs);
}
