"""The code tools. `bench` runs outside the sandbox; everything else here runs inside it.

Searches and language servers get a read-only sandbox, so a project's code can never write. What they would
change is handed to `writer`, in a writable sandbox that runs only our own code.
"""
