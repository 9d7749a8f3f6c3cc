/* Figures as text, and elements. A name from the target only ever becomes a text node or is drawn. */
/* exported byId, element, wordCount, wordPercent, wordAmount, wordDuration, baseName, colours, keyFor, accountBar, pen, fitText */

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

const wordCount = (count) => Math.round(count).toLocaleString('en-US');
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);

function wordScaled(value, step, units) {
	let unit = 0;
	for (; value >= step - 0.5 && unit < units.length - 1; unit++)
		value /= step;
	return `${value >= 100 || !unit ? wordCount(value) : value.toPrecision(3)} ${units[unit]}`;
}

const wordDuration = (nanoseconds) => nanoseconds ? wordScaled(nanoseconds, 1000, ['ns', 'µs', 'ms', 's']) : '0';

function wordAmount(value, unit) {
	if (unit === 'bytes')
		return wordScaled(value, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
	return unit === 'time' ? wordDuration(value) : wordCount(value);
}

function wordPercent(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/* The theme's colour of a given name, for canvases. */
function colours() {
	const style = getComputedStyle(document.documentElement);
	const known = new Map();
	return (name) => known.get(name) || known.set(name, style.getPropertyValue(`--${name}`)).get(name);
}

function keyFor(colour, text) {
	return element('span', { className: 'key' }, element('i', { style: `background: var(--${colour})` }), text);
}

/* `parts` are [colour, name, nanoseconds]. */
function accountBar(title, parts) {
	const whole = parts.reduce((sum, part) => sum + part[2], 0);
	const shown = parts.filter((part) => part[2] > 0);
	return [
		element('div', { className: 'bar' }, ...shown.map(([colour, , time]) =>
			element('i', { style: `width: ${100 * time / whole}%; background: var(--${colour})` }))),
		element('span', { className: 'key faint' }, title),
		...shown.map(([colour, name, time]) =>
			keyFor(colour, `${name} ${wordPercent(time, whole)}, ${wordDuration(time)}`)),
	];
}

/* Clears a canvas to the given height, and returns a context that measures in CSS pixels. */
function pen(canvas, height) {
	canvas.style.height = `${height}px`;
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	const context = canvas.getContext('2d');
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = '12px system-ui, sans-serif';
	context.textBaseline = 'middle';
	return context;
}

function fitText(context, text, room) {
	const width = context.measureText(text).width;
	if (width <= room)
		return text;
	const kept = Math.floor(text.length * (room - 12) / width);
	return kept > 1 ? `${text.slice(0, kept)}…` : '';
}
