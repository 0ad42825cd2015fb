#include "heap/uprobes/allocator.h"

#include <elf.h>

#include "arch/machine.h"
#include "base/file.h"
#include "base/map.h"
#include "base/scope.h"

enum {
	INSTRUCTION_BYTES_MAX = 16,
	WALKED_INSTRUCTIONS_MAX = 2048,
	// glibc's posix_memalign is short, and calls little but the function that finds the block.
	POSIX_MEMALIGN_BYTES_MAX = 512,
};

/* The C functions come first, so that an operator that is an alias of one counts as that. */
static const struct function {
	const char *name;
	enum kes_allocator_call call;
	bool is_operator;
} functions[] = {
	{ "malloc", KES_CALL_MALLOC, false },
	{ "free", KES_CALL_FREE, false },
	{ "calloc", KES_CALL_CALLOC, false },
	{ "realloc", KES_CALL_REALLOC, false },
	{ "reallocarray", KES_CALL_REALLOCARRAY, false },
	{ "memalign", KES_CALL_MEMALIGN, false },
	{ "aligned_alloc", KES_CALL_MEMALIGN, false },
	{ "posix_memalign", KES_CALL_POSIX_MEMALIGN, false },
	{ "valloc", KES_CALL_MALLOC, false },
	{ "pvalloc", KES_CALL_MALLOC, false },
	{ "free_sized", KES_CALL_FREE, false },
	{ "free_aligned_sized", KES_CALL_FREE, false },
	{ "_Znwm", KES_CALL_NEW, true },
	{ "_Znam", KES_CALL_NEW, true },
	{ "_ZnwmRKSt9nothrow_t", KES_CALL_NEW, true },
	{ "_ZnamRKSt9nothrow_t", KES_CALL_NEW, true },
	{ "_ZnwmSt11align_val_t", KES_CALL_NEW, true },
	{ "_ZnamSt11align_val_t", KES_CALL_NEW, true },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", KES_CALL_NEW, true },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", KES_CALL_NEW, true },
	{ "_ZdlPv", KES_CALL_FREE, true },
	{ "_ZdaPv", KES_CALL_FREE, true },
	{ "_ZdlPvm", KES_CALL_FREE, true },
	{ "_ZdaPvm", KES_CALL_FREE, true },
	{ "_ZdlPvRKSt9nothrow_t", KES_CALL_FREE, true },
	{ "_ZdaPvRKSt9nothrow_t", KES_CALL_FREE, true },
	{ "_ZdlPvSt11align_val_t", KES_CALL_FREE, true },
	{ "_ZdaPvSt11align_val_t", KES_CALL_FREE, true },
	{ "_ZdlPvmSt11align_val_t", KES_CALL_FREE, true },
	{ "_ZdaPvmSt11align_val_t", KES_CALL_FREE, true },
	{ "_ZdlPvSt11align_val_tRKSt9nothrow_t", KES_CALL_FREE, true },
	{ "_ZdaPvSt11align_val_tRKSt9nothrow_t", KES_CALL_FREE, true },
};

/* The symbols that are searched for after the functions. */
enum {
	OF_SHARED_GLIBC = KES_COUNT(functions),
	OF_STATIC_GLIBC,
	OF_GLIBC_LOADER,
};
_Static_assert(OF_GLIBC_LOADER + 1 == KES_ALLOCATOR_SYMBOLS, "each symbol has its place");

struct search {
	int fd;
	const struct kes_elf_identity *file;
	const struct kes_arch *arch;
	const struct kes_defined_symbol *symbols;
	struct kes_allocator *allocator;
};

static int add_site(struct search *search, const struct function *function, uint64_t address,
		    enum kes_site_role role, struct kes_error *err)
{
	struct kes_allocator_site site = { .role = role, .call = function->call, .function = function->name };
	if (!kes_file_offset_of(search->fd, search->file, address, &site.offset) ||
	    kes_fd_read_at(search->fd, site.offset, site.code, sizeof(site.code)) != sizeof(site.code))
		return kes_fail(err, -EBADMSG, "its %s lies outside the file", function->name);
	for (size_t i = 0; i < search->allocator->sites.count; i++)
		if (search->allocator->sites.at[i].offset == site.offset &&
		    search->allocator->sites.at[i].role == role)
			return 0;
	const struct kes_arch_probes *rules = &search->arch->probes;
	if (rules->can_step &&
	    !rules->can_step((struct kes_cursor){ .at = site.code, .left = sizeof(site.code) }))
		return kes_fail(err, -ENOTSUP,
				"its %s starts with an instruction that the kernel cannot step, which is %s",
				function->name, rules->unsteppable_kinds);
	return KES_VEC_PUSH(&search->allocator->sites, site) ? 0 : kes_fail_memory(err);
}

struct instruction {
	struct kes_flow flow;
	uint64_t callee;  // of a direct call; or 0
};

static struct instruction decode(const struct search *search, uint64_t address)
{
	// A call can take two instructions, so the bytes before it count too.
	uint8_t bytes[KES_CALL_BYTES + INSTRUCTION_BYTES_MAX];
	uint64_t offset;
	struct instruction out = { .flow.kind = KES_FLOW_UNKNOWN };
	if (!kes_file_offset_of(search->fd, search->file, address, &offset) ||
	    kes_fd_read_at(search->fd, offset - KES_CALL_BYTES, bytes, sizeof(bytes)) != sizeof(bytes))
		return out;
	const struct kes_arch_probes *rules = &search->arch->probes;
	const struct kes_cursor code = { .at = bytes + KES_CALL_BYTES, .left = INSTRUCTION_BYTES_MAX };
	out.flow = rules->decode_flow(code, 0);
	const struct kes_machine *machine = kes_machine_of(search->file->machine);
	uint64_t callees[KES_CALLEES_MAX];
	if (rules->decode_call)
		out.callee = rules->decode_call(code).size
				     ? address + (uint64_t)rules->decode_call(code).distance
				     : 0;
	else if (out.flow.size == 4 && machine->find_callees &&
		 machine->find_callees((struct kes_cursor){ .at = bytes + 4, .left = KES_CALL_BYTES },
				       address + 4, callees))
		out.callee = callees[0];
	return out;
}

static bool is_function(const struct search *search, uint64_t address, bool frees)
{
	for (size_t i = 0; address && i < KES_COUNT(functions); i++)
		if (search->symbols[i].address == address && (functions[i].call == KES_CALL_FREE) == frees)
			return true;
	return false;
}

/* The ways through an operator, and through what it tail-calls, that hand the work to no other function of
 * ours. */
struct walk {
	KES_VEC(uint64_t) starts, returns;
	struct kes_map seen;
	bool is_incomplete;
};

static void kes_auto_walk(struct walk *walk)
{
	KES_VEC_FREE(&walk->starts);
	KES_VEC_FREE(&walk->returns);
	kes_map_free(&walk->seen);
}

/* False when memory is out. */
static bool walk_from(const struct search *search, struct walk *walk, uint64_t address, bool frees)
{
	for (size_t ignored; !kes_map_get(&walk->seen, address, &ignored);) {
		if (walk->seen.count && is_function(search, address, frees))
			return true;
		const struct instruction next = decode(search, address);
		if (next.flow.kind == KES_FLOW_UNKNOWN || walk->seen.count == WALKED_INSTRUCTIONS_MAX) {
			walk->is_incomplete = true;
			return true;
		}
		if (!kes_map_put(&walk->seen, address, 0))
			return false;
		if (next.flow.kind == KES_FLOW_RETURN)
			return KES_VEC_PUSH(&walk->returns, address);
		if (next.flow.kind == KES_FLOW_JUMP &&
		    !KES_VEC_PUSH(&walk->starts, address + (uint64_t)next.flow.distance))
			return false;
		if (next.flow.is_unconditional || is_function(search, next.callee, frees))
			return true;
		address += next.flow.size;
	}
	return true;
}

/* A call of operator new that leaves by a way that the walk could not follow is counted as lost. */
static int add_operator(struct search *search, const struct function *function, uint64_t entry,
			struct kes_error *err)
{
	const bool frees = function->call == KES_CALL_FREE;
	KES_AUTO(walk) struct walk walk = { 0 };
	if (!KES_VEC_PUSH(&walk.starts, entry))
		return kes_fail_memory(err);
	while (walk.starts.count)
		if (!walk_from(search, &walk, walk.starts.at[--walk.starts.count], frees))
			return kes_fail_memory(err);
	for (size_t i = 0; !frees && i < walk.returns.count; i++)
		KES_TRY(add_site(search, function, walk.returns.at[i], KES_SITE_RETURN_INSTRUCTION, err));
	return walk.returns.count || walk.is_incomplete
		       ? add_site(search, function, entry, KES_SITE_ENTRY, err)
		       : 0;
}

/* posix_memalign stores its block where no probe can read it. In glibc its last callee returns it, as
 * aligned_alloc does in musl. */
static int add_callees(struct search *search, const struct function *function,
		       struct kes_defined_symbol symbol, struct kes_error *err)
{
	for (uint64_t at = 0; symbol.size <= POSIX_MEMALIGN_BYTES_MAX && at < symbol.size;) {
		const struct instruction next = decode(search, symbol.address + at);
		if (next.flow.kind == KES_FLOW_UNKNOWN)
			break;
		if (next.callee)
			KES_TRY(add_site(search, function, next.callee, KES_SITE_RETURN, err));
		at += next.flow.size;
	}
	return 0;
}

static bool is_alias(const struct search *search, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (search->symbols[i].address == search->symbols[index].address)
			return true;
	return false;
}

static int add_function(struct search *search, size_t index, struct kes_error *err)
{
	const struct function *function = &functions[index];
	const struct kes_defined_symbol symbol = search->symbols[index];
	if (symbol.type == STT_GNU_IFUNC)
		return kes_fail(err, -ENOTSUP,
				"its %s is an indirect function, whose code the loader chooses",
				function->name);
	if (symbol.type != STT_FUNC || is_alias(search, index))
		return 0;
	if (function->is_operator)
		return add_operator(search, function, symbol.address, err);
	KES_TRY(add_site(search, function, symbol.address, KES_SITE_ENTRY, err));
	if (function->call == KES_CALL_POSIX_MEMALIGN &&
	    (search->symbols[OF_SHARED_GLIBC].address || search->symbols[OF_STATIC_GLIBC].address))
		KES_TRY(add_callees(search, function, symbol, err));
	return function->call == KES_CALL_FREE
		       ? 0
		       : add_site(search, function, symbol.address, KES_SITE_RETURN, err);
}

void kes_allocator_symbol_names(const char *names[KES_ALLOCATOR_SYMBOLS])
{
	for (size_t i = 0; i < KES_COUNT(functions); i++)
		names[i] = functions[i].name;
	names[OF_SHARED_GLIBC] = "gnu_get_libc_version";
	names[OF_STATIC_GLIBC] = "main_arena";
	names[OF_GLIBC_LOADER] = "_rtld_global";
}

int kes_allocator_find_by(int fd, const struct kes_elf_identity *file, const struct kes_arch *arch,
			  const struct kes_defined_symbol symbols[KES_ALLOCATOR_SYMBOLS],
			  struct kes_allocator *out, struct kes_error *err)
{
	struct search search = { fd, file, arch, symbols, out };
	// glibc's loader has a malloc for its own start, which is not the program's.
	if (!symbols[0].address || symbols[OF_GLIBC_LOADER].address)
		return 0;
	for (size_t i = 0; i < KES_COUNT(functions); i++)
		KES_TRY(add_function(&search, i, err));
	return 0;
}

/* Few files define malloc, so that is asked first. False when memory is out. */
static bool read_symbols(const struct kes_symbol_table *table, struct kes_defined_symbol *out)
{
	const char *names[KES_ALLOCATOR_SYMBOLS];
	kes_allocator_symbol_names(names);
	return kes_symbol_table_search(table, names, 1, out) &&
	       (!out[0].address || kes_symbol_table_search(table, names, KES_ALLOCATOR_SYMBOLS, out));
}

int kes_allocator_find(int fd, const struct kes_elf_identity *file, const struct kes_arch *arch,
		       struct kes_allocator *out, struct kes_error *err)
{
	struct kes_defined_symbol symbols[KES_ALLOCATOR_SYMBOLS] = { { 0 } };
	struct kes_symbol_table table;
	if ((kes_symbol_table_dynamic(fd, file, &table) && !read_symbols(&table, symbols)) ||
	    (!symbols[0].address && kes_symbol_table_full(fd, file, &table) &&
	     !read_symbols(&table, symbols)))
		return kes_fail_memory(err);
	return kes_allocator_find_by(fd, file, arch, symbols, out, err);
}
