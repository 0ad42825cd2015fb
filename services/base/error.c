#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

KES_PRINTF(2, 0) static void append(struct kes_error *err, const char *fmt, va_list args)
{
	const size_t used = strnlen(err->text, sizeof(err->text) - 1);
	vsnprintf(err->text + used, sizeof(err->text) - used, fmt, args);
}

void kes_error_append(struct kes_error *err, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	append(err, fmt, args);
	va_end(args);
}

void kes_error_set(struct kes_error *err, int code, const char *fmt, ...)
{
	// The arguments may point into @err.
	struct kes_error fresh = { .code = code };
	va_list args;
	va_start(args, fmt);
	append(&fresh, fmt, args);
	va_end(args);
	*err = fresh;
}

void kes_error_set_errno(struct kes_error *err, const char *fmt, ...)
{
	struct kes_error fresh = { .code = errno ? -errno : -EIO };
	va_list args;
	va_start(args, fmt);
	append(&fresh, fmt, args);
	va_end(args);
	kes_error_append(&fresh, ": %s", strerror(-fresh.code));
	*err = fresh;
}

void kes_error_prepend(struct kes_error *err, const char *fmt, ...)
{
	struct kes_error fresh = { .code = err->code };
	va_list args;
	va_start(args, fmt);
	append(&fresh, fmt, args);
	va_end(args);
	kes_error_append(&fresh, ": %s", err->text);
	*err = fresh;
}
