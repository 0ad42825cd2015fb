/*
 * All that explains a capture's records. Each kind of file has a loader that fills it. It is private to this
 * folder: others ask capture.h.
 */
#pragma once

#include "capture/facts.h"
#include "capture/finished_stacks.h"
#include "capture/heap_sites.h"
#include "capture/io/agent_calls.h"
#include "capture/io/open_files.h"
#include "capture/kinds.h"
#include "capture/moves.h"
#include "capture/notes.h"
#include "capture/prototypes.h"
#include "capture/string_table.h"
#include "capture/tasks.h"
#include "symbols/user/tail_calls.h"

/** The limit for the buffers' and sources' CPUs together. */
#define KES_STREAMS_MAX 65536u

/** One of a session's sources, as a capture's STATE describes it. */
struct kes_source_state {
	uint32_t id;
	char name[64];
	bool has_data;
	bool has_pages;  // its DATA is the kernel's ring pages
	bool has_warned;
	uint64_t end_sequence;                    // of the frame that says that it ended; 0 if none does
	uint64_t late_frames, first_late_offset;  // in a file: see kes/late_frames.h
};

/** One CPU of one buffer, and the kernel's counters for it at the session's end. */
struct kes_cpu_buffer {
	uint32_t buffer, cpu;
	bool has_totals, has_uncounted_gaps;
	uint64_t total_lost, total_read;
};

/** All zeros is an empty one. It must not move once it is filled. */
struct kes_metadata {
	struct kes_facts facts;
	struct kes_problems problems;
	struct kes_kinds kinds;
	struct kes_tasks tasks;
	struct kes_moves moves;
	struct kes_string_table strings;
	struct kes_prototypes prototypes;
	struct kes_resolver resolver;
	struct kes_spaces spaces;
	struct kes_finished_stacks finished_stacks;
	struct kes_tail_calls *tail_calls;  // null until it is needed
	struct kes_map seen_frame_pairs;    // see tail_frames.c
	struct kes_agent_calls agent_calls;
	struct kes_open_files open_files;
	struct kes_heap_sites heap_sites;
	struct kes_buf dump;  // the last boot's events as text, until they are loaded
	bool has_faults_source;
	bool has_probes;
	bool is_growing;        // its session is still being written to the file
	bool lacks_frames;      // their numbers have a gap
	uint64_t last_data_ns;  // the latest time that a file's DATA frames claim

	struct kes_map source_index, cpu_buffer_index;
	KES_VEC(struct kes_source_state) sources;
	KES_VEC(struct kes_cpu_buffer) cpu_buffers;
};

/** Finds a source, or makes one that is called "?". Null when memory is out. */
struct kes_source_state *kes_metadata_source(struct kes_metadata *metadata, uint32_t id);

/** Finds one, or else gives null; and finds or makes one. */
struct kes_cpu_buffer *kes_metadata_find_cpu_buffer(const struct kes_metadata *metadata, uint32_t buffer,
						    uint32_t cpu);
int kes_metadata_cpu_buffer(struct kes_metadata *metadata, uint32_t buffer, uint32_t cpu,
			    struct kes_cpu_buffer **out, struct kes_error *err);

/** Fails unless the buffer is described. */
int kes_metadata_page_layout(const struct kes_metadata *metadata, uint32_t buffer,
			     const struct kes_page_layout **out, struct kes_error *err);

void kes_metadata_free(struct kes_metadata *metadata);

struct kes_capture;

struct kes_metadata *kes_capture_metadata(struct kes_capture *capture);
