/* Errors are values with context. Each layer adds what it knows; only the top prints. */
#pragma once

#include <errno.h>
#include <kestrace/plugin.h>

#define KES_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

void kes_error_set(struct kes_error *err, int code, const char *fmt, ...) KES_PRINTF(3, 4);
void kes_error_set_errno(struct kes_error *err, const char *fmt, ...) KES_PRINTF(2, 3);
void kes_error_prepend(struct kes_error *err, const char *fmt, ...) KES_PRINTF(2, 3);
void kes_error_append(struct kes_error *err, const char *fmt, ...) KES_PRINTF(2, 3);

/** The code of a failure. It is inline so that compilers and analysers see that it is negative. */
static inline int kes_error_code(const struct kes_error *err)
{
	return err->code < 0 ? err->code : -EIO;
}

/* Each of these fills @err and returns its negative errno. None allocates. */

/** The text is the whole message. */
#define kes_fail(err, code, ...) (kes_error_set(err, code, __VA_ARGS__), kes_error_code(err))
/** The code is -errno, and the text is followed by ": " and the system's words for it. */
#define kes_fail_errno(err, ...) (kes_error_set_errno(err, __VA_ARGS__), kes_error_code(err))
#define kes_fail_memory(err) kes_fail(err, -ENOMEM, "out of memory")
/** Puts "context: " before the text. */
#define kes_wrap(err, ...) (kes_error_prepend(err, __VA_ARGS__), kes_error_code(err))
/** Adds to the end of the text: a cure, say. */
#define kes_advise(err, ...) (kes_error_append(err, __VA_ARGS__), kes_error_code(err))

/** Returns from the calling function if @call, whose result is a negative errno or not, failed. */
#define KES_TRY(call)                                                                                        \
	do {                                                                                                 \
		const int kes_try_result = (call);                                                           \
		if (kes_try_result < 0)                                                                      \
			return kes_try_result;                                                               \
	} while (0)
