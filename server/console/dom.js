// Builds elements. Text only ever becomes text nodes, so no name can turn into markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("a.button.primary", {href, onclick}, "text", node, [more]). The attributes are optional, and
// whatever is false, null or undefined is left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes.filter(Boolean));
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

// Hands measurements to the style sheets as custom properties.
export function measure(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, value);
  return element;
}

// Leaves equal text alone, so that a screen reader does not announce it again.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
