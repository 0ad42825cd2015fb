/* A target: a device as the user names it, and the way to its daemon. */
#pragma once

#include "client/carrier.h"
#include "transport/link.h"

/** All zeros is this machine. The texts must outlive the target. */
struct kes_target_options {
	const char *text;
	const char *key_file;
	const char *agent;
	bool uses_sudo;
	// If not 0, other processes log in at the same time. Each locks this file while it may ask for a
	// password.
	int terminal_lock;
};

struct kes_target;

/** Connects to nothing yet. Apart from -ENOMEM, an error means that @options are wrong. */
int kes_target_new(const struct kes_target_options *options, const struct kes_login_callbacks *callbacks,
		   struct kes_target **out, struct kes_error *err);

/** Also ends the command, such as ssh, that carried the last link. */
void kes_target_free(struct kes_target *target);
KES_DEFINE_AUTO(target, struct kes_target, kes_target_free)

/** Whether @word is written as a target, of a kind that we know or not. */
bool kes_looks_like_target(const char *word);

const struct kes_target_options *kes_target_get_options(const struct kes_target *target);

/** For messages. */
const char *kes_target_name(const struct kes_target *target);

/** If it does, call kes_target_load_key() before connecting. */
bool kes_target_needs_key(const struct kes_target *target);
int kes_target_load_key(struct kes_target *target, struct kes_error *err);

/**
 * On success the caller owns *@out, and frees it before the next call and before @target. It stops
 * waiting once @cancel_fd, if not -1, is readable.
 */
int kes_target_connect(struct kes_target *target, int cancel_fd, struct kes_link **out,
		       struct kes_error *err);

/** @listener gets the texts that come beside the link: from kes_target_pass_texts(), and while connecting. */
void kes_target_set_listener(struct kes_target *target, struct kes_text_listener listener);

/** Gives the listener those that are waiting. Returns a descriptor that is readable for more, or -1. */
int kes_target_pass_texts(struct kes_target *target);

/** Later connections are retries: they ask for no password, and pass on no message of a command that fails.
 */
void kes_target_set_quiet(struct kes_target *target);
