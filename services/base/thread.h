/* Starts a thread that takes no signal. Those are left to the caller's thread, which may read them from a
 * descriptor. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"

static inline int kes_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
				   struct kes_error *err)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	const int failure = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? kes_fail(err, -failure, "start a thread: %s", strerror(failure)) : 0;
}
