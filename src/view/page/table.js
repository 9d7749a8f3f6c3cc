/* A table that sorts by any of its figures, shows its first rows, and gives more on request. */
/* global byId, element, wordCount */
/* exported Table */

class Table {
	/* A column has a `title`, a `text` for a row, and perhaps a `width` and a `className`; `minor` ones
	 * go when there is little room, and one with `keepsEnd` is cut at its start. One with a `value`
	 * holds figures, and with a `share` a bar too. `choose`, if given, gets a row that was clicked. */
	constructor(id, { columns, order, limit, choose }) {
		Object.assign(this, { place: byId(id), columns, order: columns[order], limit, choose });
	}

	heading(column, index) {
		const sort = () => {
			this.order = column;
			this.draw();
			this.place.querySelectorAll('th')[index].firstChild.focus();
		};
		const cell = element('th', { className: column.value ? 'number' : '', style: `width: ${column.width || 'auto'}` },
			column.value ? element('button', { className: 'link', onclick: sort }, column.title) : column.title);
		cell.classList.toggle('minor', Boolean(column.minor));
		if (column === this.order)
			cell.setAttribute('aria-sort', 'descending');
		return cell;
	}

	cell(column, row) {
		const text = column.text(row), cell = element('td', { className: column.value ? 'number' : column.className || '' }, text);
		cell.classList.toggle('minor', Boolean(column.minor));
		if (!column.value)
			cell.title = text;
		if (column.keepsEnd) {
			cell.classList.add('keeps-end');
			cell.replaceChildren(element('bdi', { dir: 'ltr' }, text));
		}
		if (column.share) {
			cell.classList.add('meter');
			cell.style.setProperty('--share', `${100 * column.share(row)}%`);
		}
		return cell;
	}

	/* Tab reaches one row, and the arrows the others. */
	line(row, index) {
		const line = element('tr', {}, ...this.columns.map((column) => this.cell(column, row)));
		if (!this.choose)
			return line;
		line.row = row;
		line.tabIndex = index ? -1 : 0;
		line.onclick = () => this.choose(row);
		line.onkeydown = (event) => {
			const next = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling }[event.key];
			if (event.key === 'Enter')
				this.choose(row);
			if (next) {
				event.preventDefault();
				next.focus();
			}
		};
		return line;
	}

	footer() {
		const hidden = this.rows.length - this.limit;
		const more = () => {
			this.limit *= 4;
			this.draw();
		};
		if (hidden > 0)
			return element('button', { className: 'link', onclick: more }, `${wordCount(hidden)} more`);
		return this.rows.length ? '' : element('p', { className: 'faint' }, 'None.');
	}

	mark(isCurrent) {
		this.isCurrent = isCurrent;
		for (const line of this.place.querySelectorAll('tbody tr'))
			line.ariaCurrent = isCurrent(line.row) ? 'true' : null;
	}

	draw() {
		const { value } = this.order, focused = this.place.contains(document.activeElement);
		this.rows.sort((a, b) => value(b) - value(a));
		const body = element('tbody', {}, ...this.rows.slice(0, this.limit).map((row, index) => this.line(row, index)));
		const head = element('thead', {}, element('tr', {}, ...this.columns.map((column, index) => this.heading(column, index))));
		this.place.replaceChildren(element('table', {}, head, body), this.footer());
		if (this.isCurrent)
			this.mark(this.isCurrent);
		if (focused && body.firstChild)
			body.firstChild.focus({ preventScroll: true });
	}

	show(rows) {
		this.rows = rows;
		this.draw();
	}
}
