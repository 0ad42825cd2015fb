#include "ftrace/abilities.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/arch.h"
#include "ftrace/task_ring.h"
#include "kernel/btf.h"

#define REBUILD "build the kernel with"

struct ability {
	// How it is tried: by a function, or else by a file of tracefs, which must exist.
	bool (*attempt)(void);
	const char *file;
	const char *word;    // if set, the file's short list of words must have this one
	const char *phrase;  // if set, the file's text must have this anywhere
	bool is_in_instance;
	const struct ability *needs;  // without that one, this is absent, and `check` leaves it out

	const char *kind;  // if set, `list` shows the word as one of this kind

	// What `check` says in either case. It says nothing for a null text.
	const char *present;
	const char *absent;
	const char *cure;
	const char *options;  // they follow the cure
	bool is_required;     // nothing can be recorded without it
};

static bool ftrace_is_enabled(void)
{
	int64_t enabled;
	return !kes_file_read_int("/proc/sys/kernel/ftrace_enabled", &enabled) || enabled;
}

static bool has_btf(void)
{
	return access(KES_BTF_FOLDER "/vmlinux", R_OK) == 0;
}

/* A session does not ask for this: it opens its own rings by the same call, and goes by that result. */
static bool task_ring_opens(void)
{
	struct kes_perf_ring ring;
	if (kes_task_ring_open(&ring, 0, CLOCK_MONOTONIC) < 0)
		return false;
	kes_perf_ring_close(&ring);
	return true;
}

static bool architecture_is_known(void)
{
	return kes_arch_of_running_kernel() != NULL;
}

static bool has_file_locks(void)
{
	return flock(-1, LOCK_UN) == 0 || errno != ENOSYS;
}

/*
 * Without futexes, the C library ends a process that waits for a thread. A 32-bit kernel may have the call
 * with either size of time, or with both.
 */
static bool has_futexes(void)
{
	static const long calls[] = {
#ifdef SYS_futex
		SYS_futex,
#endif
#ifdef SYS_futex_time64
		SYS_futex_time64,
#endif
	};
	for (size_t i = 0; i < KES_COUNT(calls); i++)
		if (syscall(calls[i], &(uint32_t){ 0 }, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0) >= 0)
			return true;
	return false;
}

/* They are among the first interrupts that the kernel sets up. */
static bool ipis_are_irqs(void)
{
	for (uint32_t irq = 1; irq < 64; irq++) {
		char path[48], handlers[8];
		snprintf(path, sizeof(path), "/sys/kernel/irq/%u/actions", irq);
		if (kes_file_read_line(AT_FDCWD, path, handlers, sizeof(handlers)) == 0 &&
		    strcmp(handlers, "IPI") == 0)
			return true;
	}
	return false;
}

// clang-format off
static const struct ability rows[KES_ABILITY_COUNT] = {
	[KES_ABILITY_INSTANCES] = { .file = "instances", .is_required = true,
		.present = "sessions get buffers of their own",
		.absent = "ftrace has no instances",
		.cure = "use Linux 3.10 or later" },
	[KES_ABILITY_EVENTS] = { .file = "events/sched/sched_switch", .is_required = true,
		.present = "trace events",
		.absent = "there are no trace events",
		.cure = REBUILD, .options = "CONFIG_ENABLE_DEFAULT_TRACERS or CONFIG_EVENT_TRACING" },
	[KES_ABILITY_FILE_LOCKS] = { .attempt = has_file_locks, .is_required = true,
		.absent = "files cannot be locked, which the undo journal needs",
		.cure = REBUILD, .options = "CONFIG_FILE_LOCKING" },
	[KES_ABILITY_RAW_SYSCALLS] = { .file = "events/raw_syscalls",
		.present = "system calls",
		.absent = "system calls have no events",
		.cure = "use a kernel whose architecture has", .options = "HAVE_SYSCALL_TRACEPOINTS" },
	[KES_ABILITY_NAMED_SYSCALLS] = { .file = "events/syscalls",
		.present = "system calls by name",
		.absent = "system calls have no events of their own, only raw_syscalls",
		.cure = REBUILD, .options = "CONFIG_FTRACE_SYSCALLS" },
	[KES_ABILITY_SYSCALL_COPIES] = { .file = "syscall_user_buf_size",
		.needs = &rows[KES_ABILITY_NAMED_SYSCALLS],
		.present = "strings and buffers in system calls" },
	[KES_ABILITY_WAKING] = { .file = "events/sched/sched_waking",
		.absent = "there is no sched_waking, so a wake-up from another CPU seems to be an interrupt's",
		.cure = "use Linux 4.3 or later" },
	[KES_ABILITY_IPIS_ARE_IRQS] = { .attempt = ipis_are_irqs },
	[KES_ABILITY_KERNEL_LOCKS] = { .file = "events/lock/contention_begin",
		.absent = "--off-cpu shows the locks of programs, but not the kernel's",
		.cure = "use Linux 5.19 or later" },
	[KES_ABILITY_EVENT_STACKS] = { .file = "options/stacktrace", .is_in_instance = true,
		.present = "stacks for events",
		.absent = "events cannot have stacks, which --stack and --off-cpu need",
		.cure = "use Linux 4.4 or later" },
	// Until 5.17, an instance's trigger wrote its stacks to the top-level buffer. A trial would leave one in
	// someone else's trace, so this goes by an event that came after the fix.
	[KES_ABILITY_STACK_TRIGGERS] = { .file = "events/lock/contention_begin" },
	// Until 3.13, all instances shared an event's filter. Triggers came in the next release.
	[KES_ABILITY_EVENT_FILTERS] = { .file = "events/sched/sched_switch/trigger",
		.absent = "events cannot be filtered, since a filter would change every other tracer's events",
		.cure = "use Linux 3.14 or later" },
	[KES_ABILITY_EVENT_PID_FILTER] = { .file = "set_event_pid",
		.present = "filtering by pid",
		.absent = "tasks cannot be chosen, by pid or by name",
		.cure = "use Linux 4.4 or later" },
	[KES_ABILITY_EVENT_FORK] = { .file = "options/event-fork",
		.needs = &rows[KES_ABILITY_EVENT_PID_FILTER],
		.absent = "the tasks that a chosen one starts are not followed",
		.cure = "use Linux 4.7 or later" },
	[KES_ABILITY_CPU_MASK] = { .file = "tracing_cpumask", .is_in_instance = true,
		.absent = "CPUs cannot be chosen",
		.cure = "use Linux 3.12 or later" },
	// This file came in the same release. The README mentions globs only if there is a function tracer.
	[KES_ABILITY_GLOBS] = { .file = "trace_marker_raw",
		.absent = "a glob in a filter or a task's name can only have a * at its start or its end",
		.cure = "use Linux 4.10 or later" },
	[KES_ABILITY_BUFFER_PERCENT] = { .file = "buffer_percent" },
	[KES_ABILITY_THREADS] = { .attempt = has_futexes,
		.absent = "there are no futexes, so one thread reads every CPU's events",
		.cure = REBUILD, .options = "CONFIG_FUTEX" },

	[KES_ABILITY_CLOCK_BOOT] = { .file = "trace_clock", .word = "boot", .kind = "clock",
		.present = "the boot clock",
		.absent = "there is no boot clock, so time stands still in suspend",
		.cure = "use Linux 4.10 or later" },
	[KES_ABILITY_CLOCK_MONO] = { .file = "trace_clock", .word = "mono", .kind = "clock" },
	[KES_ABILITY_CLOCK_MONO_RAW] = { .file = "trace_clock", .word = "mono_raw", .kind = "clock" },
	[KES_ABILITY_CLOCK_TAI] = { .file = "trace_clock", .word = "tai", .kind = "clock" },
	[KES_ABILITY_CLOCK_LOCAL] = { .file = "trace_clock", .word = "local", .kind = "clock" },
	[KES_ABILITY_CLOCK_GLOBAL] = { .file = "trace_clock", .word = "global", .kind = "clock" },
	[KES_ABILITY_CLOCK_PERF] = { .file = "trace_clock", .word = "perf", .kind = "clock" },

	[KES_ABILITY_FUNCTION_TRACER] = { .file = "available_tracers", .word = "function", .kind = "tracer",
		.present = "the function tracer",
		.absent = "there is no function tracer",
		.cure = REBUILD, .options = "CONFIG_FUNCTION_TRACER" },
	[KES_ABILITY_GRAPH_TRACER] = { .file = "available_tracers", .word = "function_graph", .kind = "tracer",
		.present = "the function_graph tracer",
		.absent = "there is no function_graph tracer",
		.cure = REBUILD, .options = "CONFIG_FUNCTION_GRAPH_TRACER" },
	[KES_ABILITY_GRAPH_IN_INSTANCE] = { .file = "available_tracers", .word = "function_graph",
		.is_in_instance = true },
	[KES_ABILITY_FUNCTION_FILTER] = { .file = "set_ftrace_filter",
		.present = "choosing functions",
		.absent = "functions cannot be chosen",
		.cure = REBUILD, .options = "CONFIG_DYNAMIC_FTRACE" },
	[KES_ABILITY_FUNCTION_ARGUMENTS] = { .file = "options/func-args",
		.present = "the arguments of traced functions",
		.options = "CONFIG_FUNCTION_TRACE_ARGS" },
	[KES_ABILITY_FUNCTIONS_IN_INSTANCE] = { .file = "set_ftrace_filter", .is_in_instance = true,
		.needs = &rows[KES_ABILITY_FUNCTION_FILTER],
		.absent = "the function tracer needs the top-level buffer",
		.cure = "use Linux 3.15 or later" },
	[KES_ABILITY_FUNCTION_PIDS_IN_INSTANCE] = { .file = "set_ftrace_pid", .is_in_instance = true },
	[KES_ABILITY_FUNCTION_FORK] = { .file = "options/function-fork" },
	[KES_ABILITY_FUNCTION_NOTRACE_PID] = { .file = "set_ftrace_notrace_pid" },

	[KES_ABILITY_KPROBES] = { .file = "kprobe_events",
		.present = "probes in the kernel",
		.absent = "the kernel cannot be probed",
		.cure = "build it with", .options = "CONFIG_KPROBES and CONFIG_KPROBE_EVENTS" },
	[KES_ABILITY_KRETPROBE_MAXACTIVE] = { .file = "README", .phrase = "maxactive" },
	[KES_ABILITY_KRETPROBE_OFFSETS] = { .file = "README", .phrase = "place (kretprobe)" },
	[KES_ABILITY_UPROBES] = { .file = "uprobe_events",
		.absent = "programs cannot be probed",
		.cure = REBUILD, .options = "CONFIG_UPROBE_EVENTS" },
	// Uprobes wrote only to the top-level buffer, until the release that gave instances their tracers.
	[KES_ABILITY_UPROBES_IN_INSTANCE] = { .file = "current_tracer", .is_in_instance = true,
		.needs = &rows[KES_ABILITY_UPROBES],
		.present = "probes in programs",
		.absent = "programs cannot be probed, since uprobes write only to the top-level buffer",
		.cure = "use Linux 3.15 or later" },
	[KES_ABILITY_PROBE_HEX_TYPES] = { .file = "README", .phrase = "x8/16/32/64" },
	[KES_ABILITY_PROBE_ARGUMENTS] = { .file = "README", .phrase = "$arg<N>" },
	[KES_ABILITY_PROBE_USER_STRINGS] = { .file = "README", .phrase = "ustring" },

	[KES_ABILITY_BTF] = { .attempt = has_btf,
		.present = "BTF: probes take a function's parameters by name, with no vmlinux" },
	[KES_ABILITY_FTRACE_ENABLED] = { .attempt = ftrace_is_enabled,
		.absent = "function tracing is switched off",
		.cure = "run `sysctl kernel.ftrace_enabled=1`" },
	[KES_ABILITY_ROOT_PID_NAMESPACE] = { .attempt = kes_in_root_pid_namespace,
		.absent = "kestraced is in a pid namespace: no pid filters, and task names are only sampled",
		.cure = "run it outside the container" },
	[KES_ABILITY_PERF_TASK_EVENTS] = { .attempt = task_ring_opens,
		.needs = &rows[KES_ABILITY_ROOT_PID_NAMESPACE],
		.present = "exact task names",
		.absent = "task names are only sampled",
		.cure = REBUILD " CONFIG_PERF_EVENTS, use Linux 4.1 or later, and run kestraced as root" },
	[KES_ABILITY_KNOWN_ARCHITECTURE] = { .attempt = architecture_is_known,
		.absent = "kestrace does not know this architecture: no --io, no locks, and no probes from debug files or in programs",
		.cure = "record -e syscalls, and probe the kernel's functions by name, with $argN or registers" },
};
// clang-format on

struct kes_abilities {
	const struct kes_tracefs *top, *instance;
	bool is_tried[KES_ABILITY_COUNT];
	bool is_present[KES_ABILITY_COUNT];
};

struct kes_abilities *kes_abilities_new(const struct kes_tracefs *top, const struct kes_tracefs *instance)
{
	struct kes_abilities *abilities = malloc(sizeof(*abilities));
	if (abilities)
		*abilities = (struct kes_abilities){ .top = top, .instance = instance };
	return abilities;
}

void kes_abilities_free(struct kes_abilities *abilities)
{
	free(abilities);
}

static bool attempt(const struct kes_abilities *abilities, const struct ability *row)
{
	if (row->attempt)
		return row->attempt();
	const struct kes_tracefs *folder = row->is_in_instance ? abilities->instance : abilities->top;
	if (!folder)
		return false;
	if (row->word)
		return kes_tracefs_offers(folder, row->file, row->word);
	if (!row->phrase)
		return kes_tracefs_has(folder, row->file);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error ignored;
	return kes_tracefs_read(folder, row->file, &text, &ignored) == 0 &&
	       kes_str_find(kes_buf_str(&text), row->phrase, NULL);
}

static bool have(struct kes_abilities *abilities, const struct ability *row)
{
	const size_t i = (size_t)(row - rows);
	if (!abilities->is_tried[i]) {
		abilities->is_tried[i] = true;
		abilities->is_present[i] =
			(!row->needs || have(abilities, row->needs)) && attempt(abilities, row);
	}
	return abilities->is_present[i];
}

bool kes_abilities_have(struct kes_abilities *abilities, enum kes_ability ability)
{
	return have(abilities, &rows[ability]);
}

int kes_abilities_require(struct kes_abilities *abilities, enum kes_ability ability, struct kes_error *err)
{
	const struct ability *row = &rows[ability];
	if (have(abilities, row))
		return 0;
	return kes_fail(err, -ENOTSUP, "on this kernel, %s; %s%s%s", row->absent, row->cure,
			row->options ? " " : "", kes_str_of(row->options).at);
}

static bool is_of_kind(const struct ability *row, const char *kind)
{
	return row->kind && strcmp(row->kind, kind) == 0;
}

bool kes_abilities_have_clock(struct kes_abilities *abilities, const char *name)
{
	for (const struct ability *row = rows; row < rows + KES_COUNT(rows); row++)
		if (is_of_kind(row, "clock") && strcmp(row->word, name) == 0)
			return have(abilities, row);
	return false;
}

const char *kes_ability_options(enum kes_ability ability)
{
	return rows[ability].options;
}

const char *kes_ability_file(enum kes_ability ability)
{
	return rows[ability].file;
}

void kes_abilities_list(struct kes_abilities *abilities, const char *kind,
			const struct kes_findings *findings)
{
	for (const struct ability *row = rows; row < rows + KES_COUNT(rows); row++)
		if (is_of_kind(row, kind) && have(abilities, row))
			findings->add(findings, kind, row->word, NULL);
}

void kes_abilities_check(struct kes_abilities *abilities, const struct kes_findings *findings)
{
	for (const struct ability *row = rows; row < rows + KES_COUNT(rows); row++) {
		if (row->needs && !have(abilities, row->needs))
			continue;
		if (row->present && have(abilities, row))
			findings->add(findings, "ok", row->present, NULL);
		if (!row->absent || have(abilities, row))
			continue;
		KES_AUTO(buf) struct kes_buf cure = { 0 };
		kes_buf_add_text(&cure, row->cure);
		if (row->options)
			kes_buf_printf(&cure, " %s", row->options);
		findings->add(findings, row->is_required ? "missing" : "limited", row->absent,
			      kes_buf_text(&cure));
	}
}
