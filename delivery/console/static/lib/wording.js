// The server words its advice for a terminal. Where this page has a control for it, that is named instead.

// A test finds each of these in the server's source.
const PHRASES = {
  "--from-here includes them": "“Start from my checkout” includes them",
  "Finish it before --from-here": "Finish it, or untick “Start from my checkout”",
  "Pass --base": "Fill in “Base branch”",
  "takes a --message or another --driver": "takes a message or another agent",
  "pass another --driver": "choose another agent",
  "another --driver": "another agent",
  "Name another with --model": "Name another under “Model”",
  "Leave out --permissions": "Untick “Ask first”",
  "Check --repo": "Check the path",
  "or pass --repo": "or name another folder",
  "Pass --replace to change it": "Delete that first, or choose another name",
  "`delivery resume` lifts": "“Resume” lifts",
  "`delivery monitor` recovers": "“Recover” restarts",
};
const PATTERNS = [
  [/Go on with --conversation \S+(, or give a longer --timeout)?\.$/, "Send another message to go on."],
  [/ or pass --driver (\S+)\. /, " or choose $1 as the agent. "],
];
const BUTTONS = { retry: "Retry", redirect: "Redirect", accept: "Accept", kill: "Kill" };

export function reworded(text) {
  for (const [said, shown] of [...Object.entries(PHRASES), ...PATTERNS]) text = text.replace(said, shown);
  return text;
}

/** On a task, a command for that task is its button. One for another task stays a command. */
export const forTask = (text, task) =>
  reworded(text)
    .replace(`Run \`delivery retry ${task.id} --model NAME\``, "“Retry” takes another model")
    .replace(`\`delivery board list --channel ${task.id}\``, "its board under Team")
    .replace(/`delivery (\w+) ([^\s`]+)`/g, (command, verb, id) => (id === task.id && task.actions.includes(verb) && BUTTONS[verb] ? `“${BUTTONS[verb]}”` : command));

/** In a chat, the next message resumes its team. */
export const forChat = (text) => text.replace(/(Then )?`delivery teams --resume [^\s`]+`/, (_, then) => (then ? "Then your next message" : "Your next message")).replace("; Your next", "; your next");
