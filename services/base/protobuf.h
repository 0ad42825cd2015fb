/* Small conveniences for protobuf-c. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buf.h"

/** Sets an optional scalar or bytes field, and marks it present. */
#define KES_SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

/** A Packet that holds @message as its @member, whose case is KESTRACE__PACKET__KIND_@KIND. */
#define KES_PACKET(KIND, member, message)                                                                    \
	(&(Kestrace__Packet){ .base = PROTOBUF_C_MESSAGE_INIT(&kestrace__packet__descriptor),                \
			      .kind_case = KESTRACE__PACKET__KIND_##KIND,                                    \
			      .member = (message) })

/** Appends the encoding of @message. */
static inline void kes_message_pack(const ProtobufCMessage *message, struct kes_buf *out)
{
	uint8_t *room = kes_buf_reserve(out, protobuf_c_message_get_packed_size(message));
	if (room)
		out->size += protobuf_c_message_pack(message, room);
}

/** protobuf-c's structs have no const members, but packing only reads them. */
static inline char *kes_message_text(const char *text)
{
	return (char *)text;
}

static inline ProtobufCBinaryData kes_message_bytes(struct kes_str str)
{
	return (ProtobufCBinaryData){ str.size, (uint8_t *)str.at };
}

static inline struct kes_str kes_message_str(ProtobufCBinaryData bytes)
{
	return kes_str_bytes(bytes.data, bytes.len);
}

/** KES_AUTO(message) guards a pointer to an unpacked message of any type. */
static inline void kes_auto_message(const void *address_of_pointer)
{
	ProtobufCMessage *message;
	memcpy(&message, address_of_pointer, sizeof(message));
	if (message)
		protobuf_c_message_free_unpacked(message, NULL);
}
