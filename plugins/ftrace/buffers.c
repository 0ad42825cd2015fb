#include "ftrace/buffers.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cpu_list.h"
#include "base/memory.h"
#include "ftrace/other_users.h"

#define TOP_CLAIM "ftrace-top-level"

int kes_ftrace_note_undo(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
			 enum kes_undo_kind kind, const char *file, const char *text, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/%s", buffer->folder.path, file);
	KES_TRY(kes_buf_check(&path, err));
	return kes_emit_undo(ftrace->host, kind, kes_buf_text(&path), text, err);
}

int kes_ftrace_set(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer, const char *file,
		   const char *value, struct kes_error *err)
{
	if (!kes_tracefs_has(&buffer->folder, file))
		return kes_fail(err, -ENOTSUP,
				"this needs the ftrace setting %s, which this kernel lacks in %s", file,
				buffer->folder.path);
	if (buffer == &ftrace->buffers[KES_BUFFER_TOP] || buffer->existed) {
		KES_AUTO(buf) struct kes_buf old = { 0 };
		KES_TRY(kes_tracefs_setting(&buffer->folder, file, &old, err));
		const int step =
			kes_ftrace_note_undo(ftrace, buffer, KES_UNDO_WRITE, file, kes_buf_text(&old), err);
		KES_TRY(step);
		if (buffer->undo_steps && !KES_VEC_PUSH(buffer->undo_steps, step))
			return kes_fail_memory(err);
	}
	return kes_tracefs_write(&buffer->folder, file, value, err);
}

static int check_memory(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	const uint64_t available_kb = kes_memory_available_kb();
	// Half, because at stop the rings' contents are copied into the spool before the rings are freed.
	const uint64_t most_kb = available_kb / 2 / ftrace->cpus.count;
	if (ftrace->config->buffer_size_kb <= most_kb)
		return 0;
	return kes_fail(err, -ENOMEM,
			"%u KiB for each of %zu CPUs would exhaust the device's %" PRIu64
			" KiB of available memory; lower --buffer-size (buffer_size_kb) to %" PRIu64
			"K or less",
			ftrace->config->buffer_size_kb, ftrace->cpus.count, available_kb, most_kb);
}

static int set_size(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	if (!ftrace->config->buffer_size_kb)
		return kes_fail(err, -EINVAL, "buffer_size_kb must be at least 1");
	KES_TRY(check_memory(ftrace, err));
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_setting(&buffer->folder, "buffer_size_kb", &text, err));
	// "X": the CPUs have sizes of their own, which one write could not restore.
	if (!kes_str_is(kes_buf_str(&text), "X")) {
		text.size = 0;
		kes_buf_add_decimal(&text, ftrace->config->buffer_size_kb, 0, ' ');
		KES_TRY(kes_ftrace_set(ftrace, buffer, "buffer_size_kb", kes_buf_text(&text), err));
		KES_TRY(kes_tracefs_setting(&buffer->folder, "buffer_size_kb", &text, err));
	}
	uint64_t size_kb = ftrace->config->buffer_size_kb;
	kes_str_to_u64(kes_buf_str(&text), 10, &size_kb);
	buffer->size_kb = (uint32_t)size_kb;
	return 0;
}

static int set_cpus(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		    struct kes_error *err)
{
	struct kes_cpu_list wanted, possible = { { 0 } };
	for (size_t i = 0; i < ftrace->cpus.count && ftrace->cpus.at[i] < KES_CPUS_MAX; i++)
		possible.words[ftrace->cpus.at[i] / 32] |= 1U << (ftrace->cpus.at[i] % 32);
	wanted = possible;
	if (ftrace->config->cpus) {
		KES_TRY(kes_cpu_list_parse(ftrace->config->cpus, &wanted, err));
		KES_TRY(kes_abilities_require(ftrace->abilities, KES_ABILITY_CPU_MASK, err));
	}
	for (uint32_t cpu = 0; cpu < KES_CPUS_MAX; cpu++)
		if (kes_cpu_list_has(&wanted, cpu) && !kes_cpu_list_has(&possible, cpu))
			return kes_fail(err, -EINVAL, "this device has no CPU %u; its last is %u", cpu,
					ftrace->cpus.at[ftrace->cpus.count - 1]);
	if (!ftrace->config->cpus && !kes_tracefs_has(&buffer->folder, "tracing_cpumask"))
		return 0;
	KES_AUTO(buf) struct kes_buf mask = { 0 };
	kes_cpu_list_add_mask(&wanted, &mask);
	return kes_ftrace_set(ftrace, buffer, "tracing_cpumask", kes_buf_text(&mask), err);
}

/* An instance starts with a copy of the top level's options, whatever someone left them as. */
static int set_options(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		       struct kes_error *err)
{
	static const char *const options[][2] = {
		{ "options/overwrite", "1" },
		{ "options/markers", "1" },
		{ "options/stacktrace", "0" },
		{ "options/userstacktrace", "0" },
	};
	for (size_t i = 0; i < KES_COUNT(options); i++)
		if (kes_tracefs_has(&buffer->folder, options[i][0]) &&
		    !kes_tracefs_offers(&buffer->folder, options[i][0], options[i][1]))
			KES_TRY(kes_ftrace_set(ftrace, buffer, options[i][0], options[i][1], err));
	return 0;
}

static int read_layout(struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf header_page = { 0 };
	KES_TRY(kes_tracefs_read(&buffer->folder, "events/header_page", &header_page, err));
	return kes_page_layout_parse(kes_buf_str(&header_page), KES_HOST_BIG_ENDIAN, &buffer->layout, err);
}

static int set_up(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	// Setting the clock also clears the buffer and its counters, here and when it is set back.
	KES_TRY(kes_ftrace_set(ftrace, buffer, "trace_clock", ftrace->clock.name, err));
	KES_TRY(set_size(ftrace, buffer, err));
	KES_TRY(set_cpus(ftrace, buffer, err));
	return set_options(ftrace, buffer, err);
}

static int set_up_instance(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *instance,
			   struct kes_error *err)
{
	KES_TRY(kes_ftrace_set(ftrace, instance, "tracing_on", "0", err));
	KES_TRY(set_up(ftrace, instance, err));
	KES_TRY(read_layout(instance, err));
	instance->is_ours = true;
	return 0;
}

/*
 * An open file, anyone's, keeps an instance from being removed. These undo steps run after the rmdir, and
 * switch off an instance that survived it.
 */
static int note_shutdown_steps(const struct kes_host *host, const char *instance, struct kes_error *err)
{
	static const char *const steps[][2] = {
		{ "buffer_size_kb", "1" },
		{ "current_tracer", "nop" },
		{ "events/enable", "0" },
		{ "tracing_on", "0" },
	};
	for (size_t i = 0; i < KES_COUNT(steps); i++) {
		KES_AUTO(buf) struct kes_buf path = { 0 };
		kes_buf_printf(&path, "%s/%s", instance, steps[i][0]);
		KES_TRY(kes_emit_undo(host, KES_UNDO_WRITE, kes_buf_text(&path), steps[i][1], err));
	}
	return 0;
}

static int make_folder(const struct kes_ftrace *ftrace, const char *suffix, struct kes_tracefs *out,
		       struct kes_error *err)
{
	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	if (!kes_abilities_have(ftrace->abilities, KES_ABILITY_INSTANCES))
		return kes_fail(err, -ENOTSUP,
				"this kernel's ftrace has no instances; they came with Linux 3.10");

	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/instances/kestrace-%s%s", top->path, ftrace->setup->session_id, suffix);
	KES_TRY(kes_buf_check(&path, err));
	KES_TRY(note_shutdown_steps(ftrace->host, kes_buf_text(&path), err));
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_RMDIR, kes_buf_text(&path), NULL, err));
	if (mkdir(kes_buf_text(&path), 0750) < 0) {
		kes_error_set_errno(err, "make %s", kes_buf_text(&path));
		return kes_tracefs_explain(err);
	}
	return kes_tracefs_open_at(top, kes_buf_text(&path) + strlen(top->path) + 1, out, err);
}

int kes_ftrace_make_watch_instance(const struct kes_ftrace *ftrace, uint32_t like,
				   struct kes_ftrace_buffer *out, struct kes_error *err)
{
	out->excludes_names = ftrace->buffers[like].excludes_names;
	KES_TRY(make_folder(ftrace, like == KES_BUFFER_NAMED ? "-named-trigger" : "-trigger", &out->folder,
			    err));
	KES_TRY(kes_ftrace_set(ftrace, out, "tracing_on", "0", err));
	KES_TRY(kes_ftrace_set(ftrace, out, "trace_clock", ftrace->clock.name, err));
	KES_TRY(kes_ftrace_set(ftrace, out, "buffer_size_kb", "1", err));
	KES_TRY(set_cpus(ftrace, out, err));
	KES_TRY(set_options(ftrace, out, err));
	// Without the option, a burst of events may overwrite the first, and the trigger has a later one's
	// time.
	if (kes_tracefs_has(&out->folder, "options/overwrite"))
		KES_TRY(kes_ftrace_set(ftrace, out, "options/overwrite", "0", err));
	if (kes_abilities_have(ftrace->abilities, KES_ABILITY_BUFFER_PERCENT))
		KES_TRY(kes_ftrace_set(ftrace, out, "buffer_percent", "0", err));
	return read_layout(out, err);
}

int kes_ftrace_make_late_instance(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *out,
				  struct kes_error *err)
{
	KES_TRY(make_folder(ftrace, "-late", &out->folder, err));
	KES_TRY(kes_ftrace_set(ftrace, out, "tracing_on", "0", err));
	KES_TRY(kes_ftrace_set(ftrace, out, "trace_clock", ftrace->clock.name, err));
	KES_TRY(set_size(ftrace, out, err));
	KES_TRY(set_options(ftrace, out, err));
	return read_layout(out, err);
}

bool kes_ftrace_wants_kernel_stacks(const Kestrace__FtraceConfig *config)
{
	bool wants = false;
	for (size_t i = 0; i < config->n_event; i++)
		wants |= config->event[i]->stack;
	for (size_t i = 0; i < config->n_probe; i++)
		wants |= config->probe[i]->stack;
	return wants;
}

static int make_stack_instance(struct kes_ftrace *ftrace, uint32_t number, const char *suffix,
			       struct kes_error *err)
{
	struct kes_ftrace_buffer *instance = &ftrace->buffers[number];
	instance->stacks_all = true;
	instance->excludes_names = number == KES_BUFFER_STACKS && ftrace->buffers[KES_BUFFER_NAMED].is_ours;
	KES_TRY(make_folder(ftrace, suffix, &instance->folder, err));
	KES_TRY(set_up_instance(ftrace, instance, err));
	return kes_ftrace_set(ftrace, instance, kes_ability_file(KES_ABILITY_EVENT_STACKS), "1", err);
}

static int prepare_for_stacks(struct kes_ftrace *ftrace, struct kes_error *err)
{
	KES_TRY(kes_abilities_require(ftrace->abilities, KES_ABILITY_EVENT_STACKS, err));
	if (kes_abilities_have(ftrace->abilities, KES_ABILITY_STACK_TRIGGERS))
		return 0;
	KES_TRY(make_stack_instance(ftrace, KES_BUFFER_STACKS, "-stacks", err));
	return ftrace->buffers[KES_BUFFER_NAMED].is_ours
		       ? make_stack_instance(ftrace, KES_BUFFER_NAMED_STACKS, "-named-stacks", err)
		       : 0;
}

int kes_ftrace_resize(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, uint32_t size_kb,
		      struct kes_error *err)
{
	char text[16];
	snprintf(text, sizeof(text), "%u", size_kb);
	if (kes_tracefs_offers(&buffer->folder, "buffer_size_kb", "X"))
		return kes_fail(err, -EBUSY,
				"the CPUs of %s have sizes of their own; write one to its buffer_size_kb",
				buffer->folder.path);
	KES_TRY(kes_ftrace_set(ftrace, buffer, "buffer_size_kb", text, err));
	buffer->size_kb = size_kb;
	return 0;
}

/* When a kernel starts, it clears CPU 0's part of a persistent buffer that has any clock but "local". */
static int set_up_persisting(struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer,
			     struct kes_error *err)
{
	KES_TRY(kes_tracefs_cpus(&buffer->folder, &ftrace->cpus, err));
	// This is a first use, as below; and it makes the kernel forget the last boot.
	KES_TRY(kes_tracefs_write(&buffer->folder, "current_tracer", "nop", err));
	KES_TRY(kes_ftrace_use_existing(buffer, err));
	buffer->keeps_oldest = false;
	kes_trace_clock_adopt(&ftrace->clock, ftrace->setup, "local");
	KES_TRY(kes_ftrace_set(ftrace, buffer, "tracing_on", "0", err));
	KES_TRY(kes_ftrace_set(ftrace, buffer, "trace_clock", ftrace->clock.name, err));
	KES_TRY(set_cpus(ftrace, buffer, err));
	KES_TRY(set_options(ftrace, buffer, err));
	if (kes_ftrace_wants_kernel_stacks(ftrace->config))
		KES_TRY(prepare_for_stacks(ftrace, err));
	return kes_trace_clock_measure(&ftrace->clock, ftrace->setup, &buffer->folder, ftrace->cpus.at[0],
				       err);
}

int kes_ftrace_make_instance(struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_ftrace_buffer *instance = &ftrace->buffers[KES_BUFFER_INSTANCE];
	if (ftrace->config->persist)
		return set_up_persisting(ftrace, instance, err);
	KES_TRY(make_folder(ftrace, "", &instance->folder, err));
	KES_TRY(kes_tracefs_cpus(&instance->folder, &ftrace->cpus, err));
	// The kernel grows the top-level buffer when tracing is first used. On 6.1, resizing any buffer
	// before that cancels the growth, and leaves later tracers with 7 KiB. This write is a first use.
	KES_TRY(kes_tracefs_write(&instance->folder, "events/enable", "0", err));
	if (ftrace->boot.clock[0])
		kes_trace_clock_adopt(&ftrace->clock, ftrace->setup, ftrace->boot.clock);
	else
		KES_TRY(kes_trace_clock_choose(&ftrace->clock, ftrace->setup, ftrace->abilities, err));
	KES_TRY(set_up_instance(ftrace, instance, err));
	ftrace->buffers[KES_BUFFER_PERF].layout = instance->layout;
	instance->excludes_names = kes_ftrace_chooses_pids(ftrace) && ftrace->config->n_comms;
	if (instance->excludes_names) {
		KES_TRY(make_folder(ftrace, "-named", &ftrace->buffers[KES_BUFFER_NAMED].folder, err));
		KES_TRY(set_up_instance(ftrace, &ftrace->buffers[KES_BUFFER_NAMED], err));
	}
	if (kes_ftrace_wants_kernel_stacks(ftrace->config))
		KES_TRY(prepare_for_stacks(ftrace, err));
	return kes_trace_clock_measure(&ftrace->clock, ftrace->setup, &instance->folder, ftrace->cpus.at[0],
				       err);
}

int kes_ftrace_use_existing(struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	uint64_t size_kb = 0;
	KES_TRY(read_layout(buffer, err));
	KES_TRY(kes_tracefs_setting(&buffer->folder, "buffer_size_kb", &text, err));
	// Where the CPUs' sizes differ, the first stands for them.
	if (kes_str_is(kes_buf_str(&text), "X"))
		KES_TRY(kes_tracefs_setting(&buffer->folder, "per_cpu/cpu0/buffer_size_kb", &text, err));
	kes_str_to_u64(kes_buf_str(&text), 10, &size_kb);
	buffer->size_kb = (uint32_t)size_kb;
	buffer->keeps_oldest = kes_tracefs_offers(&buffer->folder, "options/overwrite", "0");
	buffer->is_ours = buffer->existed = true;
	return 0;
}

static int claim_among_sessions(const struct kes_host *host, struct kes_error *err)
{
	const int claimed = host->claim(host, TOP_CLAIM, 0);
	return claimed < 0 ? kes_fail(err, claimed, "%s",
				      claimed == -EBUSY ? KES_OTHER_SESSION : strerror(-claimed))
			   : 0;
}

int kes_ftrace_claim_top_as_it_is(struct kes_ftrace *ftrace, struct kes_error *err)
{
	KES_TRY(claim_among_sessions(ftrace->host, err));
	KES_TRY(kes_ftrace_top_has_no_reader(err));
	return kes_ftrace_use_existing(&ftrace->buffers[KES_BUFFER_TOP], err);
}

int kes_ftrace_claim_top(struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	if (top->existed)
		return kes_fail(err, -EBUSY, "it holds the boot's events, which a new tracer would clear");
	if (top->is_ours || ftrace->instance_is_top)
		return 0;
	KES_TRY(claim_among_sessions(ftrace->host, err));
	if (kes_ftrace_top_is_free(&top->folder, err) < 0) {
		ftrace->host->unclaim(ftrace->host, TOP_CLAIM);
		return kes_error_code(err);
	}
	top->size_kb = ftrace->buffers[KES_BUFFER_INSTANCE].size_kb;
	top->is_ours = true;
	return read_layout(top, err);
}

int kes_ftrace_set_up_top(struct kes_ftrace *ftrace, struct kes_undo_steps *steps, struct kes_error *err)
{
	struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	top->undo_steps = steps;
	// It stays on, because a program's write of a marker fails while it is off.
	KES_TRY(kes_ftrace_set(ftrace, top, "tracing_on", "1", err));
	return set_up(ftrace, top, err);
}

void kes_ftrace_leave_top(struct kes_ftrace *ftrace)
{
	struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	for (size_t i = 0; top->undo_steps && i < top->undo_steps->count; i++)
		ftrace->host->undo_cancel(ftrace->host, top->undo_steps->at[i]);
	ftrace->host->unclaim(ftrace->host, TOP_CLAIM);
	top->is_ours = false;
}
