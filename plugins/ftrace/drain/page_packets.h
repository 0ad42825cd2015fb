/* Gathers one buffer's pages into packets, in the config's encoding, and sends each that is full. */
#pragma once

#include "ftrace/context.h"
#include "ftrace/drain/page_sink.h"

struct kes_page_packets;

/** Null without memory. The caller owns it, and @ftrace and @sink must outlive it. */
struct kes_page_packets *kes_page_packets_new(const struct kes_ftrace *ftrace, uint32_t buffer,
					      const struct kes_page_sink *sink);
void kes_page_packets_free(struct kes_page_packets *packets);
KES_DEFINE_AUTO(page_packets, struct kes_page_packets, kes_page_packets_free)

const struct kes_page_sink *kes_page_packets_sink(const struct kes_page_packets *packets);

#define KES_ROOM_PAGES_MAX 8u

/** Memory in which the caller may read or build pages: kes_page_packets_room_pages() of them, at least one.
 */
uint8_t *kes_page_packets_room(const struct kes_page_packets *packets);
size_t kes_page_packets_room_pages(const struct kes_page_packets *packets);

/** Copies or packs a page. @overrun is null, or the kernel's counter as read after the page. */
int kes_page_packets_add(struct kes_page_packets *packets, uint32_t cpu, const struct kes_page *page,
			 const uint64_t *overrun, struct kes_error *err);

/** Sends the pages that have been added, if there are any. */
int kes_page_packets_send(struct kes_page_packets *packets, struct kes_error *err);
