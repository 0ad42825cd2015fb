#include "base/descriptors.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	FALLBACK_FD_LIMIT = 1024
};

void kes_close_all_but_three(int first, int second, int third)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	struct kes_error ignored;
	const bool listed = kes_dir_list(AT_FDCWD, "/proc/self/fd", KES_DIR_ALL, &names, &ignored) == 0;
	for (size_t i = 0; i < (listed ? names.count : FALLBACK_FD_LIMIT); i++) {
		uint64_t fd = i;
		if (listed)
			kes_str_to_u64(kes_str_of(names.at[i]), 10, &fd);
		if (fd > STDERR_FILENO && fd != (uint64_t)first && fd != (uint64_t)second &&
		    fd != (uint64_t)third)
			close((int)fd);
	}
}

void kes_close_all_but(int keep)
{
	kes_close_all_but_three(keep, -1, -1);
}
