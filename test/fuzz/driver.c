/*
 * Runs a target without libFuzzer. Usage: fuzz_NAME RUNS FILE...
 *
 * Each file is run as it is; then come RUNS mutations of them, which are the same every time. The
 * input that is being run is kept in the file "input".
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz/fuzz.h"

enum {
	INPUT_MAX = 1 << 20,
	CHANGES_MAX = 4,
	RUN_MAX = 16,
};

static size_t pick(uint64_t *state, size_t count)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (size_t)(*state >> 33) % count;
}

static void mutate(struct kes_buf *input, uint64_t *state)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff, '"', '(', '{', '%', '\n', '9', '-' };
	const size_t at = pick(state, input->size), from = pick(state, input->size);
	const size_t wanted = 1 + pick(state, RUN_MAX),
		     run = KES_MIN(wanted, input->size - KES_MAX(at, from));
	switch (pick(state, 5)) {
	case 0:
		input->data[at] ^= (uint8_t)(1U << pick(state, 8));
		break;
	case 1:
		input->data[at] = edges[pick(state, sizeof(edges))];
		break;
	case 2:
		memmove(input->data + at, input->data + from, run);
		break;
	case 3:
		memmove(input->data + at, input->data + at + run, input->size - at - run);
		input->size -= run;
		break;
	default:
		input->size = pick(state, 4) ? input->size : at;
	}
}

/* The copy has no byte to spare, so that a sanitizer sees a read past the end. */
static void run(const struct kes_buf *input, int kept)
{
	KES_FUZZ_CHECK(pwrite(kept, input->data, input->size, 0) >= 0 &&
		       ftruncate(kept, (off_t)input->size) == 0);
	KES_AUTO(free) uint8_t *copy = malloc(KES_MAX(input->size, (size_t)1));
	KES_FUZZ_CHECK(copy);
	memcpy(copy, input->data, input->size);
	LLVMFuzzerTestOneInput(copy, input->size);
}

int main(int argc, char **argv)
{
	uint64_t runs, state = 1;
	if (argc < 3 || !kes_str_to_u64(kes_str_of(argv[1]), 10, &runs))
		return fputs("usage: fuzz_NAME RUNS FILE...\n", stderr), 2;
	const size_t files = (size_t)argc - 2;
	KES_AUTO(fd) int kept = open("input", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	KES_AUTO(buf) struct kes_buf input = { 0 };
	for (uint64_t i = 0; i < files + runs; i++) {
		struct kes_error err;
		KES_FUZZ_CHECK(kes_file_read(argv[2 + i % files], INPUT_MAX, &input, &err) == 0);
		for (size_t left = i < files ? 0 : 1 + pick(&state, CHANGES_MAX); left && input.size; left--)
			mutate(&input, &state);
		run(&input, kept);
	}
	return 0;
}
