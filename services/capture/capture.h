/*
 * An opened capture or trace.dat, or a live session that grows. It says what held at any time: the symbols,
 * the formats and the mappings. It has no position. capture/reader.h gives its records, and reading them
 * only adds to the caches and to the lists of sources and kinds, so any number of readers can share a file's
 * capture.
 */
#pragma once

#include "capture/facts.h"
#include "capture/notes.h"
#include "capture/print/pointer.h"
#include "capture/record.h"

struct kes_capture;
struct kes_dat_layout;
struct kes_finished_stacks;
struct kes_spaces;

enum kes_open_purpose {
	KES_OPEN_EVENTS,   // a capture or a trace.dat
	KES_OPEN_SYMBOLS,  // those, or a kallsyms or System.map text, which gives a capture with no records
	KES_OPEN_PROFILE,  // as the first, or folded stacks, for which no reader may be opened: see
			   // text/folded.h
};

/** Opens a file as what its content says that it is. @path may be "-", and may be compressed. */
int kes_capture_open(const char *path, enum kes_open_purpose purpose, struct kes_capture **out,
		     struct kes_error *err);

/** The same for a plain file, which it takes. A negative @fd is the failure that @err holds. */
int kes_capture_open_fd(int fd, enum kes_open_purpose purpose, struct kes_capture **out,
			struct kes_error *err);

/** An empty one, for a live session. It can have one reader, through which its frames are fed. */
int kes_capture_new(struct kes_capture **out, struct kes_error *err);

/** Its readers must have been freed. */
void kes_capture_free(struct kes_capture *capture);
KES_DEFINE_AUTO(capture, struct kes_capture, kes_capture_free)

/** Whether a file that starts so holds records. @start has at least 128 bytes, unless the file is shorter. */
bool kes_capture_recognise(struct kes_str start);

/** Whether such a file is worth opening though its end is missing. */
bool kes_capture_opens_in_part(struct kes_str start);

/* What these return lives as long as the capture. */

const struct kes_facts *kes_capture_facts(const struct kes_capture *capture);
const struct kes_kinds *kes_capture_kinds(const struct kes_capture *capture);
const struct kes_string_table *kes_capture_strings(const struct kes_capture *capture);

/** The name of a block device, by the number that events give it; or null. */
const char *kes_capture_disk(const struct kes_capture *capture, uint32_t number);

/** Those that show without reading a record. A reader has these and its own. */
const struct kes_problems *kes_capture_problems(const struct kes_capture *capture);

/** These name addresses of the kernel and of sampled programs. They open debug files as they need them. */
struct kes_resolver *kes_capture_resolver(struct kes_capture *capture);
struct kes_spaces *kes_capture_spaces(struct kes_capture *capture);
struct kes_finished_stacks *kes_capture_finished_stacks(struct kes_capture *capture);

/** Adds a warning about how it was made or opened. A file's readers that are open already do not get it. */
void kes_capture_warn(struct kes_capture *capture, const char *text);

/** For printing one event. @scratch is the caller's, and may be reused for every event. */
struct kes_print_context kes_capture_print_context(struct kes_capture *capture,
						   const struct kes_record *record, struct kes_buf *scratch);

/** Where its records are. */
struct kes_capture_storage {
	int fd;                            // stays the capture's; -1 if there is no file of records
	const struct kes_dat_layout *dat;  // null unless it is a trace.dat
	int frames_fd;                     // beside @dat, a .kes that has the other records; or -1
};

struct kes_capture_storage kes_capture_storage(const struct kes_capture *capture);
