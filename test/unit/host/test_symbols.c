/* Names, paths, printed places, and modules in time. */
#include "base/protobuf.h"
#include "packet.pb-c.h"
#include "support/unit.h"
#include "symbols/kernel/resolver.h"
#include "symbols/location.h"
#include "symbols/names.h"
#include "symbols/user/jit_map.h"
#include "symbols/user/mapped_files.h"

TEST(only_known_endings_are_dropped)
{
	static const char *const cases[][4] = {
		{ "foo.cfi_jt", "foo", "foo", "foo" },
		{ "foo$0123456789abcdef0123456789abcdef.cfi_jt", "foo", "foo", "foo" },
		{ "foo.llvm.1234567", "foo", "foo", "foo" },
		{ "foo.part.0.isra.0", "foo.part.0.isra.0", "foo.part.0.isra.0", "foo" },
		{ "foo.constprop.3.cold.7", "foo.constprop.3.cold.7", "foo.constprop.3", "foo" },
		{ "foo.counter", "foo.counter", "foo.counter", "foo.counter" },
		{ "CSWTCH.12", "CSWTCH.12", "CSWTCH.12", "CSWTCH.12" },
		{ "a$b", "a$b", "a$b", "a$b" },
		{ ".cold", ".cold", ".cold", ".cold" },
		{ "_Z1fi.isra.0.cold", "f(int).isra.0.cold", "f(int).isra.0", "f(int)" },
		{ "_Znot_mangled", "_Znot_mangled", "_Znot_mangled", "_Znot_mangled" },
	};
	for (size_t i = 0; i < KES_COUNT(cases); i++) {
		for (enum kes_name_form form = KES_NAME_FRAGMENT; form <= KES_NAME_GROUP; form++) {
			KES_AUTO(buf) struct kes_buf name = { 0 };
			kes_name_add(&name, cases[i][0], form);
			assert_string_equal(kes_buf_text(&name), cases[i][1 + form]);
		}
	}
	assert_true(kes_name_is_entry("foo.isra.0"));
	assert_false(kes_name_is_entry("foo.cold") || kes_name_is_entry("foo.cfi_jt") ||
		     kes_name_is_entry("__pfx_foo"));
}

static void read_table(struct kes_kallsyms *table, const char *text)
{
	struct kes_error err;
	assert_ok(kes_kallsyms_feed(table, kes_str_of(text), &err));
	assert_ok(kes_kallsyms_finish(table, &err));
}

TEST(a_name_matches_exactly_before_it_matches_as_shown)
{
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	KES_AUTO(ksyms) struct kes_ksyms found = { 0 };
	struct kes_name_index index = { 0 };
	read_table(
		&table,
		"c0000000 t a.llvm.1\nc0000010 t a\nc0000020 t b.llvm.2\nc0000030 t b.cfi_jt\n"
		"c0000040 t show\nc0000050 t show\nc0000060 T __pi_x\nc0000060 T ___x\nc0000070 D _etext\n");
	static const struct {
		const char *name;
		size_t count;
		uint64_t first;
	} cases[] = {
		{ "a", 1, 0xc0000010 }, { "b", 1, 0xc0000020 }, { "show", 2, 0xc0000040 }, { "c", 0, 0 }
	};
	for (size_t i = 0; i < KES_COUNT(cases); i++) {
		assert_true(kes_lookup_name(&table, &index, kes_str_of(cases[i].name), &found));
		assert_int_equal(found.count, cases[i].count);
		assert_int_equal(found.count ? found.at[0]->address : 0, cases[i].first);
	}
	assert_string_equal(kes_ksym_name(&table, kes_lookup_address(&table, 0xc0000064)), "___x");
	kes_name_index_free(&index);
}

TEST(paths_match_by_whole_trailing_components)
{
	const struct kes_str path = kes_str_of("./build/../fs/./ext4//inode.c");
	static const char *const matching[] = { "inode.c", "ext4/inode.c", "./fs/ext4/inode.c",
						"x/../inode.c" };
	static const char *const others[] = { "node.c", "4/inode.c", "fs/inode.c", "build/fs/ext4/inode.c",
					      "" };
	for (size_t i = 0; i < KES_COUNT(matching); i++)
		assert_true(kes_path_ends_with(path, kes_str_of(matching[i])));
	for (size_t i = 0; i < KES_COUNT(others); i++)
		assert_false(kes_path_ends_with(path, kes_str_of(others[i])));
	KES_AUTO(buf) struct kes_buf inside = { 0 };
	kes_path_in_root("/no/root", kes_str_of("/usr/../../../etc/./passwd"), &inside);
	assert_string_equal(kes_buf_text(&inside), "/no/root/etc/passwd");
}

TEST(a_printed_place_is_read_whole)
{
	struct kes_location place;
	const char *text = "f.isra.0+0x1c/0x80 [snd_x 0123abcd] rest";
	assert_int_equal(kes_location_parse(kes_str_of(text), true, &place), strlen(text) - strlen(" rest"));
	assert_true(kes_str_is(place.name, "f.isra.0") && kes_str_is(place.module, "snd_x"));
	assert_true(place.offset == 0x1c && place.size == 0x80);
	assert_int_equal(kes_location_parse(kes_str_of("f+0x1c [<c01>]"), true, &place), strlen("f+0x1c"));
	assert_int_equal(kes_location_parse(kes_str_of("f [m]"), true, &place), 0);
}

TEST(a_jit_map_never_names_a_byte_after_a_line_that_was_overwritten_there)
{
	uint64_t seed = 7;
	size_t named = 0;
	for (uint32_t round = 0; round < 200; round++) {
		struct kes_error err;
		KES_AUTO(buf) struct kes_buf text = { 0 };
		KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
		char owners[300] = { 0 };
		for (int32_t name = 'a'; name <= 'l'; name++) {
			const uint32_t start = kes_test_random(&seed, 256),
				       size = 1 + kes_test_random(&seed, 40);
			kes_buf_printf(&text, "%x %x %c\n", start, size, name);
			memset(owners + start, name, size);
		}
		assert_ok(kes_jit_map_parse(kes_buf_str(&text), &table, &err));
		for (size_t address = 0; address < sizeof(owners); address++) {
			const struct kes_ksym *symbol = kes_lookup_address(&table, address);
			named += symbol != NULL;
			assert_true(!symbol || kes_ksym_name(&table, symbol)[0] == owners[address]);
			assert_true(symbol || owners[address] != 'l');
		}
	}
	assert_true(named > 10000);
}

static void add_load(struct kes_resolver *resolver, const char *module, uint64_t from_ns,
		     uint64_t init_over_ns)
{
	struct kes_error err;
	Kestrace__ModuleLoad__Section init = KESTRACE__MODULE_LOAD__SECTION__INIT;
	Kestrace__ModuleLoad load = KESTRACE__MODULE_LOAD__INIT;
	KES_SET(&init, name, kes_message_bytes(kes_str_of(".init.text")));
	KES_SET(&init, address, 0xbf100000);
	KES_SET(&load, load, (uint32_t)module[0]);
	KES_SET(&load, module, kes_message_bytes(kes_str_of(module)));
	KES_SET(&load, absent_until_ns, from_ns);
	KES_SET(&load, present_from_ns, init_over_ns);
	KES_SET(&load, init_over_ns, init_over_ns);
	load.sections = (Kestrace__ModuleLoad__Section *[]){ &init };
	load.n_sections = 1;
	assert_ok(kes_module_loads_add(&resolver->files.loads, &load, &err));
}

static const char *reason_at(struct kes_resolver *resolver, uint64_t time_ns)
{
	struct kes_place place;
	kes_resolver_place(resolver, 0xbf100010, time_ns, &place);
	assert_null(place.symbol.name);
	return place.reason;
}

TEST(an_init_section_is_a_modules_only_while_its_init_runs)
{
	struct kes_resolver resolver = { 0 };
	add_load(&resolver, "before", 0, 0);
	add_load(&resolver, "one", 100, 200);
	add_load(&resolver, "two", 190, 300);
	assert_non_null(strstr(reason_at(&resolver, 150), "of the module one"));
	assert_non_null(strstr(reason_at(&resolver, 250), "of the module two"));
	assert_non_null(strstr(reason_at(&resolver, 195), "one and two both held it"));
	assert_non_null(strstr(reason_at(&resolver, KES_ANY_TIME), "one and two both held it"));
	assert_null(strstr(reason_at(&resolver, 50), "module"));
	assert_null(strstr(reason_at(&resolver, 350), "module"));
	kes_resolver_free(&resolver);
}

TEST(a_stored_module_address_holds_only_for_the_times_at_which_it_had_that_name)
{
	struct kes_error err;
	struct kes_stored_places noted = { 0 }, read = { 0 };
	const char *const names[] = { "a", "a", NULL, "a", "b" }, *const file = "/build/x.c";
	const struct kes_source_line line = { "f", file,  file + strlen("/build/"), 7,
					      2,   false, KES_RETURNS_MEMORY };
	for (size_t i = 0; i < KES_COUNT(names); i++)
		kes_stored_places_note(&noted,
				       &(struct kes_place){ .address = 16,
							    .symbol = { .name = names[i], .module = "m" },
							    .frames = { &line, 1 } },
				       10 * (i + 1));
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	assert_ok(kes_stored_places_pack(&noted, &(size_t){ 0 }, &bytes, &err));
	KES_AUTO(message) Kestrace__Packet *packet = kestrace__packet__unpack(NULL, bytes.size, bytes.data);
	assert_ok(kes_stored_places_unpack(&read, packet->resolved_addresses, &err));
	for (size_t i = 0; i < KES_COUNT(names); i++) {
		const struct kes_stored_place *place = kes_stored_places_find(&read, 16, 10 * (i + 1));
		assert_string_equal(place ? place->symbol.name : "-", names[i] ? names[i] : "-");
		assert_true(!place || (strcmp(place->frames.at[0].short_path, "x.c") == 0 &&
				       place->frames.at[0].line == 7 &&
				       place->frames.at[0].returns == KES_RETURNS_MEMORY));
	}
	assert_null(kes_stored_places_find(&read, 16, KES_ANY_TIME));
	packet->resolved_addresses->addresses[0]->frames[0]->file = 99;
	assert_refused(kes_stored_places_unpack(&read, packet->resolved_addresses, &err), "not there");
	kes_stored_places_free(&noted);
	kes_stored_places_free(&read);
}

/* The line table of this very file, with a few bytes changed. */
TEST(a_damaged_line_table_is_refused_or_read_within_its_bounds)
{
	struct kes_error err;
	KES_AUTO(elf) struct kes_elf *self = NULL;
	assert_ok(kes_elf_open("/proc/self/exe", &self, &err));
	struct kes_line_sections sections = { kes_elf_content(self, kes_elf_debug_section(self, "line")),
					      kes_elf_content(self, kes_elf_debug_section(self, "line_str")),
					      kes_elf_content(self, kes_elf_debug_section(self, "str")) };
	struct kes_cursor rest = sections.lines;
	const uint8_t *sound;
	uint32_t size;
	// The sanitizers' own start-up code has a short one before it.
	do {
		sound = rest.at;
		size = kes_cursor_u32(&rest) + 4;
	} while (kes_cursor_take(&rest, size - 4) && size < 1000);
	if (rest.overrun || !sound)
		abort();
	uint64_t seed = 1;
	size_t refused = 0;
	for (uint32_t round = 0; round < 2000; round++) {
		KES_AUTO(buf) struct kes_buf copy = { 0 };
		kes_buf_add(&copy, sound, size);
		for (uint32_t i = 0; round && i < 3; i++)
			copy.data[kes_test_random(&seed, i ? size : KES_MIN(size, 200U))] =
				(uint8_t)kes_test_random(&seed, 256);
		sections.lines = (struct kes_cursor){ copy.data, size, self->big_endian, false };
		struct kes_line_table table = { 0 };
		refused += kes_line_table_open(&sections, 0, &table, &err) < 0 ||
			   kes_line_table_decode(&table, 1, &err) < 0;
		assert_true(round || table.rows.count > 10);
		for (size_t i = 0; i < table.rows.count; i += 16) {
			const struct kes_line_row *row =
				kes_line_table_find(&table, table.rows.at[i].address);
			assert_true(!row || (row >= table.rows.at && row < table.rows.at + table.rows.count));
		}
		kes_line_table_free(&table);
	}
	assert_in_range(refused, 100, 1999);
}

/* The last to start of those that cover @address. Of aliases, the first with the fewest underscores. */
static const struct kes_ksym *walk_to(const struct kes_kallsyms *table, uint64_t address)
{
	const struct kes_ksym *best = NULL;
	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct kes_ksym *symbol = &table->symbols.at[i];
		if (symbol->address <= address && address - symbol->address < symbol->size &&
		    (!best || symbol->address > best->address ||
		     strlen(kes_ksym_name(table, symbol)) < strlen(kes_ksym_name(table, best))))
			best = symbol;
	}
	return best;
}

/* Its aliases differ in size, and its gaps are of every order up to that of @gap_bits. */
static void add_cluster(struct kes_kallsyms *table, uint64_t address, uint32_t gap_bits, uint64_t *seed)
{
	struct kes_error err;
	for (uint32_t left = kes_test_random(seed, 30); left; left--) {
		const uint32_t gap = 1 + kes_test_random(seed, 1U << kes_test_random(seed, gap_bits));
		for (uint32_t names = kes_test_random(seed, 4) ? 1 : 2 + kes_test_random(seed, 9); names;
		     names--)
			assert_ok(
				kes_kallsyms_add(table,
						 (struct kes_ksym){ .address = address,
								    .size = kes_test_random(seed, gap + 1) },
						 kes_str_skip(kes_str_of("___f"), kes_test_random(seed, 4)),
						 kes_str_of(""), &err));
		address += gap;
	}
}

TEST(the_address_index_finds_what_a_walk_of_the_table_does)
{
	static const uint64_t starts[] = { 0, 0x7f000000, 0xbf000000, UINT64_C(0xffff800008000000) };
	uint64_t seed = 5;
	size_t named = 0, most_clusters = 0;
	for (uint32_t round = 0; round < 300; round++) {
		struct kes_error err;
		KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
		for (size_t i = 0; i < KES_COUNT(starts); i++)
			if (round >> i & 1)
				add_cluster(&table, starts[i], 1 + round % 25, &seed);
		if (round % 7 == 1)
			assert_ok(kes_kallsyms_add(&table,
						   (struct kes_ksym){ .address = UINT64_MAX, .size = 1 },
						   kes_str_of("f"), kes_str_of(""), &err));
		kes_kallsyms_sort(&table);
		struct kes_address_index index = { 0 };
		kes_address_index_build(&index, &table);
		most_clusters = KES_MAX(most_clusters, index.clusters.count);
		assert_ptr_equal(kes_address_index_find(&index, &table, 0), walk_to(&table, 0));
		for (size_t i = 0; i < table.symbols.count; i++) {
			const struct kes_ksym *symbol = &table.symbols.at[i];
			const uint64_t offsets[] = { UINT64_MAX, 0, symbol->size - UINT64_C(1), symbol->size,
						     kes_test_random(&seed, 1 << 24) };
			for (size_t j = 0; j < KES_COUNT(offsets); j++) {
				const uint64_t address = symbol->address + offsets[j];
				const struct kes_ksym *found =
					kes_address_index_find(&index, &table, address);
				assert_ptr_equal(found, walk_to(&table, address));
				named += found != NULL;
			}
		}
		kes_address_index_free(&index);
	}
	assert_true(named > 10000 && most_clusters > 8);
}

RUN_TESTS(T(the_address_index_finds_what_a_walk_of_the_table_does), T(only_known_endings_are_dropped),
	  T(a_name_matches_exactly_before_it_matches_as_shown), T(paths_match_by_whole_trailing_components),
	  T(a_printed_place_is_read_whole),
	  T(a_jit_map_never_names_a_byte_after_a_line_that_was_overwritten_there),
	  T(an_init_section_is_a_modules_only_while_its_init_runs),
	  T(a_stored_module_address_holds_only_for_the_times_at_which_it_had_that_name),
	  T(a_damaged_line_table_is_refused_or_read_within_its_bounds))
