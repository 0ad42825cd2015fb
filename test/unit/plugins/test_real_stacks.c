/*
 * The unwinder on real samples of this program, judged by libunwind's own unwinding of the live stack. A
 * timer's signal stands in for perf: its handler copies the registers and the stack.
 *
 * The workload is seeded, but where the timer interrupts it is not. KES_STACK_SAMPLES says how many to
 * compare, and is the seed.
 *
 * A sample is compared only if libunwind reaches the workload's root, and the share of the others is bounded.
 * With .eh_frame they are rare: libunwind guesses where code has no table, as in arm64's PLT and vDSO. There
 * a stack is compared to its outermost frame.
 *
 * 32-bit ARM's exidx describes no prologue or epilogue, and little of the C library, so there they are many,
 * and a stack is compared as far as the root. Nor is a sample compared, up to a bound, where libunwind gets
 * there by way of a word that cannot be a return address, while ours stops and leaves the rest to the host.
 *
 * MIPS is judged as 32-bit ARM is, but by GCC's own unwinder, since libunwind guesses there.
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unwind.h>

#include "base/file.h"
#include "base/map.h"
#include "kernel/proc_text.h"
#include "support/unit.h"
#include "unit/plugins/varied_stacks.h"
#include "unwind/unwinder.h"

enum {
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
	USUAL_SAMPLES = 100000,
#else
	USUAL_SAMPLES = 2000,
#endif
	COPY_WORDS = (128 << 10) / sizeof(long),
	DELAY_NS_MIN = 2000,
	DELAY_NS_MAX = 2000000,
	SHOWN_MAX = 5,
	// So many more samples may be taken, in wait for a rare kind.
	TAKEN_MAX = 200000,
	WARM_SAMPLES = 100,
	NO_SECCOMP = 77,
	UNUSUAL_KINDS = 1 << KES_FRAME_UNUSUAL_BASE | 1 << KES_FRAME_COMPLEX,
};

struct sample {
	struct kes_registers registers;
	unsigned long stack[COPY_WORDS];
	size_t stack_words;
	uint32_t kinds;
	bool is_early;                         // the workload had not begun
	uint64_t judged[KES_USER_FRAMES_MAX];  // by libunwind: the interrupted instruction, then return
					       // addresses
	size_t judged_count;
};

struct sampler {
	struct kes_varied_stacks work;
	timer_t timer;
	uint32_t delay_ns;
	uintptr_t stack_top;
	struct sample sample;
};

struct process {
	struct kes_code_files files;
	struct kes_code_mappings mappings;
	struct kes_unwinder unwinder;
	struct kes_user_stack stack;
};

static size_t allocations;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names that the linker's --wrap
// uses
#define COUNT_CALLS(name, parameters, arguments)                                                             \
	void *__real_##name parameters;                                                                      \
	void *__wrap_##name parameters;                                                                      \
	void *__wrap_##name parameters                                                                       \
	{                                                                                                    \
		allocations++;                                                                               \
		return __real_##name arguments;                                                              \
	}
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(realloc, (void *old, size_t size), (old, size))
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool has_partial_tables(void)
{
	return kes_arch_native()->frames.tables == KES_TABLES_EXIDX || kes_arch_native()->frames.find_frame;
}

/* Takes the registers by their DWARF numbers, and in libunwind's form. False on another architecture. */
static bool take_registers(const ucontext_t *context, struct kes_registers *out, unw_context_t *theirs)
{
	const mcontext_t *saved = &context->uc_mcontext;
	*out = (struct kes_registers){ .arch = kes_arch_native(), .known = UINT32_MAX };
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	for (size_t i = 0; i < KES_COUNT(order); i++)
		out->pc = out->at[i] = (uint64_t)saved->gregs[order[i]];
	theirs->uc_mcontext = *saved;
#elif defined(__aarch64__)
	memcpy(out->at, saved->regs, sizeof(saved->regs));
	out->at[31] = saved->sp;
	out->pc = saved->pc;
	memcpy(&theirs->uc_mcontext, saved, offsetof(mcontext_t, __reserved));
#elif defined(__riscv)
	// The program counter has the place of the register that is always zero.
	for (size_t i = 1; i < 32; i++)
		out->at[i] = saved->__gregs[i];
	out->pc = saved->__gregs[0];
	theirs->uc_mcontext = *saved;
#elif defined(__arm__)
	memcpy(theirs->regs, (const char *)saved + offsetof(mcontext_t, arm_r0), 16 * sizeof(long));
	for (size_t i = 0; i < 16; i++)
		out->pc = out->at[i] = theirs->regs[i];
#elif defined(__mips__)
	(void)theirs;
	for (size_t i = 0; i < 32; i++)
		out->at[i] = (uint32_t)saved->gregs[i];
	out->pc = (uint32_t)saved->pc;
#else
	(void)saved, (void)theirs;
	return false;
#endif
	return true;
}

__attribute__((no_sanitize_address)) static void copy_stack(struct sample *sample, uintptr_t top)
{
	const uintptr_t start = (uintptr_t)sample->registers.at[sample->registers.arch->frames.stack_pointer];
	sample->stack_words = KES_MIN((top - start) / sizeof(long), (size_t)COPY_WORDS);
	for (size_t i = 0; i < sample->stack_words; i++)
		sample->stack[i] =
			((const volatile unsigned long *)start)[i];  // NOLINT(performance-no-int-to-ptr)
}

static sigjmp_buf after_fault;

static void on_fault(int number)
{
	(void)number;
	siglongjmp(after_fault, 1);
}

static uint32_t code_at(uint64_t address)
{
	uint32_t code;
	memcpy(&code, (const void *)(uintptr_t)address, sizeof(code));  // NOLINT(performance-no-int-to-ptr)
	return code;
}

#ifdef __mips__
/* It starts in our own handler, and adds 2 to an interrupted instruction's address. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *context)
{
	struct sample *sample = context;
	const uintptr_t pc = _Unwind_GetIP(frame);
	if (sample->judged_count || pc == sample->registers.pc + 2)
		sample->judged[sample->judged_count++] = pc & ~3U;
	return sample->judged_count < KES_USER_FRAMES_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void ask_libunwind(struct sample *sample, unw_context_t *context)
{
	(void)context;
	_Unwind_Backtrace(take_frame, sample);
}
#else
static void ask_libunwind(struct sample *sample, unw_context_t *context)
{
	unw_cursor_t cursor;
	int flags = UNW_INIT_SIGNAL_FRAME;
#ifdef __arm__
	// A handler's first instruction comes with its Thumb bit.
	context->regs[15] &= ~1UL;
	// It would apply the body's rule where there is no frame, so there it starts from the caller.
	if (sample->registers.arch->frames.is_outside_frame(code_at(context->regs[15]), context->regs[15])) {
		sample->judged[sample->judged_count++] = context->regs[15];
		context->regs[15] = context->regs[14];
		flags = 0;
	}
#endif
	if (unw_init_local2(&cursor, context, flags) < 0)
		return;
	do {
		unw_word_t pc;
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		sample->judged[sample->judged_count++] = pc;
	} while (sample->judged_count < KES_USER_FRAMES_MAX && unw_step(&cursor) > 0);
#ifdef __riscv
	// In the vDSO it guesses that there is no frame, and then finds the caller once more in the one that
	// there is.
	if (sample->judged_count > 2 && sample->judged[1] == sample->judged[2] &&
	    sample->judged[0] - getauxval(AT_SYSINFO_EHDR) < 4 * (uint64_t)getpagesize())
		memmove(&sample->judged[1], &sample->judged[2],
			(--sample->judged_count - 1) * sizeof(*sample->judged));
#endif
}
#endif

/* Where it guesses, or exidx misleads it, libunwind reads at any address. */
static void ask_libunwind_guardedly(struct sample *sample, unw_context_t *context)
{
	struct sigaction usual;
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, &usual);
	if (!sigsetjmp(after_fault, true))
		ask_libunwind(sample, context);
	sigaction(SIGSEGV, &usual, NULL);
}

static void on_timer(int number, siginfo_t *info, void *context)
{
	(void)number;
	struct sampler *sampler = info->si_value.sival_ptr;
	struct sample *sample = &sampler->sample;
	unw_context_t theirs;
	sampler->work.is_done = true;
	sample->is_early = !sampler->work.has_begun;
	sample->kinds = sampler->work.kinds;
	sample->judged_count = 0;
	if (sample->is_early || !take_registers(context, &sample->registers, &theirs))
		return;
	copy_stack(sample, sampler->stack_top);
	ask_libunwind_guardedly(sample, &theirs);
}

/* It samples the calling thread. Null if there is no timer or no memory. */
static struct sampler *start_sampler(uint64_t seed, uint32_t kinds)
{
	KES_AUTO(free) struct sampler *sampler = calloc(1, sizeof(*sampler));
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGPROF,
				  .sigev_value.sival_ptr = sampler,
				  ._sigev_un._tid = (pid_t)syscall(SYS_gettid) };
	pthread_attr_t attributes;
	void *stack;
	size_t stack_size;
	if (!sampler || timer_create(CLOCK_MONOTONIC, &event, &sampler->timer) < 0 ||
	    pthread_getattr_np(pthread_self(), &attributes) != 0)
		return NULL;
	pthread_attr_getstack(&attributes, &stack, &stack_size);
	pthread_attr_destroy(&attributes);
	sigaction(SIGPROF, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO }, NULL);
	sampler->work.seed = seed;
	sampler->work.usable_kinds = kinds;
	sampler->delay_ns = DELAY_NS_MIN;
	sampler->stack_top = (uintptr_t)stack + stack_size;
	kes_varied_stacks_prepare(&sampler->work);
	return KES_TAKE(sampler);
}

/* The delay adapts to the machine: it is as short as lets most samples fall in the workload. */
static const struct sample *take_sample(struct sampler *sampler)
{
	do {
		// Some are longer, so that they reach past a signal, which takes a while.
		const uint32_t spread = kes_test_random(&sampler->work.seed, 8) ? 1 : 16;
		const uint32_t delay_ns =
			sampler->delay_ns + kes_test_random(&sampler->work.seed, spread * sampler->delay_ns);
		sampler->work.is_done = sampler->work.has_begun = false;
		timer_settime(sampler->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)delay_ns },
			      NULL);
		kes_varied_stacks_run();
		sampler->delay_ns = sampler->sample.is_early
					    ? KES_MIN(sampler->delay_ns / 4 * 5, (uint32_t)DELAY_NS_MAX)
					    : KES_MAX(sampler->delay_ns - sampler->delay_ns / 256,
						      (uint32_t)DELAY_NS_MIN);
	} while (sampler->sample.is_early);
	return &sampler->sample;
}

static void stop_sampler(struct sampler *sampler)
{
	timer_delete(sampler->timer);
	free(sampler);
}

static void open_process(struct process *process)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error err;
	// On ARM, libunwind would go on to guess at frames.
	setenv("UNW_ARM_UNWIND_METHOD", "4", 1);
	*process = (struct process){ 0 };
	assert_ok(kes_file_read("/proc/self/maps", 1 << 20, &text, &err));
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_maps_line line;
		if (!kes_maps_line_parse(kes_str_cut(&rest, '\n'), &line) || !line.is_code)
			continue;
		const struct kes_file_origin origin = { kes_pool_text(&process->files.pool, line.path),
							line.inode, (uint32_t)getpid(), line.start,
							line.end };
		assert_true(KES_VEC_PUSH(
			&process->mappings,
			(struct kes_code_mapping){ line.start, line.end, line.offset, origin.path, line.inode,
						   kes_code_files_get(&process->files, &origin, sizeof(long)),
						   false }));
	}
	assert_true(kes_unwinder_init(&process->unwinder, &process->files));
}

static void close_process(struct process *process)
{
	kes_unwinder_free(&process->unwinder);
	KES_VEC_FREE(&process->mappings);
	kes_code_files_free(&process->files);
}

static const struct kes_user_stack *unwind(struct process *process, const struct sample *sample,
					   struct kes_registers registers)
{
	kes_unwind(&process->unwinder, &(struct kes_unwind_space){ &process->mappings, 0 }, &registers,
		   kes_str_bytes((const uint8_t *)sample->stack, sample->stack_words * sizeof(long)),
		   sample->stack_words == COPY_WORDS, &process->stack);
	return &process->stack;
}

struct trial {
	struct process process;
	uint64_t seed;
	size_t wanted, taken, left_to_host, compared, differing;
	// Of those that were compared.
	size_t with_kind[KES_FRAME_KINDS], in_vdso, in_plt, in_nested_handlers;
	struct kes_map distinct;
};

static void show_frames(const struct process *process, const char *whose, const uint64_t *frames,
			size_t count)
{
	print_error("%s:", whose);
	for (size_t i = 0; i < count; i++) {
		const struct kes_code_mapping *mapping =
			kes_code_mappings_find(&process->mappings, frames[i]);
		const char *slash = mapping ? strrchr(mapping->path, '/') : NULL;
		print_error(" %.6s+%llx",
			    slash     ? slash + 1
			    : mapping ? mapping->path
				      : "",
			    (unsigned long long)(mapping ? frames[i] - mapping->start + mapping->offset
							 : frames[i]));
	}
	print_error("\n");
}

static uint64_t judged_address(const struct sample *sample, size_t index)
{
	return kes_arch_without_thumb_bit(sample->registers.arch, sample->judged[index]);
}

/* How many of libunwind's frames are to be compared; 0 if it has not reached @root. */
static size_t count_judged(const struct sample *sample, uint64_t root)
{
	for (size_t i = 0; i < sample->judged_count; i++)
		if (sample->judged[i] == root)
			return has_partial_tables() ? i + 1 : sample->judged_count;
	return 0;
}

/*
 * Ours gives a call by its last byte. It gives an interrupted instruction as it is: the first frame, a
 * signal's trampoline, and the frame after that. Sets *@signals to the number of trampolines.
 */
static size_t count_agreeing(const struct sample *sample, const struct kes_user_stack *ours, size_t *signals)
{
	const struct kes_arch_frames *layout = &sample->registers.arch->frames;
	const uint32_t call_distance = 1U + layout->delay_slot_bytes;
	size_t count = 0;
	*signals = 0;
	for (bool is_interrupted = true; count < KES_MIN(ours->count, sample->judged_count); count++) {
		const uint64_t address = judged_address(sample, count);
		if (address - ours->frames[count] > call_distance)
			break;
		const bool is_trampoline = layout->find_signal_registers(
			code_at(address) | (uint64_t)code_at(address + 4) << 32);
		const uint64_t before = address - layout->signal_call_offset;
		if (ours->frames[count] != address - (is_interrupted || is_trampoline ? 0 : call_distance))
			break;
		is_interrupted =
			is_trampoline ||
			(is_interrupted && layout->find_signal_registers(
						   code_at(before) | (uint64_t)code_at(before + 4) << 32));
		*signals += is_interrupted;
	}
	return count;
}

static bool is_in_plt(uint64_t pc)
{
	uint64_t slot;
	const uint8_t *code = (const uint8_t *)(uintptr_t)pc;  // NOLINT(performance-no-int-to-ptr)
	return kes_arch_native()->linking.decode_plt_stub((struct kes_cursor){ .at = code, .left = 24 }, pc,
							  &slot);
}

static bool is_in_vdso(const struct trial *trial, const struct sample *sample)
{
	return strcmp(kes_code_mappings_find(&trial->process.mappings, sample->registers.pc)->path,
		      "[vdso]") == 0;
}

static void count_features(struct trial *trial, const struct sample *sample, size_t count, size_t signals)
{
	const uint64_t pc = sample->registers.pc;
	trial->compared++;
	for (size_t i = 0; i < KES_FRAME_KINDS; i++)
		trial->with_kind[i] += sample->kinds >> i & 1;
	trial->in_vdso += is_in_vdso(trial, sample);
	trial->in_plt += is_in_plt(pc);
	trial->in_nested_handlers += signals > 1;
	kes_map_put(&trial->distinct, kes_hash(kes_str_bytes((const uint8_t *)sample->judged, count * 8)), 0);
}

/* The registers that perf is asked for. The others get a value that leads nowhere. */
static struct kes_registers as_perf_gives(const struct kes_registers *all)
{
	const struct kes_arch_sampling *sampling = &all->arch->sampling;
	struct kes_registers some = { .arch = all->arch, .pc = all->pc };
	memset(some.at, 0xa5, sizeof(some.at));
	for (size_t i = 0; i < sampling->count; i++) {
		const size_t number = sampling->numbers[i];
		if (number < all->arch->frames.program_counter) {
			some.at[number] = all->at[number];
			some.known |= 1U << number;
		}
	}
	return some;
}

static bool is_same(const struct kes_user_stack *ours, size_t agreeing, size_t count)
{
	return has_partial_tables()
		       ? agreeing >= count
		       : agreeing == count && ours->count == count && ours->end == KESTRACE__STACK_END__WHOLE;
}

static void note_difference(struct trial *trial, const struct sample *sample)
{
	if (trial->differing++ >= SHOWN_MAX)
		return;
	show_frames(&trial->process, "ours", trial->process.stack.frames, trial->process.stack.count);
	show_frames(&trial->process, "libunwind's", sample->judged, sample->judged_count);
}

/*
 * Each sample is unwound with all of its registers, and again with only those that perf is asked for. The
 * second may fail at a frame whose base is in another register, if it says so.
 */
static void compare(struct trial *trial, const struct sample *sample, uint64_t root)
{
	const struct kes_user_stack *ours = unwind(&trial->process, sample, sample->registers);
	const size_t count = count_judged(sample, root);
	size_t signals, agreeing = count_agreeing(sample, ours, &signals);
	// RISC-V's vDSO has no tables for its C, so in a prologue there the rest is left to the host.
	if (is_in_vdso(trial, sample) && ours->lacking_file && ours->count == 1 && ours->has_rest &&
	    sample->registers.arch->frames.record_below_pointer)
		return;
	trial->taken++;
	if (!count)
		return;
	if (has_partial_tables() && agreeing == ours->count && agreeing < count && ours->has_rest) {
		trial->left_to_host++;
		return;
	}
	count_features(trial, sample, count, signals);
	if (is_same(ours, agreeing, count)) {
		ours = unwind(&trial->process, sample, as_perf_gives(&sample->registers));
		agreeing = count_agreeing(sample, ours, &signals);
		if ((sample->kinds & UNUSUAL_KINDS) &&
		    (ours->method != KESTRACE__STACK_METHOD__TABLES ||
		     (agreeing == ours->count && ours->end == KESTRACE__STACK_END__NO_TABLE)))
			return;
	}
	if (!is_same(ours, agreeing, count))
		note_difference(trial, sample);
}

/* On 32-bit ARM, the C library has no table for its callers of the vDSO, and libunwind none for the PLT. */
static bool has_seen_all(const struct trial *trial)
{
	for (size_t i = 0; i < KES_FRAME_KINDS; i++)
		if (!trial->with_kind[i])
			return false;
	return trial->in_nested_handlers && (has_partial_tables() || (trial->in_plt && trial->in_vdso));
}

/* It gives up once too few of the samples can be compared. */
static void *run_trial(void *context)
{
	struct trial *trial = context;
	struct sampler *sampler = start_sampler(trial->seed++, UINT32_MAX);
	if (!sampler)
		return NULL;
	for (const size_t goal = trial->compared + (trial->wanted + 1) / 2;
	     (trial->compared < goal || !has_seen_all(trial)) &&
	     trial->taken < 10 * trial->wanted + TAKEN_MAX;) {
		const struct sample *sample = take_sample(sampler);
		compare(trial, sample, sampler->work.root);
	}
	stop_sampler(sampler);
	return trial;
}

static void skip_on_other_architectures(void)
{
	struct kes_registers registers;
	unw_context_t theirs;
	if (take_registers(&(ucontext_t){ 0 }, &registers, &theirs))
		return;
	print_message("this test cannot take this architecture's registers\n");
	skip();
}

TEST(no_stack_differs_from_libunwinds)
{
	if (!kes_arch_native()) {
		skip();
		return;
	}
	skip_on_other_architectures();
	uint64_t wanted = USUAL_SAMPLES;
	const char *asked = getenv("KES_STACK_SAMPLES");
	assert_true(!asked || kes_str_to_u64(kes_str_of(asked), 10, &wanted));
	struct trial trial = { .seed = wanted, .wanted = (size_t)wanted };
	open_process(&trial.process);
	pthread_t thread;
	void *result = NULL;
	assert_non_null(run_trial(&trial));
	assert_true(pthread_create(&thread, NULL, run_trial, &trial) == 0 &&
		    pthread_join(thread, &result) == 0 && result);
	print_message("of %zu samples, %zu were compared, on %zu distinct stacks; %zu differ\n", trial.taken,
		      trial.compared, trial.distinct.count, trial.differing);
	print_message("%zu were in the vDSO, %zu in the PLT, and %zu in nested signal handlers\n",
		      trial.in_vdso, trial.in_plt, trial.in_nested_handlers);
	print_message("%zu were left to the host, though libunwind reached the root\n", trial.left_to_host);
	assert_int_equal(trial.differing, 0);
	assert_true(trial.compared >= trial.wanted && has_seen_all(&trial));
	assert_true(trial.compared >=
		    (has_partial_tables() ? trial.taken / 5 : trial.taken - trial.taken / 500));
	assert_true(trial.left_to_host < trial.compared / 100);
	assert_true(trial.distinct.count > trial.compared / 4);
	kes_map_free(&trial.distinct);
	close_process(&trial.process);
}

/* From now on, any system call but exit_group kills the process. */
static bool forbid_system_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
	};
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ KES_COUNT(steps), steps }) ==
		       0;
}

/* The wait status of a child that unwinds @samples, where it may make no system call. */
static int unwind_in_child(struct process *process, const struct sample *samples)
{
	int status = -1;
	const pid_t child = fork();
	if (child == 0) {
		const size_t before = allocations;
		prctl(PR_SET_DUMPABLE, 0);
		signal(SIGSYS, SIG_DFL);
		if (!forbid_system_calls())
			_exit(NO_SECCOMP);
		for (size_t i = 0; i < WARM_SAMPLES; i++)
			unwind(process, &samples[i], samples[i].registers);
		syscall(SYS_exit_group, allocations != before);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

TEST(a_warm_stack_makes_no_system_call_and_allocates_nothing)
{
	if (!kes_arch_native()) {
		skip();
		return;
	}
	skip_on_other_architectures();
	struct process process;
	KES_AUTO(free) struct sample *samples = calloc(WARM_SAMPLES, sizeof(*samples));
	open_process(&process);
	struct sampler *sampler = start_sampler(1, ~(uint32_t)UNUSUAL_KINDS);
	assert_true(samples && sampler);
	for (size_t i = 0; i < WARM_SAMPLES;) {
		samples[i] = *take_sample(sampler);
		// libunwind takes x86's PLT, and a frame that is being aligned.
		unwind(&process, &samples[i], samples[i].registers);
		i += !process.unwinder.libunwind;
		if (process.unwinder.libunwind)
			kes_libunwind_free(KES_TAKE(process.unwinder.libunwind));
	}
	stop_sampler(sampler);
	// Nor may it depend on the cache of the files' bytes.
	kes_code_files_close_all(&process.files);
	free(KES_TAKE(process.files.blocks));
	const int warm = unwind_in_child(&process, samples);
	kes_rule_cache_clear(&process.unwinder.rules);
	const int cold = unwind_in_child(&process, samples);
	close_process(&process);
	if (WIFEXITED(warm) && WEXITSTATUS(warm) == NO_SECCOMP) {
		print_message("this kernel has no seccomp filters\n");
		free(KES_TAKE(samples));
		skip();
	}
	assert_int_equal(warm, 0);
	assert_true(WIFSIGNALED(cold) && WTERMSIG(cold) == SIGSYS);
}

RUN_TESTS(T(no_stack_differs_from_libunwinds), T(a_warm_stack_makes_no_system_call_and_allocates_nothing))
