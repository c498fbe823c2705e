"""Files in, files out.

    paths.py → Source → a reader in formats/ → Parsed → bibliography.py, columns.py, boilerplate.py → Collection

A reader knows one format and nothing of what its columns mean. `reading` takes each input that way and joins the
results, and `writing` is the way out, through one of the `writers` or `reference_managers`.
"""
