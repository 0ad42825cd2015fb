/* The index of a file without .eh_frame_hdr, judged by the one that the linker made for this program. */
#include <fcntl.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "support/unit.h"
#include "unwind/eh_frame_section.h"
#include "unwind/frame_index.h"

TEST(each_function_has_the_rules_that_the_linkers_table_gives_it)
{
	// On ARM and MIPS, a program has no such table unless all of it is built for that.
#ifdef __mips__
	skip();
#endif
	if (!kes_arch_native() || kes_arch_native()->frames.tables == KES_TABLES_EXIDX) {
		skip();
		return;
	}
	struct stat status;
	KES_AUTO(fd) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	assert_int_equal(fstat(fd, &status), 0);
	struct kes_code_files files = { 0 };
	struct kes_code_file *file = kes_code_files_get(
		&files, &(struct kes_file_origin){ .path = "/proc/self/exe", .inode = status.st_ino },
		sizeof(long));
	assert_true(kes_eh_frame_section(fd, &file->identity, &file->eh_frame.address, &file->eh_frame.size));

	const uint64_t header = file->table.address, table_size = file->table.size;
	uint32_t count;
	assert_true(kes_code_file_read(&files, file, header + 8, &count, sizeof(count)));
	assert_true(count > 10);
	for (uint64_t i = 0; i < count; i++) {
		struct kes_frame_index_entry linkers;
		assert_true(kes_code_file_read(&files, file, header + 12 + 8 * i, &linkers, sizeof(linkers)));
		const uint64_t function = header + (uint64_t)linkers.function;
		const uint64_t entry = header + (uint64_t)linkers.rules;
		file->table.size = table_size;
		assert_int_equal(kes_frame_index_find(&files, file, function), entry);
		file->table.size = 0;
		assert_int_equal(kes_frame_index_find(&files, file, function), entry);
	}
	assert_int_equal(kes_frame_index_find(&files, file, 0), 0);
	kes_code_files_free(&files);
}

RUN_TESTS(T(each_function_has_the_rules_that_the_linkers_table_gives_it))
