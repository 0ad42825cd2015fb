/*
 * What the running kernel can do. `check` and `list` print these answers, and the source reads them.
 *
 * Each ability is tried the first time that it is asked for, and the answer is kept. So a session pays only
 * for those that its config needs. Trying changes nothing in the kernel.
 *
 * To add an ability, add its name here and its row in abilities.c.
 */
#pragma once

#include "base/scope.h"
#include "common/tracefs.h"

/** `check` and `list` print them in this order. */
enum kes_ability {
	KES_ABILITY_INSTANCES,
	KES_ABILITY_EVENTS,
	KES_ABILITY_FILE_LOCKS,
	KES_ABILITY_RAW_SYSCALLS,
	KES_ABILITY_NAMED_SYSCALLS,
	KES_ABILITY_SYSCALL_COPIES,
	KES_ABILITY_WAKING,
	KES_ABILITY_IPIS_ARE_IRQS,
	KES_ABILITY_KERNEL_LOCKS,
	KES_ABILITY_EVENT_STACKS,
	KES_ABILITY_STACK_TRIGGERS,
	KES_ABILITY_EVENT_FILTERS,
	KES_ABILITY_EVENT_PID_FILTER,
	KES_ABILITY_EVENT_FORK,
	KES_ABILITY_CPU_MASK,
	KES_ABILITY_GLOBS,
	KES_ABILITY_BUFFER_PERCENT,
	KES_ABILITY_THREADS,
	KES_ABILITY_CLOCK_BOOT,
	KES_ABILITY_CLOCK_MONO,
	KES_ABILITY_CLOCK_MONO_RAW,
	KES_ABILITY_CLOCK_TAI,
	KES_ABILITY_CLOCK_LOCAL,
	KES_ABILITY_CLOCK_GLOBAL,
	KES_ABILITY_CLOCK_PERF,
	KES_ABILITY_FUNCTION_TRACER,
	KES_ABILITY_GRAPH_TRACER,
	KES_ABILITY_GRAPH_IN_INSTANCE,
	KES_ABILITY_FUNCTION_FILTER,
	KES_ABILITY_FUNCTION_ARGUMENTS,
	KES_ABILITY_FUNCTIONS_IN_INSTANCE,
	KES_ABILITY_FUNCTION_PIDS_IN_INSTANCE,
	KES_ABILITY_FUNCTION_FORK,
	KES_ABILITY_FUNCTION_NOTRACE_PID,
	KES_ABILITY_KPROBES,
	KES_ABILITY_KRETPROBE_MAXACTIVE,
	KES_ABILITY_KRETPROBE_OFFSETS,
	KES_ABILITY_UPROBES,
	KES_ABILITY_UPROBES_IN_INSTANCE,
	KES_ABILITY_PROBE_HEX_TYPES,
	KES_ABILITY_PROBE_ARGUMENTS,
	KES_ABILITY_PROBE_USER_STRINGS,
	KES_ABILITY_BTF,
	KES_ABILITY_FTRACE_ENABLED,
	KES_ABILITY_ROOT_PID_NAMESPACE,
	KES_ABILITY_PERF_TASK_EVENTS,
	KES_ABILITY_KNOWN_ARCHITECTURE,
	KES_ABILITY_COUNT
};

struct kes_abilities;

/**
 * Null without memory. The caller owns it. It borrows both folders, which must be open by the time that an
 * ability is looked for in them. @instance may be null, and what needs it then counts as absent.
 */
struct kes_abilities *kes_abilities_new(const struct kes_tracefs *top, const struct kes_tracefs *instance);
void kes_abilities_free(struct kes_abilities *abilities);
KES_DEFINE_AUTO(abilities, struct kes_abilities, kes_abilities_free)

bool kes_abilities_have(struct kes_abilities *abilities, enum kes_ability ability);

/** Fails unless the kernel has @ability, with what `check` says of it and its cure. */
int kes_abilities_require(struct kes_abilities *abilities, enum kes_ability ability, struct kes_error *err);

/** False also for a trace clock that kestrace cannot use. */
bool kes_abilities_have_clock(struct kes_abilities *abilities, const char *name);

/** The kernel options that give @ability, for a message. Null if it takes none. */
const char *kes_ability_options(enum kes_ability ability);

/** The tracefs file by which @ability is known. Null if there is none. */
const char *kes_ability_file(enum kes_ability ability);

/** For `list`: adds the name of each ability of @kind, "tracer" or "clock", that the kernel has. */
void kes_abilities_list(struct kes_abilities *abilities, const char *kind,
			const struct kes_findings *findings);

/** For `check`: adds what the kernel has, and what it lacks with the cure. */
void kes_abilities_check(struct kes_abilities *abilities, const struct kes_findings *findings);
