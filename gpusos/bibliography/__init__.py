"""What bibliographic records allow beyond their words. Whole columns are worked at once, by Arrow and NumPy.

strings.py, fields.py                       what all the others use
references.py → works.py → citations.py     cited references, taken apart, matched, and made into vectors
evidence.py → groups.py → duplicates.py     the records of one work, which merging.py makes into one
tables.py                                   records as a table that reads back the same
lookup.py                                   a record by its id, DOI or title
"""
