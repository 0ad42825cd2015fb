#include "base/linux_version.h"
#include "capture/print/print_fmt.h"
#include "support/unit.h"

static const char fields[] = "name: e\nID: 1\n"
			     "field:int n; offset:0; size:4; signed:1;\n"
			     "field:unsigned char small; offset:4; size:1; signed:0;\n"
			     "field:u64 big; offset:8; size:8; signed:0;\n"
			     "field:u8 ip[16]; offset:16; size:16; signed:0;\n"
			     "field:const char * constant; offset:32; size:4; signed:0;\n"
			     "field:void * code; offset:36; size:4; signed:0;\n"
			     "field:__data_loc char[] text; offset:40; size:4; signed:0;\n"
			     "field:__rel_loc unsigned long[] mask; offset:44; size:4; signed:0;\n"
			     "field:__u8 peer[28]; offset:60; size:28; signed:0;\n";

static void build_record(uint8_t bytes[88], bool big_endian)
{
	static const uint8_t ip[16] = { 0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 1, 0xc0, 0, 2, 1 };
	static const uint64_t words[][3] = {
		{ 0, 4, 0xfffffffb },  { 4, 1, 200 },           { 8, 8, 0x123456789a }, { 32, 4, 0xc0900000 },
		{ 36, 4, 0xbf00001c }, { 40, 4, 4 << 16 | 56 }, { 44, 4, 8 << 16 | 0 }, { 48, 4, 0x17 },
		{ 52, 4, 1 },          { 60, 2, 10 },
	};
	memset(bytes, 0, 88);
	for (size_t i = 0; i < KES_COUNT(words); i++)
		kes_store(bytes + words[i][0], (size_t)words[i][1], big_endian, words[i][2]);
	memcpy(bytes + 16, ip, sizeof(ip));
	memcpy(bytes + 56, "abc", 4);
	bytes[63] = 80;
	bytes[83] = 1;
}

/* On a 32-bit kernel. False if it cannot be evaluated. */
static bool print(const char *print_fmt, bool big_endian, struct kes_buf *out)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf text = { 0 }, scratch = { 0 };
	KES_AUTO(format) struct kes_format *format = NULL;
	kes_buf_printf(&text, "%sprint fmt: %s\n", fields, print_fmt);
	assert_ok(kes_format_parse(kes_str_of("g"), kes_buf_str(&text), 4, &format, &err));

	struct kes_resolver resolver = { 0 };
	struct kes_string_table strings = { 0 };
	struct kes_kallsyms table = { 0 };
	assert_ok(kes_kallsyms_add(&table,
				   (struct kes_ksym){ .address = 0xbf000000, .size = 0x80, .type = 't' },
				   kes_str_of("f"), kes_str_of("m"), &err));
	assert_ok(kes_kernel_symbols_adopt(&resolver.symbols, &table, &err));
	assert_ok(kes_string_table_add(&strings, kes_str_of("0xc0900000 : \"say \\\"hi\\\"\"\n"), &err));

	uint8_t bytes[88];
	build_record(bytes, big_endian);
	const struct kes_ring_record record = { bytes, sizeof(bytes), { 4, big_endian } };
	const struct kes_print_context context = {
		.resolver = &resolver, .strings = &strings, .abi = record.abi, .scratch = &scratch
	};
	struct kes_print_fmt *compiled = kes_print_fmt_compile(format, record.abi);
	const bool printed = kes_print_fmt_print(compiled, &context, &record, out);
	kes_print_fmt_free(compiled);
	kes_resolver_free(&resolver);
	kes_string_table_free(&strings);
	return printed;
}

/* A null @expected means that it must not print. */
static void check(const char *print_fmt, const char *expected)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		KES_AUTO(buf) struct kes_buf out = { 0 };
		const bool printed = print(print_fmt, big_endian, &out);
		assert_string_equal(kes_buf_text(&out), expected ? expected : "");
		assert_int_equal(printed, expected != NULL);
	}
}

/* The compiler that builds this test is the judge. */
#define CHECK_AS_C(expression) check_number("\"%lld\", (long long)(" #expression ")", (int64_t)(expression))

static void check_number(const char *print_fmt, int64_t expected)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_add_signed(&text, expected);
	check(print_fmt, kes_buf_text(&text));
}

#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wparentheses"

TEST(arithmetic_is_as_in_c)
{
	const struct {
		int32_t n;
		uint8_t small;
		uint64_t big;
	} record = { -5, 200, 0x123456789a }, *REC = &record;
	CHECK_AS_C(1 + 2 * 3 << 1 | 1 ^ 4 & 6);
	CHECK_AS_C(REC->n / 2 + REC->n % 3 - (REC->n >> 1));
	CHECK_AS_C(REC->n < 1U);
	CHECK_AS_C(REC->n < 1LL);
	CHECK_AS_C(REC->n / 2U);
	CHECK_AS_C(REC->n + 0x80000000);
	CHECK_AS_C(REC->n + 2147483648);
	CHECK_AS_C(~REC->small + -(REC)->small);
	CHECK_AS_C((int8_t)REC->small + (unsigned short)REC->n + (_Bool)REC->big);
	CHECK_AS_C(REC->big >> 32 >= 0x12 && !REC->n || REC->small != 200 ? 'a' : '\n');
	CHECK_AS_C(sizeof(REC->big) + sizeof(unsigned short) + 010);
	CHECK_AS_C(({
		__typeof__(REC->n) a = REC->n;
		int b = 3;
		a < b ? a : b;
	}));
}

TEST(numbers_print_by_the_kernels_rules)
{
	check("\"%u %hhd %lx %Lx %#x %#o|%5d|%-5d|%05d|%+.3d %c%%\", REC->n, REC->small, REC->n, REC->big, "
	      "0, 8, 1, 2, -3, 4, 65",
	      "4294967291 -56 fffffffb 123456789a 0x0 010|    1|2    |-0003|+004 A%");
	check("\"%*d|%.*s|\" \"%-4s|\", -3, 1, 2, __get_str(text), \"x\"", "1  |ab|x   |");
}

TEST(flags_and_symbols_use_their_tables)
{
	check("\"%s\", __print_flags(REC->small, \"|\", { (( gfp_t)0x80u), \"A\" }, { 0x48, \"B\" }, { 8, "
	      "\"C\" })",
	      "A|B");
	check("\"%s\", __print_flags(REC->small, \",\", { 8, \"C\" }, { -1, ((void *)0) }, { 64, \"D\" })",
	      "C,0xc0");
	check("\"%s %s\", __print_symbolic(REC->n, { -5, \"EIO\" }), __print_symbolic(REC->n, { 1, \"x\" })",
	      "EIO 0xfffffffb");
	check("\"%s\", __print_symbolic(REC->small, { VENDOR_ENUM, \"?\" }, { 200, \"ok\" })", "ok");
	check("\"%s\", __print_symbolic(9, { HRTIMER_MODE_ABS, \"ABS\" }, { HRTIMER_MODE_REL_HARD, "
	      "\"REL|HARD\" })",
	      "REL|HARD");
}

TEST(arrays_print_as_hex_lists_and_masks)
{
	check("\"%s %s\", __print_hex(REC->ip, 3), __print_hex_str(&REC->ip[12], 2)", "20 01 0d c000");
	check("\"%s\", __print_array(__get_rel_dynamic_array(mask), __get_rel_dynamic_array_len(mask) / 4, "
	      "sizeof(u32))",
	      "{0x17,0x1}");
	check("\"%s %s\", __print_dynamic_array(mask, 4), __get_rel_cpumask(mask)",
	      "{0x17,0x1} 00000001,00000017");
	check("\"%*pbl %*phC %d\", 40, __get_rel_dynamic_array(mask), 2, REC->ip + 2, *((u8 *)REC->ip + 1)",
	      "0-2,4,32 0d:b8 1");
}

TEST(the_pointer_family_prints_as_the_kernel_documents_it)
{
	check("\"%p %ps %pS %pf %pe\", REC->code, REC->code, REC->code, 0, REC->n",
	      "bf00001c f [m] f+0x1c/0x80 [m] 0x0 -EIO");
	check("\"%s %s\", REC->constant, (const char *)0", "say \"hi\" (null)");
	check("\"%pI4 %pi4 %pM %pmR\", &REC->ip[12], REC->ip, REC->ip, REC->ip",
	      "192.0.2.1 032.001.013.184 20:01:0d:b8:00:00 0000b80d0120");
	check("\"%pI6 %pI6c %pISpc\", REC->ip, REC->ip, REC->peer",
	      "2001:0db8:0000:0000:0000:0001:c000:0201 2001:db8::1:c000:201 [::1]:80");
	check("\"%pU %pUL %pad\", REC->ip, REC->ip, &REC->big",
	      "20010db8-0000-0000-0000-0001c0000201 B80D0120-0000-0000-0000-0001C0000201 0x000000123456789a");
}

TEST(what_only_the_kernel_knows_fails_only_when_it_is_reached)
{
	check("\"%d\", REC->n < 0 ? 1 : jiffies_to_msecs(REC->n)", "1");
	check("\"%d\", jiffies_to_msecs(REC->n)", NULL);
	check("\"%s\", ({ char *s; switch (REC->n) { default: s = \"x\"; } s; })", NULL);
	check("\"page=%p pfn=%d\", mem_map + REC->n, REC->n", "page=? pfn=-5");
	check("\"at=%d age=%d\", REC->n, jiffies - REC->n", "at=-5 age=?");
	check("\"low=%d age=%d\", REC->n & 1, jiffies - REC->n", NULL);
	check("\"page=%p\", mem_map + REC->n", NULL);
	check("\"%p\", (struct page *)4096 + REC->n", NULL);
}

TEST(the_oddities_of_old_and_vendor_kernels_are_understood)
{
	check("\"%lld\", (long long)(((ktime_t) { .tv64 = REC->big }).tv64)", "78187493530");
	check("\"instr=\"%s\" n=%d\", __get_str(text), REC->n", "instr=\"abc\" n=-5");
}

TEST(nothing_outside_the_record_is_read)
{
	const char *const rows[] = { "\"%d\", REC->ip[16]",
				     "\"%d\", REC->ip[-1]",
				     "\"%s\", __print_hex(REC->ip, 17)",
				     "\"%pI6\", REC->ip + 1",
				     "\"%s\", __print_array(REC->ip, 1ULL << 62, 4)",
				     "\"%d\", 1 / (REC->n + 5)",
				     "\"%d %d\", 1",
				     "\"%n\", 1" };
	for (size_t i = 0; i < KES_COUNT(rows); i++)
		check(rows[i], NULL);
}

TEST(deep_nesting_is_refused_before_the_stack_ends)
{
	const char *const units[] = { "(", "-", "1?1:", "({", "REC->n|", "strlen(" };
	for (size_t i = 0; i < KES_COUNT(units); i++) {
		KES_AUTO(buf) struct kes_buf text = { 0 };
		kes_buf_add_text(&text, "\"%d\", ");
		for (int j = 0; j < 100000; j++)
			kes_buf_add_text(&text, units[i]);
		kes_buf_add_text(&text, "1");
		check(kes_buf_text(&text), NULL);
	}
}

TEST(a_damaged_format_prints_something_or_nothing)
{
	uint64_t seed = 5;
	for (uint32_t round = 0; round < 5000; round++) {
		char text[] = "\"%s %*phD %pISpc %s %d\", __print_flags(REC->n & ~1, \"|\", {1, \"a\"}, {}), "
			      "4, REC->ip, REC->peer, "
			      "__print_array(__get_str(text), 1, 2), ({ u8 a = sizeof(long); a ?: "
			      "(int)REC->ip[1] % 3; })";
		for (uint32_t changes = 1 + round % 3; changes; changes--)
			text[kes_test_random(&seed, sizeof(text) - 1)] =
				text[kes_test_random(&seed, sizeof(text) - 1)];
		KES_AUTO(buf) struct kes_buf out = { 0 };
		assert_true(print(text, round % 2, &out) || out.size == 0);
	}
}

TEST(remembered_flags_never_stand_in_for_those_of_another_value)
{
	static const char text[] = "name: e\nID: 1\nfield:u8 bits; offset:0; size:1;\n"
				   "print fmt: \"%s\", __print_flags(REC->bits, \"|\", { 128, \"top\" })";
	struct kes_error err;
	KES_AUTO(format) struct kes_format *format = NULL;
	assert_ok(kes_format_parse(kes_str_of("g"), kes_str_of(text), 4, &format, &err));
	KES_AUTO(buf) struct kes_buf scratch = { 0 };
	const struct kes_print_context context = { .abi = { 4, false }, .scratch = &scratch };
	struct kes_print_fmt *compiled = kes_print_fmt_compile(format, context.abi);
	uint64_t seed = 1;
	for (uint32_t i = 0; i < 1000; i++) {
		const uint8_t bits = (uint8_t)(0x61 + 2 * kes_test_random(&seed, 32));
		KES_AUTO(buf) struct kes_buf got = { 0 }, wanted = { 0 };
		assert_true(kes_print_fmt_print(compiled, &context,
						&(struct kes_ring_record){ &bits, 1, context.abi }, &got));
		kes_buf_printf(&wanted, "%s0x%x", bits & 128 ? "top|" : "", bits & 127);
		assert_string_equal(kes_buf_text(&got), kes_buf_text(&wanted));
	}
	kes_print_fmt_free(compiled);
}

static void assert_packed(uint32_t linux_version, bool big_endian, struct kes_str arguments)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const struct kes_print_context context = { .abi = { 4, big_endian }, .linux_version = linux_version };
	assert_true(kes_print_packed(&context, kes_str_of("%c %hhd %hu %d"), arguments, &text));
	assert_string_equal(kes_buf_text(&text), "x -3 258 5");
}

TEST(trace_printk_stores_short_numbers_as_ints_on_new_kernels)
{
	assert_packed(KES_LINUX(6, 12), false, (struct kes_str){ "x\375\2\1\5\0\0\0", 8 });
	assert_packed(KES_LINUX(6, 14), false,
		      (struct kes_str){ "x\0\0\0\375\377\377\377\2\1\0\0\5\0\0\0", 16 });
	assert_packed(KES_LINUX(7, 3), true,
		      (struct kes_str){ "x\0\0\0\377\377\377\375\0\0\1\2\0\0\0\5", 16 });
}

RUN_TESTS(T(trace_printk_stores_short_numbers_as_ints_on_new_kernels),
	  T(remembered_flags_never_stand_in_for_those_of_another_value), T(arithmetic_is_as_in_c),
	  T(numbers_print_by_the_kernels_rules), T(flags_and_symbols_use_their_tables),
	  T(arrays_print_as_hex_lists_and_masks), T(the_pointer_family_prints_as_the_kernel_documents_it),
	  T(what_only_the_kernel_knows_fails_only_when_it_is_reached),
	  T(the_oddities_of_old_and_vendor_kernels_are_understood), T(nothing_outside_the_record_is_read),
	  T(deep_nesting_is_refused_before_the_stack_ends), T(a_damaged_format_prints_something_or_nothing))
