/* The search for an allocator's sites in this machine's C library. The loader is the judge. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "heap/uprobes/allocator.h"
#include "heap/uprobes/safety.h"
#include "heap/uprobes/symbol_search.h"
#include "support/unit.h"

/* Skips the test where uprobes are refused. */
static Dl_info in_libc(const char *name)
{
	struct kes_error err;
	if (kes_uprobes_check_kernel(kes_arch_native(), &err) < 0)
		skip();
	Dl_info info = { 0 };
	assert_true(dladdr(dlsym(dlopen("libc.so.6", RTLD_NOW), name), &info));
	return info;
}

static uint64_t link_address_of(const char *name)
{
	const Dl_info info = in_libc(name);
	return (uint64_t)((const char *)info.dli_saddr - (const char *)info.dli_fbase);
}

static int search(int fd, struct kes_allocator *out, struct kes_error *err)
{
	struct kes_elf_identity identity;
	return kes_elf_identify(fd, &identity)
		       ? kes_allocator_find(fd, &identity, kes_arch_native(), out, err)
		       : 0;
}

static int copy_of_libc(void)
{
	struct kes_error err;
	const char *path = in_libc("malloc").dli_fname;
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	assert_ok(kes_file_read(path, 64 << 20, &bytes, &err));
	const int fd = kes_file_temporary(&err);
	assert_ok(fd);
	assert_int_equal(kes_fd_write_all(fd, bytes.data, bytes.size), 0);
	return fd;
}

/* A C library's code has its link addresses as its offsets. */
static size_t count_sites(const struct kes_allocator *allocator, const char *name, enum kes_site_role role,
			  enum kes_allocator_call call)
{
	size_t count = 0;
	for (size_t i = 0; i < allocator->sites.count; i++) {
		const struct kes_allocator_site *site = &allocator->sites.at[i];
		count += site->offset == link_address_of(name) && site->role == role &&
			 (role != KES_SITE_ENTRY || site->call == call);
	}
	return count;
}

static void check_sites(int fd)
{
	static const struct {
		const char *name;
		enum kes_allocator_call call;
	} wanted[] = { { "malloc", KES_CALL_MALLOC },
		       { "free", KES_CALL_FREE },
		       { "calloc", KES_CALL_CALLOC },
		       { "realloc", KES_CALL_REALLOC },
		       { "memalign", KES_CALL_MEMALIGN },
		       { "aligned_alloc", KES_CALL_MEMALIGN },
		       { "posix_memalign", KES_CALL_POSIX_MEMALIGN } };
	struct kes_error err;
	KES_AUTO(allocator) struct kes_allocator allocator = { 0 };
	assert_ok(search(fd, &allocator, &err));
	for (size_t i = 0; i < KES_COUNT(wanted); i++) {
		assert_int_equal(count_sites(&allocator, wanted[i].name, KES_SITE_ENTRY, wanted[i].call), 1);
		assert_int_equal(count_sites(&allocator, wanted[i].name, KES_SITE_RETURN, wanted[i].call),
				 wanted[i].call != KES_CALL_FREE);
	}
}

TEST(each_function_has_one_entry_where_the_loader_finds_it)
{
	KES_AUTO(fd) int fd = copy_of_libc();
	check_sites(fd);
}

/* With @tag, that entry of the dynamic section is made one that nothing reads. */
static void strip_sections_and(int fd, Elf64_Sxword tag)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment = { 0 };
	Elf64_Dyn entry;
	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
	for (off_t at = (off_t)header.e_phoff; segment.p_type != PT_DYNAMIC; at += (off_t)sizeof(segment))
		assert_int_equal(pread(fd, &segment, sizeof(segment), at), sizeof(segment));
	for (off_t at = (off_t)segment.p_offset; pread(fd, &entry, sizeof(entry), at) > 0 && entry.d_tag;
	     at += (off_t)sizeof(entry))
		if (entry.d_tag == tag)
			assert_true(pwrite(fd, &(Elf64_Dyn){ .d_tag = DT_DEBUG }, sizeof(entry), at) > 0);
}

TEST(the_gnu_hash_table_is_enough_without_section_headers)
{
	KES_AUTO(fd) int fd = copy_of_libc();
	Elf64_Ehdr header;
	Elf64_Shdr section = { 0 };
	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	for (off_t at = (off_t)header.e_shoff; section.sh_type != SHT_DYNSYM; at += (off_t)sizeof(section))
		assert_int_equal(pread(fd, &section, sizeof(section), at), sizeof(section));
	strip_sections_and(fd, DT_HASH);
	check_sites(fd);
	struct kes_elf_identity identity;
	struct kes_symbol_table table = { 0 };
	assert_true(kes_elf_identify(fd, &identity) && kes_symbol_table_dynamic(fd, &identity, &table));
	assert_int_equal(table.count, section.sh_size / sizeof(Elf64_Sym));
}

TEST(a_file_that_only_calls_malloc_has_no_sites)
{
	struct kes_error err;
	in_libc("malloc");
	KES_AUTO(fd) int fd = open("/proc/self/exe", O_RDONLY);
	KES_AUTO(allocator) struct kes_allocator allocator = { 0 };
	assert_ok(search(fd, &allocator, &err));
	// A sanitizer that is linked in is an allocator.
	Dl_info own = { 0 }, first = { 0 };
	assert_true(dladdr((void *)search, &own) && dladdr(dlsym(RTLD_DEFAULT, "malloc"), &first));
	assert_int_equal(allocator.sites.count != 0, own.dli_fbase == first.dli_fbase);
}

TEST(an_indirect_function_is_refused)
{
	struct kes_error err;
	KES_AUTO(fd) int fd = copy_of_libc();
	struct kes_elf_identity identity;
	struct kes_symbol_table table = { 0 };
	assert_true(kes_elf_identify(fd, &identity) && kes_symbol_table_dynamic(fd, &identity, &table));
	const uint64_t address = link_address_of("calloc");
	for (uint64_t i = 0; i < table.count; i++) {
		Elf64_Sym symbol;
		const off_t at = (off_t)(table.symbols + i * sizeof(symbol));
		assert_int_equal(pread(fd, &symbol, sizeof(symbol), at), sizeof(symbol));
		symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
		if (symbol.st_value == address)
			assert_int_equal(pwrite(fd, &symbol, sizeof(symbol), at), sizeof(symbol));
	}
	KES_AUTO(allocator) struct kes_allocator allocator = { 0 };
	assert_refused(search(fd, &allocator, &err), "its calloc is an indirect function");
}

TEST(a_file_that_is_cut_short_has_no_site_beyond_its_end)
{
	KES_AUTO(fd) int fd = copy_of_libc();
	for (off_t size = lseek(fd, 0, SEEK_END); size; size -= size / 3 + 1) {
		struct kes_error err;
		KES_AUTO(allocator) struct kes_allocator allocator = { 0 };
		assert_int_equal(ftruncate(fd, size), 0);
		search(fd, &allocator, &err);
		for (size_t i = 0; i < allocator.sites.count; i++)
			assert_true(allocator.sites.at[i].offset < (uint64_t)size);
	}
}

TEST(architectures_whose_uprobes_are_unsafe_are_refused)
{
	struct kes_error err;
	assert_ok(kes_uprobes_check_kernel(kes_arch_of_machine(EM_AARCH64), &err));
	assert_refused(kes_uprobes_check_kernel(kes_arch_of_machine(EM_ARM), &err), "Thumb");
	assert_refused(kes_uprobes_check_kernel(kes_arch_of_machine(EM_MIPS), &err), "can crash");
	assert_refused(kes_uprobes_check_kernel(kes_arch_of_machine(EM_386), &err), "not in registers");
	assert_refused(kes_uprobes_check_kernel(NULL, &err), "does not know");
}

RUN_TESTS(T(each_function_has_one_entry_where_the_loader_finds_it),
	  T(the_gnu_hash_table_is_enough_without_section_headers),
	  T(a_file_that_only_calls_malloc_has_no_sites), T(an_indirect_function_is_refused),
	  T(a_file_that_is_cut_short_has_no_site_beyond_its_end),
	  T(architectures_whose_uprobes_are_unsafe_are_refused))
