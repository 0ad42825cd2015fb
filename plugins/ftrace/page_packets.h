/* Gathers one buffer's pages into packets, in the config's encoding, and sends each that is full. */
#pragma once

#include "ftrace/ftrace.h"

/** Null without memory. The caller owns it, and @sink must outlive it. */
struct kes_page_packets *kes_page_packets_new(const struct kes_page_sink *sink, uint32_t buffer);
void kes_page_packets_free(struct kes_page_packets *packets);
KES_DEFINE_AUTO(page_packets, struct kes_page_packets, kes_page_packets_free)

const struct kes_page_sink *kes_page_packets_sink(const struct kes_page_packets *packets);

/** Where to read the next page to. */
uint8_t *kes_page_packets_room(const struct kes_page_packets *packets);

/** Takes the page that lies there. @overrun, if not null, is the kernel's counter as read after it. */
int kes_page_packets_add(struct kes_page_packets *packets, uint32_t cpu, const struct kes_page *page,
			 const uint64_t *overrun, struct kes_error *err);

/** Sends what has gathered. */
int kes_page_packets_send(struct kes_page_packets *packets, struct kes_error *err);
