/* The viewer's threads leave every signal to the one that waits for signals. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"

static inline int kes_viewer_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
					  struct kes_error *err)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	const int failure = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? kes_fail(err, -failure, "start a thread: %s", strerror(failure)) : 0;
}
