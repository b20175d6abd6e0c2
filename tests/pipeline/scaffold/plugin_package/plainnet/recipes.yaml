quick: &quick
  train: {epochs: 2, batch_size: 4, learning_rate: 0.01}
tuned: *quick
