#include "daemon/spool.h"
#include "support/unit.h"

TEST(a_host_that_keeps_reconnecting_gets_each_frame_once)
{
	struct kes_error err;
	struct kes_spool spool = { 0 };
	uint64_t seed = 4, received = 0;
	while (received < 2000) {
		const uint8_t body = (uint8_t)(spool.numbered + 1);
		const uint32_t move = kes_test_random(&seed, 8);
		if (move < 3)
			assert_ok(kes_spool_add(&spool, &(struct kes_frame){ .body = &body, .body_size = 1 },
						&err));
		if (move == 3)
			assert_true(kes_spool_acknowledge(&spool, received));
		const struct kes_frame *frame = move >= 4 ? kes_spool_next(&spool) : NULL;
		if (move == 4) {  // that frame was lost with the link
			assert_true(kes_spool_resume(&spool, received));
		} else if (frame) {
			assert_int_equal(frame->sequence, ++received);
			assert_int_equal(frame->body[0], (uint8_t)received);
		}
	}
	kes_spool_free(&spool);
	assert_int_equal(spool.bytes, 0);
}

TEST(a_host_cannot_claim_what_was_never_sent_or_ask_for_what_is_gone)
{
	struct kes_error err;
	struct kes_spool spool = { 0 };
	for (int i = 0; i < 3; i++)
		assert_ok(kes_spool_add(&spool, &(struct kes_frame){ 0 }, &err));
	kes_spool_next(&spool);
	kes_spool_next(&spool);
	assert_false(kes_spool_acknowledge(&spool, 3));
	assert_true(kes_spool_acknowledge(&spool, 2));
	assert_false(kes_spool_resume(&spool, 1));
	kes_spool_free(&spool);
}

RUN_TESTS(T(a_host_that_keeps_reconnecting_gets_each_frame_once),
	  T(a_host_cannot_claim_what_was_never_sent_or_ask_for_what_is_gone))
