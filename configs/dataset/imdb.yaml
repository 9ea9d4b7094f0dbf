_target_: embedlab.datasets.imdb.Imdb
path: null # the archive or the unpacked aclImdb folder, instead of a download
