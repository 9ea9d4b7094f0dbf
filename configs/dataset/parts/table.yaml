# How to read the user's tables. Whatever is null is worked out from the file.
encoding: null # of every text file
delimiter: null # this and the next three describe dataset.path
header: null
skip_rows: null
decimal: null
