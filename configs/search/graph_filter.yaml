space:
  model.rank: [32, 64, 128, 256]
  model.neighbours: [50, 100, 200, 400]
