#include "daemon/resident.h"
#include "support/unit.h"

#define MAPPING(head, anonymous, swap)                                                                       \
	head "\nSize: 8 kB\nRss: 8 kB\nAnonymous: " anonymous " kB\nSwap: " swap " kB\nVmFlags: rd\n"

TEST(only_unwritten_private_mappings_of_files_are_dropped)
{
	struct kes_str smaps = kes_str_of(
		MAPPING("1000-3000 r-xp 00000000 00:02 7     /bin/has a breakpoint", "4",
			"0") MAPPING("3000-5000 r-xp 00000000 00:02 7     /bin/has one in swap", "0",
				     "4") MAPPING("5000-7000 r-xp 00000000 00:00 0", "0", "0")
			MAPPING("7000-9000 r-xp 00000000 00:00 0     [vdso]", "0", "0")
				MAPPING("9000-b000 r--s 00000000 00:02 8     /dev/zero (deleted)", "0", "0")
					MAPPING("b000-d000 rw-p 00000000 00:02 9     /bin/data", "0", "0")
						MAPPING("d000-f000 r-xp 00000000 00:02 9     /bin/clean", "0",
							"0") "f000-f800 r--p 00000000 00:02 9 /bin/says too "
							     "little\nSize: 8 kB\nSwap: 0 kB\n");
	uint64_t start, end;
	assert_true(kes_resident_next_clean(&smaps, &start, &end));
	assert_int_equal(start, 0xd000);
	assert_int_equal(end, 0xf000);
	assert_false(kes_resident_next_clean(&smaps, &start, &end));
}

RUN_TESTS(T(only_unwritten_private_mappings_of_files_are_dropped))
