/* Reading clocks. Deadlines are milliseconds on the monotonic clock. */
#pragma once

#include <poll.h>
#include <stdint.h>
#include <time.h>

#define KES_NS_PER_MS UINT64_C(1000000)
#define KES_NS_PER_S UINT64_C(1000000000)
#define KES_NEVER UINT64_MAX

static inline uint64_t kes_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * KES_NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t kes_now_ms(void)
{
	return kes_clock_ns(CLOCK_MONOTONIC) / KES_NS_PER_MS;
}

/** The timeout for a poll() that should end at @deadline_ms. */
static inline int kes_timeout_until(uint64_t deadline_ms)
{
	const uint64_t now_ms = kes_now_ms();
	if (deadline_ms == KES_NEVER)
		return -1;
	if (deadline_ms <= now_ms)
		return 0;
	return deadline_ms - now_ms > INT32_MAX ? INT32_MAX : (int)(deadline_ms - now_ms);
}

static inline void kes_sleep_ms(int duration_ms)
{
	poll(NULL, 0, duration_ms);
}
