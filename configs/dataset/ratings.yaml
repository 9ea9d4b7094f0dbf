defaults: [parts/table@_here_, _self_]
_target_: embedlab.datasets.OwnRatings
path: null # a table of user, item, and optionally rating, time and split
lists: null # true: each line of path is a user and all their items; null: as the file shows
val: null # files like path, with the validation and the test rows
test: null
items: null # a table of item, title, genres and other features
text: auto # the item columns that are text, or names, or none; auto: any that holds sentences
day_first: null # true: 01/02/2024 is in February. Null: as the other dates show
columns: { user: null, item: null, rating: null, time: null, split: null }
items_format: { delimiter: null, header: null, skip_rows: null, decimal: null }
