// DOM helpers. Strings are always inserted as text nodes, never parsed as HTML.

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {...(Node | string)} children
 */
export function button(className, onClick, ...children) {
	const made = element("button", className, ...children);
	made.addEventListener("click", onClick);
	return made;
}

/** @param {string} name of a variable in the style sheet */
export function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears a canvas, to be drawn on in CSS pixels at the screen's own resolution.
 * @param {HTMLCanvasElement} canvas
 */
export function freshCanvas(canvas) {
	const width = canvas.clientWidth, height = canvas.clientHeight;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	const [across, down] = [width, height].map(size => Math.round(size * devicePixelRatio));
	if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
	pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
	pen.clearRect(0, 0, width + 1, height + 1);
	pen.textBaseline = "middle";
	return { pen, width, height };
}
