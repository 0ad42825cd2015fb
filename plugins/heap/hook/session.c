/* Maps a ring when the worker asks for that, and lets go of it when the worker is gone. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "heap/hook/hook.h"

enum {
	THREAD_ID_MASK = 0x3fffffff,
	LINK_BYTES = 96,
	// A place in the data is then aligned for any word.
	DATA_SHIFT_MIN = KES_HOOK_DATA_UNIT_BITS + 3,
	DATA_SHIFT_MAX = 30,
	FILE_BYTES_MIN = KES_HOOK_RING_OFFSET + sizeof(struct kes_hook_ring),
};

static struct kes_hook_session *current;
static struct kes_hook_session *retired;  // a list of those that some thread may still be using
static uint32_t visitors;                 // threads between kes_hook_enter() and kes_hook_leave()

static bool is_open(const struct kes_hook_session *session)
{
	return session->has_valid_sizes &&
	       __atomic_load_n(&session->ring->worker, __ATOMIC_ACQUIRE) & THREAD_ID_MASK &&
	       session->ring->token == session->token;
}

static void destroy(struct kes_hook_session *session)
{
	kes_hook_blocks_clear(session);
	kes_hook_unmap(session->ring, session->ring_bytes);
	kes_hook_unmap(session, sizeof(*session));
}

static void push_retired(struct kes_hook_session *session)
{
	session->next_retired = __atomic_load_n(&retired, __ATOMIC_SEQ_CST);
	while (!__atomic_compare_exchange_n(&retired, &session->next_retired, session, true, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST))
		;
}

static void take_sizes(struct kes_hook_session *session)
{
	const volatile struct kes_hook_ring *ring = session->ring;
	session->order = ring->order;
	session->stack_bytes = ring->stack_bytes;
	session->data_shift = ring->data_shift;
	session->block_count = ring->block_count;
	if (session->data_shift < DATA_SHIFT_MIN || session->data_shift > DATA_SHIFT_MAX)
		return;
	const uint32_t data_bytes = 1U << session->data_shift,
		       data_end = (uint32_t)sizeof(*ring) + data_bytes;
	session->has_valid_sizes = session->stack_bytes <= data_bytes / 2 &&
				   data_end + (uint64_t)session->block_count * sizeof(struct kes_hook_free) <=
					   session->ring_bytes &&
				   kes_hook_is_readable((uintptr_t)ring + data_end - 1);
}

/* Takes @file, which may be MAP_FAILED. Null when memory is out. */
static struct kes_hook_session *new_session(void *file, size_t file_bytes, uint32_t token)
{
	if (file == MAP_FAILED)
		return NULL;
	struct kes_hook_session *session = kes_hook_map(sizeof(*session));
	if (!session) {
		kes_hook_unmap(file, file_bytes);
		return NULL;
	}
	// The file may start with this process's control page, which its children must not get.
	kes_hook_unmap(file, KES_HOOK_RING_OFFSET);
	session->token = token;
	session->ring = (struct kes_hook_ring *)((char *)file + KES_HOOK_RING_OFFSET);
	session->ring_bytes = file_bytes - KES_HOOK_RING_OFFSET;
	take_sizes(session);
	return session;
}

static void note_own_memory(const struct kes_hook_session *session)
{
	kes_hook_note_own(0, session->ring, session->ring_bytes);
	kes_hook_note_own(1, kes_hook_filter, sizeof(kes_hook_filter));
	kes_hook_note_own(2, kes_hook.control, kes_hook.libc.getauxval(AT_PAGESZ));
}

/* The token stays if the worker has written another meanwhile. */
static void go_dormant(uint32_t token)
{
	__atomic_compare_exchange_n(&kes_hook.control->token, &token, 0, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
}

/* With an old size of 0, mremap() maps the control page's file a second time. */
static struct kes_hook_session *map_own_ring(uint32_t token)
{
	struct kes_hook_control *control = kes_hook.control;
	const size_t bytes = control->order.file_bytes;
	if (bytes < FILE_BYTES_MIN)
		return NULL;
	struct kes_hook_session *session = new_session(
		(void *)kes_hook.libc.syscall(SYS_mremap, control, 0L, bytes, (long)MREMAP_MAYMOVE), bytes,
		token);
	if (!session)
		control->trouble = KES_HOOK_NO_MEMORY;
	return session;
}

/* Several threads may try at once. One that is too late takes the other's session. */
static struct kes_hook_session *follow_token(void)
{
	for (;;) {
		struct kes_hook_session *session = __atomic_load_n(&current, __ATOMIC_SEQ_CST), *none = NULL;
		const uint32_t token = __atomic_load_n(&kes_hook.control->token, __ATOMIC_ACQUIRE);
		if (session ? session->token == token && is_open(session) : !token)
			return session;
		if (session) {
			go_dormant(session->token);
			if (__atomic_compare_exchange_n(&current, &session, NULL, false, __ATOMIC_SEQ_CST,
							__ATOMIC_SEQ_CST))
				push_retired(session);
		} else if (!(session = map_own_ring(token))) {
			go_dormant(token);
		} else if (!__atomic_compare_exchange_n(&current, &none, session, false, __ATOMIC_SEQ_CST,
							__ATOMIC_SEQ_CST)) {
			destroy(session);
		} else {
			note_own_memory(session);
		}
	}
}

void kes_hook_enter(struct kes_hook_visit *visit)
{
	static const unsigned long all[] = { ~0UL, ~0UL, ~0UL, ~0UL };
	visit->saved_errno = *kes_hook.libc.errno_location();
	kes_hook.libc.syscall(SYS_rt_sigprocmask, (long)SIG_SETMASK, all, visit->saved_signals,
			      (long)(_NSIG / 8));
	__atomic_fetch_add(&visitors, 1, __ATOMIC_SEQ_CST);
	// A child of vfork() or of a plain clone() runs no fork handler, and must leave all as it is.
	const bool is_owner = (uint32_t)kes_hook.libc.syscall(SYS_getpid) == kes_hook.control->own_pid;
	visit->session = is_owner ? follow_token() : NULL;
}

static void end_visit(void)
{
	// Whoever uses one of these had entered before it was retired, and so still counts as a visitor.
	struct kes_hook_session *list = __atomic_load_n(&retired, __ATOMIC_SEQ_CST)
						? __atomic_exchange_n(&retired, NULL, __ATOMIC_SEQ_CST)
						: NULL;
	const bool was_last = __atomic_sub_fetch(&visitors, 1, __ATOMIC_SEQ_CST) == 0;
	while (list) {
		struct kes_hook_session *session = list;
		list = session->next_retired;
		(was_last ? destroy : push_retired)(session);
	}
}

void kes_hook_leave(const struct kes_hook_visit *visit)
{
	end_visit();
	// Two that leave together may each have left a retired session to the other, and no visitor may
	// follow.
	while (__atomic_load_n(&retired, __ATOMIC_SEQ_CST) && !__atomic_load_n(&visitors, __ATOMIC_SEQ_CST)) {
		__atomic_fetch_add(&visitors, 1, __ATOMIC_SEQ_CST);
		end_visit();
	}
	kes_hook.libc.syscall(SYS_rt_sigprocmask, (long)SIG_SETMASK, visit->saved_signals, NULL,
			      (long)(_NSIG / 8));
	*kes_hook.libc.errno_location() = visit->saved_errno;
}

uint32_t kes_hook_inherit_session(struct kes_hook_control *own, bool may_keep_ring)
{
	const uint32_t token =
		may_keep_ring ? __atomic_load_n(&kes_hook.control->token, __ATOMIC_ACQUIRE) : 0;
	struct kes_hook_session *session = current;
	current = NULL;
	visitors = 0;
	if (session && session->token != token) {
		destroy(session);
		session = NULL;
	}
	if (session)
		kes_hook_blocks_clear(session);
	else if (token)
		session = map_own_ring(token);
	current = session;
	kes_hook.control = own;
	if (session)
		note_own_memory(session);
	return session ? token : 0;
}

static bool link_reads(const char *path, const char *wanted)
{
	char text[LINK_BYTES];
	const long size = kes_hook.libc.syscall(SYS_readlinkat, (long)AT_FDCWD, path, text, sizeof(text));
	long at = 0;
	while (at < size && wanted[at] && text[at] == wanted[at])
		at++;
	return at == size && !wanted[at];
}

/* False in a pid namespace that still has the outer /proc. */
static bool is_own_pid_known(void)
{
	char digits[12], *first = digits + sizeof(digits);
	*--first = '\0';
	for (uint32_t rest = kes_hook.control->own_pid; rest; rest /= 10)
		*--first = (char)('0' + rest % 10);
	return link_reads("/proc/self", first);
}

/* Null if the file has no ring that this hook can use. */
static struct kes_hook_session *map_ring_of(long fd)
{
	const long place = KES_HOOK_RING_OFFSET + offsetof(struct kes_hook_ring, order);
	struct kes_hook_order order = { 0 };
	if (kes_hook.libc.syscall(SYS_lseek, fd, place, (long)SEEK_SET) != place ||
	    kes_hook.libc.syscall(SYS_read, fd, &order, sizeof(order)) != sizeof(order) ||
	    order.file_bytes < FILE_BYTES_MIN)
		return NULL;
	struct kes_hook_session *session =
		new_session(kes_hook.libc.mmap(NULL, order.file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
					       (int)fd, 0, 0, 0),
			    order.file_bytes, 0);
	if (!session)
		return NULL;
	session->token = session->ring->token;
	if (session->ring->version == KES_HOOK_VERSION && is_open(session))
		return session;
	destroy(session);
	return NULL;
}

/* Once the worker is gone, its pid may be another's. So the link is read first, and has the token in it. */
void kes_hook_join_command(const char *value)
{
	char path[LINK_BYTES];
	size_t size = 0;
	for (; value[size] && value[size] != ' ' && size + 1 < sizeof(path); size++)
		path[size] = value[size];
	path[size] = '\0';
	if (value[size] != ' ' || !link_reads(path, value + size + 1) || !is_own_pid_known())
		return;
	const long fd = kes_hook.libc.syscall(SYS_openat, (long)AT_FDCWD, path, (long)(O_RDWR | O_CLOEXEC));
	if (fd < 0)
		return;
	current = map_ring_of(fd);
	kes_hook.libc.syscall(SYS_close, fd);
	if (current) {
		note_own_memory(current);
		kes_hook.control->order = current->order;
		kes_hook.control->token = current->token;
	}
}
