/*
 * Usage: make_fleet FOLDER RUNS. Makes up the captures of 20 boards under 5 releases, RUNS of each, as
 * FOLDER/RELEASE-BOARD-RUN.kes. It prints the busy stacks of each, folded.
 *
 * Boards differ in their rates of sampling, and runs in their lengths. Two faults are planted: under release
 * 1.3, decode takes 30% longer, and on board b07, retry takes 10% of a CPU. The boards have been up for so
 * long that their times do not fit a double.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "support/random.h"
#include "support/recording.h"

enum {
	RELEASES = 5,
	BOARDS = 20,
	SLOW_RELEASE = 3,
	SLOW_BOARD = 7,
	PID = 200,
	SAMPLES_MAX = 400,
};

enum function {
	DECODE,
	RETRY,
	DRAW,
	COPY,
	IDLE,
	LOOP,
	FUNCTION_COUNT,
};

static const char *const names[FUNCTION_COUNT] = { "decode", "retry", "draw", "copy", "do_idle", "loop" };

struct run {
	uint32_t release, board, number;
};

static enum function choose_function(struct run run, uint64_t *seed)
{
	const uint32_t per_mille[] = { [DECODE] = run.release == SLOW_RELEASE ? 260 : 200,
				       [RETRY] = run.board == SLOW_BOARD ? 100 : 0,
				       [DRAW] = 150,
				       [COPY] = 50 };
	uint32_t drawn = kes_test_random(seed, 1000);
	enum function function = DECODE;
	for (; function < IDLE && drawn >= per_mille[function]; function++)
		drawn -= per_mille[function];
	return function;
}

static void add_samples(struct kes_test_recording *recording, struct run run, uint64_t *seed)
{
	const uint64_t period_ns = KES_NS_PER_S / recording->sampling_hz;
	const size_t count = (size_t)((recording->end_ns - recording->started_ns) / period_ns);
	struct kes_test_sample samples[SAMPLES_MAX];
	uint32_t stacks[SAMPLES_MAX][2], counts[FUNCTION_COUNT] = { 0 };
	for (size_t i = 0; i < count; i++) {
		const enum function function = choose_function(run, seed);
		counts[function]++;
		stacks[i][0] = LOOP;
		stacks[i][1] = function;
		samples[i] = (struct kes_test_sample){ recording->started_ns + (i + 1) * period_ns, 0,
						       function == IDLE ? 0 : PID, 2, stacks[i] };
	}
	kes_test_samples(recording, samples, count);
	for (size_t i = 0; i < IDLE; i++)
		if (counts[i])
			printf("player;loop;%s %u\n", names[i], counts[i]);
}

static int write_capture(const char *folder, struct run run, uint64_t *seed, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf release = { 0 }, board = { 0 }, path = { 0 };
	kes_buf_printf(&release, "1.%u", run.release);
	kes_buf_printf(&board, "b%02u", run.board);
	Kestrace__Label labels[] = { KESTRACE__LABEL__INIT, KESTRACE__LABEL__INIT };
	labels[0].key = kes_message_text("release");
	labels[0].value = kes_message_text(kes_buf_text(&release));
	labels[1].key = kes_message_text("board");
	labels[1].value = kes_message_text(kes_buf_text(&board));
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.label = (Kestrace__Label *[]){ &labels[0], &labels[1] };
	config.n_label = KES_COUNT(labels);

	const uint64_t start_ns = (UINT64_C(1) << 60) + 1;
	KES_AUTO(test_recording)
	struct kes_test_recording recording = {
		.config = &config,
		.has_exact_names = true,
		.sampling_hz = run.board % 2 ? 1000 : 500,
		.started_ns = start_ns,
		.end_ns = start_ns + (run.number % 2 ? 200 : 400) * KES_NS_PER_MS,
		.functions = FUNCTION_COUNT,
		.function_names = names,
	};
	kes_test_recording_begin(&recording);
	kes_test_name(&recording, PID, 0, "player");
	kes_test_recording_flush(&recording, start_ns);
	add_samples(&recording, run, seed);
	kes_test_recording_end(&recording);

	kes_buf_printf(&path, "%s/%s-%s-%u.kes", folder, labels[0].value, labels[1].value, run.number);
	KES_AUTO(fd) int fd = open(kes_buf_text(&path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const struct kes_buf *bytes = &recording.capture.bytes;
	return fd < 0 || kes_fd_write_all(fd, bytes->data, bytes->size) < 0
		       ? kes_fail_errno(err, "write %s", kes_buf_text(&path))
		       : 0;
}

int main(int argc, char **argv)
{
	struct kes_error err = { .text = "wrong usage" };
	uint64_t runs = 0, seed = 1;
	int result = argc == 3 && kes_str_to_u64(kes_str_of(argv[2]), 10, &runs) ? 0 : -EINVAL;
	for (uint32_t i = 0; result == 0 && i < runs * RELEASES * BOARDS; i++)
		result = write_capture(
			argv[1], (struct run){ i % RELEASES, i / RELEASES % BOARDS, i / RELEASES / BOARDS },
			&seed, &err);
	if (result < 0)
		fprintf(stderr, "%s\n", err.text);
	return result < 0 ? 2 : 0;
}
