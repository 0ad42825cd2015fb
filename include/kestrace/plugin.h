/*
 * The interface between kestraced and its plugins.
 *
 * A plugin is a shared object that exports one symbol, a table of the sources that it offers:
 *
 *	static const struct kes_source *const sources[] = { &my_source };
 *	KES_PLUGIN(sources);
 *
 * For each source of a session the daemon forks a worker, which loads the plugin and calls
 *
 *	prepare, send_state      then, once every source of the session is prepared,
 *	enable                   then, for as long as the session runs,
 *	flush, timers, watches   in any order, and last
 *	stop, release
 *
 * A worker calls one callback at a time, from one thread. A source may start threads of its own, but
 * they must not call the host. A callback that fails, crashes or hangs ends its own source alone.
 * Whatever happens, the steps noted with undo_note() are carried out afterwards. A source keeps no
 * globals: all its state is reached through the context pointer.
 *
 * Every struct here starts with its size and grows only at the end. The daemon reads what an older
 * plugin lacks as zero; a plugin tests for a newer service with KES_HOST_HAS(). KES_PLUGIN_ABI
 * changes only if that is ever not enough.
 *
 * Functions that return int return 0 (or a stated value above 0), or a negative errno.
 */
#ifndef KESTRACE_PLUGIN_H
#define KESTRACE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KES_PLUGIN_ABI 1

/** The name of every process of the daemon, so that a source can tell its own work from the rest. */
#define KES_AGENT_COMM "kestraced"

/** The largest packet that write_state() and write_data() take. */
#define KES_PACKET_MAX (4u << 20)

/** The longest name of a track, a slice or an instant, and the longest unit, in bytes. */
#define KES_TRACK_TEXT_MAX 1023u

struct ProtobufCMessage;
struct ProtobufCMessageDescriptor;

/** Why something failed, in words for the user: the cause, then the cure. The caller owns it. */
struct kes_error {
	int code;
	char text[508];
};

/** DATA cannot be decoded without this STATE, so it is written twice, in case one frame is damaged. */
#define KES_STATE_ESSENTIAL 1u
/**
 * This STATE is large, and DATA is of use without it, so on a slow link other frames overtake it. Give it to
 * all packets of a key, or to none.
 */
#define KES_STATE_YIELDS 2u

/** The key that warn() uses. */
#define KES_STATE_KEY_WARNINGS UINT32_MAX

/**
 * Labels STATE. Packets with the same key and generation make one value. A higher generation
 * replaces it from @time_ns on, so a ring or a rotated file knows what it must keep.
 */
struct kes_state_label {
	uint32_t size;
	uint32_t flags;
	uint32_t key;
	uint32_t generation;
	uint64_t time_ns;
};

enum kes_undo_kind {
	KES_UNDO_WRITE = 1,   // truncate the file and write the text
	KES_UNDO_APPEND = 2,  // write the text without truncating
	KES_UNDO_RMDIR = 3,
};

typedef int (*kes_callback)(void *context, struct kes_error *err);

/** The daemon's services. Each takes the table itself first. Strings and packets are copied. */
struct kes_host {
	uint32_t size;

	/** The time on the session's clock. */
	uint64_t (*now_ns)(const struct kes_host *host);

	/**
	 * Writes one encoded kestrace.Packet. Both may wait while the spool is full, except during
	 * stop(). Every event in a DATA packet lies between the two times.
	 */
	int (*write_state)(const struct kes_host *host, const struct kes_state_label *label,
			   const uint8_t *packet, size_t size);
	int (*write_data)(const struct kes_host *host, uint64_t first_ns, uint64_t last_ns,
			  const uint8_t *packet, size_t size);

	/**
	 * Promises that no DATA earlier than @time_ns follows. A source that never calls this
	 * promises, at each flush, the time at which that flush began. For a source with no DATA, the promise
	 * is of STATE: it may give 0 while it has some in hand, and UINT64_MAX once that is written.
	 */
	void (*watermark)(const struct kes_host *host, uint64_t time_ns);

	/** Calls @callback whenever @fd is readable. A null callback ends the watch. */
	int (*watch)(const struct kes_host *host, int fd, kes_callback callback);

	/** Calls @callback once, after @delay_ms. Setting the same callback again moves its time. */
	int (*set_timer)(const struct kes_host *host, uint32_t delay_ms, kes_callback callback);

	/** Shows the user a warning, and keeps it in the capture. */
	void (*warn)(const struct kes_host *host, const char *text);

	/**
	 * Notes how to undo a change to the kernel. Call it before making the change. Returns the
	 * step's number. Steps are carried out last first, when the source has ended or died.
	 */
	int (*undo_note)(const struct kes_host *host, enum kes_undo_kind kind, const char *path,
			 const char *text);

	/** Carries out a step now. */
	int (*undo_now)(const struct kes_host *host, int step);

	/**
	 * Becomes the one user, among all sessions, of the global setting @name (letters, digits,
	 * '-' and '_'). Returns -EBUSY if another still has it after @wait_ms. The claim lasts until
	 * unclaim(), or until the source's undo steps are done.
	 */
	int (*claim)(const struct kes_host *host, const char *name, uint32_t wait_ms);
	void (*unclaim)(const struct kes_host *host, const char *name);

	/**
	 * Events on a named track, which every view shows. The source needs KES_SOURCE_HAS_DATA. Times are
	 * those of now_ns(). A slice is written once it has ended, and may overlap others. @unit may be
	 * empty; "B", "B/s" and "%" are understood. What cannot be written is -EINVAL, and the user is told.
	 */
	int (*counter)(const struct kes_host *host, const char *track, const char *unit, uint64_t time_ns,
		       double value);
	int (*slice)(const struct kes_host *host, const char *track, const char *name, uint64_t begin_ns,
		     uint64_t end_ns);
	int (*instant)(const struct kes_host *host, const char *track, const char *name, uint64_t time_ns);

	/**
	 * Says that what the user waits for happened at @time_ns. The session's first trigger saves its
	 * ring, and ends it after after_trigger_ms. DATA that is written after this call is never dropped.
	 * It does not wait for the spool.
	 */
	void (*trigger)(const struct kes_host *host, uint64_t time_ns, const char *cause);

	/** As write_data(), but the packet gets a frame of its own, which is not compressed. */
	int (*write_plain_data)(const struct kes_host *host, uint64_t first_ns, uint64_t last_ns,
				const uint8_t *packet, size_t size);

	/**
	 * For a source that raises triggers, which it must notice even while the spool is full. Calls
	 * @callback from inside a write, each time that writes have waited for another @interval_ms, until
	 * stop(). It may call only now_ns(), trigger(), watch() and this. A null callback ends that.
	 */
	void (*while_waiting)(const struct kes_host *host, uint32_t interval_ms,
			      void (*callback)(void *context));

	/** Drops a step without carrying it out, because someone else now answers for that setting. */
	int (*undo_cancel)(const struct kes_host *host, int step);

	/** Whether the spool is full, so that writes will soon have to wait. A source can then write less. */
	bool (*is_held_back)(const struct kes_host *host);

	/**
	 * Asks the workstation for a file's rules for unwinding, with an encoded kestrace.FrameRulesWanted.
	 * The source's take_frame_rules() gets the answer, if a workstation is connected and has the file.
	 */
	void (*want_frame_rules)(const struct kes_host *host, const uint8_t *request, size_t size);

	/** Sets a variable in the environment of the session's command, if it has one. Only prepare() may. */
	int (*set_command_variable)(const struct kes_host *host, const char *name, const char *value);

	/**
	 * For a source with KES_SOURCE_YIELDS: whether it should write now. False while the session is a ring
	 * that has not been saved, while the spool is full, and while such sources have used up their share.
	 */
	bool (*has_spare_room)(const struct kes_host *host);

	/**
	 * For a source with no DATA: whether the workstation has said that its cache holds the STATE with
	 * this id, so that the source may leave it out. If that stops being so, as when another workstation
	 * takes the session over, send_state() is called again, and this is false from then on.
	 */
	bool (*is_cached)(const struct kes_host *host, uint64_t id);

	/**
	 * With true, from flush(): the source needs no flush until one of its watches or timers says so, by
	 * calling this with false. Meanwhile flushes come about once a second, every 10 s in a ring, and when
	 * another source's DATA waits for this one's watermark. Each flush starts with false, and outside a
	 * ring, writing DATA sets that too. A source that has no flush() is idle by itself.
	 */
	void (*set_idle)(const struct kes_host *host, bool is_idle);

	/** Whether the session is a ring that has not been saved. A flush follows when that ends. */
	bool (*is_ring)(const struct kes_host *host);
};

#define KES_HOST_HAS(host, service) ((host)->size > offsetof(struct kes_host, service))

struct kes_option {
	const char *key;
	const char *value;
};

/** What prepare() is given. All of it stays valid until release() has returned. */
struct kes_setup {
	uint32_t size;
	uint32_t flush_interval_ms;
	const struct kes_host *host;
	const char *session_id;
	/** The clock that the user asked for, and the POSIX clock behind now_ns(). */
	const char *clock_name;
	int32_t clock_id;
	/** A message of the source's config type; null if it has none. */
	const struct ProtobufCMessage *config;
	/** The options of a `plugin { }` block, for a source with no config type. */
	const struct kes_option *options;
	size_t option_count;
	/**
	 * 0, unless the session is to record only its command: then this process, and those that it
	 * starts. It has one thread, and calls exec once every source is enabled.
	 */
	int32_t command_pid;
	/** The daemon's private folder, as a rule in memory. What a source keeps there outlasts its session.
	 */
	const char *state_dir;
	/** The device writes files of a limited size. A file cannot be closed before its STATE has come. */
	bool rotates_files;
};

#define KES_SETUP_HAS(setup, member) ((setup)->size > offsetof(struct kes_setup, member))

/** Where list() and check() report. */
struct kes_findings {
	uint32_t size;
	/**
	 * For list(), @kind is what is offered, such as "event", and @text its name. For check() it
	 * is "ok", "limited" or "missing", and @detail is the cure. @detail may be null.
	 */
	void (*add)(const struct kes_findings *findings, const char *kind, const char *text,
		    const char *detail);
};

/** The source writes DATA. */
#define KES_SOURCE_HAS_DATA 1u
/** Its setup has a command_pid whenever the session has a command. */
#define KES_SOURCE_FOLLOWS_COMMAND 2u
/**
 * Its DATA does not count against the size of the spool or the ring, and so pushes no events out. In return
 * it writes only while has_spare_room(), and in stop().
 */
#define KES_SOURCE_YIELDS 4u

/** Only @name and @prepare are required. */
struct kes_source {
	uint32_t size;
	uint32_t flags;
	const char *name;
	const char *description;
	const struct ProtobufCMessageDescriptor *config_type;

	/**
	 * Checks the config and does all that is slow or may fail. Set *@context as soon as it
	 * exists: release() is called for it even when prepare() fails.
	 */
	int (*prepare)(const struct kes_setup *setup, void **context, struct kes_error *err);
	/**
	 * Writes all the STATE needed by a reader that starts here. For a ring or for rotated files, it is
	 * called again whenever the STATE of a source with DATA has grown much: that is the time to start a
	 * new generation of each key that grows.
	 */
	kes_callback send_state;
	/** Starts recording. Timers and watches fire only after this. */
	kes_callback enable;
	/** Writes what has gathered. Called every flush interval, unless set_idle() has put that off. */
	kes_callback flush;
	/** Stops recording and writes the rest. */
	kes_callback stop;
	/** Frees the context and closes its descriptors. The undo steps follow. */
	void (*release)(void *context);

	/** Outside any session: what this device offers, and what it lacks. They change nothing. */
	int (*list)(const struct kes_findings *findings, struct kes_error *err);
	int (*check)(const struct kes_findings *findings, struct kes_error *err);

	/** Takes an encoded kestrace.FrameRules, between enable() and stop(). */
	void (*take_frame_rules)(void *context, const uint8_t *rules, size_t size);
};

struct kes_plugin {
	uint32_t size;
	uint32_t abi;
	const struct kes_source *const *sources;
	size_t source_count;
};

/* A build that links several plugins into one program gives each table its own name. */
#ifndef KES_PLUGIN_SYMBOL
#define KES_PLUGIN_SYMBOL kestrace_plugin
#endif

#ifdef __cplusplus
#define KES_PLUGIN_LINKAGE extern "C"
#else
#define KES_PLUGIN_LINKAGE
#endif

/** Exports @array, an array of pointers to sources, as this plugin's table. */
#define KES_PLUGIN(array)                                                                                    \
	KES_PLUGIN_LINKAGE __attribute__((visibility("default")))                                            \
	const struct kes_plugin KES_PLUGIN_SYMBOL = { sizeof(struct kes_plugin), KES_PLUGIN_ABI, array,      \
						      sizeof(array) / sizeof((array)[0]) }

#ifdef __cplusplus
}
#endif

#endif
