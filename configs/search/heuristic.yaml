space:
  model.method: [common_neighbours, adamic_adar, resource_allocation, degree_product]
