/*
 * Does the work of dlsym(RTLD_NEXT). That function may allocate, and before glibc 2.34 it is in a library
 * that the program may not have loaded.
 */
#include <elf.h>
#include <link.h>

#include "heap/hook/hook.h"

enum {
	HIDDEN_VERSION = 0x8000,
	INDIRECT_FUNCTION = 10,  // STT_GNU_IFUNC
};

struct object {
	uintptr_t bias, start, end;
	const ElfW(Sym) * symbols;
	const char *names;
	const uint16_t *versions;  // may be null
	const uint32_t *gnu_hash;  // may be null, and so may the next
	const Elf_Symndx *hash;
};

struct search {
	const char *name;
	const char *beside;  // if not null, only an object that has this symbol too will do
	bool has_passed_hook;
	struct kes_hook_symbol found;
};

static void read_dynamic_section(const ElfW(Dyn) * entry, struct object *object)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		// Some loaders have added the bias in place.
		const uintptr_t value = entry->d_un.d_ptr;
		const void *address = (const void *)(value < object->start ? value + object->bias : value);
		if (entry->d_tag == DT_SYMTAB)
			object->symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			object->names = address;
		else if (entry->d_tag == DT_VERSYM)
			object->versions = address;
		else if (entry->d_tag == DT_GNU_HASH)
			object->gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			object->hash = address;
	}
}

static void read_object(const struct dl_phdr_info *info, struct object *object)
{
	const ElfW(Dyn) *dynamic = NULL;
	*object = (struct object){ .bias = info->dlpi_addr, .start = UINTPTR_MAX };
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		const uintptr_t start = object->bias + segment->p_vaddr, end = start + segment->p_memsz;
		if (segment->p_type == PT_DYNAMIC)
			dynamic = (const ElfW(Dyn) *)start;
		if (segment->p_type == PT_LOAD && start < object->start)
			object->start = start;
		if (segment->p_type == PT_LOAD && end > object->end)
			object->end = end;
	}
	if (dynamic)
		read_dynamic_section(dynamic, object);
}

static bool defines(const struct object *object, size_t index, const char *name)
{
	if (object->symbols[index].st_shndx == SHN_UNDEF ||
	    (object->versions && object->versions[index] & HIDDEN_VERSION))
		return false;
	const char *own = object->names + object->symbols[index].st_name;
	while (*name && *name == *own)
		name++, own++;
	return *name == *own;
}

static size_t find_by_gnu_hash(const struct object *object, const char *name)
{
	const uint32_t bucket_count = object->gnu_hash[0], first_index = object->gnu_hash[1];
	const uint32_t *buckets = object->gnu_hash + 4 + object->gnu_hash[2] * (sizeof(ElfW(Addr)) / 4);
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		if (defines(object, index, name))
			return index;
		if (buckets[bucket_count + index - first_index] & 1)
			break;
	}
	return 0;
}

static size_t find_by_elf_hash(const struct object *object, const char *name)
{
	const size_t bucket_count = object->hash[0];
	const Elf_Symndx *buckets = object->hash + 2;
	uint32_t hash = 0;
	for (const char *c = name; *c; c++) {
		hash = (hash << 4) + (uint8_t)*c;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	size_t index = bucket_count ? buckets[hash % bucket_count] : 0;
	while (index && !defines(object, index, name))
		index = buckets[bucket_count + index];
	return index;
}

/* Null if the object does not define it. */
static const ElfW(Sym) * find_in(const struct object *object, const char *name)
{
	const size_t index = !object->symbols || !object->names ? 0
			     : object->gnu_hash                 ? find_by_gnu_hash(object, name)
			     : object->hash                     ? find_by_elf_hash(object, name)
								: 0;
	return index ? &object->symbols[index] : NULL;
}

static uintptr_t address_of(const struct object *object, const ElfW(Sym) * symbol)
{
	const uintptr_t address = object->bias + symbol->st_value;
	if ((symbol->st_info & 0xf) != INDIRECT_FUNCTION)
		return address;
	return ((kes_hook_function)address)(kes_hook.libc.getauxval ? kes_hook.libc.getauxval(AT_HWCAP) : 0,
					    0, 0);
}

static int search_object(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *context)
{
	struct search *search = context;
	struct object object;
	read_object(info, &object);
	if ((uintptr_t)&kes_hook >= object.start && (uintptr_t)&kes_hook < object.end) {
		search->has_passed_hook = true;
		return 0;
	}
	const ElfW(Sym) *symbol = find_in(&object, search->name);
	if (!symbol || (search->beside && !find_in(&object, search->beside)))
		return 0;
	if (!search->has_passed_hook && !search->beside) {
		search->found.is_shadowed = true;
		return 0;
	}
	search->found.address = address_of(&object, symbol);
	search->found.start = object.start;
	search->found.end = object.end;
	return 1;
}

struct kes_hook_symbol kes_hook_find_next(const char *name)
{
	struct search search = { .name = name };
	dl_iterate_phdr(search_object, &search);
	return search.found;
}

/* The C library is told by a function that no other library wraps. */
static uintptr_t find_in_libc(const char *name)
{
	struct search search = { .name = name, .beside = "__libc_current_sigrtmin" };
	dl_iterate_phdr(search_object, &search);
	return search.found.address;
}

bool kes_hook_find_libc(struct kes_hook_libc *out)
{
	out->getauxval = (__typeof__(out->getauxval))find_in_libc("getauxval");
	out->errno_location = (__typeof__(out->errno_location))find_in_libc("__errno_location");
	out->syscall = (__typeof__(out->syscall))find_in_libc("syscall");
	out->clock_gettime = (__typeof__(out->clock_gettime))find_in_libc("clock_gettime");
	out->mmap = (kes_hook_mmap_function)find_in_libc("mmap");
	// musl's ignores the fourth argument.
	const uintptr_t atfork = find_in_libc("__register_atfork");
	out->register_atfork =
		(__typeof__(out->register_atfork))(atfork ? atfork : find_in_libc("pthread_atfork"));
	return out->getauxval && out->errno_location && out->syscall && out->clock_gettime && out->mmap &&
	       out->register_atfork;
}
