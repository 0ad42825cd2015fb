/* What only a board could otherwise show of a capture's id and labels. cli/labels has the rest. */
#include "base/protobuf.h"
#include "capture/identity.h"
#include "support/opened.h"
#include "support/recording.h"

struct recovery {
	const char *boot_id;
	uint64_t end_ns;        // of the last boot
	uint64_t recovered_ns;  // when the session that fetched it ended
};

/* The last boot's labels are release=1.2, and two that no daemon would have taken. */
static struct kes_test_opened open_recovered(struct recovery recovery)
{
	Kestrace__Label labels[] = { KESTRACE__LABEL__INIT, KESTRACE__LABEL__INIT, KESTRACE__LABEL__INIT };
	labels[0].key = labels[1].key = kes_message_text("release");
	labels[0].value = kes_message_text("1.2");
	labels[1].value = labels[2].value = kes_message_text("other");
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.label = (Kestrace__Label *[]){ &labels[0], &labels[1], &labels[2] };
	config.n_label = KES_COUNT(labels);
	Kestrace__Device device = KESTRACE__DEVICE__INIT;
	device.boot_id = kes_message_text(recovery.boot_id);
	Kestrace__SessionBegin session = KESTRACE__SESSION_BEGIN__INIT;
	session.config = &config;
	session.device = &device;
	Kestrace__LastBoot last_boot = KESTRACE__LAST_BOOT__INIT;
	last_boot.session = &session;
	KES_SET(&last_boot, end_ns, recovery.end_ns);

	KES_AUTO(test_recording) struct kes_test_recording recording = { .end_ns = recovery.recovered_ns };
	kes_test_recording_begin(&recording);
	kes_test_state(&recording, KES_PACKET(LAST_BOOT, last_boot, &last_boot));
	kes_test_recording_end(&recording);
	return kes_test_opened(kes_buf_str(&recording.capture.bytes));
}

static uint64_t id_of(struct recovery recovery)
{
	struct kes_error err;
	KES_AUTO(test_opened) struct kes_test_opened opened = open_recovered(recovery);
	uint64_t id;
	assert_ok(kes_capture_identity(opened.capture, &KES_FILTER_INIT, &id, &err));
	return id;
}

TEST(each_recovery_of_one_boot_has_the_same_id)
{
	const uint64_t id = id_of((struct recovery){ "a", 500, 1000 });
	assert_int_equal(id, id_of((struct recovery){ "a", 500, 2000 }));
	assert_int_not_equal(id, id_of((struct recovery){ "b", 500, 1000 }));
	assert_int_not_equal(id, id_of((struct recovery){ "a", 501, 1000 }));
}

TEST(a_recovered_capture_has_the_valid_labels_of_its_boot)
{
	KES_AUTO(test_opened)
	struct kes_test_opened opened = open_recovered((struct recovery){ "a", 500, 1000 });
	const struct kes_labels *labels = &kes_capture_facts(opened.capture)->labels;
	assert_int_equal(labels->keys.count, 1);
	assert_string_equal(kes_labels_find(labels, kes_str_of("release")), "1.2");
}

RUN_TESTS(T(each_recovery_of_one_boot_has_the_same_id),
	  T(a_recovered_capture_has_the_valid_labels_of_its_boot))
