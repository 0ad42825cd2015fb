#include "ftrace/kallsyms/kptr_restrict.h"

#include <fcntl.h>

#include "base/file.h"
#include "common/emit.h"

#define KPTR_RESTRICT "/proc/sys/kernel/kptr_restrict"
#define KPTR_CLAIM "kptr_restrict"

enum {
	CLAIM_WAIT_MS = 20000
};

static bool restricted_for_root(void)
{
	int64_t level;
	return kes_file_read_int(KPTR_RESTRICT, &level) && level >= 2;
}

const char *kes_kptr_restrict_cure(void)
{
	return restricted_for_root()
		       ? "kernel.kptr_restrict is 2: record with --lift-kptr-restrict (kallsyms { "
			 "lift_kptr_restrict: true }), or run `sysctl kernel.kptr_restrict=1` on the device"
		       : "kernel.kptr_restrict shows them only with CAP_SYSLOG: run kestraced as root";
}

int kes_kptr_restrict_lift_for(const struct kes_host *host, kes_callback step, void *context,
			       struct kes_error *err)
{
	if (host->claim(host, KPTR_CLAIM, CLAIM_WAIT_MS) < 0)
		return kes_fail(err, -EBUSY, "another session has not restored kernel.kptr_restrict");
	int undo = -1, result = 0;
	if (restricted_for_root()) {
		result = undo = kes_emit_undo(host, KES_UNDO_WRITE, KPTR_RESTRICT, "2", err);
		if (result >= 0)
			result = kes_file_write_at(AT_FDCWD, KPTR_RESTRICT, O_TRUNC, "1", err);
	}
	if (result >= 0)
		result = step(context, err);
	if (undo >= 0 && host->undo_now(host, undo) < 0)
		kes_emit_warning(host, "kernel.kptr_restrict could not be set back to 2");
	host->unclaim(host, KPTR_CLAIM);
	return result;
}
