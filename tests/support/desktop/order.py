"""GTK 3 widgets that mislead a robot: order.py FILE. Each button writes its name and the order to FILE."""

import json
import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402


def button(name):
    def write(_):
        state = {"button": name, "quantity": quantity.get_value(), "coupon": left.get("coupon")}
        Path(f"{sys.argv[1]}.new").write_text(json.dumps(state))
        Path(f"{sys.argv[1]}.new").replace(sys.argv[1])

    (made := Gtk.Button(label=name)).connect("clicked", write)
    return made


window, column, rows = Gtk.Window(title="Order", default_height=400), Gtk.VBox(), Gtk.VBox()
quantity, coupon, left = Gtk.SpinButton.new_with_range(0, 99, 1), Gtk.Entry(), {}
coupon.connect("focus-out-event", lambda *_: left.update(coupon=coupon.get_text()))
fields = {"Quantity": quantity, "Coupon": coupon, "Code": Gtk.Entry(editable=False)}
for name, field in fields.items():
    field.get_accessible().set_name(name)
for widget in (*fields.values(), button("Send")):
    column.pack_start(widget, False, False, 0)
for number in range(30):
    rows.add(button(f"Row {number}"))
(scroller := Gtk.ScrolledWindow()).add(rows)
column.add(scroller)
window.add(column)
window.show_all()
Gtk.main()
