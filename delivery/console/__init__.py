"""The web console: a loopback server over the operations, and the page in static/."""
