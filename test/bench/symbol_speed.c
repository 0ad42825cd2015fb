/*
 * Usage: symbol_speed KALLSYMS
 *
 * Prints the lines of the file; the milliseconds that we and libtraceevent take to parse and sort it; and
 * the nanoseconds that each takes to name a random address in a function. Each is the best of many rounds,
 * in CPU time. It fails unless both find the same function for every address.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "symbols/kernel/kernel_symbols.h"

enum {
	ROUNDS = 15,
	ADDRESSES = 500000,
};

/* It is loaded, not linked, so that building the tests does not need it. */
struct peer {
	struct tep_handle *(*alloc)(void);
	void (*free)(struct tep_handle *tep);
	int (*parse_kallsyms)(struct tep_handle *tep, const char *text);
	unsigned long long (*find_function_address)(struct tep_handle *tep, unsigned long long address);
};

struct best {
	uint64_t our_parse_ns, their_parse_ns, our_lookups_ns, their_lookups_ns;
};

struct question {
	uint64_t address, ours, theirs;
};

static uint64_t cpu_ns(void)
{
	return kes_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void keep_best(uint64_t *best_ns, uint64_t start_ns)
{
	const uint64_t took_ns = cpu_ns() - start_ns;
	*best_ns = *best_ns ? KES_MIN(*best_ns, took_ns) : took_ns;
}

static void ask(const struct kes_kallsyms *table, struct question *questions)
{
	uint32_t seed = 1;
	for (size_t i = 0; i < ADDRESSES;) {
		const struct kes_ksym *symbol =
			&table->symbols.at[(size_t)rand_r(&seed) % table->symbols.count];
		if (symbol->size)
			questions[i++].address = symbol->address + (uint32_t)rand_r(&seed) % symbol->size;
	}
}

/* The first lookup belongs to the parse: it makes us build our index, and them sort. */
static int run_ours(struct kes_str text, struct question *questions, struct best *best, struct kes_error *err)
{
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	struct kes_kernel_symbols symbols = { 0 };
	struct kes_symbol symbol;
	uint64_t start_ns = cpu_ns();
	KES_TRY(kes_kallsyms_feed(&table, text, err));
	KES_TRY(kes_kallsyms_finish(&table, err));
	if (!table.symbols.count)
		return kes_fail(err, -EINVAL, "it has no symbols");
	KES_TRY(kes_kernel_symbols_adopt(&symbols, &table, err));
	kes_kernel_symbols_find(&symbols, 0, 0, &symbol);
	keep_best(&best->our_parse_ns, start_ns);

	ask(&symbols.tables.at[0].kallsyms, questions);
	start_ns = cpu_ns();
	for (size_t i = 0; i < ADDRESSES; i++)
		questions[i].ours = kes_kernel_symbols_find(&symbols, questions[i].address, 0, &symbol)
					    ? questions[i].address - symbol.offset
					    : 0;
	keep_best(&best->our_lookups_ns, start_ns);
	kes_kernel_symbols_free(&symbols);
	return 0;
}

static void run_theirs(const struct peer *peer, const char *text, struct question *questions,
		       struct best *best)
{
	uint64_t start_ns = cpu_ns();
	struct tep_handle *tep = peer->alloc();
	peer->parse_kallsyms(tep, text);
	peer->find_function_address(tep, 0);
	keep_best(&best->their_parse_ns, start_ns);

	start_ns = cpu_ns();
	for (size_t i = 0; i < ADDRESSES; i++)
		questions[i].theirs = peer->find_function_address(tep, questions[i].address);
	keep_best(&best->their_lookups_ns, start_ns);
	peer->free(tep);
}

static int load_peer(struct peer *peer, struct kes_error *err)
{
	void *library = dlopen("libtraceevent.so.1", RTLD_NOW);
	if (!library || !(peer->alloc = dlsym(library, "tep_alloc")) ||
	    !(peer->free = dlsym(library, "tep_free")) ||
	    !(peer->parse_kallsyms = dlsym(library, "tep_parse_kallsyms")) ||
	    !(peer->find_function_address = dlsym(library, "tep_find_function_address")))
		return kes_fail(err, -ENOENT, "%s", dlerror());
	return 0;
}

static int measure(const char *path, struct kes_error *err)
{
	struct peer peer = { 0 };
	struct best best = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(free) struct question *questions = calloc(ADDRESSES, sizeof(*questions));
	KES_TRY(questions ? load_peer(&peer, err) : kes_fail_memory(err));
	KES_TRY(kes_file_read(path, 1 << 30, &text, err));
	// Each starts with no memory at hand, as in a new process.
	for (uint32_t round = 0; round < ROUNDS; round++) {
		malloc_trim(0);
		KES_TRY(run_ours(kes_buf_str(&text), questions, &best, err));
		malloc_trim(0);
		run_theirs(&peer, kes_buf_text(&text), questions, &best);
	}
	for (size_t i = 0; i < ADDRESSES; i++)
		if (questions[i].ours != questions[i].theirs)
			return kes_fail(err, -EBADMSG, "the answers for %#llx differ",
					(unsigned long long)questions[i].address);
	size_t lines = 0;
	for (size_t i = 0; i < text.size; i++)
		lines += text.data[i] == '\n';
	printf("%zu %.2f %.2f %.1f %.1f\n", lines, (double)best.our_parse_ns / 1e6,
	       (double)best.their_parse_ns / 1e6, (double)best.our_lookups_ns / (double)ADDRESSES,
	       (double)best.their_lookups_ns / (double)ADDRESSES);
	return 0;
}

int main(int argc, char **argv)
{
	struct kes_error err = { .text = "wrong usage" };
	if (argc == 2 && measure(argv[1], &err) == 0)
		return 0;
	fprintf(stderr, "symbol_speed: %s\n", err.text);
	return 1;
}
