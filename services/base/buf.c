#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

bool kes_buf_grow(struct kes_buf *buf, size_t extra)
{
	// One byte more than asked for is always kept, for kes_buf_text().
	if (extra > SIZE_MAX - 64 - buf->size || buf->size > SIZE_MAX - 64) {
		buf->failed = true;
		return false;
	}
	const size_t need = buf->size + extra + 32;
	buf->data = kes_vec_grow(buf->data, &buf->capacity, need, 1);
	if (buf->capacity < need)
		buf->failed = true;
	return buf->capacity >= need;
}

void kes_buf_fill(struct kes_buf *buf, char c, size_t count)
{
	uint8_t *room = kes_buf_reserve(buf, count);
	if (room) {
		memset(room, c, count);
		buf->size += count;
	}
}

void kes_buf_vprintf(struct kes_buf *buf, const char *fmt, va_list given)
{
	for (size_t wanted = 64; kes_buf_reserve(buf, wanted);) {
		const size_t room = buf->capacity - buf->size;
		va_list args;
		va_copy(args, given);
		const int size = vsnprintf((char *)buf->data + buf->size, room, fmt, args);
		va_end(args);
		if (size < 0)
			return;
		if ((size_t)size < room) {
			buf->size += (size_t)size;
			return;
		}
		wanted = (size_t)size;
	}
}

void kes_buf_printf(struct kes_buf *buf, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	kes_buf_vprintf(buf, fmt, args);
	va_end(args);
}

static void add_padded(struct kes_buf *buf, const char *digits, size_t count, size_t width, char pad)
{
	if (width > count)
		kes_buf_fill(buf, pad, width - count);
	kes_buf_add(buf, digits, count);
}

void kes_buf_add_decimal(struct kes_buf *buf, uint64_t value, size_t width, char pad)
{
	char digits[20];
	size_t at = sizeof(digits);
	do
		digits[--at] = (char)('0' + value % 10);
	while (value /= 10);
	add_padded(buf, digits + at, sizeof(digits) - at, width, pad);
}

void kes_buf_add_signed(struct kes_buf *buf, int64_t value)
{
	if (value < 0)
		kes_buf_add_char(buf, '-');
	kes_buf_add_decimal(buf, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0, ' ');
}

void kes_buf_add_hex(struct kes_buf *buf, uint64_t value, size_t width)
{
	char digits[16];
	size_t at = sizeof(digits);
	do
		digits[--at] = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	add_padded(buf, digits + at, sizeof(digits) - at, width, '0');
}

void kes_buf_add_varint(struct kes_buf *buf, uint64_t value)
{
	uint8_t bytes[10];
	size_t count = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[count++] = (uint8_t)(value | 0x80);
	bytes[count++] = (uint8_t)value;
	kes_buf_add(buf, bytes, count);
}

const char *kes_buf_text(struct kes_buf *buf)
{
	uint8_t *end = kes_buf_reserve(buf, 0);
	if (!end)
		return "";
	*end = '\0';
	return (const char *)buf->data;
}

void kes_buf_consume(struct kes_buf *buf, size_t count)
{
	if (count && count < buf->size)
		memmove(buf->data, buf->data + count, buf->size - count);
	buf->size -= count;
}

void kes_buf_free(struct kes_buf *buf)
{
	free(buf->data);
	*buf = (struct kes_buf){ 0 };
}
