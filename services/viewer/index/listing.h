/* Which tracks the page gets, in which order, and under which names. */
#pragma once

#include "render/json.h"
#include "viewer/index/tracks.h"

/** The most tracks of threads that are listed, and of others that belong to no CPU. */
#define KES_LISTED_OF_THREADS_MAX 4000u
#define KES_LISTED_OF_SOURCES_MAX 1000u

struct kes_listed_track;

/** All zeros is an empty one. */
struct kes_listing {
	KES_VEC(struct kes_listed_track) tracks;
};

int kes_listing_fill(struct kes_listing *listing, const struct kes_tracks *tracks, struct kes_error *err);
void kes_auto_listing(struct kes_listing *listing);

const struct kes_track *kes_listing_track(const struct kes_listing *listing, size_t index);

/** Adds a Tracks of web/api.d.ts. */
int kes_listing_json(const struct kes_listing *listing, const struct kes_tracks *tracks,
		     struct kes_json *json, const char *key, struct kes_error *err);

/** Adds a sentence for each kind of track that has more than are listed. */
void kes_listing_add_notes(const struct kes_tracks *tracks, struct kes_notes *notes);
