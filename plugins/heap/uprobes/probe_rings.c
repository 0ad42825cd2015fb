#include "heap/uprobes/probe_rings.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>

#include "base/cpu_list.h"
#include "base/map.h"
#include "base/scope.h"

enum {
	// perf cannot wait for us, so a ring should hold all that a thread can allocate in one time slice.
	BUFFERED_STACKS = 1900,
	RING_BYTES_MIN = 512 << 10,
	// A record's room in the ring, besides its stack.
	RECORD_BYTES = 512,
	MEMORY_SHARE = 12,  // all rings together take at most one part in so many
	WAKE_SHARE = 16,
	// A thread that starts meanwhile lacks events only if its creator still did, so few scans are needed.
	THREAD_SCANS_MAX = 4,
};

static struct perf_event_attr common_attributes(const struct kes_probe_rings *rings)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = PERF_ATTR_SIZE_VER3,
					 .config = PERF_COUNT_SW_DUMMY,
					 .sample_period = 1,
					 .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					 .disabled = 1,
					 .sample_id_all = 1,
					 .use_clockid = 1,
					 .clockid = rings->clock_id };
}

static int fail_perf(int code, struct kes_error *err)
{
	const char *cure =
		code == -EACCES || code == -EPERM ? "; run kestraced as root, outside any container"
		: code == -EMFILE
			? "; each thread takes a few descriptors for each CPU, so raise kestraced's limit"
		: code == -ENOMEM ? "; lower stack_size_kb"
				  : "";
	return kes_fail(err, code, "perf refuses the probes: %s%s", strerror(-code), cure);
}

static void close_rings(struct kes_probe_rings *rings)
{
	const struct kes_host *host = rings->source->host;
	while (rings->all.count) {
		struct kes_perf_ring *ring = &rings->all.at[--rings->all.count];
		host->watch(host, ring->fd, NULL);
		kes_perf_ring_close(ring);
	}
}

/* A ring belongs to an event of our own thread, since that can be opened for a CPU that is offline. */
static int open_rings(struct kes_probe_rings *rings, const struct kes_cpu_list *cpus, size_t size,
		      kes_callback on_filling)
{
	struct perf_event_attr attributes = common_attributes(rings);
	attributes.watermark = 1;
	attributes.wakeup_watermark = (uint32_t)(size / WAKE_SHARE);
	for (int32_t cpu = 0; cpu < (int32_t)KES_CPUS_MAX; cpu++) {
		if (!kes_cpu_list_has(cpus, (uint32_t)cpu))
			continue;
		if (!KES_VEC_RESERVE(&rings->all, rings->all.count + 1))
			return -ENOMEM;
		struct kes_perf_ring *ring = &rings->all.at[rings->all.count];
		KES_TRY(kes_perf_ring_map(ring, kes_perf_event_open_for(&attributes, 0, cpu), cpu, size));
		ring->largest_record = rings->stack_bytes + RECORD_BYTES;
		rings->all.count++;
		KES_TRY(rings->source->host->watch(rings->source->host, ring->fd, on_filling));
	}
	return 0;
}

static size_t usual_size(const struct kes_probe_rings *rings, const struct kes_cpu_list *cpus)
{
	uint64_t cpu_count = 0;
	for (uint32_t cpu = 0; cpu < KES_CPUS_MAX; cpu++)
		cpu_count += kes_cpu_list_has(cpus, cpu);
	const uint64_t room = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) /
			      MEMORY_SHARE / KES_MAX(cpu_count, 1U);
	size_t size = RING_BYTES_MIN;
	while (size < (uint64_t)BUFFERED_STACKS * (rings->stack_bytes + RECORD_BYTES) &&
	       2 * (uint64_t)size <= room)
		size *= 2;
	while (size < rings->least_bytes)
		size *= 2;
	return size;
}

int kes_probe_rings_open(struct kes_probe_rings *rings, kes_callback on_filling, struct kes_error *err)
{
	if (rings->all.count)
		return 0;
	char text[1024];
	struct kes_cpu_list cpus;
	if (kes_file_read_line(AT_FDCWD, "/sys/devices/system/cpu/present", text, sizeof(text)) < 0)
		snprintf(text, sizeof(text), "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	KES_TRY(kes_cpu_list_parse(text, &cpus, err));
	// A tracepoint refuses the boot clock.
	rings->clock_id =
		rings->source->clock_id == CLOCK_MONOTONIC_RAW ? CLOCK_MONOTONIC_RAW : CLOCK_MONOTONIC;
	size_t size = usual_size(rings, &cpus);
	for (int result; (result = open_rings(rings, &cpus, size, on_filling)) < 0; size /= 2) {
		close_rings(rings);
		if ((result != -EPERM && result != -ENOMEM) || size == RING_BYTES_MIN)
			return fail_perf(result, err);
	}
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return 0;
}

void kes_probe_rings_free(struct kes_probe_rings *rings)
{
	close_rings(rings);
	KES_VEC_FREE(&rings->all);
}

/* Returns the descriptor, which @out owns; or -errno. The program after an exec may have a hook, or no such
 * file. */
static int open_event(struct kes_probe_rings *rings, struct perf_event_attr attributes, uint32_t thread,
		      int32_t cpu, struct kes_task_events *out)
{
	if (!KES_VEC_RESERVE(&out->fds, out->fds.count + 1))
		return -ENOMEM;
	int fd = -1;
#ifdef PERF_ATTR_SIZE_VER7
	if (!rings->stays_on_exec) {
		attributes.remove_on_exec = 1;
		fd = kes_perf_event_open_for(&attributes, (int32_t)thread, cpu);
		attributes.remove_on_exec = 0;
		if (fd < 0 && errno != EINVAL)
			return -errno;
	}
#endif
	if (fd < 0) {
		if ((fd = kes_perf_event_open_for(&attributes, (int32_t)thread, cpu)) < 0)
			return -errno;
		rings->stays_on_exec = true;
	}
	return out->fds.at[out->fds.count++] = fd;
}

/* perf shares a ring among inherited events only if each is for one CPU. */
static int record_thread(struct kes_probe_rings *rings, uint32_t thread, const struct kes_probed_file *file,
			 struct kes_task_events *out)
{
	// This one is not inherited, so the thread's children swap no events: see kes_probe_rings_pin().
	KES_TRY(open_event(rings, common_attributes(rings), thread, -1, out));
	for (size_t i = 0; i < file->events.count; i++) {
		struct perf_event_attr attributes = common_attributes(rings);
		attributes.type = PERF_TYPE_TRACEPOINT;
		attributes.config = file->events.at[i].id;
		attributes.disabled = 0;
		attributes.inherit = 1;
		attributes.sample_type |= PERF_SAMPLE_RAW;
		if (file->events.at[i].role != KES_SITE_ENTRY) {
			attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
			attributes.sample_regs_user = rings->arch->sampling.register_mask;
			attributes.sample_stack_user = rings->stack_bytes;
		}
		for (size_t j = 0; j < rings->all.count; j++) {
			const int fd =
				open_event(rings, attributes, thread, (int32_t)rings->all.at[j].cpu, out);
			KES_TRY(fd);
			if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->all.at[j].fd) < 0)
				return -errno;
		}
	}
	return 0;
}

/* A thread that has started since the last scan may have inherited the events too, and then has each hit
 * twice. */
int kes_probe_rings_record(struct kes_probe_rings *rings, uint32_t pid, const struct kes_probed_file *file,
			   struct kes_task_events *out, struct kes_error *err)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	KES_AUTO(map) struct kes_map done = { 0 };
	for (size_t scan = 0, before = SIZE_MAX; scan < THREAD_SCANS_MAX && done.count != before; scan++) {
		before = done.count;
		KES_AUTO(strings) struct kes_strings threads = { 0 };
		if (kes_dir_list(AT_FDCWD, path, KES_DIR_ALL, &threads, err) < 0)
			return kes_fail(err, -ESRCH, "it has ended");
		for (size_t i = 0, ignored; i < threads.count; i++) {
			uint64_t thread;
			if (!kes_str_to_u64(kes_str_of(threads.at[i]), 10, &thread) ||
			    kes_map_get(&done, thread, &ignored))
				continue;
			const int result = kes_map_put(&done, thread, 0)
						   ? record_thread(rings, (uint32_t)thread, file, out)
						   : -ENOMEM;
			if (result < 0 && result != -ESRCH)
				return fail_perf(result, err);
		}
	}
	return 0;
}

int kes_probe_rings_pin(struct kes_probe_rings *rings, uint32_t pid, const struct kes_probed_file *file,
			struct kes_task_events *out, struct kes_error *err)
{
	for (size_t i = 0; i < file->events.count; i++) {
		struct perf_event_attr attributes = common_attributes(rings);
		attributes.type = PERF_TYPE_TRACEPOINT;
		attributes.config = file->events.at[i].id;
		const int result = open_event(rings, attributes, pid, -1, out);
		if (result < 0 && result != -ESRCH)
			return fail_perf(result, err);
	}
	return 0;
}

void kes_task_events_close(struct kes_task_events *events)
{
	while (events->fds.count)
		close(events->fds.at[--events->fds.count]);
	KES_VEC_FREE(&events->fds);
}
