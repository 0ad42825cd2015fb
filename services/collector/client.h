/* Reaching a device's daemon, and asking it things. */
#pragma once

#include "session.pb-c.h"
#include "wire/address.h"
#include "wire/link.h"

#define KES_TARGET_HELP                                                                                      \
	"TARGET is tcp://HOST[:PORT] (with --key-file) or unix:PATH. With none, it is this machine's\n"      \
	"daemon, at " KES_DEFAULT_ADDRESS "."

struct kes_target {
	const char *text;
	struct kes_address address;
	struct kes_key key;
};

/** Whether @word is written as a target, of a kind that we know or not. */
bool kes_looks_like_target(const char *word);

/** Either argument may be null. */
int kes_target_parse(const char *text, const char *key_file, struct kes_target *out, struct kes_error *err);

/** On success the caller owns *@out. It stops waiting for a TCP host once @cancel_fd, if not -1, is readable.
 */
int kes_target_connect(const struct kes_target *target, int cancel_fd, struct kes_link **out,
		       struct kes_error *err);

/** The response in a CONTROL frame, which the caller owns. A Failure is an error, -EREMOTE. */
int kes_response_of(const struct kes_frame *frame, Kestrace__Response **out, struct kes_error *err);

/** Sends @request, and waits for the response, which must be of the kind @wanted. */
int kes_client_ask(struct kes_link *link, const Kestrace__Request *request,
		   Kestrace__Response__KindCase wanted, Kestrace__Response **out, struct kes_error *err);

/** Connects, and gets the device's capabilities. The caller owns both. */
int kes_client_open(const struct kes_target *target, struct kes_link **link,
		    Kestrace__Response **capabilities, struct kes_error *err);

/** A Request that holds @message as its @member, whose case is KESTRACE__REQUEST__KIND_@KIND. */
#define KES_REQUEST(KIND, member, message)                                                                   \
	(&(Kestrace__Request){ .base = PROTOBUF_C_MESSAGE_INIT(&kestrace__request__descriptor),              \
			       .kind_case = KESTRACE__REQUEST__KIND_##KIND,                                  \
			       .member = (message) })
