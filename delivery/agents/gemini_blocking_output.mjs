// Loaded into Gemini CLI, which exits without draining a full pipe and so would lose its last events.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);

// Gemini starts itself a second time, with this variable set. The commands that it then runs are not ours.
if (process.env.GEMINI_CLI_NO_RELAUNCH) {
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(/ ?--import=\S+gemini_blocking\S+/, "");
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
}
