/* Starts the page: chooses where its answers come from, and binds each part to the shared state. */

import { bindAddress, readAddress } from "kestrace/address.js";
import { byId, fill, make } from "kestrace/base/dom.js";
import { applyTheme } from "kestrace/base/palette.js";
import { Store } from "kestrace/base/store.js";
import { messageOf } from "kestrace/data/errors.js";
import { openExported } from "kestrace/data/exported.js";
import { pollState } from "kestrace/data/poll.js";
import { openServer } from "kestrace/data/server.js";
import { bindComparison } from "kestrace/panels/comparison.js";
import { bindDetails } from "kestrace/panels/details.js";
import { bindEvents } from "kestrace/panels/events.js";
import { bindFlame } from "kestrace/panels/flame.js";
import { bindSource } from "kestrace/panels/source.js";
import { bindSummary } from "kestrace/panels/summary.js";
import { bindSelection } from "kestrace/selection.js";
import { bindHeader, bindTheme } from "kestrace/shell/header.js";
import { bindKeys } from "kestrace/shell/keys.js";
import { bindNotices } from "kestrace/shell/notices.js";
import { bindSplitter } from "kestrace/shell/splitter.js";
import { bindTabs } from "kestrace/shell/tabs.js";
import { bindOverview } from "kestrace/timeline/overview.js";
import { bindTimeline } from "kestrace/timeline/timeline.js";

/** @import { PageState } from "kestrace/page.js" */

const PARTS = [
	bindHeader,
	bindNotices,
	bindTabs,
	bindSplitter,
	bindKeys,
	bindSelection,
	bindOverview,
	bindTimeline,
	bindSummary,
	bindFlame,
	bindSource,
	bindEvents,
	bindComparison,
	bindDetails,
];

/** @returns {PageState} */
function firstState() {
	const choices = readAddress();
	return {
		...choices,
		server: { captures: [], live: null, has_comparison: false },
		tracks: [],
		failure: "",
		isFollowing: !choices.view,
		item: null,
		path: null,
		revealed: null,
		pointerTime: null,
		draggedSpan: null,
		palette: applyTheme(false),
	};
}

async function start() {
	const store = new Store(firstState());
	bindTheme(store);
	const exported = document.getElementById("capture");
	const backend = exported ? await openExported(exported.textContent ?? "") : openServer();
	const page = { store, backend };
	await pollState(page);
	bindAddress(store);
	for (const bind of PARTS) bind(page);
}

start().catch((error) => fill(byId("notices"), make("p", "notice is-bad", messageOf(error))));
