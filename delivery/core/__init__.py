"""States, gates and the decisions between them. Pure: no I/O, standard library only."""
