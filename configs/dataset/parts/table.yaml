# How to read your tables. A setting that is null is detected from the file.
encoding: null # such as utf-8 or cp1252; it applies to all your files
delimiter: null # this and the next three apply only to the file in dataset.path
header: null
skip_rows: null
decimal: null
