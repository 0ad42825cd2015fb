/* The host's cache of kernel symbols, given the frames of a made-up device. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "client/symbol_cache.h"
#include "format/frame_reader.h"
#include "format/frame_writer.h"
#include "kernel/symbol_batch.h"
#include "support/unit.h"

#define CORE "c0100000 T first\nc0100040 t second\nc0100100 T _etext\n"
#define LOOP "bf001000 t in_loop\t[loop]\nbf001f80 t last\t[loop]\nbf003000 d data\t[loop]\n"
#define ALL_AS_SENT                                                                                          \
	"bf001000+f80 in_loop bf001f80+80 last c0100000+40 first c0100040+c0 second c0100100+0 _etext "

static const struct kes_symbol_part core = { 1, 0xc0100000, "" }, loop = { 2, 0xbf001000, "loop" };

static char folder[64];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int make_folder(void **state)
{
	(void)state;
	strcpy(folder, "/tmp/symbol_cache.XXXXXX");
	return mkdtemp(folder) ? setenv("KESTRACE_CACHE", folder, 1) : -1;
}

static int remove_folder(void **state)
{
	(void)state;
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static struct kes_symbol_cache *open_cache(void)
{
	return kes_symbol_cache_open("tcp://board", kes_str_of("build"));
}

static int describe_frame(void *text, struct kes_frame frame, struct kes_error *err)
{
	struct kes_frame_reader reader = { 0 };
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	const int result = kes_frame_reader_unpack(&reader, &frame, &body, err);
	kes_frame_reader_free(&reader);
	KES_TRY(result);
	for (size_t i = 0; i < body->n_packets; i++)
		KES_TRY(kes_symbol_batch_unpack(body->packets[i]->symbol_batch, &table, err));
	for (const struct kes_ksym *at = table.symbols.at; at < table.symbols.at + table.symbols.count; at++)
		kes_buf_printf(text, "%llx+%x %s ", (unsigned long long)at->address, at->size,
			       kes_ksym_name(&table, at));
	return 0;
}

/* @written gets the symbols that the cache writes in answer. */
static void give(struct kes_symbol_cache *cache, uint32_t key, const struct kes_buf *packet,
		 struct kes_buf *written)
{
	struct kes_error err;
	struct kes_frame_writer writer = { 0 };
	struct kes_frame frame = { .frame_class = KES_FRAME_STATE, .source = 1, .key = key };
	kes_frame_writer_add(&writer, packet->data, packet->size);
	assert_ok(kes_frame_writer_seal(&writer, &frame, &err));
	assert_ok(kes_symbol_cache_take(cache, &frame, (struct kes_symbol_sink){ describe_frame, written },
					&err));
	kes_frame_writer_free(&writer);
}

/* The heading announces @missing more symbols than come. */
static void send_table(struct kes_symbol_cache *cache, const char *text, struct kes_symbol_part a,
		       struct kes_symbol_part b, uint32_t missing)
{
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	assert_ok(kes_kallsyms_feed(&table, kes_str_of(text), &err));
	assert_ok(kes_kallsyms_finish(&table, &err));
	Kestrace__SymbolBatch heading = KESTRACE__SYMBOL_BATCH__INIT;
	KES_SET(&heading, table, 3);
	KES_SET(&heading, table_symbols, (uint32_t)table.symbols.count + missing);
	KES_AUTO(buf) struct kes_buf packet = { 0 }, written = { 0 };
	assert_ok(kes_symbol_heading_pack(
		&heading, &(struct kes_symbol_parts){ (struct kes_symbol_part[]){ a, b }, 2, 2 }, &packet,
		&err));
	give(cache, KES_KEY_SYMBOL_HEADINGS, &packet, &written);
	assert_ok(kes_symbol_batch_pack(&table, 3, &(size_t){ 0 }, &packet, &err));
	give(cache, 3, &packet, &written);
	assert_int_equal(written.size, 0);
}

static void fill(void)
{
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	send_table(cache, CORE LOOP, core, loop, 0);
}

static void refer(struct kes_symbol_cache *cache, struct kes_symbol_part a, struct kes_symbol_part b,
		  struct kes_buf *written)
{
	struct kes_error err;
	Kestrace__SymbolBatch heading = KESTRACE__SYMBOL_BATCH__INIT;
	KES_SET(&heading, is_cached, true);
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	assert_ok(kes_symbol_heading_pack(
		&heading, &(struct kes_symbol_parts){ (struct kes_symbol_part[]){ a, b }, 2, 2 }, &packet,
		&err));
	give(cache, KES_KEY_SYMBOL_HEADINGS, &packet, written);
}

static void assert_gives(struct kes_symbol_cache *cache, struct kes_symbol_part a, struct kes_symbol_part b,
			 const char *expected)
{
	KES_AUTO(buf) struct kes_buf written = { 0 };
	refer(cache, a, b, &written);
	assert_string_equal(kes_buf_text(&written), expected);
}

/* Takes @cache. The result has a bit for each id. */
static uint64_t offered_by(struct kes_symbol_cache *cache)
{
	size_t count;
	const uint64_t *ids = kes_symbol_cache_ids(cache, &count);
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++)
		bits |= UINT64_C(1) << ids[i];
	kes_symbol_cache_free(cache);
	return bits;
}

static const char *path_of_only_file(struct kes_buf *path)
{
	struct kes_error err;
	KES_AUTO(strings) struct kes_strings names = { 0 };
	kes_buf_printf(path, "%s/symbols/", folder);
	assert_ok(kes_dir_list(AT_FDCWD, kes_buf_text(path), KES_DIR_ALL, &names, &err));
	assert_int_equal(names.count, 1);
	kes_buf_add_text(path, names.at[0]);
	return kes_buf_text(path);
}

TEST(each_part_moves_with_its_base_and_a_modules_last_function_ends_with_its_page)
{
	fill();
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	assert_gives(cache, (struct kes_symbol_part){ 1, 0x80000000, "" },
		     (struct kes_symbol_part){ 2, 0xbf200000, "loop" },
		     "80000000+40 first 80000040+c0 second 80000100+0 _etext bf200000+f80 in_loop "
		     "bf200f80+80 last ");
}

TEST(a_part_is_given_only_for_its_own_id_and_name)
{
	fill();
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	assert_gives(cache, (struct kes_symbol_part){ 3, 0xc0100000, "" },
		     (struct kes_symbol_part){ 2, 0xbf001000, "fuse" }, "");
	assert_gives(cache, loop, loop, "bf001000+f80 in_loop bf001f80+80 last ");
}

TEST(no_other_target_and_no_other_kernel_gets_what_a_device_has_sent)
{
	fill();
	assert_int_equal(offered_by(open_cache()), 6);
	assert_int_equal(offered_by(kes_symbol_cache_open("tcp://other", kes_str_of("build"))), 0);
	assert_int_equal(offered_by(kes_symbol_cache_open("tcp://board", kes_str_of("other"))), 0);
	KES_AUTO(symbol_cache)
	struct kes_symbol_cache *cache = kes_symbol_cache_open("tcp://board", kes_str_of(""));
	send_table(cache, CORE LOOP, core, loop, 0);
	assert_int_equal(offered_by(kes_symbol_cache_open("tcp://board", kes_str_of(""))), 0);
}

TEST(a_table_that_is_not_whole_is_not_kept_nor_is_a_module_with_a_weak_symbol_among_its_data)
{
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	send_table(cache, CORE LOOP, core, loop, 1);
	assert_int_equal(offered_by(open_cache()), 0);
	send_table(cache, CORE LOOP "bf003010 w weak\t[loop]\n", core, loop, 0);
	assert_int_equal(offered_by(open_cache()), 2);
}

TEST(a_new_build_replaces_the_old_in_the_file_but_what_was_offered_stays_for_the_session)
{
	fill();
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache(), *other = open_cache();
	send_table(cache, "bf001000 t new\t[loop]\n", (struct kes_symbol_part){ 3, 0xbf001000, "loop" }, core,
		   0);
	assert_int_equal(offered_by(open_cache()), 2 | 8);
	assert_gives(cache, core, loop, ALL_AS_SENT);

	// Of two sessions at once, the last to write wins.
	send_table(other, "bf008000 t new\t[fuse]\n", (struct kes_symbol_part){ 4, 0xbf008000, "fuse" }, core,
		   0);
	assert_int_equal(offered_by(open_cache()), 2 | 4 | 16);
}

static void assert_offers_only_sound_parts(const char *path, struct kes_str bytes)
{
	KES_AUTO(fd) int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	assert_int_equal(kes_fd_write_all(fd, bytes.at, bytes.size), 0);
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	const uint64_t offered = offered_by(open_cache());
	assert_true(offered == 0 || offered == 2);
	assert_gives(cache, core, loop,
		     offered ? "c0100000+40 first c0100040+c0 second c0100100+0 _etext " : "");
}

TEST(a_file_that_is_cut_or_changed_anywhere_loses_parts_and_is_mended_by_the_next_session)
{
	fill();
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf path = { 0 }, bytes = { 0 };
	assert_ok(kes_file_read(path_of_only_file(&path), 1 << 20, &bytes, &err));
	for (size_t i = 0; i < bytes.size; i++) {
		assert_offers_only_sound_parts(kes_buf_text(&path), kes_str_bytes(bytes.data, i));
		bytes.data[i] ^= 4;
		assert_offers_only_sound_parts(kes_buf_text(&path), kes_buf_str(&bytes));
		bytes.data[i] ^= 4;
	}
	fill();
	KES_AUTO(symbol_cache) struct kes_symbol_cache *cache = open_cache();
	assert_gives(cache, core, loop, ALL_AS_SENT);
}

TEST(a_cache_that_cannot_be_written_is_no_error)
{
	setenv("KESTRACE_CACHE", "/dev/null", 1);
	fill();
	assert_int_equal(offered_by(open_cache()), 0);
}

static void make_file(const char *name, off_t megabytes, time_t used)
{
	char path[128];
	snprintf(path, sizeof(path), "%s/symbols/%s", folder, name);
	KES_AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(ftruncate(fd, megabytes << 20), 0);
	assert_int_equal(futimens(fd, (struct timespec[]){ { used, 0 }, { used, 0 } }), 0);
}

TEST(past_64_mib_the_files_that_were_used_longest_ago_are_removed)
{
	offered_by(open_cache());
	make_file("a", 30, 2000);
	make_file("b", 30, 1000);
	make_file("c", 30, 3000);
	fill();
	struct kes_error err;
	KES_AUTO(strings) struct kes_strings names = { 0 };
	KES_AUTO(fd) int dir = open(folder, O_RDONLY | O_CLOEXEC);
	assert_ok(kes_dir_list(dir, "symbols", KES_DIR_ALL, &names, &err));
	assert_int_equal(names.count, 3);
	assert_false(kes_strings_has(&names, "b"));
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

RUN_TESTS(IN_FOLDER(each_part_moves_with_its_base_and_a_modules_last_function_ends_with_its_page),
	  IN_FOLDER(a_part_is_given_only_for_its_own_id_and_name),
	  IN_FOLDER(no_other_target_and_no_other_kernel_gets_what_a_device_has_sent),
	  IN_FOLDER(a_table_that_is_not_whole_is_not_kept_nor_is_a_module_with_a_weak_symbol_among_its_data),
	  IN_FOLDER(a_new_build_replaces_the_old_in_the_file_but_what_was_offered_stays_for_the_session),
	  IN_FOLDER(a_file_that_is_cut_or_changed_anywhere_loses_parts_and_is_mended_by_the_next_session),
	  IN_FOLDER(a_cache_that_cannot_be_written_is_no_error),
	  IN_FOLDER(past_64_mib_the_files_that_were_used_longest_ago_are_removed))
