/* The flame graph. Callers are on top, or with `inverted` the innermost functions. Only what is wide enough to
 * be drawn is ever made. */
/* global byId, pen, colours, fitText, keyFor, wordAmount, wordPercent */
/* exported Flame */

const LEVEL = 18, LEVELS_SHOWN_MIN = 12, LEVELS_SHOWN_MAX = 32, LABELLED = 24, NARROWEST = 0.6;

class Flame {
	/* `choose` is given the function of a frame that was zoomed to. */
	constructor(rec, choose) {
		Object.assign(this, { rec, choose, scroller: byId('flame-scroll'), zoomPath: [] });
		const canvas = byId('flame');
		canvas.onpointermove = (event) => this.describe(this.boxAt(event));
		canvas.onclick = (event) => this.zoom(this.boxAt(event));
		this.scroller.onscroll = () => this.draw();
		this.scroller.onkeydown = (event) => this.press(event);
		byId('unzoom').onclick = () => this.zoom(this.root);
		byId('inverted').onchange = () => {
			this.zoomPath = [];
			this.show(this.costs, this.measure);
		};
	}

	callees({ node }) {
		const { tree } = this.rec, { total, offCpu } = this.costs, found = [];
		for (let child = tree.child[node]; child; child = tree.sibling[child])
			if (total[child])
				found.push({ node: child, fn: tree.fn[child], weight: total[child], offCpu: offCpu[child] });
		return found;
	}

	/* `trails` holds pairs: the node that a stack ends in, and the node that the walk towards its root is at. */
	callers({ trails }) {
		const { tree } = this.rec, found = new Map();
		for (let i = 0; i < trails.length; i += 2) {
			const end = trails[i], node = trails[i + 1], fn = tree.fn[node];
			if (!node)
				continue;
			const box = found.get(fn) || found.set(fn, { node, fn, weight: 0, offCpu: 0, trails: [] }).get(fn);
			box.weight += this.costs.self[end];
			box.offCpu += this.costs.ownOffCpu[end];
			box.trails.push(end, tree.parent[node]);
		}
		return [...found.values()];
	}

	/* The heaviest first. */
	children(box) {
		if (!box.children) {
			box.children = (box.trails ? this.callers(box) : this.callees(box)).sort((a, b) => b.weight - a.weight);
			box.children.forEach((child) => Object.assign(child, { parent: box, depth: box.depth + 1 }));
		}
		return box.children;
	}

	layOut() {
		const width = this.scroller.clientWidth, scale = width / this.zoomed.weight;
		this.levels = [];
		const place = (box, x, size) => {
			Object.assign(box, { x, size });
			(this.levels[box.depth] || (this.levels[box.depth] = [])).push(box);
		};
		for (let box = this.zoomed; box; box = box.parent)
			place(box, 0, width);
		for (let depth = this.zoomed.depth; this.levels[depth]; depth++)
			for (const box of this.levels[depth]) {
				let x = box.x;
				for (const child of this.children(box).filter(({ weight }) => weight * scale >= NARROWEST)) {
					place(child, x, child.weight * scale);
					x += child.size;
				}
			}
		/* Slivers may go far deeper than anything with a name. They are reached by scrolling. */
		const named = this.levels.filter((level) => level.some((box) => box.size > LABELLED)).length;
		this.height = Math.min(this.levels.length, Math.max(named + 2, LEVELS_SHOWN_MIN), LEVELS_SHOWN_MAX) * LEVEL;
		this.scroller.style.height = `${this.height}px`;
		byId('flame-room').style.height = `${this.levels.length * LEVEL}px`;
	}

	/* The outermost function has the same name in every program. */
	nameOf(box) {
		const { name, module } = this.rec.functions[box.fn];
		return !box.depth ? 'all' : box.depth === 1 && !box.trails && name === '_start' ? `${name} (${module})` : name;
	}

	kindOf(box) {
		const { kind } = this.rec.functions[box.fn];
		if (!box.depth || kind === 'cut')
			return box.depth ? kind : 'unknown';
		if (box.offCpu > box.weight / 2)
			return 'waiting';
		return kind === 'user' && this.rec.tree.inlined[box.node] ? 'inlined' : kind;
	}

	draw() {
		const { height } = this, top = this.scroller.scrollTop;
		const context = pen(byId('flame'), height), colour = colours();
		for (const box of this.levels.slice(Math.floor(top / LEVEL), Math.ceil((top + height) / LEVEL)).flat()) {
			const y = box.depth * LEVEL - top, size = box.size > 2 ? box.size - 1 : box.size;
			context.fillStyle = colour(box.depth && this.matches && this.matches[box.fn] ? 'match' : this.kindOf(box));
			context.globalAlpha = box.depth < this.zoomed.depth ? 0.55 : 1 - box.fn * 7 % 5 * 0.05;
			context.fillRect(box.x, y, size, LEVEL - 1);
			context.globalAlpha = 1;
			context.fillStyle = colour('label');
			if (size > LABELLED)
				context.fillText(fitText(context, this.nameOf(box), size - 6), box.x + 4, y + LEVEL / 2);
			if (box === this.cursor && box.depth) {
				context.strokeStyle = colour('ink');
				context.lineWidth = 2;
				context.strokeRect(box.x + 1, y + 1, size - 2, LEVEL - 3);
			}
		}
	}

	boxAt({ offsetX, offsetY }) {
		const level = this.levels[Math.floor((offsetY + this.scroller.scrollTop) / LEVEL)] || [];
		return level.find((box) => offsetX >= box.x && offsetX < box.x + box.size);
	}

	describe(box) {
		if (!box)
			return;
		const { unit, id } = this.measure, { module } = this.rec.functions[box.fn];
		byId('flame-detail').textContent = [
			`${this.nameOf(box)}: ${wordPercent(box.weight, this.costs.whole)}`, wordAmount(box.weight, unit),
			id === 'wall' && `${wordPercent(box.offCpu, box.weight)} of it off the CPU`, module && `in ${module}`,
		].filter(Boolean).join(', ');
	}

	zoom(box) {
		if (!box)
			return;
		this.zoomPath = [];
		for (let at = box; at.parent; at = at.parent)
			this.zoomPath.unshift(at.fn);
		this.settle(box);
		if (box.depth)
			this.choose(box.fn);
	}

	settle(box) {
		this.zoomed = this.cursor = box;
		byId('unzoom').disabled = !box.depth;
		this.layOut();
		this.scroller.scrollTop = Math.max(0, box.depth - LEVELS_SHOWN_MIN / 2) * LEVEL;
		this.draw();
		this.describe(box);
	}

	moveCursor(box) {
		if (!box)
			return;
		this.cursor = box;
		const y = box.depth * LEVEL - this.scroller.scrollTop;
		this.scroller.scrollTop += Math.min(y, 0) + Math.max(y + LEVEL - this.scroller.clientHeight, 0);
		this.draw();
		this.describe(box);
	}

	press(event) {
		const box = this.cursor, level = this.levels[box.depth];
		const action = {
			ArrowUp: () => this.moveCursor(box.parent),
			ArrowDown: () => this.moveCursor((this.levels[box.depth + 1] || []).find((below) => below.parent === box)),
			ArrowLeft: () => this.moveCursor(level[level.indexOf(box) - 1]),
			ArrowRight: () => this.moveCursor(level[level.indexOf(box) + 1]),
			Enter: () => this.zoom(box), Escape: () => this.zoom(this.root),
		}[event.key];
		if (action && !event.altKey) {
			event.preventDefault();
			action();
		}
	}

	/* `matches` is by function, or null. */
	highlight(matches) {
		this.matches = matches;
		this.draw();
	}

	/* The zoom is kept as far as its frames still have a cost. */
	show(costs, measure) {
		Object.assign(this, { costs, measure });
		let box = this.root = { node: 0, fn: 0, depth: 0, weight: costs.whole, offCpu: costs.offCpu[0] };
		if (byId('inverted').checked) {
			box.trails = [];
			costs.self.forEach((weight, node) => { if (weight) box.trails.push(node, node); });
		}
		for (const fn of this.zoomPath) {
			const next = this.children(box).find((child) => child.fn === fn);
			if (!next)
				break;
			box = next;
		}
		this.settle(box);
		const names = { user: 'user', inlined: 'inlined', kernel: 'kernel', waiting: 'mostly off the CPU', cut: 'cut stack' };
		const kinds = new Set(this.levels.flat().map((shown) => this.kindOf(shown)));
		byId('flame-legend').replaceChildren(...Object.keys(names).filter((kind) => kinds.has(kind)).map((kind) => keyFor(kind, names[kind])));
	}
}
