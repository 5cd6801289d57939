// JavaScript for Automation. An element's handle is its process, its place in the tree, and its role and name.

const events = Application("System Events");
const FIELDS = ["AXTextField", "AXTextArea", "AXComboBox"];
const TOGGLES = ["AXCheckBox", "AXRadioButton"];
const MOST = 3000, DEEPEST = 60, LONGEST_VALUE = 500, MILLISECONDS = 12000;
const NOT_ALLOWED = [-1743, -25211];

function nameOf(facts) {
  // Where a program gives no description, System Events repeats the role's.
  const description = facts.description === facts.roleDescription ? "" : facts.description;
  return String(facts.title || facts.name || description || "");
}

function described(facts) {
  const password = facts.subrole === "AXSecureTextField";
  const holds = {
    editable: FIELDS.includes(facts.role),
    password,
    focused: facts.focused,
    checked: TOGGLES.includes(facts.role) && facts.value === 1,
    selected: facts.selected,
    disabled: facts.enabled === false,
  };
  const shown = !password && ["string", "number"].includes(typeof facts.value);
  return {
    role: facts.role || "",
    name: nameOf(facts),
    value: shown ? String(facts.value).slice(0, LONGEST_VALUE) : "",
    box: facts.position && facts.size && facts.size[0] > 0 ? [...facts.position, ...facts.size] : null,
    states: Object.keys(holds).filter((state) => holds[state]),
  };
}

function walk(title) {
  const found = [], deadline = Date.now() + MILLISECONDS;

  function visit(element, facts, place, path) {
    if (found.length >= MOST || path.length > DEEPEST || Date.now() > deadline) return;
    const handle = { pid: place.pid, path, role: facts.role, name: nameOf(facts) };
    found.push({ ...described(facts), depth: path.length - 1, window: place.window, app: place.app, handle });
    let children = [];
    try {
      children = element.uiElements.properties(); // one Apple event for them all
    } catch (gone) {}
    children.forEach((child, n) => visit(element.uiElements[n], child, place, [...path, n]));
  }

  for (const process of events.processes.whose({ visible: true })()) {
    try {
      const app = process.name(), pid = process.unixId();
      process.windows.properties().forEach((facts, n) => {
        const window = nameOf(facts);
        if (title === null || title === window) visit(process.windows[n], facts, { app, pid, window }, [n]);
      });
    } catch (error) {
      if (NOT_ALLOWED.includes(error.errorNumber) || /assistive access/.test(error.message)) throw error;
    }
  }
  return { found, whole: Date.now() <= deadline };
}

function located({ pid, path, role, name }) {
  const top = events.processes.whose({ unixId: pid })[0].windows[path[0]];
  const element = path.slice(1).reduce((parent, n) => parent.uiElements[n], top);
  const facts = element.properties();
  if (facts.role !== role || nameOf(facts) !== name) throw new Error("The window has changed; look again.");
  return element;
}

function answer({ job, title, handle, text }) {
  if (job === "walk") return walk(title);
  const element = located(handle);
  if (job === "press") {
    if (!element.actions.name().includes("AXPress")) return false;
    element.actions.byName("AXPress").perform();
    return true;
  }
  try {
    element[job === "fill" ? "value" : "focused"] = job === "fill" ? text : true;
    return job === "fill" ? element.value() === text : element.focused();
  } catch (readOnly) {
    return false;
  }
}
