#include "daemon/session/notices.h"

#include "base/protobuf.h"

void kes_notice_warnings(const struct kes_session_info *info, struct kes_host_link *host,
			 const struct kes_frame *frame)
{
	// A worker never compresses these frames.
	KES_AUTO(message)
	Kestrace__FrameBody *body = kestrace__frame_body__unpack(NULL, frame->body_size, frame->body);
	for (size_t i = 0; body && i < body->n_packets; i++) {
		if (body->packets[i]->kind_case != KESTRACE__PACKET__KIND_WARNING)
			continue;
		Kestrace__Response__Notice notice = KESTRACE__RESPONSE__NOTICE__INIT;
		notice.warning = kes_message_text(kes_str_of(body->packets[i]->warning->text).at);
		if (info->writes_files || info->is_daemons_own)
			kes_log("warning: %s", notice.warning);
		else
			kes_host_link_send_notice(host, &notice);
	}
}
