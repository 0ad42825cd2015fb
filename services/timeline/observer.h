/* What a timeline tells of: switches, spans, interrupts, slices, system calls, locks and heaps. Each lasts
 * for the call that gives it. */
#pragma once

#include "capture/io/syscall.h"
#include "timeline/known_events.h"
#include "timeline/levels.h"

#define KES_NO_PRIORITY INT32_MIN
#define KES_INTERRUPT_LABEL_SIZE 56u

/** Whoever has a CPU while that is not known; and, in a switch, the state of a thread that is not known. */
#define KES_UNKNOWN_PID (UINT32_MAX - 1)
#define KES_UNKNOWN_STATE '?'

/* The states of a SCHED_DEADLINE thread that waits for its next period. The kernel shows both as runnable. */
#define KES_YIELDED_STATE 'Y'
#define KES_THROTTLED_STATE 'Q'

/** A task as it was at some time, by which its name is looked up. */
struct kes_task_ref {
	uint32_t pid;
	int32_t priority;  // as the kernel counts; KES_NO_PRIORITY if not known
	uint64_t time;
};

static inline bool kes_priority_is_real_time(int32_t priority)
{
	return priority != KES_NO_PRIORITY && priority < 100;
}

/** A wait for a CPU. */
struct kes_wait {
	uint64_t from, to;
	uint32_t cpu;
};

/** When a timer was due, which is no later than its expiry; and how much later the kernel was free to fire
 * it. */
struct kes_due {
	uint64_t time;  // 0 if not known
	uint64_t slack_ns;
};

struct kes_waker {
	struct kes_task_ref
		task;  // that did it, or that the interrupt landed on. Its time is that of the wake-up
	uint32_t cpu;
	uint32_t waking_stack;  // from which the task did it; or 0
	struct kes_due due;     // of the timer that did it
	bool is_hard_interrupt;
	char interrupt[KES_INTERRUPT_LABEL_SIZE];  // empty if the task did it
};

/** A wake-up, which is told after the sleep that it ends, and also where that sleep's start is not known. */
struct kes_wake {
	uint32_t pid;
	bool is_birth;
	uint32_t stack;                 // on which it slept; or 0
	const struct kes_waker *waker;  // never null
};

enum kes_span_kind {
	KES_SPAN_NONE,
	KES_SPAN_RUNNING,
	KES_SPAN_WOKEN,      // runnable after a wake-up
	KES_SPAN_PREEMPTED,  // runnable after it ran
	KES_SPAN_BLOCKED,
};

/** A thread's time in one state. Its spans come in order. Time that is in none is not known. */
struct kes_span {
	enum kes_span_kind kind;
	uint32_t pid;  // 0 while a CPU is idle
	uint32_t cpu;
	int32_t priority;
	uint64_t from, to;
	uint64_t since;  // when a wait or a sleep began, which is before @from if the filter's --from cuts it

	uint64_t interrupted_ns;  // of a run
	bool is_last;             // of a run: the thread died

	char state;    // of a sleep
	bool is_idle;  // its stack is that of a kernel thread which waits for work
	uint32_t stack;
	const struct kes_waker *waker;  // null if no wake-up was seen, or wakers are not wanted
};

/** A worker that has nothing to do, or is parked, is not blocked on anything. */
static inline bool kes_span_is_wait(const struct kes_span *span)
{
	return span->kind == KES_SPAN_BLOCKED && !span->is_idle && span->state != 'I' && span->state != 'P' &&
	       span->state != KES_YIELDED_STATE && span->state != KES_THROTTLED_STATE;
}

enum kes_unknown_kind {
	KES_UNKNOWN_THREAD,   // its runs, waits and sleeps
	KES_UNKNOWN_SLICES,   // of a thread
	KES_UNKNOWN_SAMPLES,  // of a CPU
};

/** A span of which nothing of that kind is told, because events or samples in it may be missing. */
struct kes_unknown {
	enum kes_unknown_kind kind;
	uint32_t pid, cpu;
	uint64_t from, to;
};

/** A CPU goes from one task to another. Without @event, it is where knowledge of the CPU begins or ends. */
struct kes_switch {
	const struct kes_timeline_record *event;
	uint64_t time;
	uint32_t cpu, prev, next;
	int32_t prev_priority, next_priority;
	char state;
};

enum kes_interrupt_kind {
	KES_IRQ,
	KES_VECTOR,
	KES_IPI,
	KES_SOFTIRQ,
};

struct kes_interrupt {
	enum kes_interrupt_kind kind;
	uint32_t number;
	char name[48];
	uint32_t cpu, pid;
	uint64_t from, to;
	uint64_t nested_ns;  // of a softirq: the interrupts within it
	uint64_t result;     // of a whole KES_IRQ: what its handler returned
	bool is_open;
	bool is_whole;  // or else @to is only when it was last seen
};

/** Writes "irq arch_timer" or "softirq NET_RX". @name is that of a kes_interrupt, or empty. */
static inline void kes_interrupt_label(char out[KES_INTERRUPT_LABEL_SIZE], bool is_soft, const char *name)
{
	char *end = stpcpy(out, is_soft ? "softirq" : "irq");
	if (name[0])
		stpcpy(stpcpy(end, " "), name);
}

enum kes_slice_kind {
	KES_SLICE_CALL,
	KES_SLICE_MARKER,
	KES_SLICE_WORK,
	KES_SLICE_INITCALL,
	KES_SLICE_ASYNC,  // those before it nest within a thread
};

/**
 * What begins and ends within a thread: a call of function_graph, a pair of B| and E| markers, queued
 * work, or an initcall. Or what any two threads begin and end: a pair of S| and F| markers, or of G| and H|.
 */
struct kes_slice {
	enum kes_slice_kind kind;
	uint32_t pid, cpu;
	uint32_t end_cpu;     // of a whole one
	uint32_t depth;       // among those that were seen to begin
	int32_t level;        // as the kernel counts a call's depth
	uint64_t what;        // a function's address, a work item's, or the process that a marker names
	uint32_t location;    // of a call's or a work item's function
	uint32_t stack;       // of a call, if stacks are wanted
	struct kes_str name;  // of a marker or an initcall
	struct kes_str track, cookie;  // of an asynchronous one; only G| gives a track
	uint64_t from, to;
	uint64_t duration_ns, inner_ns;
	int32_t result;      // of a whole initcall
	bool is_of_module;   // the initcall is a module's init
	bool is_unfinished;  // it was still open when its thread or the capture ended, which is @to
	bool is_whole;       // or else @to is only when it was last seen
};

/** A system call whose entry was seen. One that has no result was still under way at @to. */
struct kes_timed_syscall {
	const struct kes_syscall *call;
	uint64_t from, to;       // within the window
	uint64_t input_wait_ns;  // for which a read or an accept slept until something came
	uint32_t stack;          // of a call on a file, if stacks are wanted; or 0
};

/** How long the call itself took. */
static inline uint64_t kes_syscall_busy_ns(const struct kes_timed_syscall *timed)
{
	return timed->to - timed->from - timed->input_wait_ns;
}

/** A futex, or one of the kernel's locks. */
struct kes_lock {
	uint32_t number;   // from 0, for a view's own tables
	uint32_t process;  // 0 for the kernel
	uint64_t address;
	uint32_t space;  // in which the address may have a name
	uint64_t first_time;
};

/** A sleep on a lock. Only those of the filter's tasks and CPUs are told. */
struct kes_lock_wait {
	const struct kes_lock *lock;
	const struct kes_span *span;
	uint32_t stack;  // never 0
};

/** The part of those waits that one release ended. A lock's charges add up to its waits. */
struct kes_lock_charge {
	const struct kes_lock *lock;
	struct kes_task_ref holder;  // KES_UNKNOWN_PID for time that no release ended
	uint32_t stack;              // never 0
	uint64_t ns;
};

struct kes_heap_figures {
	uint64_t live_bytes, live_blocks;  // at the end
	double live_variance;              // of the estimate @live_bytes
	uint64_t peak_bytes;               // that were live when the whole heap was largest
	uint64_t allocated_bytes, allocations, freed_bytes;
};

static inline void kes_heap_figures_add(struct kes_heap_figures *sum, const struct kes_heap_figures *part)
{
	sum->live_bytes += part->live_bytes;
	sum->live_blocks += part->live_blocks;
	sum->live_variance += part->live_variance;
	sum->peak_bytes += part->peak_bytes;
	sum->allocated_bytes += part->allocated_bytes;
	sum->allocations += part->allocations;
	sum->freed_bytes += part->freed_bytes;
}

struct kes_site_usage {
	uint32_t stack;  // never 0
	bool is_mapping;
	bool is_remainder;  // it stands for the live bytes that no site accounts for, and has no other
			    // figures
	struct kes_heap_figures figures;
	struct kes_levels levels;  // of its live bytes, from the heap's @from
};

/** The heap of one program of one process, within the window. */
struct kes_heap_usage {
	struct kes_task_ref task;
	uint64_t from, to;
	uint64_t last_allocation;     // its time, or 0
	struct kes_heap_total total;  // the last
	uint64_t excess_bytes;        // that the sites have beyond that total, because later rows of them are
				      // missing
	const struct kes_levels *older_heap;  // KES_MEMORY_OLDER_HEAP, from @from; all zeros if it has none
	uint64_t older_heap_ns;               // when that was last read, from @from
	const struct kes_site_usage *sites;
	size_t site_count;
};

/** A record, and what the timeline makes of it. */
struct kes_timeline_record {
	const struct kes_record *record;
	const struct kes_known_event *known;  // never null
	const struct kes_marker *marker;      // null unless it is one
	uint32_t stack;                       // 0 if it has none, or is a sample of an idle CPU
	uint32_t waking_stack;                // of a wake-up, whose own record of it is yet to come
	uint64_t gap_from;                    // when a gap began, within the window
};

/** Any may be null. What a record causes is told before the record itself. */
struct kes_observer {
	void (*on_record)(void *context, const struct kes_timeline_record *record);
	void (*on_switch)(void *context, const struct kes_switch *change);
	void (*on_span)(void *context, const struct kes_span *span);
	void (*on_wake)(void *context, const struct kes_wake *wake);
	void (*on_unknown)(void *context, const struct kes_unknown *unknown);
	void (*on_interrupt)(void *context, const struct kes_interrupt *interrupt);
	void (*on_open)(void *context, const struct kes_slice *slice);
	void (*on_close)(void *context, const struct kes_slice *slice);
	void (*on_syscall)(void *context, const struct kes_timed_syscall *timed);
	void (*on_lock_wait)(void *context, const struct kes_lock_wait *wait);
	void (*on_lock_charge)(void *context, const struct kes_lock_charge *charge);
	void (*on_heap)(void *context, const struct kes_heap_usage *heap);
	// A counter from before the window. One that is written only when it changes still has that value.
	void (*on_earlier_counter)(void *context, const struct kes_record *record);
};

struct kes_observer_entry {
	struct kes_observer calls;
	void *context;
};

/** For the timeline's own parts. */
struct kes_observers {
	KES_VEC(struct kes_observer_entry) all;
	size_t active;  // how many are told: none, before the filter's --from
	bool want_switches;
};

#define KES_NOTIFY(observers, call, argument)                                                                \
	do {                                                                                                 \
		for (size_t kes_at = 0; kes_at < (observers)->active; kes_at++)                              \
			if ((observers)->all.at[kes_at].calls.call)                                          \
				(observers)->all.at[kes_at].calls.call((observers)->all.at[kes_at].context,  \
								       argument);                            \
	} while (0)
