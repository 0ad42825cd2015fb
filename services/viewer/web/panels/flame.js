/* The flame graph of the span, or of the whole capture. */

import { byId } from "kestrace/base/dom.js";
import { FlameGraph } from "kestrace/flame/graph.js";
import { Panel, scopeOf } from "kestrace/panels/panel.js";
import { openSource } from "kestrace/panels/stack.js";
import { TOP } from "kestrace/panels/summary.js";
import { bindFlameControls, chooseWeight, whatToRecord } from "kestrace/panels/weights.js";

/** @import { Page } from "kestrace/page.js" */

/** @param {Page} page */
export function bindFlame({ store, backend }) {
	const panel = new Panel(store, "flame");
	const graph = new FlameGraph(byId("flame-graph"), store, (key) => openSource(store, key));
	const listWeights = bindFlameControls(store, "flame");
	panel.keepLoaded(["capture", "span", "weight", "isInverted"], async (state, task) => {
		const scope = scopeOf(state);
		const { weights } = await backend.summary(scope, TOP, task);
		const weight = chooseWeight(weights, state.weight);
		const flame = weight?.total ? await backend.flame(scope, weight.key, task) : null;
		return () => {
			listWeights(weights, weight);
			if (flame) graph.show(flame, state.isInverted);
			else panel.say(...whatToRecord(weights, weight, state.span ? "This span" : "This capture"));
		};
	});
}
