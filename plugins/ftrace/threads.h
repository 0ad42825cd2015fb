/* The threads that /proc shows. */
#pragma once

#include "base/error.h"

#define KES_COMM_SIZE 16u

struct kes_thread {
	uint32_t pid;
	uint32_t tgid;
	char name[KES_COMM_SIZE];
};

struct kes_threads {
	struct kes_thread *at;
	size_t count;
	size_t capacity;
};

/** Appends every thread, under the name that the kernel's events give it. */
int kes_threads_scan(struct kes_threads *out, struct kes_error *err);
void kes_auto_threads(struct kes_threads *threads);

/** False in a container, where our pids are not those that ftrace uses. */
bool kes_pids_are_the_kernels(void);
