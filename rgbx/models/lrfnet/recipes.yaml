# Recipe -> sections. `datasets` holds what differs on one data set.

paper:
  data: {val_fraction: 0}
  train:
    epochs: 300
    batch_size: 3
    optimizer: ranger
    learning_rate: 7e-5
    weight_decay: 5e-4
    schedule: cosine
    zoom: [0.5, 2]
    keep: last
  loss: {class_weights: true, ohem: true, eta: 0.1}
  datasets:
    # The official list names each frame and its mirror image.
    mfnet: {train: {passes_per_epoch: 2}}

quick:
  train: &quick
    samples: 24000
    batch_size: 8
    learning_rate: 1e-3
    backbone_rate_factor: 0.15
    weight_decay: 0.02
    warmup: 0.08
    prior_bias: true
    short_side: 360
    patch: 0.53
    zoom: [0.45, 3]
    log_zoom: true
    rare_share: 0.8
    jitter: 1
    sensor_drop: 0.15
    validations: 4
    compile: false  # it would take longer than the training
  pretrain: {samples: 800, validations: 1}
  loss: &loss {class_weights: true, class_weight_power: 0.5}
  evaluate: {robustness_frames: 100}

tuned:
  train:
    <<: *quick
    samples: 160000
    warmup: 0.03
    short_side: 480
    zoom: [0.4, 2.5]
    validations: 20
    compile: true
  pretrain: {samples: 30000}
  loss: *loss
