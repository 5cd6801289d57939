"""Teams: roles, mail, the board and the project's records."""
