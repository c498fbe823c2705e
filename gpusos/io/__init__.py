"""Files in, files out.

    path → Source → a reader in formats/ → Records → Collection, by way of columns.py and boilerplate.py

A reader knows one format and nothing of what its columns mean. `reading.read` joins the results, and `writing`
is the way out.
"""
