#include "support/packets.h"

#include "base/protobuf.h"

static void pack(Kestrace__Packet packet, struct kes_buf *out)
{
	packet.base.descriptor = &kestrace__packet__descriptor;
	out->size = 0;
	kes_message_pack(&packet.base, out);
}

void kes_test_packet_buffer(struct kes_str header_page, bool big_endian, struct kes_buf *out)
{
	Kestrace__FtraceBuffer buffer = KESTRACE__FTRACE_BUFFER__INIT;
	KES_SET(&buffer, header_page, kes_message_bytes(header_page));
	KES_SET(&buffer, big_endian, big_endian);
	pack((Kestrace__Packet){ .kind_case = KESTRACE__PACKET__KIND_FTRACE_BUFFER,
				 .ftrace_buffer = &buffer },
	     out);
}

void kes_test_packet_format(const char *group, struct kes_str text, struct kes_buf *out)
{
	Kestrace__FtraceFormat format = KESTRACE__FTRACE_FORMAT__INIT;
	format.group = kes_message_text(group);
	KES_SET(&format, text, kes_message_bytes(text));
	pack((Kestrace__Packet){ .kind_case = KESTRACE__PACKET__KIND_FTRACE_FORMAT,
				 .ftrace_format = &format },
	     out);
}

void kes_test_packet_page(uint32_t cpu, struct kes_str page, struct kes_buf *out)
{
	ProtobufCBinaryData bytes = kes_message_bytes(page);
	Kestrace__FtracePages pages = KESTRACE__FTRACE_PAGES__INIT;
	KES_SET(&pages, cpu, cpu);
	pages.n_pages = 1;
	pages.pages = &bytes;
	pack((Kestrace__Packet){ .kind_case = KESTRACE__PACKET__KIND_FTRACE_PAGES, .ftrace_pages = &pages },
	     out);
}

void kes_test_packet_session_end(struct kes_buf *out)
{
	Kestrace__SessionEnd end = KESTRACE__SESSION_END__INIT;
	pack((Kestrace__Packet){ .kind_case = KESTRACE__PACKET__KIND_SESSION_END, .session_end = &end }, out);
}
