"""The desktop. `screen`, `link`, `needs` and `chords` run in the caller's process, and the rest in a worker.

The libraries connect to a display as they are imported, print, and exit the process, hence the worker. A private
display's worker is in the sandbox with all that it starts. The real screen's is outside, and starts nothing of an
agent's: a second worker does that, in the sandbox.
"""
