#include "common/sysctls.h"

#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

enum {
	CMDLINE_MAX = 64 << 10
};

int64_t kes_kernel_sysctl(const char *name)
{
	char path[64];
	int64_t value;
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	return kes_file_read_int(path, &value) ? value : 0;
}

int kes_kernel_command_line(struct kes_buf *out, struct kes_error *err)
{
	return kes_file_read("/proc/cmdline", CMDLINE_MAX, out, err);
}

const char *kes_kernel_warning_harms(void)
{
	static const char *const sysctls[] = { "panic_on_warn", "warn_limit", "traceoff_on_warning" };
	for (size_t i = 0; i < KES_COUNT(sysctls); i++)
		if (kes_kernel_sysctl(sysctls[i]))
			return sysctls[i];
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	struct kes_error ignored;
	return kes_kernel_command_line(&arguments, &ignored) == 0 &&
			       kes_str_find(kes_buf_str(&arguments), "panic_on_taint=", NULL)
		       ? "panic_on_taint"
		       : NULL;
}
