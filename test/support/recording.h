/*
 * Makes up a session, with scheduler events, calls, markers, samples and tracks, and gives it as a real
 * capture.
 */
#pragma once

#include "kernel/page_codec.h"
#include "packet.pb-c.h"
#include "support/capture.h"
#include "support/pages.h"

#define KES_TEST_CPUS 2u
#define KES_TEST_WORDS 8u

/** Function N of the made-up kernel is called "fN", and has 256 bytes. */
#define KES_TEST_FUNCTION(number) (UINT64_C(0x1000000) + UINT64_C(256) * (number))

/** After its type and pid, each of an event's fields is a word. The comments list them. */
enum kes_test_event {
	KES_TEST_SWITCH = 1,    // prev_pid prev_state next_pid prev_prio next_prio prev_comm next_comm
	KES_TEST_WAKING,        // pid prio target_cpu comm
	KES_TEST_CALL,          // func depth
	KES_TEST_MARKER,        // buf, which takes all the words
	KES_TEST_RETURN,        // func depth
	KES_TEST_STACK,         // size, and the callers
	KES_TEST_IRQ_ENTRY,     // irq name
	KES_TEST_IRQ_EXIT,      // irq ret
	KES_TEST_PROBE_ENTRY,   // address, value and stack pointer, if the recording has a latency probe
	KES_TEST_PROBE_RETURN,  // the same
	KES_TEST_TIMER_START,   // hrtimer function softexpires, if the recording has timers
	KES_TEST_TIMER_CANCEL,  // hrtimer
	KES_TEST_TIMER_ENTRY,   // hrtimer now
	KES_TEST_TIMER_EXIT,    // hrtimer
	// The rest are there if the recording has a machine. support/system_calls.h writes most of them.
	KES_TEST_CALL_ENTRY,     // id, and six arguments
	KES_TEST_CALL_EXIT,      // id ret
	KES_TEST_NEW_TASK,       // pid clone_flags
	KES_TEST_EXEC,           // pid old_pid
	KES_TEST_TASK_EXIT,      // pid
	KES_TEST_LOCK_WAIT,      // lock_addr flags
	KES_TEST_LOCK_TAKEN,     // lock_addr
	KES_TEST_BLOCK_ISSUE,    // dev sector nr_sector rwbs
	KES_TEST_BLOCK_DONE,     // the same
	KES_TEST_STACKED_PROBE,  // __probe_ip v
	KES_TEST_PATH,           // __probe_ip address, and a path after its place
	KES_TEST_DESCRIPTOR,     // __probe_ip fd
};

enum kes_test_state {
	KES_TEST_RUNNABLE = 0,
	KES_TEST_ASLEEP = 1,
	KES_TEST_DEAD = 16,
};

struct kes_test_cpu {
	struct kes_test_page page;
	uint64_t page_time, last_time;
	uint32_t running;
	uint8_t flags;  // of its next events, if the recording has a machine
	bool follows_loss;
	uint64_t page_flags, page_lost, unreported, lost, events;
};

/** Set the first members, or leave them zero, and call kes_test_recording_begin(). Failures abort. */
struct kes_test_recording {
	struct kes_abi abi;  // 64 bits and little-endian by default
	const char *clock;   // "boot" by default
	bool has_exact_names;
	bool has_latency_probe;  // which is called "slow"
	bool has_timers;
	bool packs;  // its pages, as a device does by default
	uint32_t sampling_hz;
	bool samples_cycles, samples_guest;
	Kestrace__SessionConfig *config;  // with it, the session describes its device too
	// Of that device, as uname gives it. Switches, wake-ups, execs, system calls' entries and one probe
	// then have user stacks.
	const char *machine;
	const char *counter_source;  // "stats" by default
	const char *release;         // of that device's kernel
	uint64_t started_ns, end_ns;
	uint32_t functions;                 // in the kernel's symbols
	const char *const *function_names;  // null for "fN"

	struct kes_test_capture capture;
	struct kes_test_cpu cpus[KES_TEST_CPUS];
	struct kes_page_encoder *encoder;
	struct kes_buf names, runs;
	uint64_t first_time, watermark;
};

void kes_test_recording_begin(struct kes_test_recording *recording);

/** Writes all that is pending, and says that nothing earlier than @time will follow. */
void kes_test_recording_flush(struct kes_test_recording *recording, uint64_t time);

/** The capture's bytes are then complete. */
void kes_test_recording_end(struct kes_test_recording *recording);
void kes_auto_test_recording(struct kes_test_recording *recording);

/** Each CPU's events come in order of time. An event's pid is that of the task that runs there. */
void kes_test_event(struct kes_test_recording *recording, uint32_t number, uint64_t time,
		    enum kes_test_event id, const uint32_t words[KES_TEST_WORDS]);
void kes_test_marker(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, const char *text);

/* A pid below 140 is its task's priority too, as the kernel counts. Any other task has nice 0. */
void kes_test_switch(struct kes_test_recording *recording, uint32_t cpu, uint64_t time,
		     enum kes_test_state state, uint32_t next);
void kes_test_wake(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, uint32_t pid);

/**
 * The CPU's next event follows a gap, of @count events; or with 0, of a number that its page does not give.
 */
void kes_test_lose(struct kes_test_recording *recording, uint32_t cpu, uint64_t count);

/** Writes any packet as STATE, at once. Here and below, null stands for the one that is packed in the
 * capture. */
void kes_test_state(struct kes_test_recording *recording, const Kestrace__Packet *packet);

/** Writes a packet as DATA of the kernel's events, at once. */
void kes_test_data(struct kes_test_recording *recording, uint64_t time, const Kestrace__Packet *packet);

/** With a null @name, it is a fork from pid 1. */
void kes_test_name(struct kes_test_recording *recording, uint32_t pid, uint64_t time, const char *name);

struct kes_test_sample {
	uint64_t time;
	uint32_t cpu, pid;
	uint32_t depth;
	const uint32_t *functions;  // of the kernel, the outermost first
};

/** Each of these writes a frame at once. */
void kes_test_samples(struct kes_test_recording *recording, const struct kes_test_sample *samples,
		      size_t count);
void kes_test_sample_gap(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, uint64_t lost);
void kes_test_counter(struct kes_test_recording *recording, uint64_t time, const char *track,
		      const char *unit, double value);
