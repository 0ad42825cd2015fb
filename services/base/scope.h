/* Scope releases resources: KES_AUTO(fd) int fd = open(...); */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KES_AUTO(kind) __attribute__((cleanup(kes_auto_##kind)))

/** Lets KES_AUTO(@kind) guard a @type pointer, which @release frees unless it is null. */
#define KES_DEFINE_AUTO(kind, type, release)                                                                 \
	static inline void kes_auto_##kind(__typeof__(type) **pointer)                                       \
	{                                                                                                    \
		if (*pointer)                                                                                \
			release(*pointer);                                                                   \
	}

/** Hands a guarded pointer on, and disarms its guard. */
#define KES_TAKE(pointer)                                                                                    \
	({                                                                                                   \
		__typeof__(pointer) kes_taken = (pointer);                                                   \
		(pointer) = NULL;                                                                            \
		kes_taken;                                                                                   \
	})

#define KES_ALWAYS_INLINE inline __attribute__((always_inline))
#define KES_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KES_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KES_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for qsort(). */
#define KES_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Closes *@fd unless it is negative, and marks it closed. Keeps errno. */
static inline void kes_close(int *fd)
{
	const int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void kes_auto_fd(int *fd)
{
	kes_close(fd);
}

static inline int kes_take_fd(int *fd)
{
	const int taken = *fd;
	*fd = -1;
	return taken;
}

/** Guards a pointer of any type that came from malloc(). */
static inline void kes_auto_free(const void *address_of_pointer)
{
	void *pointer;
	memcpy(&pointer, address_of_pointer, sizeof(pointer));
	free(pointer);
}

KES_DEFINE_AUTO(dir, DIR, closedir)
