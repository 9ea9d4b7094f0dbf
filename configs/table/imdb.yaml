title: IMDB, accuracy on the official test reviews
overrides: [runs=3]
columns:
  Accuracy: {}
rows:
  imdb_mean_pool, on validation:
    overrides: [experiment=imdb_mean_pool, trainer.tensorboard=false]
    metric: val.accuracy
    published: [0.78]
  imdb_sum_bag: { overrides: [experiment=imdb_sum_bag] }
  embedding_bag: { overrides: [model=embedding_bag] }
  imdb_best: { overrides: [experiment=imdb_best] }
  Maas et al. 2011: { quoted: true, published: [0.8889] }
  NBSVM, bigrams: { quoted: true, published: [0.9122] }
  NB-SVM, trigrams: { quoted: true, published: [0.9182] }
  DV-ngrams-cosine: { quoted: true, published: [0.9313] }
notes:
  - The figures for Maas et al. and DV-ngrams-cosine are second-hand.
