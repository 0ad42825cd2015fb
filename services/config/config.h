/* Session configs: telling their syntaxes apart, and their limits. */
#pragma once

#include <time.h>

#include "base/buf.h"
#include "base/vec.h"
#include "config.pb-c.h"

#define KES_CONFIG_MAX (1u << 20)
#define KES_RING_LEAST_KB 64
#define KES_RING_MOST_KB (1 << 20)
/** SessionConfig's fields from this number on each configure the source of the same name. */
#define KES_FIRST_SOURCE_FIELD 16u

/** Appends the binary form of a message written as JSON. Only the host has one. */
typedef int (*kes_json_parser)(const ProtobufCMessageDescriptor *type, struct kes_str text,
			       struct kes_buf *out, struct kes_error *err);

/**
 * Reads a file ("-" is standard input): binary, text, JSON, hiprofiler's or Perfetto's, as its content says.
 * Appends the binary SessionConfig to @out. Joined binary configs merge, so more may be appended.
 * @parse_json may be null.
 */
int kes_config_read(const char *path, kes_json_parser parse_json, struct kes_buf *out,
		    struct kes_strings *warnings, struct kes_error *err);

/** Unpacks a binary config, and checks the session's own fields. The caller owns *@out. */
int kes_config_unpack(struct kes_str bytes, Kestrace__SessionConfig **out, struct kes_error *err);

/** Whether a source is to raise a trigger. */
bool kes_config_has_triggers(const Kestrace__SessionConfig *config);

/** Whether Ctrl-C and SIGUSR1 are triggers for such a session. */
bool kes_config_awaits_trigger(const Kestrace__SessionConfig *config);

/** The POSIX clock that is, or is nearest to, the ftrace clock that @config names. */
int kes_config_clock(const Kestrace__SessionConfig *config, clockid_t *out, struct kes_error *err);

/** Whether its events stay in a kernel buffer that survives a reset. */
bool kes_config_persists(const Kestrace__SessionConfig *config);

/** Whether it keeps only its newest events, in either way. Such a session outlasts its lease. */
bool kes_config_is_ring(const Kestrace__SessionConfig *config);
