"""A Tk form, which tells AT-SPI nothing: plain.py FILE. Its button writes what the field holds to FILE."""

import sys
import tkinter as tk
from pathlib import Path

window, font = tk.Tk(), ("DejaVu Sans", 11)
window.title("Parcel")
window.geometry("+20+40")
fields = {}
for row, label in enumerate(("Sender:", "Street:")):
    tk.Label(text=label, font=font).grid(row=row, column=0, padx=8, pady=12)
    fields[label] = tk.Entry(font=font)
    fields[label].insert(0, "old")
    fields[label].grid(row=row, column=1, padx=8)
tk.Button(
    text="Post parcel",
    font=font,
    command=lambda: Path(sys.argv[1]).write_text("|".join(field.get() for field in fields.values())),
).grid(row=2, column=1, pady=12)
window.mainloop()
