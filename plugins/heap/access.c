#include "heap/access.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"
#include "heap/hook_file.h"
#include "heap/ring/control_page.h"
#include "kernel/proc_text.h"

enum {
	RINGS_MAX = 64,
	WARNINGS_MAX = 8,
	// A hook that has not started after so much of its process's CPU time never will. At the end, any
	// time counts.
	START_SECONDS = 5,
	// For the workstation to find a static program's debug file.
	SYMBOLS_SECONDS = 30,
	MEMFD_CLOSE_ON_EXEC = 1,
};

static int add_ring(struct kes_followed *followed, int fd, uint32_t token, struct kes_ring_reader **out,
		    struct kes_error *err)
{
	if (followed->rings.count == RINGS_MAX)
		return kes_fail(err, -ENOSPC, "%d processes have been switched on already", RINGS_MAX);
	if (!KES_VEC_RESERVE(&followed->rings, followed->rings.count + 1))
		return kes_fail_memory(err);
	KES_TRY(kes_ring_reader_open(followed->files, fd, token, out, err));
	followed->rings.at[followed->rings.count++] = *out;
	return 0;
}

/* Puts @value before what the variable has already. */
static int prepend(const struct kes_host *host, const char *name, const char *value, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const char *old = kes_str_of(getenv(name)).at;
	kes_buf_printf(&text, "%s%s%s", value, old[0] ? ":" : "", old);
	KES_TRY(kes_buf_check(&text, err));
	return kes_emit_result(host->set_command_variable(host, name, kes_buf_text(&text)), err);
}

int kes_access_prepare_command(struct kes_heap_accesses *accesses, struct kes_error *err)
{
	struct kes_followed *followed = accesses->followed;
	const struct kes_host *host = followed->tracker->host;
	KES_AUTO(buf) struct kes_buf path = { 0 };
	if (kes_hook_file_provide(&path, err) < 0) {
		kes_emit_warning(host, "the command cannot be given the heap hook: %s", err->text);
		return 0;
	}
	const uint32_t token = kes_ring_new_token();
	char name[32], value[96];
	snprintf(name, sizeof(name), "kestrace-heap-%08x", token);
	accesses->command_fd = (int)syscall(SYS_memfd_create, name, MEMFD_CLOSE_ON_EXEC);
	if (accesses->command_fd < 0)
		return kes_fail_errno(err, "make a buffer for the hook, which needs CONFIG_TMPFS");
	KES_TRY(add_ring(followed, accesses->command_fd, token, &followed->command_ring, err));
	snprintf(value, sizeof(value), "/proc/%d/fd/%d /memfd:%s (deleted)", getpid(), accesses->command_fd,
		 name);
	KES_TRY(kes_emit_result(host->set_command_variable(host, KES_HOOK_VARIABLE, value), err));
	// A program with AddressSanitizer would refuse to start behind any preloaded library.
	KES_TRY(prepend(host, "ASAN_OPTIONS", "verify_asan_link_order=0", err));
	return prepend(host, "LD_PRELOAD", kes_buf_text(&path), err);
}

static const struct kes_code_mappings *mappings_of(const struct kes_followed *followed, uint32_t pid)
{
	static const struct kes_code_mappings none;
	const struct kes_tracked_process *tracked = kes_processes_find(&followed->tracker->processes, pid);
	return tracked ? &tracked->mappings : &none;
}

bool kes_access_may_be_none(const struct kes_followed *followed, const struct kes_followed_process *process)
{
	return process->access == KES_ACCESS_NONE ||
	       (process->access == KES_ACCESS_UNDECIDED &&
		!kes_mappings_have_hook(mappings_of(followed, process->pid)));
}

/* Why a process that has no hook mapped has none, and the cure. */
static void explain_absence(const struct kes_followed *followed, uint32_t pid, struct kes_buf *out)
{
	const struct kes_code_mappings *mappings = mappings_of(followed, pid);
	bool has_loader = false;
	for (size_t i = 0; i < mappings->count; i++)
		has_loader |= kes_mapping_is_loader(&mappings->at[i]);
	const bool is_narrow = mappings->count && mappings->at[mappings->count - 1].end - 1 <= UINT32_MAX;
	KES_AUTO(buf) struct kes_buf path = { 0 };
	struct kes_error failure;
	kes_buf_add_text(
		out,
		has_loader ? "it has no hook. To record its allocations, "
			   : "it is linked statically. To record its allocations, link it dynamically, and ");
	if (mappings->count && is_narrow != (sizeof(long) == 4))
		kes_buf_printf(out,
			       "start it with LD_PRELOAD naming the " KES_HOOK_FILE_NAME
			       " of a %s build of kestrace",
			       is_narrow ? "32-bit" : "64-bit");
	else if (kes_hook_file_provide(&path, &failure) == 0)
		kes_buf_printf(out, "start it with LD_PRELOAD=%s", kes_buf_text(&path));
	else
		kes_buf_printf(out, "it would need the hook, but %s", failure.text);
}

static bool may_warn_of(const struct kes_heap_accesses *accesses, const char *name)
{
	return accesses->warned.count < WARNINGS_MAX && !kes_strings_has(&accesses->warned, name);
}

/* @reason is null if it has no hook mapped. Where every process is followed, one warning stands for all
 * those. */
static int go_without(struct kes_heap_accesses *accesses, struct kes_followed_process *process,
		      const char *reason, struct kes_error *err)
{
	struct kes_followed *followed = accesses->followed;
	const struct kes_host *host = followed->tracker->host;
	KES_TRY(kes_followed_close_heap(followed, process, KES_HEAP_LEFT, followed->tracker->read_until_ns,
					err));
	process->access = KES_ACCESS_NONE;
	process->ring = NULL;
	const bool is_one_of_all = !reason && !kes_sample_filter_chooses(&followed->tracker->filter);
	const char *name = is_one_of_all ? "" : process->name;
	// A child that has run no other program is as its parent.
	if (!may_warn_of(accesses, name) || (!reason && process->start == KES_BEGAN_BY_FORK))
		return 0;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error failure;
	const char *given = accesses->takes_first_touches ? "only its memory and its first touches of pages"
							  : "no heap profile";
	if (is_one_of_all && kes_hook_file_provide(&text, &failure) == 0)
		kes_emit_warning(host,
				 "a process without the hook gets %s. To record its allocations, start it "
				 "with LD_PRELOAD=%s",
				 given, kes_buf_text(&text));
	else if (!reason)
		explain_absence(followed, process->pid, &text);
	if (!is_one_of_all)
		kes_emit_warning(host, "%s (pid %u) gets %s: %s", process->name, process->pid, given,
				 reason ? reason : kes_buf_text(&text));
	return kes_strings_add(&accesses->warned, name) ? 0 : kes_fail_memory(err);
}

/* The same, unless uprobes can take its calls. They would slow the whole device if every process had them. */
static int probe_or_go_without(struct kes_heap_accesses *accesses, struct kes_followed_process *process,
			       const char *reason, struct kes_error *err)
{
	struct kes_followed *followed = accesses->followed;
	const struct kes_host *host = followed->tracker->host;
	if (!followed->uprobes || !kes_sample_filter_chooses(&followed->tracker->filter))
		return go_without(accesses, process, reason, err);
	struct kes_error failure;
	const int result = kes_uprobes_attach(followed->uprobes, process->pid, &failure);
	const uint64_t now_ns = host->now_ns(host);
	if (result == -ESRCH || (result == -EAGAIN && !accesses->is_stopping &&
				 now_ns < process->since_ns + SYMBOLS_SECONDS * UINT64_C(1000000000)))
		return 0;
	if (result < 0) {
		if (may_warn_of(accesses, process->name))
			kes_emit_warning(host, "%s (pid %u) cannot have uprobes on its allocator: %s",
					 process->name, process->pid, failure.text);
		return go_without(accesses, process, reason, err);
	}
	KES_TRY(kes_followed_start_probed(followed, process, now_ns, err));
	if (!may_warn_of(accesses, process->name))
		return 0;
	kes_emit_warning(host, "%s (pid %u) has uprobes on its allocator, in place of the hook: %s",
			 process->name, process->pid, kes_uprobes_cost());
	return kes_strings_add(&accesses->warned, process->name) ? 0 : kes_fail_memory(err);
}

static struct kes_ring_reader *ring_of_token(const struct kes_followed *followed, uint32_t token)
{
	for (size_t i = 0; i < followed->rings.count; i++)
		if (kes_ring_reader_file(followed->rings.at[i])->token == token)
			return followed->rings.at[i];
	return NULL;
}

/* A hook keeps its token until its next sample, however long ago its session has ended. */
static bool is_taken(const struct kes_hook_control *control)
{
	struct kes_process_stat stat;
	return control->token && control->order.worker_pid != (uint32_t)getpid() &&
	       kes_process_stat_read(control->order.worker_pid, &stat) && stat.state != 'Z' &&
	       strcmp(stat.name, KES_AGENT_COMM) == 0;
}

/* Null if the hook can be used. */
static const char *why_unusable(const struct kes_hook_control *control)
{
	if (control->version != KES_HOOK_VERSION)
		return "its hook is from another release of kestrace; restart it with the one of this "
		       "release";
	if (control->trouble == KES_HOOK_BYPASSED)
		return "the loader finds its malloc before the hook's. Name the hook first in LD_PRELOAD, "
		       "and link its "
		       "allocator as a shared library";
	return is_taken(control) ? "another session is recording its heap" : NULL;
}

static int switch_on(struct kes_heap_accesses *accesses, struct kes_followed_process *process,
		     struct kes_hook_control control, int fd, struct kes_error *err)
{
	struct kes_followed *followed = accesses->followed;
	const struct kes_host *host = followed->tracker->host;
	const char *reason = why_unusable(&control);
	if (control.version == KES_HOOK_VERSION && control.trouble == KES_HOOK_BYPASSED)
		return probe_or_go_without(accesses, process, reason, err);
	struct kes_ring_reader *ring = reason ? NULL : ring_of_token(followed, control.token);
	if (ring)
		return kes_followed_start_hooked(followed, process, ring, kes_hook_writer_of(&control),
						 process->since_ns, err);
	struct kes_error failure;
	if (reason || add_ring(followed, fd, kes_ring_new_token(), &ring, &failure) < 0)
		return go_without(accesses, process, reason ? reason : failure.text, err);
	const struct kes_ring_file *file = kes_ring_reader_file(ring);
	const uint64_t since_ns = host->now_ns(host);
	file->control->order = followed->files->order;
	file->control->pid = control.pid = process->pid;
	file->control->trouble = KES_HOOK_FINE;
	memset(file->control->own, 0, sizeof(file->control->own));
	__atomic_store_n(&file->control->token, file->token, __ATOMIC_RELEASE);
	return kes_followed_start_hooked(followed, process, ring, kes_hook_writer_of(&control), since_ns,
					 err);
}

static int decide(struct kes_heap_accesses *accesses, struct kes_followed_process *process,
		  struct kes_error *err)
{
	struct kes_process_stat stat = { 0 };
	const bool is_there = kes_process_stat_read(process->pid, &stat);
	process->has_ended |= stat.is_kernel_thread;
	if (is_there && process->start == KES_BEGAN_EARLIER)
		memcpy(process->name, stat.name, sizeof(process->name));
	if (stat.is_kernel_thread)
		return 0;
	// The loader never sleeps in a way that a signal could end.
	const bool was_loaded = process->is_loaded;
	process->is_loaded |= stat.state == 'S';
	if (!kes_mappings_have_hook(mappings_of(accesses->followed, process->pid)))
		return was_loaded ? probe_or_go_without(accesses, process, NULL, err) : 0;
	struct kes_hook_control control;
	KES_AUTO(fd) int fd = -1;
	const enum kes_control_search found = kes_control_page_find(process->pid, &control, &fd);
	if (found == KES_CONTROL_FOUND)
		return switch_on(accesses, process, control, fd, err);
	// A command's hook is not looked for, since it comes by itself.
	if (found == KES_CONTROL_UNREADABLE && accesses->followed->command_ring &&
	    process->start != KES_BEGAN_EARLIER)
		return 0;
	const struct kes_host *host = accesses->followed->tracker->host;
	const bool is_overdue = stat.cpu_ticks >= (uint64_t)(START_SECONDS * sysconf(_SC_CLK_TCK)) ||
				(accesses->is_stopping &&
				 host->now_ns(host) > process->since_ns + START_SECONDS * KES_NS_PER_S);
	if (process->may_have_ended || !(is_overdue || found == KES_CONTROL_UNREADABLE))
		return 0;
	static const char *const reasons[] = {
		[KES_CONTROL_ABSENT] = "its hook has not started; that needs glibc or musl",
		[KES_CONTROL_OF_PARENT] =
			"it was made by clone() and not by fork(), which its hook cannot follow",
		[KES_CONTROL_UNREADABLE] =
			"its hook cannot be reached; that needs root, and /proc/PID/map_files",
	};
	return go_without(accesses, process, reasons[found], err);
}

int kes_access_decide(struct kes_heap_accesses *accesses, struct kes_error *err)
{
	const struct kes_followed *followed = accesses->followed;
	for (size_t i = 0; i < followed->all.count; i++) {
		struct kes_followed_process *process = &followed->all.at[i];
		const struct kes_hook_control *control =
			process->heap && process->ring ? kes_ring_reader_file(process->ring)->control : NULL;
		if (process->access == KES_ACCESS_UNDECIDED)
			KES_TRY(decide(accesses, process, err));
		else if (control && control->pid == process->pid && control->trouble == KES_HOOK_NO_MEMORY)
			KES_TRY(go_without(accesses, process,
					   "its hook could not map a buffer; raise its limit on address "
					   "space or on locked memory",
					   err));
	}
	return 0;
}

void kes_accesses_free(struct kes_heap_accesses *accesses)
{
	kes_close(&accesses->command_fd);
	kes_strings_free(&accesses->warned);
}
