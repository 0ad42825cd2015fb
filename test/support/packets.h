/* Encodes the packets of the ftrace source. Each call replaces @out. */
#pragma once

#include "base/buf.h"
#include "packet.pb-c.h"

void kes_test_packet_buffer(struct kes_str header_page, bool big_endian, struct kes_buf *out);
void kes_test_packet_format(const char *group, struct kes_str text, struct kes_buf *out);
void kes_test_packet_page(uint32_t cpu, struct kes_str page, struct kes_buf *out);
void kes_test_packet_session_end(struct kes_buf *out);
