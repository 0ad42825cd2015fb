#include "analysis/path/walk.h"

enum {
	// Of the sleeps that the path has left for good, so many are remembered, in case a waker's past runs
	// out.
	LEFT_SLEEPS_MAX = 16
};

/* A sleep from whose end the path has moved to the waker. */
struct left_sleep {
	struct kes_piece sleep;
	bool returns;         // the path comes back to the sleeper at @limit
	bool is_within_lock;  // it or an outer one is for a lock
	uint64_t limit;       // or else this is the query's start
};

struct walk {
	struct kes_history *history;
	const struct kes_path_query *query;
	struct kes_step_sink *sink;
	struct kes_causes causes;
	KES_VEC(struct left_sleep) left;  // the innermost last. All that return stand after all that do not

	uint64_t time;  // the steps reach back to this
	uint32_t pid;
	uint64_t link;      // to that thread's next piece to look at
	uint64_t returned;  // the time at which the path last went back to a sleeper. It does not leave again
			    // there
	uint32_t later_cpu;  // of the thread's run that follows
	// That run's stack, which stands for some running time before it too.
	uint32_t later_stack;
	uint64_t later_stack_left_ns;

	struct kes_step pending;  // it may yet grow backwards
	bool failed;
};

static void kes_auto_walk(struct walk *walk)
{
	kes_causes_free(&walk->causes);
	KES_VEC_FREE(&walk->left);
}

static const struct left_sleep *innermost(const struct walk *walk)
{
	return walk->left.count ? &walk->left.at[walk->left.count - 1] : NULL;
}

static uint64_t limit_of(const struct walk *walk)
{
	return innermost(walk) ? innermost(walk)->limit : walk->query->from;
}

static bool are_alike(const struct kes_step *a, const struct kes_step *b)
{
	return a->state == b->state && a->cause == b->cause && a->task.pid == b->task.pid &&
	       a->task.priority == b->task.priority && a->name == b->name && a->arguments == b->arguments &&
	       a->stack == b->stack && a->initcall == b->initcall && a->starters == b->starters &&
	       a->interrupt == b->interrupt && a->has_other == b->has_other && a->other.pid == b->other.pid &&
	       a->is_within_lock == b->is_within_lock;
}

static void flush(struct walk *walk)
{
	if (walk->pending.from < walk->pending.to)
		walk->sink->take(walk->sink, &walk->pending);
}

/* What another thread does while an initcall waits for it is part of that initcall. */
static const char *waiting_initcall(const struct walk *walk, const struct kes_step *step)
{
	for (size_t i = walk->left.at ? walk->left.count : 0; i-- > 0;) {
		const struct kes_piece *sleep = &walk->left.at[i].sleep;
		if (sleep->initcall && sleep->from <= step->from)
			return kes_history_initcall(walk->history, sleep->initcall);
	}
	return NULL;
}

/* Adds @step, which gets its times here, from @from or the present limit on. */
static void add(struct walk *walk, struct kes_step *step, uint64_t from)
{
	step->from = KES_MAX(from, limit_of(walk));
	step->to = KES_MIN(walk->time, walk->query->to);
	walk->time = KES_MIN(walk->time, step->from);
	if (step->from >= step->to)
		return;
	step->task.time = step->from;
	step->name = kes_timeline_task(kes_history_timeline(walk->history), step->task.pid, step->from)->name;
	step->is_within_lock = innermost(walk) && innermost(walk)->is_within_lock;
	// The caller may add @step again, for an earlier time.
	struct kes_step added = *step;
	added.initcall = step->initcall ? step->initcall : waiting_initcall(walk, step);
	if (walk->pending.from == added.to && are_alike(&walk->pending, &added)) {
		added.to = walk->pending.to;
		added.faults += walk->pending.faults;
	} else {
		flush(walk);
	}
	walk->pending = added;
}

static struct kes_step step_of(const struct walk *walk, const struct kes_piece *piece,
			       enum kes_step_state state, enum kes_cause cause)
{
	return (struct kes_step){ .state = state,
				  .cause = cause,
				  .task = { piece->pid, piece->priority, 0 },
				  .arguments = piece->arguments,
				  .starters = piece->starters,
				  .initcall = kes_history_initcall(walk->history, piece->initcall),
				  .stack = piece->stack };
}

static void add_unknown(struct walk *walk, uint64_t from)
{
	add(walk, &(struct kes_step){ .task = { walk->pid, KES_NO_PRIORITY, 0 } }, from);
	walk->later_stack_left_ns = 0;
}

static void add_run(struct walk *walk, const struct kes_piece *run)
{
	walk->later_cpu = run->cpu;
	if (run->interrupt) {
		struct kes_step step = step_of(walk, run, KES_STEP_INTERRUPTED, KES_CAUSE_INTERRUPTS);
		step.interrupt = kes_history_interrupt(walk->history, run->interrupt);
		add(walk, &step, run->from);
		return;
	}
	struct kes_step step =
		step_of(walk, run, KES_STEP_RUNNING, kes_cause_of_run(&walk->causes, run->stack));
	step.faults = run->faults;
	if (run->stack) {
		walk->later_stack = run->stack;
		walk->later_stack_left_ns = kes_history_sample_reach_ns(walk->history);
	} else if (walk->later_stack_left_ns) {
		const uint64_t ns = KES_MIN(walk->later_stack_left_ns, walk->time - run->from);
		struct kes_step sampled = step;
		sampled.stack = walk->later_stack;
		sampled.cause = kes_cause_of_run(&walk->causes, sampled.stack);
		walk->later_stack_left_ns -= ns;
		step.faults = 0;
		add(walk, &sampled, walk->time - ns);
	}
	add(walk, &step, run->from);
}

/* Why @waiter, a wait for a CPU or a sleep whose timer is due, did not end while @run had the CPU. */
static enum kes_cause cause_behind(const struct walk *walk, const struct kes_piece *waiter,
				   const struct kes_piece *run)
{
	const bool is_timer = waiter->kind == KES_PIECE_SLEEP;
	if (run->interrupt)
		return is_timer && run->to == waiter->to ? KES_CAUSE_TIMER_DELAY : KES_CAUSE_INTERRUPTS;
	// Nothing else makes a thread that stays on its CPU give way to these.
	if ((waiter->flags & KES_PIECE_PREEMPTED) && walk->later_cpu == waiter->cpu &&
	    (!run->pid || (kes_priority_is_real_time(waiter->priority) && run->priority != KES_NO_PRIORITY &&
			   !kes_priority_is_real_time(run->priority))))
		return KES_CAUSE_THROTTLING;
	if (!run->pid)
		return KES_CAUSE_LEAVING_IDLE;
	// A timer that expires in a softirq waits for a thread of the kernel's, like any other.
	return is_timer && (waiter->flags & KES_PIECE_BY_HARD_INTERRUPT) ? KES_CAUSE_INTERRUPTS_OFF
									 : KES_CAUSE_PREEMPTION;
}

/* Adds a step for each who had the CPU from @from on. @plain stands for the time in which that is not known.
 */
static void add_rivals(struct walk *walk, const struct kes_piece *waiter, struct kes_step plain,
		       uint64_t from)
{
	from = KES_MAX(from, limit_of(walk));
	for (uint64_t link = waiter->link; link && walk->time > from;) {
		const struct kes_piece run = kes_piece_read(kes_history_file(walk->history), link);
		struct kes_step step = plain;
		link = run.link;
		add(walk, &step, KES_MAX(run.to, from));
		step.cause = cause_behind(walk, waiter, &run);
		step.interrupt = kes_history_interrupt(walk->history, run.interrupt);
		step.has_other = !run.interrupt;
		if (step.has_other)
			step.other = (struct kes_task_ref){ run.pid, run.priority, run.to };
		add(walk, &step, KES_MAX(run.from, from));
	}
	add(walk, &plain, from);
}

/* @wake is as for kes_cause_of_sleep(). */
static void add_sleep(struct walk *walk, const struct kes_piece *sleep, const struct kes_piece *wake)
{
	struct kes_step step = step_of(walk, sleep, KES_STEP_BLOCKED, KES_CAUSE_TIMER_DELAY);
	if (sleep->due.time && sleep->interrupt) {
		const uint64_t due = KES_MAX(sleep->due.time, sleep->from);
		add_rivals(walk, sleep, step, KES_MAX(sleep->due.time + sleep->due.slack_ns, due));
		step.cause = KES_CAUSE_TIMER_SLACK;
		add(walk, &step, due);
	}
	step.cause = kes_cause_of_sleep(&walk->causes, sleep, wake);
	step.interrupt = kes_history_interrupt(walk->history, wake->interrupt);
	step.has_other = kes_piece_is_woken_by_task(wake);
	if (step.has_other)
		step.other = (struct kes_task_ref){ wake->waker_pid, wake->waker_priority, wake->to };
	add(walk, &step, sleep->from);
}

static void move_to(struct walk *walk, uint32_t pid, uint64_t link)
{
	walk->pid = pid;
	walk->link = link;
	walk->later_stack_left_ns = 0;
}

/* Gives up on the waker. What remains of the innermost sleep that is no worker's becomes a step. @wake may be
 * null. */
static void return_to_sleeper(struct walk *walk, const struct kes_piece *wake)
{
	while (walk->left.count > 1 && (innermost(walk)->sleep.flags & KES_PIECE_AWAITS_WORK) &&
	       walk->time > limit_of(walk))
		walk->left.count--;
	const struct kes_piece sleep = walk->left.at[--walk->left.count].sleep;
	if (walk->time > sleep.from)
		add_sleep(walk, &sleep, wake ? wake : &sleep);
	move_to(walk, sleep.pid, sleep.previous);
	walk->returned = walk->time;
}

/* Whether the sleeper is the query's thread, or may be something that this has started. */
static bool is_of_command(const struct walk *walk, const struct kes_piece *sleep)
{
	return sleep->pid == walk->query->pid || (sleep->flags & KES_PIECE_OF_NEW_TASK);
}

/* The place of the innermost such sleep that the path has left. */
static size_t last_of_command(const struct walk *walk)
{
	size_t place = walk->left.count - 1;
	while (place && !is_of_command(walk, &walk->left.at[place].sleep))
		place--;
	return place;
}

/* The command was not waiting for another task's timer or input before its own wait began. */
static void limit_to_commands_wait(struct walk *walk, const struct kes_piece *sleep)
{
	if (!walk->left.count || innermost(walk)->returns || !sleep->interrupt || is_of_command(walk, sleep))
		return;
	const size_t place = last_of_command(walk);
	struct left_sleep *left = &walk->left.at[place];
	if (sleep->from >= left->sleep.from)
		return;
	walk->left.count = place + 1;
	left->returns = true;
	left->limit = KES_MAX(left->sleep.from, walk->query->from);
}

static void move_to_waker(struct walk *walk, const struct kes_piece *sleep, bool returns)
{
	const struct left_sleep left = { *sleep, returns,
					 (sleep->flags & KES_PIECE_ON_LOCK) ||
						 (innermost(walk) && innermost(walk)->is_within_lock),
					 returns ? KES_MAX(sleep->from, limit_of(walk)) : walk->query->from };
	// The first is kept, for it is the query's own thread's. So is the command's last.
	if (!returns && walk->left.count == LEFT_SLEEPS_MAX)
		KES_VEC_REMOVE(&walk->left, last_of_command(walk) == 1 ? 2 : 1);
	if (!(sleep->flags & KES_PIECE_LACKS_START))
		walk->failed |= !KES_VEC_PUSH(&walk->left, left);
	move_to(walk, sleep->waker_pid, sleep->link);
}

/* Until it forks init and kthreadd, the kernel runs in what then becomes the idle task. */
static bool is_first_fork(const struct walk *walk, const struct kes_piece *sleep)
{
	return walk->query->is_of_boot && sleep->pid <= 2 && (sleep->flags & KES_PIECE_LACKS_START) &&
	       !sleep->previous && kes_piece_is_woken_by_task(sleep) && !sleep->waker_pid;
}

static void add_kernels_start(struct walk *walk)
{
	struct kes_step step = { .state = KES_STEP_RUNNING,
				 .cause = KES_CAUSE_CODE,
				 .task = { 0, KES_NO_PRIORITY, 0 } };
	walk->left.count = 0;
	for (size_t i = 0;; i++) {
		const struct kes_early_initcall *early = kes_history_early_initcall(walk->history, i);
		step.initcall = NULL;
		add(walk, &step, early ? early->to : 0);
		if (!early)
			return;
		step.initcall = kes_history_initcall(walk->history, early->number);
		add(walk, &step, early->from);
	}
}

static void take_sleep(struct walk *walk, const struct kes_piece *sleep)
{
	const bool lacks_start = sleep->flags & KES_PIECE_LACKS_START;
	const bool returns = !walk->query->stays_on_wakers || (sleep->flags & KES_PIECE_ON_LOCK) ||
			     (innermost(walk) && innermost(walk)->returns);
	// Where a loss hides when the sleep began, it also hides when the path should return.
	const bool has_span = lacks_start ? !sleep->previous : sleep->from < sleep->to;
	walk->later_stack_left_ns = 0;
	if (is_first_fork(walk, sleep)) {
		add_kernels_start(walk);
	} else if (kes_piece_is_woken_by_task(sleep) && sleep->link && sleep->to == walk->time &&
		   walk->returned != walk->time && (!returns || has_span)) {
		move_to_waker(walk, sleep, returns);
	} else if (walk->left.count && sleep->interrupt &&
		   ((sleep->flags & KES_PIECE_AWAITS_WORK) || (lacks_start && has_span))) {
		return_to_sleeper(walk, sleep);
	} else {
		limit_to_commands_wait(walk, sleep);
		add_sleep(walk, sleep, sleep);
	}
}

/* Adds steps, or moves to another piece. */
static void advance(struct walk *walk)
{
	const struct left_sleep *left = innermost(walk);
	if (left && (!walk->link || (left->returns && walk->time <= left->limit))) {
		return_to_sleeper(walk, NULL);
		return;
	}
	const struct kes_piece piece = walk->link
					       ? kes_piece_read(kes_history_file(walk->history), walk->link)
					       : (struct kes_piece){ 0 };
	if (piece.to < walk->time) {
		if (left && left->sleep.from < walk->time)
			return_to_sleeper(walk, NULL);
		else
			add_unknown(walk, piece.to);
		return;
	}
	walk->link = piece.previous;
	if (piece.kind == KES_PIECE_SLEEP && (piece.from < walk->time || piece.to == walk->time))
		take_sleep(walk, &piece);
	else if (piece.kind == KES_PIECE_WAIT && piece.from < walk->time)
		add_rivals(walk, &piece, step_of(walk, &piece, KES_STEP_RUNNABLE, KES_CAUSE_PREEMPTION),
			   piece.from);
	else if (piece.kind == KES_PIECE_RUN && piece.from < walk->time)
		add_run(walk, &piece);
}

/* If the interval ends within a sleep, only that sleep's end tells whom the thread was waiting for. */
static void find_start(struct walk *walk)
{
	while (walk->link) {
		const struct kes_piece piece = kes_piece_read(kes_history_file(walk->history), walk->link);
		if (piece.from < walk->time) {
			walk->time =
				piece.kind == KES_PIECE_SLEEP ? KES_MAX(piece.to, walk->time) : walk->time;
			return;
		}
		walk->later_cpu = piece.cpu;
		walk->link = piece.previous;
	}
}

int kes_path_walk(struct kes_history *history, const struct kes_path_query *query, struct kes_step_sink *sink,
		  struct kes_error *err)
{
	KES_AUTO(walk)
	struct walk walk = { .history = history,
			     .query = query,
			     .sink = sink,
			     .causes.history = history,
			     .time = query->to,
			     .pid = query->pid,
			     .link = query->link,
			     .later_cpu = KES_NO_CPU };
	find_start(&walk);
	while (walk.time > query->from)
		advance(&walk);
	flush(&walk);
	return walk.failed ? kes_fail_memory(err) : kes_history_check(history, err);
}
