/* Which file is opened for a mapping. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/unit.h"
#include "unwind/code_files.h"

struct mapped {
	char path[32];
	struct kes_file_origin origin;
};

/* Makes a file that holds @letter, and maps it; in place of @replaced, unless that is null. */
static void map_new(struct mapped *file, char letter, const struct mapped *replaced)
{
	strcpy(file->path, "/tmp/kes-origin-XXXXXX");
	KES_AUTO(fd) int fd = mkstemp(file->path);
	struct stat status = { 0 };
	assert_true(write(fd, &letter, 1) == 1 && fstat(fd, &status) == 0);
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	const char *start = mmap(replaced ? (void *)(uintptr_t)replaced->origin.start : NULL, page, PROT_READ,
				 MAP_PRIVATE | (replaced ? MAP_FIXED : 0), fd, 0);
	assert_true(start != MAP_FAILED);
	file->origin = (struct kes_file_origin){ file->path, status.st_ino, (uint32_t)getpid(),
						 (uintptr_t)start, (uintptr_t)start + page };
}

/* '-' if no file is opened. */
static char letter_of(const struct mapped *file)
{
	KES_AUTO(fd) int fd = kes_file_origin_open(&file->origin, &(struct kes_file_version){ 0 });
	char letter = '-';
	assert_true(fd < 0 || read(fd, &letter, 1) == 1);
	return letter;
}

TEST(a_file_that_has_since_been_mapped_at_the_same_addresses_is_not_taken)
{
	struct mapped first, second;
	map_new(&first, 'a', NULL);
	map_new(&second, 'b', &first);
	const char while_it_exists = letter_of(&first);
	unlink(first.path);
	const char once_deleted = letter_of(&first);
	unlink(second.path);
	assert_int_equal(while_it_exists, 'a');
	assert_int_equal(once_deleted, '-');
}

TEST(a_deleted_file_is_found_through_its_mapping_even_under_another_inode_number)
{
	struct mapped file;
	map_new(&file, 'a', NULL);
	unlink(file.path);
	char link[80];
	snprintf(link, sizeof(link), "/proc/self/map_files/%" PRIx64 "-%" PRIx64, file.origin.start,
		 file.origin.end);
	// That link needs root.
	if (access(link, R_OK) < 0)
		skip();
	assert_int_equal(letter_of(&file), 'a');
	file.origin.inode++;
	assert_int_equal(letter_of(&file), 'a');
}

RUN_TESTS(T(a_file_that_has_since_been_mapped_at_the_same_addresses_is_not_taken),
	  T(a_deleted_file_is_found_through_its_mapping_even_under_another_inode_number))
