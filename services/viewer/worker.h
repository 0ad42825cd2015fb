/*
 * A thread that answers questions which may take long, one after another. The page asks again until it has
 * its answer. A question that nobody asks any more makes way for one that waits.
 */
#pragma once

#include "viewer/question.h"

struct kes_worker;

int kes_worker_start(struct kes_worker **out, struct kes_error *err);

/** Stops what it is doing. Nobody may be asking it. */
void kes_worker_free(struct kes_worker *worker);

/**
 * Waits a moment for the answer, and adds that to @out; or else a Pending. What @question points to, its
 * query aside, must outlive the worker.
 */
int kes_worker_ask(struct kes_worker *worker, kes_answer_fn *answer, const struct kes_question *question,
		   struct kes_buf *out, struct kes_error *err);
