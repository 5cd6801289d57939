"""A GTK 3 form, for the system's Python: form.py FILE [TITLE [CLASS]]. FILE always holds its state, as JSON."""

import json
import sys
from pathlib import Path

import gi

gi.require_versions({"Gtk": "3.0", "Gdk": "3.0"})
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

file, title, kind = [*sys.argv[1:], *("Sign up", "Form")[len(sys.argv) - 2 :]]
GLib.set_prgname(kind)
Gdk.set_program_class(kind)
state = {"name": "", "city": "", "password": "", "notes": "", "saved": 0}


def note(**news):
    state.update(news)
    Path(f"{file}.new").write_text(json.dumps(state))
    Path(f"{file}.new").replace(file)


window = Gtk.Window(title=title, default_width=520, default_height=480, border_width=12)
grid = Gtk.Grid(row_spacing=8, column_spacing=12)
window.add(grid)
for row, key in enumerate(("name", "city", "password")):
    label, entry = Gtk.Label(label=f"{key.title()}:"), Gtk.Entry(hexpand=True, visibility=key != "password")
    if key != "city":  # that one is known only by the label beside it
        label.set_mnemonic_widget(entry)
    entry.connect("changed", lambda entry, key=key: note(**{key: entry.get_text()}))
    grid.attach(label, 0, row, 1, 1)
    grid.attach(entry, 1, row, 1, 1)

notes = Gtk.TextView()
notes.get_accessible().set_name("Notes")
notes.get_buffer().connect("changed", lambda buffer: note(notes=buffer.props.text))
scroller = Gtk.ScrolledWindow(vexpand=True, child=notes)
scroller.get_vadjustment().connect("value-changed", lambda bar: note(scrolled=bar.get_value()))
volume = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 1)
volume.set_draw_value(False)
volume.get_accessible().set_name("Volume")
volume.connect("value-changed", lambda scale: note(volume=scale.get_value()))
news = Gtk.CheckButton(label="Send me news")
news.connect("toggled", lambda box: note(news=box.get_active()))
save = Gtk.Button(label="Save")
save.connect("clicked", lambda _: note(saved=state["saved"] + 1))
save.connect("enter-notify-event", lambda *_: note(hovered=True))
for row, widget in enumerate((scroller, volume, news, save, Gtk.Button(label="Erase", sensitive=False)), 3):
    grid.attach(widget, 0, row, 2, 1)

shortcuts = Gtk.AccelGroup()
shortcuts.connect(Gdk.KEY_d, Gdk.ModifierType.CONTROL_MASK, 0, lambda *_: note(deleted=True))
window.add_accel_group(shortcuts)
window.connect("destroy", Gtk.main_quit)
window.show_all()
note()
Gtk.main()
