"""What bibliographic records allow beyond their words. Whole columns are worked at once, by Arrow and NumPy.

strings.py, fields.py                       what all the others use
records.py → evidence.py → matching.py      fields made comparable, the rules for a pair, and the search for pairs
decisions.py, merging.py → duplicates.py    a person's verdicts, one record for each work, and the public calls
references.py → citations.py                cited references, matched and made into vectors
tables.py                                   records as a file that reads back the same
lookup.py                                   a record by its id, DOI or title
"""
