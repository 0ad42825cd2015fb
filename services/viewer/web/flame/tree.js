/* A flame graph's frames as a tree, either way up. */

/** @import { Flame } from "kestrace/api.js" */
/**
 * @typedef {object} Node
 * @property {number} function
 * @property {Node | null} parent
 * @property {Node[]} children the widest first
 * @property {number} depth
 * @property {number} self
 * @property {number} total
 * @property {number} oldTotal of a comparison
 * @property {number} size what its width shows. A weight may be negative, and a stack that vanished has only an old one
 * @property {number} start the sizes of all to its left
 */

/**
 * @param {number} id
 * @param {Node | null} parent
 * @returns {Node}
 */
function newNode(id, parent) {
	const depth = parent ? parent.depth + 1 : 0;
	const node = { function: id, parent, children: [], depth, self: 0, total: 0, oldTotal: 0, size: 0, start: 0 };
	parent?.children.push(node);
	return node;
}

/**
 * @param {Node} node
 * @param {Flame} flame
 * @param {number} frame
 */
function addOwnWeight(node, flame, frame) {
	const [weight, old] = [flame.self[frame], flame.old_self?.[frame] ?? 0];
	node.total += weight;
	node.oldTotal += old;
	node.size += Math.max(Math.abs(weight), Math.abs(old));
}

/** @param {Flame} flame */
function callersFirst(flame) {
	/** @type {Node[]} */
	const nodes = [];
	for (const [frame, id] of flame.function.entries()) {
		const node = newNode(id, frame ? nodes[flame.parent[frame]] : null);
		node.self = flame.self[frame];
		addOwnWeight(node, flame, frame);
		nodes.push(node);
	}
	return nodes;
}

/**
 * Each stack is added from its innermost frame outwards.
 * @param {Flame} flame
 */
function calleesFirst(flame) {
	const nodes = [newNode(flame.function[0], null)];
	/** @type {Map<number, number>} by parent and function */
	const known = new Map();
	for (const frame of flame.function.keys()) {
		if (!flame.self[frame] && !flame.old_self?.[frame]) continue;
		let at = 0;
		for (let caller = frame; caller > 0; caller = flame.parent[caller]) {
			const key = at * flame.functions.length + flame.function[caller];
			at = known.get(key) ?? nodes.push(newNode(flame.function[caller], nodes[at])) - 1;
			known.set(key, at);
			if (caller === frame) nodes[at].self += flame.self[frame];
		}
		addOwnWeight(nodes[at], flame, frame);
	}
	return nodes;
}

/**
 * Returns all nodes, each after its parent.
 * @param {Flame} flame
 * @param {boolean} isInverted
 */
export function buildTree(flame, isInverted) {
	const nodes = isInverted ? calleesFirst(flame) : callersFirst(flame);
	for (const { parent, total, oldTotal, size } of nodes.toReversed()) {
		if (!parent) continue;
		parent.total += total;
		parent.oldTotal += oldTotal;
		parent.size += size;
	}
	for (const node of nodes) {
		let { start } = node;
		for (const child of node.children.sort((a, b) => b.size - a.size)) {
			child.start = start;
			start += child.size;
		}
	}
	return nodes;
}

/**
 * The node and those above it, the root first.
 * @param {Node} node
 */
export function lineOf(node) {
	const line = [node];
	for (let { parent } = node; parent; parent = parent.parent) line.push(parent);
	return line.reverse();
}

/**
 * The weight under the nodes that match, counting what lies under two of them once.
 * @param {Node} root
 * @param {(node: Node) => boolean} matches
 */
export function totalMatching(root, matches) {
	let total = 0;
	const waiting = [...root.children];
	for (const node of waiting) {
		if (matches(node)) total += node.total;
		else for (const child of node.children) waiting.push(child);
	}
	return total;
}
