// The scripts are joined into one module, in the order that page.py lists them.

const entries = JSON.parse(document.getElementById("data").textContent);

// Strings become text nodes. Nothing on the page is ever parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function box(className, ...children) {
  return element("div", { className }, ...children);
}

function outcomeBadge({ outcome, tone }) {
  return element("strong", { className: `outcome ${tone}` }, outcome);
}
