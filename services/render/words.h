/* Times, priorities, tasks and stacks, as people say them. Text is added escaped for a terminal. */
#pragma once

#include "render/output.h"
#include "timeline/timeline.h"

#define KES_BAR_WIDTH 10u

struct kes_words {
	char text[32];
};

/** To three digits: "850 ns", "12.3 us", "1.50 ms", "2.00 s". */
struct kes_words kes_duration_words(uint64_t ns);

/** The kernel's number as "FIFO 80", "nice -5" or "DEADLINE". Events do not tell SCHED_RR from SCHED_FIFO. */
struct kes_words kes_priority_words(int32_t priority);

/** "ENOENT", or "errno 524" for one that has no name. */
struct kes_words kes_error_words(uint32_t number);

static inline void kes_add_duration(struct kes_buf *out, uint64_t ns)
{
	kes_buf_add_text(out, kes_duration_words(ns).text);
}

/** Any real number of the @unit "B" or "B/s": "-1.5 MiB", "0.25 B/s". */
void kes_add_bytes(struct kes_buf *out, double bytes, struct kes_str unit);

static inline void kes_add_byte_rate(struct kes_buf *out, double bytes_per_second)
{
	kes_add_bytes(out, bytes_per_second, kes_str_of("B/s"));
}

/** It is always KES_BAR_WIDTH wide, and is plain ASCII unless the locale is UTF-8. */
void kes_add_bar(struct kes_buf *out, double percent);

/** "name (412, FIFO 80)" */
void kes_add_task(struct kes_buf *out, const struct kes_timeline *timeline, struct kes_task_ref task);

/** What a filter lets through: "tasks app, 412; CPUs 0, 1; from 12.500000". Nothing if it hides nothing. */
void kes_add_filter(struct kes_buf *out, const struct kes_filter *filter);

/** A command's arguments, quoted as for a shell. A long command is cut short. */
void kes_add_arguments(struct kes_buf *out, struct kes_str arguments);

/** "irq arch_timer"; or the task, if @interrupt is empty. */
void kes_add_waker(struct kes_buf *out, const struct kes_timeline *timeline, struct kes_str interrupt,
		   struct kes_task_ref task);

/** The first @most of them, each with its time. */
void kes_add_rivals(struct kes_buf *out, const struct kes_timeline *timeline, const struct kes_rivals *rivals,
		    size_t most);

/**
 * Where a task slept: "futex at db.c:42 in save". Without user frames it is "futex_wait < do_futex", which
 * leaves out the scheduler's own.
 */
void kes_add_stack(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack);
