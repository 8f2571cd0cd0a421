// A sequence diagram as an ordered list, so that its text wraps and a screen reader can follow it.

const MARKS = {
  "lost-request": "✕",
  "lost-reply": "✕",
  destruction: "✕",
  held: "‖",
  unresolved: "?",
};

function diagram(steps) {
  const shown = steps.filter((step) => typeof step !== "number");
  const lanes = ["caller", "wire", "server"];
  if (shown.some((step) => step.lane === "outside" || step.arrow?.includes("outside"))) lanes.push("outside");
  const severalIntents = new Set(shown.map((step) => step.intent).filter(Boolean)).size > 1;
  const whose = (step) =>
    [severalIntents && step.intent, step.attempt && `attempt ${step.attempt}`].filter(Boolean).join(", ");

  let current = "";
  const rows = steps.flatMap((step) => {
    if (typeof step === "number") return element("li", { className: "cut" }, `[${step} steps cut]`);
    if (step.kind !== "request") {
      // Say whose it is if it comes under another attempt's heading.
      const isStray = step.attempt ? whose(step) !== current : severalIntents;
      return row(step, lanes, isStray ? whose(step) : "");
    }
    const isNew = whose(step) !== current;
    current = whose(step);
    const heading = isNew && current ? [element("li", { className: "turn" }, element("span", {}, current))] : [];
    return [...heading, row(step, lanes, "")];
  });

  const names = lanes.map((lane) => box(`name at-${lane}`, lane));
  const heads = box("heads", box("when", "seconds"), box("stage", names));
  heads.ariaHidden = "true";
  return box(`diagram lanes-${lanes.length}`, heads, element("ol", {}, rows));
}

function row(step, lanes, whose) {
  const when = box("when", step.at.toFixed(3), step.connection && element("small", {}, `conn ${step.connection}`));
  const route = step.arrow ? step.arrow.join(" to ") : step.lane;
  const tags = [whose, step.id].filter(Boolean).join(" · ");
  const label = box(
    "label",
    element("span", { className: "spoken" }, `${route}: `),
    MARKS[step.kind] && !step.arrow && element("span", { ariaHidden: "true" }, `${MARKS[step.kind]} `),
    element("span", { className: "text" }, step.text),
    tags && element("small", {}, ` ${tags}`),
    (step.details ?? []).map((detail) => box("detail", detail)),
  );
  const flags = [step.excess && "excess", step.kind === "commit" && !step.details && "empty"].filter(Boolean);
  const drawn = step.arrow ? message(step, lanes, label) : box(`happening at-${step.lane}`, label);
  return element("li", { className: ["step", step.kind, ...flags].join(" ") }, when, box("stage", drawn));
}

function message(step, lanes, label) {
  const [from, to] = step.arrow.map((lane) => lanes.indexOf(lane));
  const arrow = box(`arrow ${from < to ? "rightward" : "leftward"}`, MARKS[step.kind] && box("tip", MARKS[step.kind]));
  arrow.ariaHidden = "true";
  return box(`message left-${lanes[Math.min(from, to)]} right-${lanes[Math.max(from, to)]}`, label, arrow);
}
