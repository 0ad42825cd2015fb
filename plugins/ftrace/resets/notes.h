/*
 * What a session leaves for the next boot, to explain its ring: the builds of the kernel and of the modules,
 * where they lay, and the events' formats. The ring itself would overwrite them, so they go into a second
 * persistent instance. They are the packets of STATE that a capture would have, cut into raw markers.
 */
#pragma once

#include "ftrace/context.h"

struct kes_notes_writer;

/**
 * Writes into @folder, which has been cleared and switched on. It borrows
 * @ftrace. On success the caller owns *@out.
 */
int kes_notes_writer_new(const struct kes_ftrace *ftrace, const struct kes_tracefs *folder,
			 struct kes_notes_writer **out, struct kes_error *err);
void kes_notes_writer_free(struct kes_notes_writer *writer);
KES_DEFINE_AUTO(notes_writer, struct kes_notes_writer, kes_notes_writer_free)

/**
 * A host with three services: write_state() adds a note, now_ns() reads the trace clock, and warn() does
 * nothing. It lives as long as @writer.
 */
const struct kes_host *kes_notes_writer_host(const struct kes_notes_writer *writer);

/** Whether a note did not fit. That one and all later ones are dropped. */
bool kes_notes_writer_is_full(const struct kes_notes_writer *writer);

/** It owns the packets. All zeros is an empty one. */
struct kes_boot_notes {
	KES_VEC(Kestrace__Packet *) packets;
};

/** Reads the whole notes in @pages, which are all of the instance's, in any order. It ends at any damage. */
int kes_boot_notes_read(const struct kes_page_layout *layout, struct kes_str pages,
			struct kes_boot_notes *out, struct kes_error *err);

/** The first of that kind, or null. */
Kestrace__Packet *kes_boot_notes_find(const struct kes_boot_notes *notes, Kestrace__Packet__KindCase kind);

void kes_auto_boot_notes(struct kes_boot_notes *notes);
