/*
 * Every thread's and every CPU's past, as pieces that can be followed backwards: from each to the one before
 * it, from a wait to those who had the CPU, and from a sleep to its waker. The pieces lie in a temporary
 * file, at about 25 bytes each. Memory holds only where each living thread's last one is.
 */
#pragma once

#include "analysis/path/piece.h"
#include "timeline/timeline.h"

struct kes_history;

/** What is known of one thread as a whole. */
struct kes_thread_past {
	uint32_t pid;
	bool was_born;  // its fork was seen
	bool is_dead;
	uint64_t from, to;
	uint64_t first_exec, last_exec;  // their times; or 0
	uint64_t last;                   // the link to its last piece
};

/**
 * @timeline wants stacks and wakers, and has not been read yet. An observer that is added to it later finds
 * each span in the history already.
 */
int kes_history_new(struct kes_timeline *timeline, struct kes_history **out, struct kes_error *err);
void kes_history_free(struct kes_history *history);
KES_DEFINE_AUTO(history, struct kes_history, kes_history_free)

typedef void (*kes_death_callback)(void *context, const struct kes_thread_past *thread);

/** A history forgets its dead threads. It tells one watcher of each, once the thread's last run is in it. */
void kes_history_watch_deaths(struct kes_history *history, kes_death_callback on_death, void *context);

/** Fails if memory ran out, or the file failed, at any time so far. */
int kes_history_check(const struct kes_history *history, struct kes_error *err);

const struct kes_timeline *kes_history_timeline(const struct kes_history *history);

/** Where its pieces and the processes' arguments lie. Others may append records of their own. */
struct kes_scratch_file *kes_history_file(struct kes_history *history);

/** The link to the thread's last piece. If it is running on @cpu, that ends at @time, which is the timeline's
 * present. */
uint64_t kes_history_last_until(struct kes_history *history, uint32_t pid, uint32_t cpu, uint64_t time);

/* A thread that is alive or has just died, by its pid; and each of those in turn. Null if there is none. */
const struct kes_thread_past *kes_history_thread(const struct kes_history *history, uint32_t pid);
const struct kes_thread_past *kes_history_thread_at(const struct kes_history *history, size_t index);

/** Such as "irq eth0"; null for 0. It lives as long as the history. */
const char *kes_history_interrupt(const struct kes_history *history, uint32_t number);

/** The position of the present arguments of a living thread's process; or 0. */
uint64_t kes_history_arguments(const struct kes_history *history, uint32_t pid);

/** An initcall's name; null for 0. It lives as long as the history. */
const char *kes_history_initcall(const struct kes_history *history, uint32_t number);

/** An initcall that ran before the kernel had any thread. */
struct kes_early_initcall {
	uint64_t from, to;
	uint32_t number;
};

/** Each of those, the last first. Null if there are no more. */
const struct kes_early_initcall *kes_history_early_initcall(const struct kes_history *history, size_t index);

/** For how much of a thread's running time one CPU sample may stand. */
uint64_t kes_history_sample_reach_ns(const struct kes_history *history);
