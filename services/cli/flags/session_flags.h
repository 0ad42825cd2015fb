/* The flags of `record` that say when a session runs and ends, rather than what it records. */
#pragma once

#include "base/options.h"
#include "base/vec.h"
#include "config.pb-c.h"

#define KES_SESSION_FLAGS_FROM 700
#define KES_SESSION_FLAGS_END 750

extern const struct kes_flag kes_session_flags[];

/** All zeros is none given. */
struct kes_session_options {
	KES_VEC(const char *) command;
	bool only_command;
	KES_VEC(const char *) triggers;
	uint32_t ring_kb;
	bool has_after, detaches, persists;
	uint64_t after_ns;
};

/** Whether @argument is one of those flags, or a word of the command. */
bool kes_session_flags_match(const struct kes_argument *argument);
int kes_session_flags_take(struct kes_session_options *options, const struct kes_argument *argument,
			   struct kes_error *err);

/** Replaces *@config with one that has the options too. */
int kes_session_flags_apply(const struct kes_session_options *options, Kestrace__SessionConfig **config,
			    struct kes_error *err);

void kes_auto_session_options(struct kes_session_options *options);
