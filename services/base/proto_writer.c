#include "base/proto_writer.h"

#include "base/cursor.h"

void kes_proto_double(struct kes_buf *out, uint32_t field, double value)
{
	uint64_t bits;
	uint8_t bytes[8];
	memcpy(&bits, &value, sizeof(bits));
	kes_store(bytes, sizeof(bytes), false, bits);
	kes_buf_add_varint(out, field << 3 | 1);
	kes_buf_add(out, bytes, sizeof(bytes));
}

/* One byte was left for the length, so the content moves up. */
void kes_proto_end_long(struct kes_buf *out, size_t mark)
{
	uint8_t length[10];
	const size_t size = out->size - mark;
	const size_t length_size = (size_t)(kes_varint_store(length, size) - length);
	if (out->failed || !kes_buf_reserve(out, length_size))
		return;
	memmove(out->data + mark - 1 + length_size, out->data + mark, size);
	memcpy(out->data + mark - 1, length, length_size);
	out->size += length_size - 1;
}
