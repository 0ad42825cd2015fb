/*
 * A lossless codec for ring pages. docs/capture-format.md gives the bytes.
 *
 * Most records repeat an earlier one, usually the one that followed the previous record last time. So the
 * codec keeps the records of a pack, and identifies the next in one byte. Words that never repeat, such as
 * times and counters, are learnt from the data, left out of the match and sent as differences. Each sort of
 * byte goes into a column of its own, and is compressed as zstd with tables of its own.
 *
 * It reads no event format, and gives back any bytes exactly, whether or not they are a valid page.
 */
#pragma once

#include "base/buf.h"
#include "kernel/ring_page.h"

struct kes_page_encoder;

/** Null without memory. The caller owns it. */
struct kes_page_encoder *kes_page_encoder_new(const struct kes_page_layout *layout);
void kes_page_encoder_free(struct kes_page_encoder *encoder);
KES_DEFINE_AUTO(page_encoder, struct kes_page_encoder, kes_page_encoder_free)

/** Adds a page of up to KES_PAGE_MAX bytes to the open pack, and keeps no pointer to it. */
int kes_page_encoder_add(struct kes_page_encoder *encoder, struct kes_str page, struct kes_error *err);

/** Whether the pack should be finished before another page is added. */
bool kes_page_encoder_is_full(const struct kes_page_encoder *encoder);

/** Appends the open pack to @out. Each pack can be decoded alone. */
int kes_page_encoder_finish(struct kes_page_encoder *encoder, struct kes_buf *out, struct kes_error *err);

struct kes_page_decoder;

/** Null without memory. The caller owns it. */
struct kes_page_decoder *kes_page_decoder_new(void);
void kes_page_decoder_free(struct kes_page_decoder *decoder);
KES_DEFINE_AUTO(page_decoder, struct kes_page_decoder, kes_page_decoder_free)

/** Starts on a pack, and keeps no pointer to it. A damaged one is -EBADMSG, here or at any page. */
int kes_page_decoder_open(struct kes_page_decoder *decoder, const struct kes_page_layout *layout,
			  struct kes_str pack, struct kes_error *err);

/** Just after opening: false if none of the pack's pages says that events were lost. It decodes no record. */
bool kes_page_decoder_may_follow_loss(const struct kes_page_decoder *decoder);

/** Returns 1 and the next page, which is valid until the next call; or 0 after the last. */
int kes_page_decoder_next(struct kes_page_decoder *decoder, struct kes_str *page, struct kes_error *err);
