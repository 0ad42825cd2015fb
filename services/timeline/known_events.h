/*
 * The kernel's events that the timeline understands, and their fields, which are looked up once for each
 * kind.
 */
#pragma once

#include "capture/capture.h"
#include "kernel/marker.h"

#define KES_KNOWN_FIELDS_MAX 7

/** The comments list the fields, in order. */
enum kes_known_type {
	KES_KNOWN_UNSET,
	KES_KNOWN_NONE,
	KES_KNOWN_SWITCH,        // enum kes_switch_field
	KES_KNOWN_WAKING,        // enum kes_wake_field
	KES_KNOWN_WAKEUP,        // the same; it follows a waking, on kernels that have both
	KES_KNOWN_NEW_TASK,      // the same
	KES_KNOWN_IRQ_ENTRY,     // irq, name
	KES_KNOWN_IRQ_EXIT,      // irq, ret
	KES_KNOWN_VECTOR_ENTRY,  // vector: x86's interrupts that have no handler of the usual kind
	KES_KNOWN_VECTOR_EXIT,
	KES_KNOWN_IPI_ENTRY,  // reason: ARM's interrupts between CPUs, which had no such handler before
			      // Linux 5.10
	KES_KNOWN_IPI_EXIT,
	KES_KNOWN_SOFTIRQ_ENTRY,  // vec
	KES_KNOWN_SOFTIRQ_EXIT,
	KES_KNOWN_TIMER_START,     // hrtimer, function, softexpires; expires may be missing
	KES_KNOWN_TIMER_CANCEL,    // hrtimer
	KES_KNOWN_TIMER_ENTRY,     // hrtimer, now; function may be missing
	KES_KNOWN_TIMER_EXIT,      // hrtimer
	KES_KNOWN_LOCK_WAIT,       // lock_addr, flags
	KES_KNOWN_LOCK_TAKEN,      // lock_addr
	KES_KNOWN_BLOCK_ISSUE,     // enum kes_block_field
	KES_KNOWN_BLOCK_DONE,      // the same
	KES_KNOWN_WORK_START,      // work, function
	KES_KNOWN_WORK_END,        // work
	KES_KNOWN_INITCALL_LEVEL,  // level
	KES_KNOWN_INITCALL_START,  // func
	KES_KNOWN_INITCALL_END,    // func, ret
	KES_KNOWN_MODULE_LINKED,   // name: its init comes next
	KES_KNOWN_LOAD_ENTRY,      // none: a system call that loads a module
	KES_KNOWN_FREQUENCY,       // state, cpu_id
	KES_KNOWN_IDLE,            // the same
	KES_KNOWN_CALL,            // enum kes_call_field
	KES_KNOWN_RETURN,          // the same; the times may be missing
	KES_KNOWN_MARKER,          // buf
	KES_KNOWN_MAY_MARK,        // none: a driver's event or trace_printk(), whose text may be a marker
	KES_KNOWN_STACK,           // caller
	// Only analyses read the rest.
	KES_KNOWN_CLONE,
	KES_KNOWN_FORK,          // parent_pid, child_pid
	KES_KNOWN_EXEC,          // filename may be missing
	KES_KNOWN_EXIT,          // none
	KES_KNOWN_SIGNAL_SENT,   // sig, pid, result
	KES_KNOWN_SIGNAL_TAKEN,  // sig, sa_handler
	KES_KNOWN_WHEEL_START,   // timer: one that counts ticks
	KES_KNOWN_WHEEL_ENTRY,   // timer, function
	KES_KNOWN_DEVICE_START,  // device, driver, pm_ops, event: a callback of a suspend or a resume
	KES_KNOWN_DEVICE_END,    // device, driver, error
	KES_KNOWN_KMALLOC,       // enum kes_allocation_field; the cache is missing
	KES_KNOWN_KFREE,         // ptr
	KES_KNOWN_CACHE_ALLOC,   // enum kes_allocation_field; the cache may be missing
	KES_KNOWN_CACHE_FREE,    // ptr
	KES_KNOWN_RCU_FREE,      // head, block: the arguments of kvfree_call_rcu(), from a probe
};

enum kes_switch_field {
	KES_PREV_COMM,
	KES_PREV_PID,
	KES_PREV_PRIO,
	KES_PREV_STATE,
	KES_NEXT_COMM,
	KES_NEXT_PID,
	KES_NEXT_PRIO,
};

enum kes_wake_field {
	KES_WOKEN_COMM,
	KES_WOKEN_PID,
	KES_WOKEN_PRIO,
	KES_WOKEN_CPU,
};

enum kes_block_field {
	KES_BLOCK_DEVICE,
	KES_BLOCK_SECTOR,
	KES_BLOCK_SECTORS,
	KES_BLOCK_OPERATION,
};

enum kes_allocation_field {
	KES_ALLOCATED_ADDRESS,
	KES_ALLOCATED_BYTES,
	KES_ALLOCATED_AT,
	KES_ALLOCATED_CACHE,
};

enum kes_call_field {
	KES_CALL_FUNCTION,
	KES_CALL_DEPTH,
	KES_CALL_TIME,
	KES_RETURN_TIME,
};

struct kes_known_event {
	enum kes_known_type type;
	const struct kes_field *fields[KES_KNOWN_FIELDS_MAX];
};

/** All zeros is a new one. */
struct kes_known_events {
	KES_VEC(struct kes_known_event) by_kind;
	struct kes_map state_letters;
	struct kes_marker marker;  // the last
	struct kes_buf text, scratch;
};

const struct kes_known_event *kes_known_events_decide(struct kes_known_events *events,
						      const struct kes_kind *kind);

/** Never null. @kind may be. The result is valid until another kind's is asked for. */
static inline const struct kes_known_event *kes_known_event_of(struct kes_known_events *events,
							       const struct kes_kind *kind)
{
	return kind && kind->index < events->by_kind.count && events->by_kind.at[kind->index].type
		       ? &events->by_kind.at[kind->index]
		       : kes_known_events_decide(events, kind);
}

static inline uint64_t kes_known_number(const struct kes_known_event *known, const struct kes_record *record,
					size_t field)
{
	return kes_field_value(known->fields[field], &record->event.raw);
}

static inline struct kes_str kes_known_text(const struct kes_known_event *known,
					    const struct kes_record *record, size_t field)
{
	return kes_field_text(known->fields[field], &record->event.raw);
}

/** The program's path, as its caller gave it; empty if the event lacks it. */
static inline struct kes_str kes_known_exec_file(const struct kes_known_event *known,
						 const struct kes_record *record)
{
	return known->fields[0] ? kes_known_text(known, record, 0) : kes_str_of("");
}

static inline bool kes_known_is_of_timer(const struct kes_known_event *known)
{
	return known->type >= KES_KNOWN_TIMER_START && known->type <= KES_KNOWN_TIMER_EXIT;
}

static inline bool kes_known_may_be_marker(const struct kes_known_event *known)
{
	return known->type == KES_KNOWN_MARKER || known->type == KES_KNOWN_MAY_MARK;
}

static inline bool kes_known_is_wake_up(const struct kes_known_event *known)
{
	return known->type == KES_KNOWN_WAKING || known->type == KES_KNOWN_WAKEUP ||
	       known->type == KES_KNOWN_NEW_TASK;
}

/** For an event that may be a marker. Null if it is not. It is valid until the next call or record. */
const struct kes_marker *kes_known_events_marker(struct kes_known_events *events, struct kes_capture *capture,
						 const struct kes_record *record);

/** The event's text. It is valid until another is printed. */
struct kes_str kes_known_events_printed(struct kes_known_events *events, struct kes_capture *capture,
					const struct kes_record *record);

/**
 * A switch's prev_state, whose bits differ among kernels, as one of RSDTtXZPI, or + for preempted. It is what
 * the kernel prints, which timeline/task_states.h corrects.
 */
char kes_known_events_prev_state(struct kes_known_events *events, struct kes_capture *capture,
				 const struct kes_record *record);

void kes_known_events_free(struct kes_known_events *events);
