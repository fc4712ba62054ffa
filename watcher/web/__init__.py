"""The page for a phone: a thin layer over the operations. `static/` is what the browser runs."""
